//! A Vulkan layer that makes a real driver misbehave. The layer's tests compile it with `rustc`.
//!
//! - With `FAULT=NAME:SKIP:RESULT` set, the call of NAME after the next SKIP returns RESULT.
//! - With `TRACE` set, it prints the name of some commands as they pass.
//! - It adds `vkCmdDispatchFromTheFuture`, and takes protected queues for plain ones.
//!
//! Every argument is passed as a machine word, which suits 64-bit platforms.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{CStr, c_char};
use std::mem::transmute;
use std::sync::Mutex;

type Find = unsafe extern "system" fn(usize, *const c_char) -> usize;
type Create = unsafe extern "system" fn(usize, usize, usize, usize) -> i32;

const LOADER_INSTANCE_INFO: u32 = 47;
const LOADER_DEVICE_INFO: u32 = 48;
const QUEUE_FLAGS: usize = 4;

static NEXT: Mutex<BTreeMap<&str, usize>> = Mutex::new(BTreeMap::new());

fn next(name: &str) -> usize {
    NEXT.lock().unwrap()[name]
}

fn fault(name: &str) -> Option<i32> {
    let plan = env::var("FAULT").ok()?;
    let (skip, result) = plan
        .strip_prefix(name)?
        .strip_prefix(':')?
        .split_once(':')?;
    let left = skip.parse::<u32>().ok()?.checked_sub(1);
    env::set_var(
        "FAULT",
        left.map_or(String::new(), |left| format!("{name}:{left}:{result}")),
    );
    result.parse().ok().filter(|_| left.is_none())
}

macro_rules! intercept {
    ($($name:ident($($arg:ident)*))*) => {
        fn intercepted(name: &str) -> Option<(&'static str, usize)> {
            $(#[allow(non_snake_case)]
            unsafe extern "system" fn $name($($arg: usize),*) -> i32 {
                let name = stringify!($name);
                if env::var_os("TRACE").is_some() {
                    println!("{name}");
                }
                let call: unsafe extern "system" fn($($arg: usize),*) -> i32 = transmute(next(name));
                match fault(name) {
                    // A wait takes place whatever it then says.
                    Some(result) if name == "vkWaitForFences" => (call($($arg),*), result).1,
                    Some(result) => result,
                    None => call($($arg),*),
                }
            }
            if name == stringify!($name) {
                return Some((stringify!($name), $name as *const () as usize));
            })*
            None
        }
    };
}

intercept! {
    vkAllocateMemory(a b c d) vkMapMemory(a b c d e f) vkCreateBuffer(a b c d)
    vkBindBufferMemory(a b c d) vkCreateDescriptorPool(a b c d) vkAllocateDescriptorSets(a b c)
    vkCreateDescriptorSetLayout(a b c d) vkCreatePipelineLayout(a b c d)
    vkCreateShaderModule(a b c d) vkCreateComputePipelines(a b c d e f)
    vkCreateGraphicsPipelines(a b c d e f) vkCreateShadersEXT(a b c d e)
    vkWaitForFences(a b c d e) vkQueueSubmit(a b c d) vkUpdateDescriptorSets(a b c d e)
    vkAllocateCommandBuffers(a b c) vkCmdBindDescriptorSets(a b c d e f g h)
    vkCmdPushConstants(a b c d e f)
    vkCmdPipelineBarrier(a b c d e f g h i j)
}

#[repr(C)]
struct LoaderInfo {
    tag: u32,
    next: *mut LoaderInfo,
    function: u32,
    link: *const [usize; 3],
}

#[repr(C)]
struct DeviceInfo {
    header: [usize; 2],
    flags_and_count: [u32; 2],
    first_queue: *mut [u32; 5],
}

unsafe fn take_link(info: usize, tag: u32) -> [usize; 3] {
    let mut node = info as *mut LoaderInfo;
    while (*node).tag != tag || (*node).function != 0 {
        node = (*node).next;
    }
    let link = *(*node).link;
    (*node).link = link[0] as _;
    link
}

unsafe extern "system" fn create_instance(info: usize, allocator: usize, out: usize) -> i32 {
    let find = take_link(info, LOADER_INSTANCE_INFO)[1];
    NEXT.lock().unwrap().insert("instance", find);
    let create = transmute::<usize, Find>(find)(0, c"vkCreateInstance".as_ptr());
    let result = transmute::<usize, Create>(create)(info, allocator, out, 0);
    NEXT.lock()
        .unwrap()
        .insert("handle", *(out as *const usize));
    result
}

unsafe extern "system" fn create_device(
    physical: usize,
    info: usize,
    allocator: usize,
    out: usize,
) -> i32 {
    let [_, find, find_device] = take_link(info, LOADER_DEVICE_INFO);
    NEXT.lock().unwrap().insert("device", find_device);
    (*(*(info as *const DeviceInfo)).first_queue)[QUEUE_FLAGS] = 0;
    let create = transmute::<usize, Find>(find)(next("handle"), c"vkCreateDevice".as_ptr());
    transmute::<usize, Create>(create)(physical, info, allocator, out)
}

#[no_mangle]
unsafe extern "system" fn vkGetInstanceProcAddr(instance: usize, name: *const c_char) -> usize {
    match CStr::from_ptr(name).to_bytes() {
        b"vkGetInstanceProcAddr" => vkGetInstanceProcAddr as *const () as usize,
        b"vkGetDeviceProcAddr" => vkGetDeviceProcAddr as *const () as usize,
        b"vkCreateInstance" => create_instance as *const () as usize,
        b"vkCreateDevice" => create_device as *const () as usize,
        _ if instance == 0 => 0,
        _ => transmute::<usize, Find>(next("instance"))(instance, name),
    }
}

#[no_mangle]
unsafe extern "system" fn vkGetDeviceProcAddr(device: usize, name: *const c_char) -> usize {
    let find = transmute::<usize, Find>(next("device"));
    let below = find(device, name);
    match CStr::from_ptr(name).to_str().unwrap() {
        "vkGetDeviceProcAddr" => vkGetDeviceProcAddr as *const () as usize,
        "vkCmdDispatchFromTheFuture" => find(device, c"vkCmdDispatch".as_ptr()),
        name => intercepted(name)
            .filter(|_| below != 0)
            .map_or(below, |(name, hook)| {
                NEXT.lock().unwrap().insert(name, below);
                hook
            }),
    }
}
