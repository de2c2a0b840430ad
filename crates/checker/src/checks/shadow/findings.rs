//! Puts races and uses of unwritten bytes into words.

use std::sync::Arc;

use spv_instrument_report::{Check, Command, Finding, Severity, SiteId, trace::Target};

use super::{
    footprint::Footprint,
    history::Entry,
    order::Stage,
    races::Race,
    region::{Region, Texel},
    sweep::Touch,
};
use crate::{
    names::Name,
    state::{LabelChange, LabelStack, Shaders},
};

/// One execution of one command.
pub struct Actor {
    pub name: &'static str,
    pub index: u32,
    pub labels: (Arc<LabelStack>, Arc<LabelChange>),
    pub buffer: Arc<Name>,
    pub shaders: Option<Arc<Shaders>>,
    /// The number of its submission on the device, and of its command buffer's execution.
    pub submission: u64,
    pub execution: u64,
}

impl Actor {
    fn command(&self) -> Command {
        let (mut command, mut labels) = (Command::default(), LabelStack::clone(&self.labels.0));
        labels.apply(&self.labels.1);
        (command.name, command.index, command.labels, command.buffer) = (
            Some(self.name.to_owned()),
            self.index,
            labels.0,
            self.buffer.get(),
        );
        command
    }

    /// A finding about `touch` at `place`, whose message is only what the access does.
    fn finding(&self, check: Check, touch: Touch<'_>, place: u64) -> Finding {
        let (footprint, region) = (touch.footprint, &touch.footprint.region);
        let number = |access: &spv_instrument_report::trace::Access| {
            if check == Check::BufferRace {
                access.race_site
            } else {
                access.unwritten_site
            }
        };
        let mut finding = self
            .at_site(touch, footprint.access().and_then(number))
            .unwrap_or_else(|| Finding::blank(check, footprint.stage as u32));
        let offset =
            Footprint::element_at(touch.span, place).wrapping_sub(region.range.start) as u32;
        let element = footprint
            .access()
            .zip(footprint.site.as_ref())
            .map(|(access, site)| (access.target, access.element.name(site.descriptor, offset)));
        let (noun, object) = (footprint.operation.noun(), &region.object);
        finding.message = match element {
            Some((Target::Vertices | Target::Instances, _)) => {
                format!("vertex fetch from {object}")
            }
            Some((target, (name, indices))) => {
                finding.values = indices;
                let Texel { x, y, .. } = Texel::at(place);
                match target {
                    Target::Image => format!("{noun} of {name} at ({x}, {y})"),
                    Target::TexelBuffer => format!(
                        "{noun} of {name} at texel {}",
                        u64::from(offset) / footprint.extent().max(1)
                    ),
                    _ => format!("{noun} of {name}"),
                }
            }
            None if footprint.stage == Stage::Indirect => {
                format!("read of indirect arguments from {object}")
            }
            None if footprint.stage == Stage::VertexInput => {
                format!("read of indices from {object}")
            }
            None => format!("{noun} of {object}"),
        };
        finding.command = self.command();
        finding.pipeline = self
            .shaders
            .as_ref()
            .and_then(|shaders| shaders.pipeline_name());
        finding
    }

    fn at_site(&self, touch: Touch<'_>, site: Option<SiteId>) -> Option<Finding> {
        let module = &touch.footprint.site.as_ref()?.module;
        let mut finding = Finding::of_site(module.manifest(), site?, module.entry().stage)?;
        finding.invocation =
            Some(touch.span.who.invocation[..module.entry().stage.coordinates()].to_vec());
        finding.shader.name = touch
            .footprint
            .site
            .as_ref()?
            .name
            .get()
            .or(finding.shader.name);
        Some(finding)
    }

    pub fn unwritten(&self, touch: Touch<'_>, place: u64) -> Finding {
        let mut finding = self.finding(Check::Uninitialized, touch, place);
        finding.message += " uses bytes that nothing has written";
        locate(&mut finding, touch.footprint, place);
        finding.notes.push(
            "no shader, transfer or host mapping has written there since its memory was allocated"
                .to_owned(),
        );
        finding
    }

    pub fn race_within(&self, race: Race<'_>) -> Finding {
        let [own, other] = race.touches.map(|touch| touch.span.who);
        let mut finding = self.race(race, self, |other| {
            other.describe_invocation().unwrap_or_default()
        });
        let advice = match race.touches[0].footprint.stage {
            _ if race.is_harmless => "let one invocation store it, or use an atomic store",
            Stage::Compute if own.group == other.group => {
                "they are in one workgroup: put memoryBarrierBuffer() and barrier() between them, or make both atomic"
            }
            Stage::Compute => {
                "they are in different workgroups, which no barrier in a shader orders: make both atomic, or use a second buffer or dispatch"
            }
            _ => {
                "nothing orders the invocations of this stage: make both atomic, or use a second buffer or command"
            }
        };
        finding
            .notes
            .push(match race.touches[0].footprint.region.is_image() {
                true => advice
                    .replace("BarrierBuffer", "BarrierImage")
                    .replace("second buffer", "second image"),
                false => advice.to_owned(),
            });
        finding
    }

