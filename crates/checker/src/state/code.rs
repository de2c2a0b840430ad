//! The application's SPIR-V, and its instrumented forms.

use std::sync::{Arc, OnceLock};

use ash::vk;
use parking_lot::Mutex;
use spv_instrument_core::{Options, instrument};
use spv_instrument_report::Manifest;

use crate::{
    context::Context,
    ffi::{array, guard},
    names::Name,
};

/// Specialization can give one module any number of forms.
const FORMS_KEPT: usize = 8;

pub struct Code {
    pub words: Arc<[u32]>,
    pub name: Arc<Name>,
    /// Its manifest, where it came instrumented and the host has one.
    pub manifest: OnceLock<Arc<Manifest>>,
    /// Oldest first. Many pipelines share a module.
    forms: Mutex<Vec<(Options, Outcome)>>,
}

/// The instrumented form, or why there is none.
type Outcome = Result<Arc<Form>, String>;

pub struct Form {
    pub words: Vec<u32>,
    pub manifest: Arc<Manifest>,
}

impl Code {
    /// # Safety
    /// `info` is valid.
    pub unsafe fn of_module(info: &vk::ShaderModuleCreateInfo<'_>) -> Self {
        // SAFETY: the code has that many bytes. Copying bytes forgives code that is not aligned.
        Self::of_bytes(unsafe { array::<u8>(info.p_code.cast(), info.code_size as u32) })
    }

    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self {
            words: bytes
                .chunks_exact(4)
                .map(bytemuck::pod_read_unaligned)
                .collect(),
            name: Arc::default(),
            manifest: OnceLock::new(),
            forms: Mutex::default(),
        }
    }

    pub fn form(&self, context: &Context, options: Options) -> Outcome {
        if let Some((_, form)) = self
            .forms
            .lock()
            .iter()
            .find(|(known, _)| *known == options)
        {
            return form.clone();
        }
        let form = match guard(|| instrument(&self.words, &options)) {
            Some(Ok(instrumented)) => Ok(Arc::new(Form {
                words: (context.target.quirks.bearable(&instrumented.words))
                    .unwrap_or(instrumented.words),
                manifest: Arc::new(instrumented.manifest),
            })),
            Some(Err(error)) => Err(error.to_string()),
            None => Err("the instrumenter failed, which is a bug in spv-instrument".to_owned()),
        };
        let output = form
            .as_ref()
            .ok()
            .map(|form| (&form.words[..], &*form.manifest));
        context.observer.instrumented(&self.words, output);
        context.observer.flush();
        let mut forms = self.forms.lock();
        if forms.len() == FORMS_KEPT {
            drop(forms.remove(0));
        }
        forms.push((options, form.clone()));
        form
    }
}
