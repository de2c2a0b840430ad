//! Debug labels. A region can begin in one command buffer and end in a later one.

use std::ops::Range;

/// An application that never ends its regions must not cost memory without end.
const MOST_NESTED: usize = 64;

/// The open regions at some moment, outermost first.
#[derive(Clone, Debug, Default)]
pub struct LabelStack(pub Vec<String>);

impl LabelStack {
    pub fn begin(&mut self, label: &str) {
        if self.0.len() == MOST_NESTED {
            self.0.remove(0);
        }
        self.0.push(label.to_owned());
    }

    pub fn end(&mut self) {
        self.0.pop();
    }

    pub fn apply(&mut self, change: &LabelChange) {
        self.0.truncate(self.0.len().saturating_sub(change.ended));
        change.begun.iter().for_each(|label| self.begin(label));
    }
}

/// What the start of a command buffer does to the regions that were open before it.
#[derive(Debug, Default)]
pub struct LabelChange {
    ended: usize,
    begun: Vec<String>,
}

/// The label commands of one command buffer.
#[derive(Default)]
pub struct Labels {
    text: String,
    /// The index of the next draw, and the label in `text` that began, or `None` for an end.
    events: Vec<(u32, Option<Range<usize>>)>,
    open: Vec<Range<usize>>,
    ended_outer: usize,
}

impl Labels {
    pub fn begin(&mut self, next_command: u32, label: &str) {
        let range = self.text.len()..self.text.len() + label.len();
        self.text.push_str(label);
        self.open.push(range.clone());
        self.events.push((next_command, Some(range)));
    }

    pub fn end(&mut self, next_command: u32) {
        self.ended_outer += usize::from(self.open.pop().is_none());
        self.events.push((next_command, None));
    }

    /// The effect of the commands so far.
    pub fn change(&self) -> LabelChange {
        LabelChange {
            ended: self.ended_outer,
            begun: self
                .open
                .iter()
                .map(|range| self.text[range.clone()].to_owned())
                .collect(),
        }
    }

    pub fn is_balanced(&self) -> bool {
        self.open.is_empty() && self.ended_outer == 0
    }

    /// A function from command indices, in rising order, to the labels around each.
    pub fn replay(&self, mut stack: LabelStack) -> impl FnMut(u32) -> Vec<String> {
        let mut events = self.events.iter().peekable();
        move |command| {
            while let Some((_, event)) = events.next_if(|(next, _)| *next <= command) {
                match event {
                    Some(range) => stack.begin(&self.text[range.clone()]),
                    None => stack.end(),
                }
            }
            stack.0.clone()
        }
    }
}
