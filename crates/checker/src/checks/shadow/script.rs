//! What a command buffer does to memory and to the order of commands, as it is recorded.

use std::{
    ops::Range,
    sync::{Arc, OnceLock},
};

use ash::vk;
use spv_instrument_report::{Module, VertexAttribute, VertexBinding, descriptor::SetRow};

use super::{
    footprint::Footprint,
    order::Stages,
    region::{Region, Space},
};
use crate::{
    names::Name,
    state::{Heap, LabelChange, LabelStack, Shaders},
};

#[derive(Default)]
pub struct Script {
    pub events: Vec<Event>,
    /// One for each module that logs, in each command. Records name them by their number from 1.
    pub traced: Vec<Traced>,
}

pub enum Event {
    Command(Command),
    /// Dependencies that take effect together, after these events if there are any.
    Barrier(Vec<vk::Event>, Vec<Dependency>),
    /// `vkCmdSetEvent`.
    Signal(vk::Event, Stages),
    /// Bytes that something writes in a way that is not followed.
    Written(Region),
    /// Any bytes may be written here.
    UnseenWrites,
    /// The next of its secondary command buffers.
    Secondary,
}

pub struct Command {
    pub name: &'static str,
    /// Its place among the draws and dispatches, or else among the transfers.
    pub index: u32,
    pub labels: Arc<LabelChange>,
    pub shaders: Option<Arc<Shaders>>,
    pub candidate: Option<Arc<crate::capture::Candidate>>,
    /// What the command itself touches.
    pub own: Vec<Arc<Footprint>>,
    pub traced: Range<usize>,
}

pub struct Dependency {
    pub source: Stages,
    pub destination: Stages,
    pub covers: Covers,
}

/// The writes that a dependency makes visible.
#[derive(Clone)]
pub enum Covers {
    Nothing,
    Part(Space, Range<u64>),
    Everything,
}

impl Covers {
    /// An object that the checker does not know has no footprints either.
    pub fn region(region: Option<Region>) -> Self {
        region.map_or(Self::Nothing, |region| {
            Self::Part(region.space, region.range)
        })
    }
}

/// A module with what was bound for it.
pub struct Traced {
    pub module: Arc<Module>,
    pub name: Arc<Name>,
    pub sets: Vec<SetRow>,
    pub heap: Option<Heap>,
    pub attributes: Vec<(Region, VertexBinding, VertexAttribute)>,
}

/// What the shaders of one execution touched.
#[derive(Default)]
pub struct Touched {
    /// For each of [`Script::traced`].
    pub footprints: Vec<Vec<Arc<Footprint>>>,
    /// Why some accesses are missing, if any are, and whether writes can be among them.
    pub loss: Option<Loss>,
    pub lost_writes: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Loss {
    Memory,
    Descriptors,
    Simultaneous,
}

/// One execution of a command buffer.
pub struct Execution {
    pub script: Arc<Script>,
    pub name: Arc<Name>,
    pub outer: Arc<LabelStack>,
    /// Set once it is done and its log is read.
    pub touched: Arc<OnceLock<Arc<Touched>>>,
    pub secondaries: Vec<Self>,
}

impl Execution {
    pub fn is_known(&self) -> bool {
        (self.script.traced.is_empty() || self.touched.get().is_some())
            && self.secondaries.iter().all(Self::is_known)
    }
}
