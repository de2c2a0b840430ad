//! Every command that the layer intercepts, each declared once with [`hooks!`].

/// Declares a group of hooks, with a table `Next` of the next layer's functions and a function
/// `find` from names to hooks.
///
/// `$enter` finds the layer's state from the first argument. A body sees that state, the next
/// layer's function as `$next`, and as `$forward` a call of it with the application's arguments.
/// Aliases are listed with extensions first, since a core name can resolve in too old a version.
macro_rules! hooks {
    (
        $enter:ident(|$state:ident| $table:expr), $next:ident, $forward:ident;
        $(
            $($alias:literal)|+ =>
            fn $name:ident($first:ident: $first_ty:ty $(, $arg:ident: $ty:ty)* $(,)?) $(-> $result:ty)?
            $body:block
        )*
    ) => {
        pub struct Next {
            $(pub $name: Option<unsafe extern "system" fn($first_ty $(, $ty)*) $(-> $result)?>,)*
        }

        impl Next {
            /// # Safety
            /// `lookup` gives the function that has a name.
            pub unsafe fn load(lookup: super::Lookup<'_>) -> Self {
                // SAFETY: the caller's promise, and each hook has the type of its command.
                unsafe { Self { $($name: super::resolve(lookup, &[$($alias),+]),)* } }
            }
        }

        pub fn find(name: &std::ffi::CStr) -> Option<super::Function> {
            $(if [$($alias),+].contains(&name) {
                return Some(super::erase($name as *const ()));
            })*
            None
        }

        $(
            #[allow(unused_variables, reason = "a body uses what it needs of the three names")]
            unsafe extern "system" fn $name($first: $first_ty $(, $arg: $ty)*) $(-> $result)? {
                // SAFETY: the application keeps the command's valid usage, which is all that a
                // body relies on.
                let outcome = super::guard(|| unsafe {
                    $enter($first, |$state| {
                        let $next = $table.$name?;
                        let $forward = || $next($first $(, $arg)*);
                        Some($body)
                    })
                });
                outcome.flatten().unwrap_or(super::Failure::VALUE)
            }
        )*
    };
}

mod binds;
mod draws;
mod instance;
mod objects;
mod pipelines;
mod recording;
mod unknown;
mod waits;

use std::{
    ffi::{CStr, c_char, c_void},
    mem::{transmute, transmute_copy},
    panic::{AssertUnwindSafe, catch_unwind},
    ptr,
    sync::Arc,
};

use ash::vk::{self, Handle};
pub use unknown::UnknownCommands;

use crate::{device::Device, instance::Instance};

pub type Function = unsafe extern "system" fn();
type Lookup<'a> = &'a dyn Fn(&CStr) -> Option<Function>;

macro_rules! tables {
    ($tables:ident: $($group:ident),+) => {
        /// The next layer's function for each hook.
        pub struct $tables {
            $(pub $group: $group::Next,)+
        }

        impl $tables {
            /// # Safety
            /// `lookup` gives the function that has a name.
            pub unsafe fn load(lookup: Lookup<'_>) -> Self {
                // SAFETY: the caller's promise.
                unsafe { Self { $($group: $group::Next::load(lookup),)+ } }
            }

            fn find(name: &CStr) -> Option<Function> {
                None$(.or_else(|| $group::find(name)))+
            }
        }
    };
}

tables!(InstanceTables: instance);
tables!(DeviceTables: binds, draws, objects, pipelines, recording, waits);

/// Keeps a panic, which is a bug in the layer and has printed itself, from reaching C.
#[inline]
pub fn guard<T>(body: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(body)).ok()
}

