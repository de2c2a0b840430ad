//! The ways of running one program that are compared: with no layer, with ours and with GPU-AV.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::setup::Stack;

pub const KHRONOS: &str = "VK_LAYER_KHRONOS_validation";
/// GPU-AV alone, without the layer's other validation. Its messages stay out of the compared output.
const GPU_AV: [(&str, &str); 9] = [
    ("VK_LAYER_DEBUG_ACTION", "VK_DBG_LAYER_ACTION_CALLBACK"),
    ("VK_LAYER_REPORT_FLAGS", "error"),
    ("VK_INSTANCE_LAYERS", KHRONOS),
    ("VK_LAYER_GPUAV_ENABLE", "1"),
    ("VK_LAYER_VALIDATE_CORE", "0"),
    ("VK_LAYER_STATELESS_PARAM", "0"),
    ("VK_LAYER_OBJECT_LIFETIME", "0"),
    ("VK_LAYER_THREAD_SAFETY", "0"),
    ("VK_LAYER_UNIQUE_HANDLES", "0"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contender {
    NoLayer,
    /// With this value of `--checks`.
    Ours(&'static str),
    GpuAv,
    GpuAvSafe,
}

/// Where our layer comes from, and where its report goes.
#[derive(Clone, Copy)]
pub struct Exec<'a> {
    pub product: &'a Path,
    pub report: &'a Path,
}

impl Contender {
    pub const fn is_peer(self) -> bool {
        matches!(self, Self::GpuAv | Self::GpuAvSafe)
    }

    /// A command that runs `words` with shader caches off.
    pub fn command(self, stack: &Stack, exec: Exec<'_>, words: &[OsString]) -> Result<Command> {
        let mut wrapper = Vec::<OsString>::new();
        if let Self::Ours(checks) = self {
            wrapper.push(exec.product.into());
            wrapper.extend(
                ["exec", "--checks", checks, "--format", "json", "--output"].map(OsString::from),
            );
            wrapper.extend([exec.report.into(), "--".into()]);
        }
        let mut command = stack.command_of(wrapper.iter().chain(&stack.launcher).chain(words))?;
        command
            .env("MESA_SHADER_CACHE_DISABLE", "true")
            .env("__GL_SHADER_DISK_CACHE", "0");
        if self.is_peer() {
            let safe = if self == Self::GpuAvSafe { "1" } else { "0" };
            command.envs(GPU_AV).env("VK_LAYER_GPUAV_SAFE_MODE", safe);
        }
        Ok(command)
    }
}
