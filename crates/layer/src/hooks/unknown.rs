//! Commands that run shaders and are newer than the layer. Their calls are noticed, and passed on.

use std::{
    mem::transmute,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use ash::vk;
use parking_lot::RwLock;
use spv_instrument_report::{Gap, Notice};

use super::{Function, erase, guard};
use crate::{commands::with_recorder, device::Device};

/// How the names of commands that run shaders begin.
const ACTION_PREFIXES: [&str; 4] = [
    "vkCmdDraw",
    "vkCmdDispatch",
    "vkCmdTrace",
    "vkCmdExecuteGenerated",
];
/// These run the pipelines of other bind points.
const FOREIGN_ACTION_PREFIXES: [&str; 2] = ["vkCmdDispatchGraph", "vkCmdDispatchDataGraph"];

/// Those that a device has, each with the next layer's function.
#[derive(Default)]
pub struct UnknownCommands {
    commands: RwLock<Vec<(String, Function)>>,
    runs_bound_shaders: AtomicBool,
}

impl UnknownCommands {
    /// Whether one of them could run an instrumented shader, which then always needs the reserved set.
    pub fn run_bound_shaders(&self) -> bool {
        self.runs_bound_shaders.load(Relaxed)
    }
}

/// What to give the application for a command that has no hook.
pub fn hook(device: &Device, name: &str, next: Function) -> Function {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    if !starts(&ACTION_PREFIXES) {
        return next;
    }
    let unknown = &device.unknown_commands;
    unknown
        .runs_bound_shaders
        .fetch_or(!starts(&FOREIGN_ACTION_PREFIXES), Relaxed);
    let index = {
        let mut commands = unknown.commands.write();
        let known = commands.iter().position(|(known, _)| known == name);
        known.unwrap_or_else(|| {
            commands.push((name.to_owned(), next));
            commands.len() - 1
        })
    };
    match HOOKS
        .get(index)
        .filter(|_| cfg!(target_pointer_width = "64"))
    {
        Some(&hook) => erase(hook as _),
        None => {
            // Its calls cannot be seen, so there may be some.
            device
                .reporter()
                .notice(Notice::of_gap(Gap::UncheckedCommand, reason(name)));
            next
        }
    }
}

fn reason(name: &str) -> String {
    format!("the layer does not know {name}, so calls of it are not checked")
}

macro_rules! pass_on {
    ($($word:ident)*; $($index:literal)*) => {
        /// Such commands take only integers and pointers. In the 64-bit conventions each has a word
        /// and the caller frees them, so a command ignores the words that are not its own.
        type Hook = unsafe extern "system" fn(vk::CommandBuffer, $($word: usize),*);

        const HOOKS: &[Hook] = &[$(pass_on::<$index>),*];

        unsafe extern "system" fn pass_on<const INDEX: usize>(commands: vk::CommandBuffer, $($word: usize),*) {
            // SAFETY: the application records into `commands` on this thread alone, and `Hook`
            // can stand for the type of any such command.
            guard(|| unsafe {
                with_recorder(commands, |recorder| {
                    let (name, next) = recorder.device.unknown_commands.commands.read().get(INDEX)?.clone();
                    transmute::<Function, Hook>(next)(commands, $($word),*);
                    recorder.add_unknown_command(reason(&name));
                    Some(())
                })
            });
        }
    };
}

pass_on!(a b c d e f g h i j k l m n o; 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23);
