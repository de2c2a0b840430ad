//! A plain Vulkan application that runs one workload and prints one line of JSON about it.
//!
//! `spv-instrument-bench WORKLOAD SHADER_DIR DIVISOR [DEVICE]`, where DIVISOR shrinks the work.
//! It knows nothing of any layer, and leaves clean-up to the end of the process.

mod compute;
mod draws;
mod gpu;
mod images;
mod pipelines;
mod textures;

use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use crate::gpu::Gpu;

/// The timed part of a workload.
struct Timing {
    time: Duration,
    /// The most memory that the process had held when that part ended, where the system says.
    peak_kib: u64,
}

/// Times `work`.
fn timed(work: impl FnOnce() -> Result<()>) -> Result<Timing> {
    let start = Instant::now();
    work()?;
    let time = start.elapsed();
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak = status.lines().find_map(|line| {
        line.strip_prefix("VmHWM:")?
            .split_whitespace()
            .next()?
            .parse()
            .ok()
    });
    Ok(Timing {
        time,
        peak_kib: peak.unwrap_or(0),
    })
}

fn main() -> Result<()> {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let [workload, shaders, divisor, device @ ..] = &args[..] else {
        bail!("run this through `cargo xtask bench`");
    };
    let (gpu, divisor) = (
        Gpu::open(shaders.into(), device.first())?,
        divisor.parse::<u32>()?.max(1),
    );
    let (timing, output) = match workload.as_str() {
        "record" => draws::record(&gpu, 20_000 / divisor, 1, false),
        "rerecord" => draws::record(&gpu, 20_000 / divisor, 1, true),
        "threads" => draws::record(&gpu, 5_000 / divisor, 4, true),
        "submit" => draws::submit(&gpu, 5_000 / divisor),
        "bindless" => draws::bindless(&gpu, 500_000 / divisor, 5_000 / divisor),
        "indirect" => draws::indirect(&gpu, 1_000 / divisor),
        "vertices" => draws::vertices(&gpu, 2_000_001 / divisor),
        "overdraw" => draws::overdraw(&gpu, 16u32.div_ceil(divisor)),
        "hidden" => draws::hidden(&gpu, 200u32.div_ceil(divisor)),
        "weights" => compute::weights(&gpu, 128u32.div_ceil(divisor)),
        "product" | "races" => compute::product(&gpu, 8 * 48u32.div_ceil(divisor)),
        "addresses" => compute::addresses(&gpu, 8 * 48u32.div_ceil(divisor), 1_000),
        "pipelines" => compute::pipelines(&gpu, 30u32.div_ceil(divisor)),
        "printfs" | "assertions" | "pointers" => {
            compute::first_use(&gpu, &format!("{workload}.comp"))
        }
        _ => bail!("there is no workload {workload}"),
    }?;
    anyhow::ensure!(
        output.iter().any(|&byte| byte != 0),
        "the workload gave no output"
    );
    println!(
        r#"{{"seconds": {}, "peak_kib": {}, "output": "{:x}", "device": {:?}, "layers": {:?}}}"#,
        timing.time.as_secs_f64(),
        timing.peak_kib,
        xxhash_rust::xxh3::xxh3_64(&output),
        gpu.name,
        gpu.layers,
    );
    Ok(())
}
