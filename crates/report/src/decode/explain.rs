//! Turns one site that fired into a finding.

use serde_json::Map;

use super::buffer::{Block, Record};
use crate::{
    Check, Command, Finding, Manifest, Message, ModuleRef, Related, Severity, Shader, SiteId,
    Stage, ValueType, layout::fetch, message::fill,
};

/// A module as one command ran it.
#[derive(Clone, Copy)]
pub(super) struct Run<'a> {
    pub manifest: &'a Manifest,
    pub block: Block<'a>,
    pub module: ModuleRef,
}

impl Run<'_> {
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

        let (places, plain): (Vec<_>, Vec<_>) = message
            .values
            .iter()
            .partition(|value| value.ty == ValueType::Site);
        let values: Map<_, _> = plain
            .iter()
            .filter_map(|value| Some((value.name.to_string(), value.read(&words)?)))
            .collect();
        let related = places
            .iter()
            .filter_map(|value| self.related(SiteId(value.bits(0, &words)? as u32)));
        let notes = message.notes.iter().map(|note| fill(note, &values));
        let mut notes: Vec<_> = notes
            .filter(|note| note.complete)
            .map(|note| note.text)
            .collect();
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
            message: fill(&message.text, &values).text,
            notes,
            vuid: vuid
                .zip(name)
                .map(|(vuid, name)| vuid.replace("{command}", name)),
            scenario: None,
            pipeline: None,
            shader: Shader {
                name: self.manifest.name.clone(),
                hash: self.manifest.hash,
            },
            stage: record.and_then(Record::stage).or_else(|| self.only_stage()),
            function: site.function.clone(),
            source: site
                .source
                .as_ref()
                .map(|source| self.manifest.with_text(source)),
            instruction: site.instruction.clone(),
            related: related.collect(),
            command: Command {
                name: name.map(str::to_owned),
                index: self.module.command,
                ..Command::default()
            },
            invocation: record.map(|record| record.invocation().to_vec()),
            values,
            hits: None,
            breakpoint: None,
            origin: Some(self.module),
        })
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
                .map(|source| self.manifest.with_text(source)),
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
