//! Turns one site that fired into a finding.

use std::{borrow::Cow, cell::OnceCell, collections::HashMap};

use serde_json::{Map, Value as Json};

use super::buffer::{Block, Record};
use crate::{
    Check, Command, Finding, Manifest, Message, ModuleRef, Related, Severity, Shader, SiteId,
    Source, Stage, ValueType, layout::fetch, message::fill,
};

/// A module's embedded source, split into lines when a finding first needs one.
pub(crate) struct Texts<'a> {
    manifest: &'a Manifest,
    files: OnceCell<HashMap<&'a str, Vec<&'a str>>>,
}

impl<'a> Texts<'a> {
    pub const fn new(manifest: &'a Manifest) -> Self {
        let files = OnceCell::new();
        Self { manifest, files }
    }

    /// `source`, with its line's text where that is embedded and not too long.
    pub fn complete(&self, source: &Source) -> Source {
        let files = self.files.get_or_init(|| {
            let sources = self.manifest.sources.iter();
            let split = sources.map(|file| (&*file.file, file.text.lines().collect()));
            split.collect()
        });
        let line = files
            .get(&*source.file)
            .zip((source.line as usize).checked_sub(1));
        let text = line.and_then(|(lines, index)| lines.get(index));
        let text = text.filter(|text| text.len() <= Source::MAX_TEXT_BYTES);
        Source {
            text: text.map(|&text| text.to_owned()),
            ..source.clone()
        }
    }
}

/// A module as one command ran it.
#[derive(Clone, Copy)]
pub(super) struct Run<'a, 'm> {
    pub texts: &'a Texts<'m>,
    pub manifest: &'a Manifest,
    pub block: Block<'a>,
    pub module: ModuleRef,
}

impl Run<'_, '_> {
    /// Gives `None` if the manifest has no such site.
    pub fn finding(self, id: SiteId, record: Option<Record<'_>>) -> Option<Finding> {
        let site = self.manifest.sites.get(id.0 as usize)?;
        let message = self.message(id)?;
        let mut words = record.map(Record::values).unwrap_or_default().to_vec();
        let mut severity = message.severity;
        if site.check == Check::VertexFetch
            && let Some(entry) = self.fetch_entry(&words)
        {
            words.splice(1.., entry.iter().copied());
            if entry[fetch::ROBUST] != 0 {
                severity = Severity::Warning;
            }
        }

        let (values, related) = self.values(message, &words);
        let mut arguments = message.values.iter().filter(|value| value.is_argument());
        let notes = message
            .notes
            .iter()
            .map(|note| fill(note, &values, |_| None));
        let mut notes: Vec<_> = notes
            .filter(|note| note.complete)
            .map(|note| note.text)
            .collect();
        if severity != message.severity {
            notes.push(Message::LEGAL.to_owned());
        }
        if record.is_none() {
            notes.push("the record of its invocation and values was lost".to_owned());
        }

        let name = self.block.kind().map(|kind| kind.name());
        let vuid = message
            .vuid
            .as_deref()
            .filter(|_| severity == Severity::Error);
        Some(Finding {
            check: site.check,
            severity,
            message: fill(&message.text, &values, |conversion| {
                arguments.next()?.print(conversion, &words)
            })
            .text,
            notes,
            vuid: vuid
                .zip(name)
                .map(|(vuid, name)| vuid.replace("{command}", name)),
            scenario: None,
            pipeline: None,
            shader: Shader {
                name: self.manifest.name.clone(),
                hash: self.manifest.shader_hash(),
                instrumented_hash: self.manifest.hash,
            },
            stage: record.and_then(Record::stage).or_else(|| self.only_stage()),
            function: site.function.clone(),
            function_id: site.function_id,
            site: id.0,
            source: site
                .source
                .as_ref()
                .map(|source| self.texts.complete(source)),
            instruction: site.instruction.clone(),
            disassembly: (self.manifest.disassembly.get(&site.instruction.number))
                .map_or(Vec::new(), |text| text.lines().map(str::to_owned).collect()),
            related,
            command: Command {
                name: name.map(str::to_owned),
                index: self.module.command,
                ..Command::default()
            },
            invocation: record.map(|record| record.invocation().to_vec()),
            values,
            hits: None,
            breakpoint: (self.manifest.placement(id)).map(|placement| placement.spec.clone()),
            origin: Some(self.module),
            numbers: self.numbers(message, &words),
        })
    }

    /// The bits of the named values, and the tag of the set that they name.
    fn numbers(&self, message: &Message, words: &[u32]) -> Vec<(Cow<'static, str>, u64)> {
        let named = message.values.iter().filter(|value| !value.is_argument());
        let mut numbers: Vec<_> = named
            .filter_map(|value| Some((value.name.clone(), value.bits(0, words)?)))
            .collect();
        let set = numbers.iter().find(|(name, _)| name == "set");
        let tag = set.and_then(|&(_, set)| self.block.set_tag(set));
        numbers.extend(tag.map(|tag| ("set_tag".into(), tag.into())));
        numbers
    }

    /// The named values, and the other places that some of them stand for.
    fn values(&self, message: &Message, words: &[u32]) -> (Map<String, Json>, Vec<Related>) {
        let (mut values, mut places) = (Map::new(), Vec::new());
        for value in message.values.iter().filter(|value| !value.is_argument()) {
            if value.ty != ValueType::Site {
                values.extend(value.read(words).map(|read| (value.name.to_string(), read)));
            } else if let Some(site) = value.bits(0, words)
                && let Some(place) = self.related(SiteId(site as u32))
            {
                let line = place.source.as_ref().map(|source| source.line.into());
                values.extend(line.map(|line| (format!("{}_line", value.name), line)));
                // The headline of a site that is only referred to names what is there.
                let key = format!("{}_name", value.name);
                let name = self
                    .message(SiteId(site as u32))
                    .filter(|_| message.notes.iter().any(|note| note.contains(&key)));
                values.extend(name.map(|name| (key, name.text.as_ref().into())));
                places.push(place);
            }
        }
        (values, places)
    }

    fn message(&self, id: SiteId) -> Option<&Message> {
        self.manifest
            .messages
            .get(self.manifest.sites.get(id.0 as usize)?.message as usize)
    }

    /// A fetch's record holds the element and the place of its binding's entry in the block.
    fn fetch_entry(&self, values: &[u32]) -> Option<&[u32; fetch::WORDS]> {
        self.block
            .words
            .get(*values.get(1)? as usize..)?
            .first_chunk()
    }

    fn related(&self, id: SiteId) -> Option<Related> {
        let (site, message) = (self.manifest.sites.get(id.0 as usize)?, self.message(id)?);
        Some(Related {
            message: message.label.as_deref().unwrap_or("see also").to_owned(),
            instruction: site.instruction.clone(),
            source: site
                .source
                .as_ref()
                .map(|source| self.texts.complete(source)),
        })
    }

    fn only_stage(&self) -> Option<Stage> {
        let entries = self
            .manifest
            .entry_points
            .iter()
            .filter(|entry| entry.slot == self.module.slot);
        let mut stages = entries.map(|entry| entry.stage);
        stages
            .next()
            .filter(|&first| stages.all(|stage| stage == first))
    }
}
