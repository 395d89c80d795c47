//! Running other programs.

use std::ffi::OsStr;
use std::process::{Command, Output};

use anyhow::{Context, Result, ensure};

pub(crate) fn is_installed(program: impl AsRef<OsStr>) -> bool {
    succeed(Command::new(program).arg("--version")).is_ok()
}

pub(crate) fn output(command: &mut Command) -> Result<Output> {
    command.output().with_context(|| format!("cannot start {}", command.get_program().display()))
}

/// The output of a command that must succeed.
pub(crate) fn succeed(command: &mut Command) -> Result<Output> {
    let output = output(command)?;
    let program = command.get_program().display();
    ensure!(output.status.success(), "{program} failed ({}): {}", output.status, errors(&output));
    Ok(output)
}

pub(crate) fn errors(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).trim_end().to_owned()
}
