//! What a host reads from a manifest.

use std::ffi::{CString, c_char};
use std::ptr;
use std::sync::{Arc, OnceLock};

use spv_instrument_report::{EntryPoint, Manifest, Module};

use crate::boundary::{
    Result, SpviStatus, bad_argument, bad_input, c_string, destroy, handle, handle_output, many,
    one, status, string, value,
};
use crate::stage;

/// What was added to a module, and what its host must provide.
pub struct SpviManifest {
    pub(crate) manifest: Arc<Manifest>,
    entries: Vec<SpviEntry>,
    requires: Vec<CString>,
    json: OnceLock<CString>,
}

/// An instrumented entry point. It belongs to its manifest.
pub struct SpviEntry {
    pub(crate) module: Arc<Module>,
}

impl SpviManifest {
    pub(crate) fn new(manifest: Manifest) -> Self {
        let manifest = Arc::new(manifest);
        let entry = |point: &EntryPoint| {
            let module = Module::new(&manifest, &point.name, point.stage)?;
            Some(SpviEntry { module })
        };
        Self {
            entries: manifest.entry_points.iter().filter_map(entry).collect(),
            requires: manifest.requires.iter().map(c_string).collect(),
            json: OnceLock::new(),
            manifest,
        }
    }
}

/// Runs a getter.
///
/// # Safety
/// As [`one`].
unsafe fn get<T>(
    manifest: *const SpviManifest,
    fallback: T,
    getter: impl FnOnce(&SpviManifest) -> Result<T>,
) -> T {
    // SAFETY: the contract is the same.
    value(fallback, || getter(unsafe { one(manifest, "manifest") }?))
}

/// Reads the `size` bytes of a manifest file, for a module that was instrumented earlier.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvi_manifest_parse(
    json: *const c_char,
    size: usize,
    manifest: *mut *mut SpviManifest,
) -> SpviStatus {
    status(|| {
        // SAFETY: the host keeps the header's rules for pointers.
        let (manifest, json) = unsafe {
            (
                handle_output(manifest, "manifest")?,
                many(json.cast(), size, "json")?,
            )
        };
        let text =
            str::from_utf8(json).map_err(|_| bad_input("not a manifest: it is not UTF-8"))?;
        *manifest = handle(SpviManifest::new(
            Manifest::from_json(text).map_err(bad_input)?,
        ));
        Ok(())
    })
}

/// The text of the manifest file, which has everything: sites, skipped places, breakpoints.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvi_manifest_json(manifest: *const SpviManifest) -> *const c_char {
    let json = |it: &SpviManifest| {
        Ok(it
            .json
            .get_or_init(|| c_string(it.manifest.to_json()))
            .as_ptr())
    };
    // SAFETY: the host keeps the header's rules for pointers.
    unsafe { get(manifest, ptr::null(), json) }
}

/// The byte of the push constants at which the module reads its block's address, or -1 on the set route.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvi_manifest_push_offset(manifest: *const SpviManifest) -> i64 {
    let offset = |it: &SpviManifest| Ok(it.manifest.route.push_offset().map_or(-1, i64::from));
    // SAFETY: the host keeps the header's rules for pointers.
    unsafe { get(manifest, -1, offset) }
}

/// The number of the reserved descriptor set, or `UINT32_MAX` on the address route.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvi_manifest_set(manifest: *const SpviManifest) -> u32 {
    // SAFETY: the host keeps the header's rules for pointers.
    unsafe { get(manifest, 0, |it| Ok(it.manifest.set)) }
}

/// The Vulkan name of a device feature that the added code needs, or null past the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvi_manifest_requirement(
    manifest: *const SpviManifest,
    index: usize,
) -> *const c_char {
    let name = |it: &SpviManifest| {
        Ok(it
            .requires
            .get(index)
            .map_or(ptr::null(), |name| name.as_ptr()))
    };
    // SAFETY: the host keeps the header's rules for pointers.
    unsafe { get(manifest, ptr::null(), name) }
}

/// Whether a check has a site in the module. "printf" needs a printf area, and "device-address"
/// the address table.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvi_manifest_uses(
    manifest: *const SpviManifest,
    check: *const c_char,
) -> bool {
    // SAFETY: the host keeps the header's rules for pointers.
    unsafe {
        get(manifest, false, |it| {
            Ok(it
                .manifest
                .uses(string(check, "check")?.parse().map_err(bad_argument)?))
        })
    }
}

/// The entry point of this name and `VkShaderStageFlagBits`, or null if it was left unchanged and
/// so needs nothing from the host.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvi_manifest_entry(
    manifest: *const SpviManifest,
    name: *const c_char,
    stage: u32,
) -> *const SpviEntry {
    // SAFETY: the host keeps the header's rules for pointers.
    unsafe {
        get(manifest, ptr::null(), |it| {
            let (name, stage) = (string(name, "name")?, stage::from_vulkan(stage)?);
            let is_wanted = |it: &&SpviEntry| {
                it.module.entry().stage == stage && it.module.entry().name == name
            };
            Ok(it
                .entries
                .iter()
                .find(is_wanted)
                .map_or(ptr::null(), ptr::from_ref))
        })
    }
}

/// Frees a manifest and its entries. Commands that were pushed with them can still be decoded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvi_manifest_destroy(manifest: *mut SpviManifest) {
    // SAFETY: the host keeps the header's rules for handles.
    unsafe { destroy(manifest) }
}
