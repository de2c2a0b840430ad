//! Breakpoints that report once.

use std::collections::{HashMap, HashSet};

use crate::{Breakpoint, Finding};

/// Lets each temporary breakpoint report from one command alone.
#[derive(Clone, Debug, Default)]
pub struct Temporaries {
    spent: HashSet<Breakpoint>,
}

impl Temporaries {
    /// Drops the findings of temporary breakpoints that an earlier command reached. Give it what
    /// each execution of a command buffer reported, in order.
    pub fn filter(&mut self, findings: &mut Vec<Finding>) {
        let mut first = HashMap::new();
        findings.retain(|finding| {
            let Some(spec) = finding.breakpoint.as_ref().filter(|spec| spec.temporary) else {
                return true;
            };
            let block = finding.origin.map(|module| module.block);
            let command = (finding.command.index, block);
            !self.spent.contains(spec) && *first.entry(spec.clone()).or_insert(command) == command
        });
        self.spent.extend(first.into_keys());
    }
}
