//! Runs real applications with and without the layer.

mod catalogue;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
pub use catalogue::App;
use catalogue::Launch;
use clap::ValueEnum;
use serde_json::Value;

use crate::process;
use crate::setup::{Driver, Stack};
use crate::workspace::{self, Profile};

/// Check that real applications give the same output under the layer
#[derive(clap::Args)]
pub struct Args {
    /// The applications [default: all]
    apps: Vec<App>,
    /// Install the applications and stop
    #[arg(long)]
    install: bool,
    /// Use the release build of the layer
    #[arg(long)]
    release: bool,
    /// Options for `spv-instrument exec`
    #[arg(last = true)]
    exec_options: Vec<OsString>,
}

pub fn run(args: Args) -> Result<()> {
    let apps = match &args.apps[..] {
        [] => App::value_variants(),
        chosen => chosen,
    };
    let stack = Stack::install(Driver::Lavapipe)?;
    let launches = apps.iter().map(|app| app.install(&stack));
    let launches = launches.collect::<Result<Vec<_>>>()?;
    if args.install {
        return Ok(());
    }

    let profile = if args.release {
        Profile::Release
    } else {
        Profile::Debug
    };
    let comparison = Comparison {
        product: workspace::build(profile)?,
        reports: workspace::target_dir()?.join("apps"),
        options: args.exec_options,
    };
    fs::create_dir_all(&comparison.reports)?;
    let mut failed = 0;
    for launch in &launches {
        match comparison.check(launch) {
            Ok(summary) => println!("{}: same output; {summary}", launch.name),
            Err(error) => {
                println!("{}: FAILED: {error:#}", launch.name);
                failed += 1;
            }
        }
    }
    ensure!(failed == 0, "{failed} of {} failed", launches.len());
    Ok(())
}

struct Comparison {
    product: PathBuf,
    reports: PathBuf,
    options: Vec<OsString>,
}

impl Comparison {
    /// Gives the layer's summary if the output is the same and the layer saw the pipelines.
    fn check(&self, launch: &Launch) -> Result<String> {
        let plain = launch.output(&[])?;
        ensure!(
            plain.contains(launch.proof),
            "without the layer its output lacks {:?}:\n{plain}",
            launch.proof
        );

        let report = self.reports.join(format!("{}.jsonl", launch.name));
        let mut exec: Vec<OsString> = vec![self.product.clone().into()];
        exec.extend(["exec", "--format", "json", "--output"].map(OsString::from));
        exec.push(report.clone().into());

        exec.extend(self.options.iter().cloned().chain(["--".into()]));
        let checked = launch.output(&exec);
        let checked = checked.with_context(|| format!("see {}", report.display()))?;
        ensure!(
            checked == plain,
            "the output differs\n--- without the layer\n{plain}--- with it\n{checked}"
        );

        let summary = summary(&report)?;
        ensure!(
            summary["pipelines_checked"].as_u64() > Some(0),
            "no pipeline was checked: {summary}"
        );
        Ok(summary["message"].as_str().unwrap_or_default().to_owned())
    }
}

/// The last line of a JSON report.
pub fn summary(report: &Path) -> Result<Value> {
    let lines = fs::read_to_string(report)?;
    let last = lines.lines().last().context("the report is empty")?;
    Ok(serde_json::from_str(last)?)
}

impl Launch {
    /// Runs the application behind the words of `wrapper`, and gives what must not change.
    pub fn output(&self, wrapper: &[OsString]) -> Result<String> {
        let mut command = self.stack.command_of(wrapper.iter().chain(&self.words))?;
        command.envs(self.variables.iter().cloned());
        let Some(server) = &self.display_server else {
            return process::capture(&mut command);
        };
        let display = server.start()?;
        process::capture(command.env("DISPLAY", display.name()))
    }
}
