//! Instrumenting a module.

use std::ptr;

use spv_instrument_core::instrument;

use crate::boundary::{
    SpviStatus, bad_input, destroy, handle, handle_output, many, one, status, value,
};
use crate::manifest::SpviManifest;
use crate::options::{Settings, SpviOptions};

/// An instrumented module's words.
pub struct SpviCode {
    words: Vec<u32>,
}

/// Adds checks to the `size` bytes of SPIR-V at `words`. Null `options` are the defaults. The code
/// can be destroyed once the driver has it, and the manifest kept to decode its results.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvi_instrument(
    words: *const u32,
    size: usize,
    options: *const SpviOptions,
    code: *mut *mut SpviCode,
    manifest: *mut *mut SpviManifest,
) -> SpviStatus {
    status(|| {
        // SAFETY: the host keeps the header's rules for pointers.
        let (code, manifest, words, options) = unsafe {
            let outputs = (
                handle_output(code, "code"),
                handle_output(manifest, "manifest"),
            );
            let options = (!options.is_null()).then(|| one(options, "options"));
            (
                outputs.0?,
                outputs.1?,
                many(words, size / 4, "words")?,
                options.transpose()?,
            )
        };
        if !size.is_multiple_of(4) {
            return Err(bad_input(format!(
                "{size} bytes are not a whole number of words"
            )));
        }
        let settings = options.map_or_else(Settings::default, |it| it.settings.lock().clone());
        let mut instrumented = instrument(words, &settings.options()).map_err(bad_input)?;
        instrumented.manifest.name = settings.name;
        *manifest = handle(SpviManifest::new(instrumented.manifest));
        *code = handle(SpviCode {
            words: instrumented.words,
        });
        Ok(())
    })
}

/// The words, for `VkShaderModuleCreateInfo::pCode`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvi_code_words(code: *const SpviCode) -> *const u32 {
    value(ptr::null(), || {
        // SAFETY: the host keeps the header's rules for pointers.
        Ok(unsafe { one(code, "code") }?.words.as_ptr())
    })
}

/// Their size in bytes, for `VkShaderModuleCreateInfo::codeSize`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvi_code_size(code: *const SpviCode) -> usize {
    // SAFETY: the host keeps the header's rules for pointers.
    value(0, || Ok(4 * unsafe { one(code, "code") }?.words.len()))
}

/// Frees code.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvi_code_destroy(code: *mut SpviCode) {
    // SAFETY: the host keeps the header's rules for handles.
    unsafe { destroy(code) }
}
