//! Runs a program against simulated GPUs.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, ensure};
use lanesolve_sim::{Sim, config};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The GPUs of the simulated machine, such as sm_90,gfx942
    #[arg(long, value_name = "ARCH[,ARCH...]", required = true)]
    gpu: Vec<String>,
    /// The seed of the schedules
    #[arg(long)]
    seed: Option<u64>,
    /// Appends each launch's instructions, sectors and bank conflicts to FILE, as a line of JSON
    #[arg(long, value_name = "FILE")]
    counters: Option<PathBuf>,
    /// Builds `lanesolve` in the release profile
    #[arg(long)]
    release: bool,
    /// The program and its arguments; `lanesolve` means this workspace's
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

/// Replaces this process with the program, so that its exit status and signals are the caller's.
pub(crate) fn main(args: &Args) -> Result<()> {
    let gpus = args.gpu.join(",");
    config::gpus(&gpus).map_err(|error| anyhow!(error))?;
    let mut sim = Sim::new(&gpus);
    if let Some(seed) = args.seed {
        sim = sim.seed(seed);
    }
    if let Some(file) = &args.counters {
        sim = sim.counters(std::path::absolute(file)?);
    }
    let program = match &args.command[0] {
        name if name == "lanesolve" => build_lanesolve(args.release)?,
        other => other.into(),
    };
    let error = sim.command(&program).args(&args.command[1..]).exec();
    Err(error).with_context(|| format!("cannot run {program:?}"))
}

/// Builds the command line, and gives its path.
pub(crate) fn build_lanesolve(release: bool) -> Result<PathBuf> {
    build_lanesolve_with(&mut Command::new(env!("CARGO")), release)
}

/// [`build_lanesolve`], with a `cargo` that has an environment of its own.
pub(crate) fn build_lanesolve_with(cargo: &mut Command, release: bool) -> Result<PathBuf> {
    let output = cargo
        .args(["build", "--bin", "lanesolve", "--message-format", "json-render-diagnostics"])
        .args(release.then_some("--release"))
        .arg("--manifest-path")
        .arg(Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("Cargo.toml"))
        .stderr(Stdio::inherit())
        .output()
        .context("cannot run cargo")?;
    ensure!(output.status.success(), "cannot build lanesolve");
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
    let executable = |message: serde_json::Value| message["executable"].as_str().map(PathBuf::from);
    messages.map_while(Result::ok).find_map(executable).context("cargo named no executable")
}
