//! How a hook is declared, and what it does when it panics.

use std::sync::Arc;

use ash::vk::{self, Handle};
use spv_instrument_report::{Gap, Notice};

use crate::{command_buffers::with_recorder, device::Device};

/// Declares a group of hooks, and a function `find` from names to them.
///
/// `$enter` finds the checker's state from the first argument. A body sees that state, the next
/// layer's function as `$next`, and as `$forward` a call of it with the application's arguments.
/// Calls of our own go through `$own`. Aliases are listed with extensions first, since a core name
/// can resolve in too old a version.
///
/// The application's call is never dropped. If a body panics or gives up, the hook returns what
/// `$next` last gave, or else makes the call as it came.
macro_rules! hooks {
    (
        $group:ident, $enter:ident(|$device:ident, $state:pat_param|), $recover:ident, $next:ident, $forward:ident, $own:ident;
        $(
            $($alias:literal)|+ =>
            fn $name:ident($first:ident: $first_ty:ty $(, $arg:ident: $ty:ty)* $(,)?) $(-> $result:ty)? $body:block
        )*
    ) => {
        #[allow(non_camel_case_types, reason = "it numbers the functions")]
        enum Hook { $($name,)* Count }
        const _: () = assert!(Hook::Count as usize <= crate::next::HOOKS_PER_GROUP);

        pub fn find(name: &std::ffi::CStr) -> Option<crate::ffi::Function> {
            // SAFETY: it is a function, and has the type of the command of this name.
            $(if [$($alias),+].contains(&name) { return Some(unsafe { crate::ffi::erase($name as *const ()) }); })*
            None
        }

        $(
            #[allow(unused_variables, reason = "a body uses what it needs of the names")]
            unsafe extern "system" fn $name($first: $first_ty $(, $arg: $ty)*) $(-> $result)? {
                type Command = unsafe extern "system" fn($first_ty $(, $ty)*) $(-> $result)?;
                let number = super::declare::Group::$group as usize * crate::next::HOOKS_PER_GROUP + Hook::$name as usize;
                // SAFETY: the application keeps the command's valid usage, which is all that a body
                // relies on, and the function of its name has its type.
                unsafe {
                    let find = |device: &crate::device::Device| {
                        let function = device.next.get(number, || super::declare::look_up(device, &[$($alias),+]))?;
                        Some(std::mem::transmute::<crate::ffi::Function, Command>(function))
                    };
                    let made = std::cell::Cell::new(None);
                    let outcome = crate::ffi::guard(|| $enter($first, |$device, $state| {
                        let $own = find($device)?;
                        let $next = |$first: $first_ty $(, $arg: $ty)*| {
                            let result = $own($first $(, $arg)*);
                            made.set(Some(result));
                            result
                        };
                        let $forward = || $next($first $(, $arg)*);
                        Some($body)
                    }));
                    if let Some(Some(result)) = outcome {
                        return result;
                    } else if outcome.is_none() {
                        crate::ffi::guard(|| super::declare::$recover($first));
                    }
                    let forward = || Some(find(&*crate::device::Device::of($first)?)?($first $(, $arg)*));
                    made.get().or_else(forward).unwrap_or(super::declare::Failure::VALUE)
                }
            }
        )*
    };
}

/// The groups of hooks.
pub enum Group {
    Arguments,
    Barriers,
    Binds,
    Descriptors,
    Draws,
    Fixed,
    Generated,
    Memory,
    Objects,
    Opaque,
    Pipelines,
    Recording,
    Resources,
    Sets,
    Transfers,
    Waits,
}

const _: () = assert!((Group::Waits as usize) < crate::next::GROUPS);

/// What a hook returns for a handle that it does not know.
pub trait Failure {
    const VALUE: Self;
}

impl Failure for () {
    const VALUE: Self = ();
}

impl Failure for vk::Result {
    const VALUE: Self = Self::ERROR_UNKNOWN;
}

impl Failure for vk::DeviceAddress {
    const VALUE: Self = 0;
}

pub type Allocator<'a> = *const vk::AllocationCallbacks<'a>;

#[cold]
pub fn look_up(device: &Device, aliases: &[&std::ffi::CStr]) -> Option<crate::ffi::Function> {
    // SAFETY: a device with a record is alive.
    aliases.iter().find_map(|alias| unsafe {
        (device.get_device_proc_addr)(device.state.context.ash.handle(), alias.as_ptr())
    })
}

/// # Safety
/// `handle` is a live device or queue.
pub unsafe fn with_device<T>(
    handle: impl Handle,
    then: impl FnOnce(&Arc<Device>, &crate::state::State) -> Option<T>,
) -> Option<T> {
    // SAFETY: the handle is one of those.
    let device = unsafe { Device::of(handle) }?;
    then(&device, &device.state)
}

/// Calls `then` if `result` is success, and passes the result on.
pub fn on_success(result: vk::Result, then: impl FnOnce()) -> vk::Result {
    if result == vk::Result::SUCCESS {
        then();
    }
    result
}

/// Says that a hook has panicked.
///
/// # Safety
/// `handle` is a live device, queue or command buffer.
#[cold]
pub unsafe fn report_panic(handle: impl Handle) -> Option<()> {
    let message =
        "a bug in spv-instrument stopped it from following a call, so findings may be missing";
    // SAFETY: the handle is one of those.
    let device = unsafe { Device::of(handle) }?;
    device
        .state
        .context
        .observer
        .notice(Notice::of_gap(Gap::UncheckedCommand, message));
    Some(())
}

/// The same, and keeps the shaders of a command buffer safe to run.
///
/// # Safety
/// `commands` is recording, on this thread.
#[cold]
pub unsafe fn recover_recording(commands: vk::CommandBuffer) -> Option<()> {
    // SAFETY: this thread has the command buffer, which is recording.
    unsafe {
        with_recorder(commands, |_, recorder| {
            recorder.recover();
            Some(())
        });
        report_panic(commands)
    }
}