/// What a hook returns when it fails in that way.
trait Failure {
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

/// A function as ash's loaders want it.
pub fn address(function: Option<Function>) -> *const c_void {
    function.map_or(ptr::null(), |function| function as _)
}

fn erase(function: *const ()) -> Function {
    // SAFETY: it is a function's address, and callers restore its type before they call it.
    unsafe { transmute::<*const (), Function>(function) }
}

/// # Safety
/// `F` is the pointer type of the function that `lookup` gives for these names.
unsafe fn resolve<F>(lookup: Lookup<'_>, aliases: &[&CStr]) -> Option<F> {
    let function = aliases.iter().find_map(|alias| lookup(alias))?;
    // SAFETY: the caller's promise.
    Some(unsafe { transmute_copy(&function) })
}

/// # Safety
/// `handle` is a live instance or physical device.
unsafe fn with_instance<T>(
    handle: impl Handle,
    then: impl FnOnce(&Instance) -> Option<T>,
) -> Option<T> {
    // SAFETY: the caller's promise.
    then(&*unsafe { Instance::of(handle) }?)
}

/// # Safety
/// `handle` is a live device or queue.
unsafe fn with_device<T>(
    handle: impl Handle,
    then: impl FnOnce(&Arc<Device>) -> Option<T>,
) -> Option<T> {
    // SAFETY: the caller's promise.
    then(&unsafe { Device::of(handle) }?)
}

/// Calls `then` if `result` is success, and passes the result on.
fn on_success(result: vk::Result, then: impl FnOnce()) -> vk::Result {
    if result == vk::Result::SUCCESS {
        then();
    }
    result
}

/// The hooks that cannot be declared with [`hooks!`], as they have no next function in a table.
fn find_bootstrap(name: &CStr) -> Option<Function> {
    Some(erase(match name.to_bytes() {
        b"vkGetInstanceProcAddr" => get_instance_proc_addr as _,
        b"vkCreateInstance" => create_instance as _,
        b"vkCreateDevice" => create_device as _,
        _ => return find_device_bootstrap(name),
    }))
}

fn find_device_bootstrap(name: &CStr) -> Option<Function> {
    Some(erase(match name.to_bytes() {
        b"vkGetDeviceProcAddr" => get_device_proc_addr as _,
        b"vkDestroyDevice" => destroy_device as _,
        _ => return None,
    }))
}

pub unsafe extern "system" fn get_instance_proc_addr(
    handle: vk::Instance,
    name: *const c_char,
) -> Option<Function> {
    // SAFETY: the loader passes a name, and null or a live instance.
    guard(|| unsafe {
        let name = CStr::from_ptr(name);
        find_bootstrap(name).or_else(|| {
            let next = (Instance::of(handle)?.get_instance_proc_addr)(handle, name.as_ptr())?;
            InstanceTables::find(name)
                .or_else(|| DeviceTables::find(name))
                .or(Some(next))
        })
    })?
}

pub unsafe extern "system" fn get_device_proc_addr(
    handle: vk::Device,
    name: *const c_char,
) -> Option<Function> {
    // SAFETY: the loader passes a name and a live device.
    guard(|| unsafe {
        let (name, device) = (CStr::from_ptr(name), Device::of(handle)?);
        let next = (device.get_device_proc_addr)(handle, name.as_ptr())?;
        let hook = find_device_bootstrap(name).or_else(|| DeviceTables::find(name));
        hook.or_else(|| Some(unknown::hook(&device, &name.to_string_lossy(), next)))
    })?
}

type Allocator<'a> = *const vk::AllocationCallbacks<'a>;

unsafe extern "system" fn create_instance(
    info: *const vk::InstanceCreateInfo<'_>,
    allocator: Allocator<'_>,
    created: *mut vk::Instance,
) -> vk::Result {
    // SAFETY: the loader passes on a valid call.
    let result = guard(|| unsafe { Instance::create(&*info, allocator, created) });
    result
        .flatten()
        .unwrap_or(vk::Result::ERROR_INITIALIZATION_FAILED)
}

unsafe extern "system" fn create_device(
    physical: vk::PhysicalDevice,
    info: *const vk::DeviceCreateInfo<'_>,
    allocator: Allocator<'_>,
    created: *mut vk::Device,
) -> vk::Result {
    // SAFETY: the loader passes on a valid call.
    let result = guard(|| unsafe { Device::create(physical, &*info, allocator, created) });
    result
        .flatten()
        .unwrap_or(vk::Result::ERROR_INITIALIZATION_FAILED)
}

unsafe extern "system" fn destroy_device(handle: vk::Device, allocator: Allocator<'_>) {
    // SAFETY: the application passes an idle device. The layer's objects go with its record.
    guard(|| unsafe {
        let device = Device::of(handle)?;
        let destroy = device.ash.fp_v1_0().destroy_device;
        device.forget();
        drop(device);
        destroy(handle, allocator);
        Some(())
    });
}
