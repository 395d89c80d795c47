//! A release's folder in tests/compat, and the comparison of today's outputs with those it recorded.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

/// The frozen files of one release.
pub(super) struct Release {
    pub(super) folder: PathBuf,
    /// Whether an expected output that is absent is written, instead of being an error.
    pub(super) is_recording: bool,
}

impl Release {
    /// Passes if `differences` finds none between the recorded file `name` and today's `output`.
    pub(super) fn compare(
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
    pub(super) fn expect_output(
        &self,
        check: &str,
        name: &str,
        program: &mut Command,
    ) -> Result<()> {
        let output = run(program.env("LANESOLVE_DEVICE", "host")).context(check.to_owned())?;
        self.compare(check, (&format!("{name}.txt"), &output), |recorded| {
            let (then, now) = (recorded.split('\n'), output.split('\n').chain([""]));
            let changed = then.zip(now).filter(|(then, now)| then != now);
            Ok(changed.map(|(then, now)| format!("- {then}\n+ {now}")).collect())
        })
    }
}

pub(super) fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is a folder of the checkout")
}

/// The folder that cargo builds in, where this program is `PROFILE/xtask`.
pub(super) fn target_folder() -> Result<PathBuf> {
    Ok(env::current_exe()?.ancestors().nth(2).context("xtask is not in a target folder")?.into())
}

/// Runs a command that must succeed, and gives its standard output.
pub(super) fn run(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output();
    let output =
        output.with_context(|| format!("cannot start {}", command.get_program().display()))?;
    ensure!(output.status.success(), "{command:?} failed ({})", output.status);
    Ok(String::from_utf8(output.stdout)?)
}