    /// `is_waited_for` says that the commands run in order, and only the writes are not made visible.
    pub fn race_between(
        &self,
        race: Race<'_>,
        earlier: &Entry,
        queue: usize,
        is_waited_for: bool,
    ) -> Finding {
        let (other, [own, old]) = (&*earlier.actor, race.touches.map(|touch| touch.footprint));
        let mut finding = self.race(race, other, |other| {
            format!("{} #{}", earlier.actor.name, other.command.index)
        });
        finding
            .values
            .insert("other_command".to_owned(), other.index.into());
        let ((source, written), (destination, wanted)) = (
            old.stage.masks(old.operation),
            own.stage.masks(own.operation),
        );
        let object = &old.region.object;
        if self.execution != other.execution {
            let holder = if self.submission == other.submission {
                "another command buffer"
            } else {
                "another submission"
            };
            finding.notes.push(format!("that command is in {holder}"));
        }
        finding.notes.push(match (earlier.moment.queue == queue, old.operation.writes()) {
            (false, _) => format!("it runs on another queue: have the {destination} stage wait for a semaphore that it signals"),
            (true, false) => format!("put a barrier between them, from the {source} stage to {destination}"),
            (true, true) => {
                let opening = if is_waited_for { "the barriers between them leave these bytes out: add one" } else { "put a barrier between them" };
                format!("{opening} for {object}, from {source} ({written}) to {destination} ({wanted})")
            }
        });
        finding
    }

    fn race(
        &self,
        race: Race<'_>,
        other_actor: &Self,
        culprit: impl Fn(&Finding) -> String,
    ) -> Finding {
        let [own, rival] = race.touches;
        let (mut finding, other) = (
            self.finding(Check::BufferRace, own, race.place),
            other_actor.finding(Check::BufferRace, rival, race.place),
        );
        let noun = rival.footprint.operation.noun();
        finding.message += &match race.is_harmless {
            true => format!(" stores the same value as {}, in a race", culprit(&other)),
            false => format!(
                " races with {} {noun} by {}",
                if noun.starts_with('a') { "an" } else { "a" },
                culprit(&other)
            ),
        };
        finding.severity = if race.is_harmless {
            Severity::Warning
        } else {
            Severity::Error
        };
        locate(&mut finding, own.footprint, race.place);
        if !Arc::ptr_eq(&own.footprint.region.object, &rival.footprint.region.object) {
            finding.notes.push(format!(
                "the same memory is {}",
                describe(&rival.footprint.region, race.place)
            ));
        }
        let pipeline = other
            .pipeline
            .as_ref()
            .map(|name| format!("pipeline {name}"));
        let context = [
            other.describe_invocation(),
            Some(other.command.to_string()),
            pipeline,
        ]
        .into_iter()
        .flatten();
        finding.notes.push(format!(
            "the other access is the {}: {}",
            other.message,
            Vec::from_iter(context).join(", ")
        ));
        finding.values.extend(
            other
                .invocation
                .clone()
                .map(|invocation| ("other_invocation".to_owned(), invocation.into())),
        );
        finding.values.extend(
            other
                .source
                .as_ref()
                .map(|source| ("other_line".to_owned(), source.line.into())),
        );
        finding.related.extend(
            other
                .has_shader()
                .then(|| other.into_related(format!("the other {noun}"))),
        );
        finding
    }
}

fn locate(finding: &mut Finding, footprint: &Footprint, place: u64) {
    let region = &footprint.region;
    let mut note = format!("that is {}", describe(region, place));
    if !region.is_image() {
        finding
            .values
            .insert("offset".to_owned(), (place - region.base).into());
    }
    // By address there is no index to show, as it is not known where the pointer began.
    if let Some(access) = footprint
        .access()
        .filter(|access| access.target == Target::Address)
        && let [(bytes, _)] = access.element.indices[..]
    {
        note += &format!(
            ", in element {} if the array starts with the buffer",
            (place - region.base).saturating_sub(access.element.fixed.into())
                / u64::from(bytes.max(1))
        );
    }
    finding.notes.push(note);
}

fn describe(region: &Region, place: u64) -> String {
    let Texel { level, z, y, x, .. } = Texel::at(place);
    match region.is_image() {
        true if (level, z) == (0, 0) => format!("texel ({x}, {y}) of {}", region.object),
        true => format!(
            "texel ({x}, {y}) in layer {z} and level {level} of {}",
            region.object
        ),
        false => format!(
            "byte {} of {}",
            place.saturating_sub(region.base),
            region.object
        ),
    }
}
