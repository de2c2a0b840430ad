//! What the driver says of a pipeline's machine code.

use anyhow::Result;
use ash::{khr::pipeline_executable_properties::Device, vk};
use serde_json::{Map, Value, json};

use crate::compiler::Compiler;

/// The stage and the whole-number statistics of each executable, by the driver's own names.
pub fn of(compiler: &Compiler, pipeline: vk::Pipeline, assembly: bool) -> Result<Vec<Value>> {
    let device = Device::new(&compiler.instance, &compiler.device);
    let mut executables = Vec::new();
    // SAFETY: the pipeline was made to capture what is asked for, and a value is read as its format says.
    unsafe {
        let info = vk::PipelineInfoKHR::default().pipeline(pipeline);
        for (properties, index) in device
            .get_pipeline_executable_properties(&info)?
            .iter()
            .zip(0..)
        {
            let info = vk::PipelineExecutableInfoKHR::default()
                .pipeline(pipeline)
                .executable_index(index);
            let mut statistics = Map::new();
            for statistic in device.get_pipeline_executable_statistics(&info)? {
                if statistic.format == vk::PipelineExecutableStatisticFormatKHR::UINT64 {
                    let name = statistic.name_as_c_str()?.to_string_lossy();
                    statistics.insert(name.into(), statistic.value.u64.into());
                }
            }
            executables.push(json!({
                "stage": format!("{:?}", properties.stages).to_lowercase(),
                "statistics": statistics,
                "assembly": if assembly { last_representation(&device, &info)? } else { String::new() },
            }));
        }
        compiler.device.destroy_pipeline(pipeline, None);
    }
    Ok(executables)
}

/// Drivers list their representations in the order in which they make them.
///
/// # Safety
/// The pipeline was made to capture them.
unsafe fn last_representation(
    device: &Device,
    info: &vk::PipelineExecutableInfoKHR<'_>,
) -> Result<String> {
    // SAFETY: the first call gives the sizes, and the second fills just the one that has room.
    unsafe {
        let mut all = device.get_pipeline_executable_internal_representations(info)?;
        let mut count = all.len() as u32;
        let Some(last) = all.last_mut() else {
            return Ok(String::new());
        };
        let mut text = vec![0u8; last.data_size];
        last.p_data = text.as_mut_ptr().cast();
        let get = device
            .fp()
            .get_pipeline_executable_internal_representations_khr;
        get(device.device(), info, &mut count, all.as_mut_ptr()).result()?;
        Ok(String::from_utf8_lossy(&text)
            .trim_end_matches('\0')
            .to_owned())
    }
}
