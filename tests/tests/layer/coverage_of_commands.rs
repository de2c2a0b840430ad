//! Holds the list of hooks to the Vulkan registry.

use std::ffi::CString;
use std::{env, fs};

use spv_instrument_checker::find_hook;
use spv_instrument_tests::require;

/// How the names of commands that bind, push or run shaders begin.
const VERBS: [&str; 10] = [
    "Bind",
    "Push",
    "Draw",
    "Dispatch",
    "Trace",
    "Execute",
    "Preprocess",
    "Subpass",
    "CuLaunch",
    "CudaLaunch",
];

/// Those that need no hook.
const HARMLESS: [&str; 14] = [
    // No check reads what these bind.
    "vkCmdBindInvocationMaskHUAWEI",
    "vkCmdBindShadingRateImageNV",
    "vkCmdBindTileMemoryQCOM",
    "vkCmdBindTransformFeedbackBuffersEXT",
    "vkCmdBindTransformFeedbackBuffers2EXT",
    // These run no SPIR-V.
    "vkCmdCuLaunchKernelNVX",
    "vkCmdCudaLaunchKernelNV",
    // These run stages that are never instrumented. Like any unknown draw they are made safe, and counted as unchecked.
    "vkCmdDispatchDataGraphARM",
    "vkCmdDispatchGraphAMDX",
    "vkCmdDispatchGraphIndirectAMDX",
    "vkCmdDispatchGraphIndirectCountAMDX",
    "vkCmdDrawClusterHUAWEI",
    "vkCmdDrawClusterIndirectHUAWEI",
    "vkCmdSubpassShadingHUAWEI",
];

#[test]
fn each_command_that_binds_pushes_or_runs_shaders_is_hooked_or_listed_as_harmless() {
    let path = env::var_os("SPV_INSTRUMENT_TEST_REGISTRY").ok_or("needs vk.xml".to_owned());
    require!(path.clone().map(drop));
    let text = fs::read_to_string(path.unwrap()).unwrap();
    let registry = roxmltree::Document::parse(&text).unwrap();
    let commands = registry
        .descendants()
        .filter(|node| node.has_tag_name("command"));
    let mut names = Vec::from_iter(commands.filter_map(|command| command.attribute("name")));
    names.retain(|name| {
        VERBS
            .iter()
            .any(|verb| name.starts_with(&format!("vkCmd{verb}")))
    });
    names.retain(|&name| find_hook(&CString::new(name).unwrap()).is_none());
    names.sort_unstable();
    names.dedup();
    let mut harmless = HARMLESS;
    harmless.sort_unstable();
    assert_eq!(names, harmless);
}
