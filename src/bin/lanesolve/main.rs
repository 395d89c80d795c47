//! The `lanesolve` command.
//!
//! A subcommand is a module with its arguments and a `run`, which takes the [`Common`] options
//! and returns an [`Outcome`]. Those that work on files share one, in `batch`. Errors are
//! printed here, once, as one line.

mod batch;
mod bench;
mod check;
mod commands;
mod common;
mod compute;
mod console;
mod demo;
mod devices;
mod job;
mod numbers;
mod summary;
mod timing;

use std::io;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use common::{Common, Outcome};

const AFTER_HELP: &str = "\
Files are .npy, FILE.npz:NAME, Matrix Market, or text with the systems stacked by rows;
matrices that need not be square then take --rows. All but .npz may be gzipped.
Exit status: 0 every system solved; 1 error, nothing written; 2 usage; 3 some systems failed.";

/// Linear algebra on huge batches of small matrices, with the same bits on every device
#[derive(Parser)]
#[command(name = "lanesolve", version, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten, next_help_heading = "Common options")]
    common: Common,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Batch(commands::Command),
    /// Solve, verify and time a batch from electrostatics; needs no files
    Demo(demo::Args),
    /// Measure throughput against the copy bandwidth, and cuBLAS where present
    Bench(bench::Args),
    /// List each device with its image, or the reason it is refused
    Devices,
    /// Run the conformance suite on this machine's devices
    Check(check::Args),
}

fn main() -> ExitCode {
    let Cli { command, common } = Cli::parse();
    match run(command, &common) {
        Ok(Outcome::Success) => ExitCode::SUCCESS,
        Ok(Outcome::SomeFailed) => ExitCode::from(3),
        Err(error) => {
            // A reader that leaves early, as `head` does, has no use for a message.
            let cause = error.downcast_ref::<io::Error>().map(io::Error::kind);
            if cause != Some(io::ErrorKind::BrokenPipe) {
                common.console.error(&error);
            }
            ExitCode::FAILURE
        }
    }
}

fn run(command: Command, common: &Common) -> Result<Outcome> {
    let _pool = common.enter_pool()?;
    match command {
        Command::Batch(command) => batch::run(&command.job(), common),
        Command::Demo(args) => demo::run(&args, common),
        Command::Bench(args) => bench::run(&args, common),
        Command::Devices => devices::run(common),
        Command::Check(args) => check::run(&args, common),
    }
}
