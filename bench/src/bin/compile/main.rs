//! Has the driver compile shaders, and prints what it made of each as a line of JSON. It runs nothing.
//!
//! Each line of standard input is a [`Job`]. Like the timed application, it knows nothing of any layer.

mod compiler;
mod shaders;
mod statistics;

use std::{
    io, iter,
    path::PathBuf,
    process,
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{compiler::Compiler, shaders::Shader};

const PATIENCE: Duration = Duration::from_secs(60);

/// One compute shader, a vertex shader with its fragment shader, or a lone shader of another stage.
#[derive(Deserialize)]
struct Job {
    files: Vec<PathBuf>,
    /// Specialization ids with their values.
    constants: Vec<(u32, u32)>,
    /// Whether to give the machine code as text too.
    assembly: bool,
}

fn main() -> Result<()> {
    let compiler = Compiler::open()?;
    let (progress, watched) = mpsc::channel();
    thread::spawn(move || {
        if iter::repeat_with(|| watched.recv_timeout(PATIENCE)).find_map(Result::err)
            == Some(RecvTimeoutError::Timeout)
        {
            eprintln!("the compiler took more than {PATIENCE:?}");
            process::abort();
        }
    });
    for line in io::stdin().lines() {
        progress.send(())?;
        let outcome = compile(&compiler, &serde_json::from_str(&line?)?);
        let line = outcome.unwrap_or_else(|error| json!({ "error": format!("{error:#}") }));
        println!("{line}");
    }
    Ok(())
}

fn compile(compiler: &Compiler, job: &Job) -> Result<Value> {
    let shaders = job
        .files
        .iter()
        .map(|file| Shader::read(file, &job.constants));
    let shaders = shaders.collect::<Result<Vec<_>>>()?;
    let start = Instant::now();
    let pipeline = compiler.compile(&shaders, job.assembly)?;
    let seconds = start.elapsed().as_secs_f64();
    let executables = match pipeline {
        Some(pipeline) => statistics::of(compiler, pipeline, job.assembly)?,
        None => Vec::new(),
    };
    Ok(json!({ "seconds": seconds, "executables": executables }))
}
