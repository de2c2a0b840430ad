//! One part of a submission, from any of the structures that describe one.

use ash::vk;

use super::timeline::Signal;
use crate::{
    checks::shadow::Stages,
    ffi::{array, chain},
};

/// One `VkSubmitInfo` or `VkSubmitInfo2`.
pub struct Batch {
    pub(super) waits: Vec<Signal>,
    pub commands: Vec<vk::CommandBuffer>,
    pub(super) signals: Vec<Signal>,
}

impl Batch {
    /// # Safety
    /// `info` is valid.
    pub unsafe fn new(info: &vk::SubmitInfo<'_>) -> Self {
        let pair = |semaphores: &[vk::Semaphore], values: &[u64]| {
            let values = values.iter().copied().chain(std::iter::repeat(0));
            let pairs = semaphores.iter().zip(values);
            pairs
                .map(|(&semaphore, value)| Signal {
                    semaphore,
                    value,
                    stages: vk::PipelineStageFlags2::NONE,
                    whole: true,
                })
                .collect()
        };
        // SAFETY: a valid structure has a valid chain, and arrays as long as it says.
        unsafe {
            let values: vk::TimelineSemaphoreSubmitInfo<'_> =
                chain::find(info.p_next).copied().unwrap_or_default();
            let mut batch = Self {
                waits: pair(
                    array(info.p_wait_semaphores, info.wait_semaphore_count),
                    array(
                        values.p_wait_semaphore_values,
                        values.wait_semaphore_value_count,
                    ),
                ),
                commands: array(info.p_command_buffers, info.command_buffer_count).to_vec(),
                signals: pair(
                    array(info.p_signal_semaphores, info.signal_semaphore_count),
                    array(
                        values.p_signal_semaphore_values,
                        values.signal_semaphore_value_count,
                    ),
                ),
            };
            for (wait, &stages) in batch
                .waits
                .iter_mut()
                .zip(array(info.p_wait_dst_stage_mask, info.wait_semaphore_count))
            {
                wait.stages = Stages::widen(stages);
            }
            batch
        }
    }

    /// # Safety
    /// `info` is valid.
    pub unsafe fn of_sparse(info: &vk::BindSparseInfo<'_>) -> Self {
        // SAFETY: the two structures give their semaphores alike.
        unsafe {
            Self::new(&vk::SubmitInfo {
                p_next: info.p_next,
                wait_semaphore_count: info.wait_semaphore_count,
                p_wait_semaphores: info.p_wait_semaphores,
                signal_semaphore_count: info.signal_semaphore_count,
                p_signal_semaphores: info.p_signal_semaphores,
                ..Default::default()
            })
        }
    }

    /// # Safety
    /// `info` is valid.
    pub unsafe fn of_present(info: &vk::PresentInfoKHR<'_>) -> Self {
        // SAFETY: the semaphores are those of the valid `info`.
        unsafe {
            Self::new(
                &vk::SubmitInfo::default()
                    .wait_semaphores(array(info.p_wait_semaphores, info.wait_semaphore_count)),
            )
        }
    }

    /// # Safety
    /// `info` is valid.
    pub unsafe fn new2(info: &vk::SubmitInfo2<'_>) -> Self {
        let every_stage =
            vk::PipelineStageFlags2::ALL_COMMANDS | vk::PipelineStageFlags2::BOTTOM_OF_PIPE;
        let signal = |info: &vk::SemaphoreSubmitInfo<'_>| Signal {
            semaphore: info.semaphore,
            value: info.value,
            stages: info.stage_mask,
            whole: info.stage_mask.intersects(every_stage),
        };
        // SAFETY: a valid structure has a valid chain, and arrays as long as it says.
        unsafe {
            let commands = array(info.p_command_buffer_infos, info.command_buffer_info_count);
            Self {
                waits: array(info.p_wait_semaphore_infos, info.wait_semaphore_info_count)
                    .iter()
                    .map(signal)
                    .collect(),
                commands: commands.iter().map(|info| info.command_buffer).collect(),
                signals: array(
                    info.p_signal_semaphore_infos,
                    info.signal_semaphore_info_count,
                )
                .iter()
                .map(signal)
                .collect(),
            }
        }
    }
}
