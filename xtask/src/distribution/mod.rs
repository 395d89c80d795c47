//! What users receive: the installed tree and the packages, and the checks that both work.

pub(crate) mod clients;
pub(crate) mod install;
pub(crate) mod packages;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

/// What `cargo metadata` says of this checkout.
#[derive(Deserialize)]
struct Workspace {
    #[serde(rename = "workspace_root")]
    root: PathBuf,
    #[serde(rename = "target_directory")]
    target: PathBuf,
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    /// Empty for a package that is not published.
    publish: Option<Vec<String>>,
    features: std::collections::BTreeMap<String, Vec<String>>,
}

impl Workspace {
    fn read() -> Result<Self> {
        let mut metadata = cargo(Path::new(env!("CARGO_MANIFEST_DIR")));
        let json = run(metadata.args(["metadata", "--no-deps", "--format-version=1"]))?;
        Ok(serde_json::from_str(&json)?)
    }
}

/// The version of every package of the workspace.
const VERSION: &str = env!("CARGO_PKG_VERSION");

pub(crate) fn cargo(directory: &Path) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(directory);
    cargo
}

/// Runs a command that must succeed, and gives its standard output.
pub(crate) fn run(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_owned();
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot start {}", program.display()))?;
    let text = String::from_utf8_lossy(&output.stdout).into_owned();
    ensure!(output.status.success(), "{command:?} failed ({})\n{text}", output.status);
    Ok(text)
}

/// Runs a command that must succeed and print `expected`, and reports the check as passed.
fn expect(check: &str, command: &mut Command, expected: &str) -> Result<()> {
    let text = run(command).with_context(|| check.to_owned())?;
    ensure!(text.contains(expected), "{check}: expected {expected:?} in\n{text}");
    println!("passed: {check}");
    Ok(())
}
