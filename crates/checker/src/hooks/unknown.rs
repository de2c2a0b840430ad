//! Commands that run shaders and have no hook. Their calls are noticed, made safe and passed on.

use std::{mem::transmute, sync::atomic::Ordering::Relaxed};

use ash::vk;
use spv_instrument_report::{Gap, Notice};

use super::declare::recover_recording;
use crate::{
    command_buffers::with_recorder,
    commands::{Action, Recorder},
    device::Device,
    ffi::{Function, erase, guard},
    state::Point,
};

/// How the names of commands that run shaders begin, with their bind points. The first match counts.
const ACTIONS: [(&str, Point); 7] = [
    ("vkCmdDraw", Point::Graphics),
    ("vkCmdDispatchGraph", Point::Other),
    ("vkCmdDispatchDataGraph", Point::Other),
    ("vkCmdDispatch", Point::Compute),
    ("vkCmdSubpassShading", Point::Other),
    ("vkCmdTrace", Point::RayTracing),
    ("vkCmdExecuteGenerated", Point::Graphics),
];

fn point_of(name: &str) -> Option<Point> {
    Some(
        ACTIONS
            .iter()
            .find(|(prefix, _)| name.starts_with(prefix))?
            .1,
    )
}

/// What to give the application for a command that has no hook.
pub fn hook(device: &Device, name: &str, next: Function) -> Function {
    if point_of(name).is_none() {
        return next;
    }
    let unknown = &device.unknown_commands;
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
        // SAFETY: it is a function, and can stand for any such command.
        Some(&hook) => unsafe { erase(hook as _) },
        None => {
            // Its calls cannot be seen, so there may be some.
            unknown.has_unseen.store(true, Relaxed);
            device
                .state
                .context
                .observer
                .notice(Notice::of_gap(Gap::UncheckedCommand, reason(name)));
            next
        }
    }
}

/// Call it once the shaders or the push constants of `stages` have changed.
///
/// # Safety
/// The command buffer is recording.
#[inline]
pub unsafe fn cover_unseen_commands(
    device: &Device,
    recorder: &mut Recorder,
    stages: vk::ShaderStageFlags,
) {
    if device.unknown_commands.has_unseen.load(Relaxed) {
        // SAFETY: the command buffer is recording.
        Point::of_stages(stages).for_each(|point| unsafe { recorder.prepare_unchecked(point, 0) });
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
            unsafe {
                let found = Device::of(commands).and_then(|device| device.unknown_commands.commands.read().get(INDEX).cloned());
                let Some((name, next)) = found else { return };
                let prepare = |_: &_, recorder: &mut Recorder| {
                    if name.starts_with("vkCmdExecuteGenerated") {
                        recorder.prepare_unchecked(Point::RayTracing, 0);
                        recorder.prepare_unchecked(Point::Compute, 0);
                    }
                    recorder.prepare(Action::Unknown(point_of(&name)?, &reason(&name)));
                    Some(())
                };
                guard(|| with_recorder(commands, prepare)).or_else(|| guard(|| recover_recording(commands)));
                transmute::<Function, Hook>(next)(commands, $($word),*);
            }
        }
    };
}

pass_on!(a b c d e f g h i j k l m n o; 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23);
