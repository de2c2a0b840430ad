//! Turns the arguments that one command ran with into findings.

use std::{collections::BTreeMap, sync::Arc};

use ash::vk::{self, Handle};
use spv_instrument_report::{Check, CommandKind, Finding, Message, Severity};

use super::{
    copies::Snapshot,
    rules::{self, Fault, MOST_WORDS, Rule, Shape},
};
use crate::state::{Place, Shaders, State};

/// A buffer, and an offset in it.
pub(super) type Source = (vk::Buffer, u64);

/// A command whose arguments are to be judged.
pub(super) struct Subject {
    pub kind: CommandKind,
    pub index: u32,
    pub shaders: Option<Arc<Shaders>>,
    pub shape: Shape,
    pub arguments: Arguments,
    /// The predicate of conditional rendering, and whether it is inverted.
    pub condition: Option<(Source, bool)>,
    /// Which of the recording's snapshots has all those.
    pub snapshot: usize,
    /// Whether it was reported while the work was still running.
    pub is_reported: bool,
}

pub(super) enum Arguments {
    /// Those of a direct draw, with its number in a multi-draw.
    Given([u32; MOST_WORDS], Option<u32>),
    Indirect {
        /// `None` where only the count is judged.
        first: Option<Source>,
        stride: u64,
        /// `drawCount` or `maxDrawCount`, and how many the buffer has room for.
        most: u32,
        room: u64,
        count: Option<Source>,
    },
}

/// The first draw that broke a rule, and how many did.
struct Broken {
    fault: Fault,
    words: [u32; MOST_WORDS],
    draw: Option<u32>,
    hits: u64,
}

impl Subject {
    pub fn findings(&self, state: &State, snapshot: Option<&Snapshot>) -> Vec<Finding> {
        let context = &state.context;
        let word = |(buffer, offset): Source| {
            let mut word = [0];
            snapshot?.read(buffer, offset, &mut word).map(|()| word[0])
        };
        if self.condition.is_some_and(|(predicate, is_inverted)| {
            word(predicate).is_none_or(|value| (value == 0) != is_inverted)
        }) {
            return Vec::new();
        }
        let (mut findings, mut broken) = (Vec::new(), BTreeMap::<Rule, Broken>::new());
        let mut judge = |words, draw, first_instance| {
            for fault in self.shape.faults(&context.limits, first_instance, words) {
                broken
                    .entry(fault.rule)
                    .or_insert(Broken {
                        fault,
                        words,
                        draw,
                        hits: 0,
                    })
                    .hits += 1;
            }
        };
        match self.arguments {
            Arguments::Given(words, draw) => judge(words, draw, true),
            Arguments::Indirect {
                first,
                stride,
                most,
                room,
                count,
            } => {
                let stored = count.map(|count| word(count).unwrap_or(0));
                if let Some((stored, fault)) = stored.and_then(|stored| {
                    Some((
                        stored,
                        rules::draw_count(self.kind, &context.limits, stored, most, room)?,
                    ))
                }) {
                    let mut finding = self.finding(fault, self.kind.name());
                    finding.values.extend([
                        ("count".to_owned(), stored.into()),
                        ("maxDrawCount".to_owned(), most.into()),
                    ]);
                    finding.notes.extend(count.map(|(buffer, offset)| {
                        format!(
                            "the count is at {}",
                            describe(state, Place::Buffer(buffer, offset))
                        )
                    }));
                    findings.push(finding);
                }
                if let Some(((buffer, start), snapshot)) = first.zip(snapshot) {
                    for draw in 0..u64::from(stored.unwrap_or(most).min(most)).min(room) {
                        let mut words = [0; MOST_WORDS];
                        snapshot.read(
                            buffer,
                            start + draw * stride,
                            &mut words[..self.shape.structure().1.len()],
                        );
                        judge(
                            words,
                            (most > 1 || count.is_some()).then_some(draw as u32),
                            context.enabled.indirect_first_instance,
                        );
                    }
                }
            }
        }
        findings.extend(
            broken
                .into_values()
                .map(|broken| self.explain(state, broken)),
        );
        findings
    }

    fn explain(
        &self,
        state: &State,
        Broken {
            fault,
            words,
            draw,
            hits,
        }: Broken,
    ) -> Finding {
        let ((structure, members), rule) = (self.shape.structure(), fault.rule);
        let is_direct = matches!(self.arguments, Arguments::Given(..));
        let mut finding = self.finding(
            fault,
            if is_direct {
                self.kind.name()
            } else {
                structure
            },
        );
        let values = members.iter().zip(words).map(|(&member, word)| {
            (
                member,
                if member == "vertexOffset" {
                    i64::from(word as i32)
                } else {
                    word.into()
                },
            )
        });
        let shown: Vec<_> = values
            .clone()
            .map(|(member, value)| format!("{member} {value}"))
            .collect();
        finding
            .values
            .extend(values.map(|(member, value)| (member.to_owned(), value.into())));
        finding
            .values
            .extend(draw.map(|draw| ("draw".to_owned(), draw.into())));
        finding.notes.push(format!(
            "{} has {}",
            draw.map_or("the command".to_owned(), |draw| format!("draw {draw}")),
            shown.join(", ")
        ));
        finding.hits = Some(hits);
        if let Some(draw) = draw {
            finding.message = format!("in draw {draw}, {}", finding.message);
        }
        if let Arguments::Indirect {
            first: Some((buffer, start)),
            stride,
            ..
        } = self.arguments
        {
            let offset = start - self.shape.skipped_bytes() + u64::from(draw.unwrap_or(0)) * stride;
            finding.notes.push(format!(
                "those arguments are at {}",
                describe(state, Place::Buffer(buffer, offset))
            ));
        }
        if let (Rule::IndexRange, Shape::DrawIndexed(Some(indices))) = (rule, self.shape) {
            finding.notes.push(format!(
                "the index buffer is {} bytes of {}-bit indices at {}",
                indices.bytes,
                8 * indices.width,
                describe(state, indices.start)
            ));
            if state.context.enabled.robust_indices {
                (finding.severity, finding.vuid) = (Severity::Warning, None);
                finding.notes.push(Message::LEGAL.to_owned());
            }
        }
        finding
    }

    /// `owner` is the structure or command under which Vulkan has the rule.
    fn finding(&self, fault: Fault, owner: &str) -> Finding {
        let mut finding = Finding::of_command(
            Check::IndirectArgs,
            fault.rule as u32,
            (self.kind, self.index),
            fault.message,
        );
        finding.vuid = (!fault.vuid.is_empty()).then(|| format!("VUID-{owner}-{}", fault.vuid));
        finding.pipeline = self
            .shaders
            .as_ref()
            .and_then(|shaders| shaders.pipeline_name());
        finding
            .values
            .insert("limit".to_owned(), fault.limit.into());
        finding
    }
}

fn describe(state: &State, place: Place) -> String {
    match place {
        Place::Buffer(buffer, offset) => match state.objects.buffer_name(buffer) {
            Some(name) => format!("offset {offset} of buffer `{name}`"),
            None => format!("offset {offset} of buffer {:#x}", buffer.as_raw()),
        },
        Place::Address(address) => match state.buffers.name_at(address) {
            Some(name) => format!("address {address:#x} in buffer `{name}`"),
            None => format!("address {address:#x}"),
        },
    }
}
