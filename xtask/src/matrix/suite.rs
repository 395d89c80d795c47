//! Runs `lanesolve`, on this machine or a simulated one, and reads what it says.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use lanesolve_sim::Sim;
use serde::Deserialize;

use super::report::Cell;
use crate::tool::{errors, output, succeed};

/// The program, and the machine that it runs on.
pub(super) struct Machine {
    program: PathBuf,
    sim: Option<Sim>,
}

#[derive(Deserialize)]
struct Listing<D> {
    devices: Vec<D>,
}

/// An entry of `lanesolve devices`.
#[derive(Deserialize)]
pub(super) struct Device {
    pub(super) device: String,
    pub(super) name: String,
    pub(super) architecture: String,
    pub(super) image: Option<String>,
}

#[derive(Deserialize)]
struct Checked {
    name: String,
    image: String,
    cases: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    name: String,
    result: String,
    #[serde(default)]
    detail: String,
}

impl Machine {
    pub(super) fn new(program: &Path, sim: Option<Sim>) -> Self {
        Self { program: program.into(), sim }
    }

    fn command(&self, args: &[&str]) -> Command {
        let simulated = self.sim.as_ref().map(|sim| sim.command(&self.program));
        let mut command = simulated.unwrap_or_else(|| Command::new(&self.program));
        command.args(args).env_remove("LANESOLVE_DEVICE").env("LANESOLVE_OFFLOAD", "default");
        command
    }

    pub(super) fn gpus(&self) -> Result<Vec<Device>> {
        let json = succeed(&mut self.command(&["devices", "--json"]))?.stdout;
        let Listing::<Device> { mut devices } = serde_json::from_slice(&json)?;
        devices.retain(|it| it.device != "host");
        Ok(devices)
    }

    /// Why the device of this selector cannot be used, if it cannot.
    pub(super) fn refusal(&self, selector: &str) -> Result<Option<String>> {
        let output = output(&mut self.command(&["devices", "--device", selector]))?;
        let code = output.status.code();
        ensure!(matches!(code, Some(0 | 1)), "lanesolve: {}\n{}", output.status, errors(&output));
        Ok((code == Some(1)).then(|| errors(&output).trim_start_matches("error: ").to_owned()))
    }

    /// Runs the conformance suite: these `cases` of it, or all if there are none.
    pub(super) fn check(&self, selector: &str, full: bool, cases: &[String]) -> Result<Cell> {
        let mut command = self.command(&["check", "--json", "--device", selector]);
        command.args(full.then_some("--full")).args(cases.iter().map(|it| format!("--only={it}")));
        let output = output(&mut command)?;
        let report: Listing<Checked> = serde_json::from_slice(&output.stdout)
            .with_context(|| format!("lanesolve check: {}\n{}", output.status, errors(&output)))?;
        let Checked { name, image, cases } = report.devices.first().context("no device")?;

        let with = |result: &'static str| cases.iter().filter(move |case| case.result == result);
        let mut findings: Vec<_> =
            with("failed").map(|case| format!("{}: {}", case.name, case.detail)).collect();
        let [passed, reduced, skipped] =
            ["passed", "reduced", "skipped"].map(|it| with(it).count());
        if !output.status.success() || passed + reduced == 0 {
            // The simulator explains itself on standard error.
            findings.push(format!("{} cases passed; {}", passed + reduced, errors(&output)));
        }
        let counts =
            format!("{passed} cases passed, {reduced} at a reduced size, {skipped} skipped");
        Ok(Cell::unless(&findings, format!("the {image} image on {name}: {counts}")))
    }
}
