//! `spv-instrument devices`: lists the Vulkan devices.

use std::process::ExitCode;

use crate::flags::{Format, OutputFlags};
use crate::outputs;
use crate::sink::Stream;

/// List the Vulkan devices that `run --device` can choose from
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    output: OutputFlags,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    outputs::check(&[args.output.file()], [])?;
    let devices = spv_instrument_harness::devices()?;
    let mut sink = args.output.open(Stream::Stdout)?;
    for device in devices {
        sink.print(&match args.output.format {
            Format::Json => serde_json::to_string(&Tagged::Device(device))?,
            _ => device.to_string(),
        })?;
    }
    Ok(ExitCode::SUCCESS)
}

#[derive(serde::Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Tagged {
    Device(spv_instrument_harness::DeviceInfo),
}
