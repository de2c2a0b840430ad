//! `spv-instrument selftest`: proves the checks on the user's own device.

mod cases;
mod cost;
mod rows;
mod shaders;
mod trial;

use std::env::consts;
use std::process::ExitCode;

use anyhow::{Result, bail};
use serde::Serialize;
use spv_instrument_harness::{Adapter, DeviceInfo};
use spv_instrument_report::{Verdict, printable};

use crate::flags::{Format, OutputFlags};
use crate::sink::Stream;
use crate::{layer, outputs};
use cost::{Cost, Ratios};
use rows::{Route, Row, Status};

/// Find out whether the checks work on this machine's GPU and driver
///
/// Each row runs a planted bug, which must be found and made harmless, beside a correct twin, which
/// must stay silent. It needs no shader compiler. Attach the output of `--format json` to a bug report.
#[derive(clap::Args)]
pub struct Args {
    /// The device, by its number or a part of its name [default: hardware, else software]
    #[arg(long, value_name = "NAME|N")]
    device: Option<String>,
    /// Also measure what the layer costs on that device
    #[arg(long)]
    bench: bool,
    #[command(flatten)]
    output: OutputFlags,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Line<'a> {
    Device {
        #[serde(flatten)]
        device: &'a DeviceInfo,
        version: &'static str,
        os: &'static str,
        arch: &'static str,
    },
    Row(&'a Row<'a>),
    Cost(Cost),
    Summary(&'a Summary),
}

#[derive(Default, Serialize)]
struct Summary {
    works: u32,
    unsupported: u32,
    fails: u32,
    verdict: &'static str,
}

pub fn run(args: Args) -> Result<ExitCode> {
    outputs::check(&[args.output.file()], [])?;
    layer::find_library()?;
    if let Some(obstacle) = layer::obstacle() {
        bail!(obstacle);
    }
    let device = Adapter::open(args.device.as_deref())?.info().clone();
    let mut sink = args.output.open(Stream::Stdout)?;
    let mut print = |line: Line<'_>| -> Result<()> {
        sink.print(&match args.output.format {
            Format::Json => serde_json::to_string(&line)?,
            _ => line.text(),
        })?;
        Ok(())
    };
    print(Line::Device {
        device: &device,
        version: env!("CARGO_PKG_VERSION"),
        os: consts::OS,
        arch: consts::ARCH,
    })?;

    let (cases, mut summary) = (cases::all()?, Summary::default());
    for route in [Route::Address, Route::Set] {
        for case in cases
            .iter()
            .filter(|case| route == Route::Address || !case.needs_layer)
        {
            let row = Row::try_out(case, route, args.device.as_deref());
            *match row.status {
                Status::Works => &mut summary.works,
                Status::Unsupported(_) => &mut summary.unsupported,
                Status::Fails(_) => &mut summary.fails,
            } += 1;
            print(Line::Row(&row))?;
        }
    }
    for workload in cost::WORKLOADS.iter().filter(|_| args.bench) {
        print(Line::Cost(workload.measure(args.device.as_deref())))?;
    }
    let (verdict, status) = match (summary.fails, summary.works) {
        (0, 0) => (Verdict::Incomplete, 3),
        (0, _) => (Verdict::Passed, 0),
        _ => (Verdict::Failed, 1),
    };
    summary.verdict = verdict.name();
    print(Line::Summary(&summary))?;
    Ok(status.into())
}

impl Line<'_> {
    fn text(&self) -> String {
        let columns = |check: &str, stage: &str, route: &str, result: &str| {
            format!("{check:34}{stage:25}{route:9}{}", printable(result))
        };
        match self {
            Self::Device {
                device,
                version,
                os,
                arch,
            } => {
                format!(
                    "spv-instrument {version} on {os} {arch}\n{device}\n\n{}",
                    columns("check", "stage", "route", "result")
                )
            }
            Self::Row(row) => {
                let check = row
                    .of
                    .map_or(row.check.to_string(), |of| format!("{} of {of}", row.check));
                let result = match &row.status {
                    Status::Works => "works".to_owned(),
                    Status::Unsupported(reason) => format!("unsupported here: {reason}"),
                    Status::Fails(reason) => format!("FAILS: {reason}"),
                };
                let route = if row.route == Route::Address {
                    "address"
                } else {
                    "set"
                };
                columns(&check, &row.stage.to_string(), route, &result)
            }
            Self::Cost(Cost {
                workload,
                ratios:
                    Some(Ratios {
                        ratio,
                        least,
                        greatest,
                    }),
                ..
            }) => {
                format!(
                    "cost of {workload}: {ratio:.2} times no layer ({least:.2} to {greatest:.2})"
                )
            }
            Self::Cost(Cost {
                workload, reason, ..
            }) => {
                format!(
                    "cost of {workload}: not measured: {}",
                    printable(reason.as_deref().unwrap_or_default())
                )
            }
            Self::Summary(Summary {
                works,
                unsupported,
                fails,
                verdict,
            }) => {
                format!(
                    "\n{works} work, {unsupported} unsupported here, {fails} fail\nverdict: {verdict}"
                )
            }
        }
    }
}
