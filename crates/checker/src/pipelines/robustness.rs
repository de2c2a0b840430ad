//! Which faults robust access makes legal.

use std::ffi::c_void;

use ash::vk::{
    self, PipelineRobustnessBufferBehaviorEXT as Buffers,
    PipelineRobustnessImageBehaviorEXT as Images,
};
use spv_instrument_report::{Check, Checks};

use crate::{features::Enabled, ffi::chain};

#[derive(Clone, Copy)]
pub struct Robustness {
    /// The checks whose faults are legal. For `buffer-bounds` that means in storage buffers.
    pub legal: Checks,
    pub uniform_buffers: bool,
}

/// What holds where a pipeline says nothing else.
pub fn of_device(enabled: &Enabled) -> Robustness {
    Robustness {
        legal: legal(
            enabled.robust_buffers,
            enabled.robust_buffers,
            enabled.robust_images,
        ),
        uniform_buffers: enabled.robust_buffers,
    }
}

/// What the chain of a pipeline or a stage asks for, if it says.
///
/// # Safety
/// `chain` is valid.
pub unsafe fn of_chain(chain: *const c_void, enabled: &Enabled) -> Option<Robustness> {
    // SAFETY: the chain is valid.
    let asked = unsafe { chain::find::<vk::PipelineRobustnessCreateInfoEXT<'_>>(chain) }?;
    let buffers = |behaviour| match behaviour {
        Buffers::DEVICE_DEFAULT => enabled.robust_buffers,
        _ => behaviour != Buffers::DISABLED,
    };
    let images = match asked.images {
        Images::DEVICE_DEFAULT => enabled.robust_images,
        behaviour => behaviour != Images::DISABLED,
    };
    Some(Robustness {
        legal: legal(
            buffers(asked.vertex_inputs),
            buffers(asked.storage_buffers),
            images,
        ),
        uniform_buffers: buffers(asked.uniform_buffers),
    })
}

fn legal(vertex_inputs: bool, storage_buffers: bool, images: bool) -> Checks {
    let checks = [
        vertex_inputs.then_some(Check::VertexFetch),
        storage_buffers.then_some(Check::BufferBounds),
        images.then_some(Check::ImageBounds),
    ];
    checks.into_iter().flatten().collect()
}
