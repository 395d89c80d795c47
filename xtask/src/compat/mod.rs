//! `cargo xtask check-compat`: programs that were written against a release still build, and print
//! what they printed then. Each release has a folder in tests/compat, which is never edited.

mod command_line;
mod programs;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Check only these parts
    #[arg(long, value_name = "PART,...", value_delimiter = ',')]
    only: Vec<Part>,
    /// Write the expected outputs of this folder of tests/compat, instead of checking them
    #[arg(long, value_name = "RELEASE")]
    record: Option<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// Rust programs, a crate with its own kernels, and the bits of the results
    Rust,
    /// C and Fortran programs, symbols and struct layouts
    C,
    /// The command line's output, JSON and exit statuses
    Cli,
}

/// The frozen files of one release.
struct Release {
    folder: PathBuf,
    is_recording: bool,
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
    for release in &releases {
        if wants(Part::C) {
            programs::c_and_fortran(release, prefix)?;
        }
        if wants(Part::Cli) {
            command_line::check(release, prefix)?;
        }
        if wants(Part::Rust) {
            programs::rust(release)?;
        }
    }
    Ok(())
}

impl Release {
    /// Passes if `differences` finds none between the recorded file `name` and today's `output`.
    fn compare(
        &self,
        check: &str,
        (name, output): (&str, &str),
        differences: impl FnOnce(&str) -> Result<Vec<String>>,
    ) -> Result<()> {
        let file = self.folder.join("expected").join(name);
        if self.is_recording && !file.exists() {
            fs::create_dir_all(self.folder.join("expected"))?;
            fs::write(&file, output)?;
            println!("recorded: {}", file.display());
            return Ok(());
        }
        let recorded = fs::read_to_string(&file).with_context(|| file.display().to_string())?;
        let found = differences(&recorded)?.join("\n");
        ensure!(found.is_empty(), "{check} differs from {}:\n{found}", file.display());
        println!("passed: {}: {check}", self.folder.file_name().unwrap_or_default().display());
        Ok(())
    }

    /// Runs a program on the CPU. It must succeed, and print exactly the recorded file `name`.
    fn expect_output(&self, check: &str, name: &str, program: &mut Command) -> Result<()> {
        let output = run(program.env("LANESOLVE_DEVICE", "host")).context(check.to_owned())?;
        self.compare(check, (&format!("{name}.txt"), &output), |recorded| {
            let (then, now) = (recorded.split('\n'), output.split('\n').chain([""]));
            let changed = then.zip(now).filter(|(then, now)| then != now);
            Ok(changed.map(|(then, now)| format!("- {then}\n+ {now}")).collect())
        })
    }
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is a folder of the checkout")
}

/// The folder that cargo builds in, where this program is `PROFILE/xtask`.
fn target_folder() -> Result<PathBuf> {
    Ok(env::current_exe()?.ancestors().nth(2).context("xtask is not in a target folder")?.into())
}

/// Runs a command that must succeed, and gives its standard output.
fn run(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output();
    let output =
        output.with_context(|| format!("cannot start {}", command.get_program().display()))?;
    ensure!(output.status.success(), "{command:?} failed ({})", output.status);
    Ok(String::from_utf8(output.stdout)?)
}
