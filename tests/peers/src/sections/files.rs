//! The whole command line, on a large file.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::report::Bound::AtLeast;
use crate::report::{Check, Row, Table};

/// Builds the command line, and has `benches/files.py` time it against NumPy.
pub fn table() -> Result<Table> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let binary = std::env::current_exe()?.with_file_name("lanesolve");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--release", "--bin", "lanesolve"]).current_dir(&root);
    ensure!(cargo.status().context("cannot run cargo")?.success(), "cannot build lanesolve");

    let mut script = Command::new("python3");
    script.arg(root.join("benches/files.py")).arg("speed").arg(binary).stderr(Stdio::inherit());
    // It also fails when its target is missed, but then it has printed the ratio.
    let text = String::from_utf8(script.output().context("cannot run python3")?.stdout)?;
    let median = text.lines().find_map(|line| line.strip_prefix("median: ")?.split(' ').next());
    let ratio = median.context("benches/files.py failed; it needs NumPy")?.parse()?;
    let checks = vec![Check::new("Speed-up over NumPy", ratio, AtLeast(3.0))];
    let rows = vec![Row { n: 8, times: Vec::new(), checks }];
    Ok(Table::new("files", "Load, solve and save a 1 GB .npy file", "f64", rows))
}
