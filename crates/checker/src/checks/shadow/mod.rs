//! `buffer-race`, and `uninitialized` for buffers.
//!
//! Shaders log their accesses, and a recording keeps a [`Script`] of its transfers and barriers. Once a
//! submission is done, its log becomes footprints in memory, which are judged against each other and
//! against the history of earlier commands. docs/races.md gives the rules.

mod findings;
mod footprint;
mod history;
mod judge;
mod logs;
mod order;
mod races;
mod ranges;
mod region;
mod replay;
mod resolve;
mod script;
mod sweep;
mod tracing;
pub mod transfers;
mod unwritten;

use ash::vk;
pub use footprint::Footprint;
use judge::Judge;
use logs::Logs;
pub use order::{Stage, Stages};
use parking_lot::Mutex;
pub use region::{Region, Space};
use replay::Replay;
pub use replay::{Call, Submission, Ticket};
use rustc_hash::FxHashMap;
pub use script::{Command, Covers, Dependency, Event, Execution, Script, Traced};
pub use tracing::Tracing;

use crate::{context::Context, host::Results};

/// Something by which the host can learn that a submission is over.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Witness {
    Queue(vk::Queue),
    Fence(vk::Fence),
    /// An image can be acquired only once its last presentation has had all that it waited for.
    Image(vk::SwapchainKHR, u32),
}

pub struct Shadow {
    logs: Logs,
    tickets: Mutex<FxHashMap<Witness, Ticket>>,
    /// The calls that the replay has not taken yet. It can be busy for long, and no call waits for it here.
    calls: Mutex<Vec<Call>>,
    replay: Mutex<Replay>,
}

impl Shadow {
    /// Each log gets a quarter of the setting, and the footprints of one take as much again. The
    /// history and the work on one command share the rest.
    pub fn new(context: &Context) -> Option<Self> {
        let bytes = context.settings.shadow_bytes as usize;
        context.has_shadow().then(|| Self {
            logs: Logs::new(bytes / 4),
            tickets: Mutex::default(),
            calls: Mutex::default(),
            replay: Mutex::new(Replay::new(Judge::new(
                context.settings.options.checks,
                bytes / 8,
            ))),
        })
    }

    pub fn note(&self, call: Call) {
        self.calls.lock().push(call);
    }

    pub fn submit(&self, submission: Submission) {
        self.tickets
            .lock()
            .insert(Witness::Queue(submission.queue), submission.ticket.clone());
        self.note(Call::Submit(submission));
    }

    /// Makes `witness` stand for all that has been submitted to `queue`.
    pub fn add_witness(&self, witness: Witness, queue: vk::Queue) {
        let mut tickets = self.tickets.lock();
        let ticket = tickets.get(&Witness::Queue(queue)).cloned();
        tickets.extend(ticket.map(|ticket| (witness, ticket)));
    }

    /// Notes that the host has seen the end of what `witness` stands for.
    pub fn learn(&self, witness: Witness) {
        let ticket = match witness {
            Witness::Queue(_) => self.tickets.lock().get(&witness).cloned(),
            _ => self.tickets.lock().remove(&witness),
        };
        self.calls.lock().extend(ticket.map(Call::Over));
    }

    pub fn learn_everything(&self) {
        let tickets = self.tickets.lock();
        let latest = tickets
            .iter()
            .filter(|(witness, _)| matches!(witness, Witness::Queue(_)));
        self.calls
            .lock()
            .extend(latest.map(|(_, ticket)| Call::Over(ticket.clone())));
    }

    /// Judges what can now be judged.
    pub fn advance(&self) -> Vec<Results> {
        let mut replay = self.replay.lock();
        std::mem::take(&mut *self.calls.lock())
            .into_iter()
            .for_each(|call| replay.push(call));
        replay.advance()
    }
}
