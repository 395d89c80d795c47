//! `cargo xtask check-compat`: programs that were written against a release still build, and print
//! what they printed then. Each release has a folder in tests/compat.

mod api;
mod command_line;
mod programs;
mod release;

use std::process::Command;
use std::{env, fs};

use anyhow::{Result, ensure};
use clap::ValueEnum;

use self::release::{Release, root, run};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Check only these parts
    #[arg(long, value_name = "PART,...", value_delimiter = ',')]
    only: Vec<Part>,
    /// Write the expected outputs that this folder of tests/compat still lacks
    #[arg(long, value_name = "RELEASE")]
    record: Option<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// The public items of the published crates
    Api,
    /// Rust programs, a crate with its own kernels, and the bits of the results
    Rust,
    /// C and Fortran programs, symbols and struct layouts
    C,
    /// The command line's output, JSON and exit statuses
    Cli,
}

pub(crate) fn main(Args { only, record }: &Args) -> Result<()> {
    let wants = |part| only.is_empty() || only.contains(&part);
    let mut releases = Vec::new();
    for entry in fs::read_dir(root().join("tests/compat"))? {
        let folder = entry?.path();
        if folder.is_dir() && record.as_ref().is_none_or(|name| folder.ends_with(name)) {
            releases.push(Release { folder, is_recording: record.is_some() });
        }
    }
    ensure!(!releases.is_empty(), "tests/compat has no folder for the release");

    let installed = tempfile::tempdir()?;
    let prefix = installed.path();
    if wants(Part::C) || wants(Part::Cli) {
        run(Command::new(env::current_exe()?)
            .args(["install", "--debug", "--prefix"])
            .arg(prefix))?;
    }
    let mut failures = 0;
    for release in &releases {
        for &part in Part::value_variants().iter().filter(|&&part| wants(part)) {
            let checked = match part {
                Part::Api => api::check(release),
                Part::Rust => programs::rust(release),
                Part::C => programs::c_and_fortran(release, prefix),
                Part::Cli => command_line::check(release, prefix),
            };
            if let Err(error) = checked {
                println!("FAILED: {error:#}");
                failures += 1;
            }
        }
    }
    ensure!(failures == 0, "{failures} of the parts failed");
    Ok(())
}
