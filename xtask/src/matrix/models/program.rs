//! Running a user's kernels, rightly and wrongly.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use lanesolve_sim::Sim;

use super::Model;
use super::cases::{ANY_ORDER, Case, SOLVING};
use crate::matrix::report::Cell;
use crate::tool;

/// The status for an order that is out of range.
const BAD_ORDER: f64 = -2.0;
/// In place of a status that has not been written.
const UNSET: f64 = 0.5;

/// A user's kernels, with the solver linked in.
pub(super) struct Program {
    pub(super) model: Model,
    pub(super) executable: PathBuf,
    /// The PTX or the code object that the executable launches, for CUDA and HIP.
    pub(super) image: Option<PathBuf>,
}

/// What a run leaves.
struct Outcome {
    succeeded: bool,
    /// Standard output, then standard error.
    said: String,
    records: Vec<u8>,
}

impl Program {
    /// Runs every case, and compares it with what the command line at `lanesolve` gives.
    pub(super) fn run(&self, lanesolve: &Path) -> Result<Cell> {
        for case in SOLVING {
            let Outcome { succeeded, said, records } = self.launch(case, None, case.n)?;
            ensure!(succeeded, "{} failed: {said}", case.name());
            case.check(&records, &case.expected(lanesolve)?).with_context(|| case.name())?;
        }
        for n in [0, 257] {
            let Outcome { succeeded, said, records } = self.launch(&ANY_ORDER, None, n)?;
            ensure!(
                succeeded && records == ANY_ORDER.records(BAD_ORDER),
                "n = {n} was not refused: {said}"
            );
        }
        for (case, fault) in self.model.misuses() {
            let Outcome { succeeded, said, records } = self.launch(case, Some(1), case.n)?;
            let (messages, is_trap) = match self.model {
                Model::Cuda(_) => (1, said.contains("trap")),
                Model::Hip(_) => (0, said.contains("trap")),
                Model::OpenMp => (1, !succeeded),
            };
            let is_refused = is_trap && said.matches(fault.message()).count() == messages;
            ensure!(
                is_refused && !succeeded && records == case.records(UNSET),
                "{} was not refused: {said}",
                case.name()
            );
        }
        let (solving, misuses) = (SOLVING.len(), self.model.misuses().len());
        Ok(Cell::Passed(format!(
            "{solving} kernels give the library's bits; misuses stopped: {misuses}"
        )))
    }

    fn launch(&self, case: &Case, systems: Option<usize>, n: usize) -> Result<Outcome> {
        let file = tempfile::NamedTempFile::new()?;
        fs::write(&file, case.records(UNSET))?;
        let (mut command, driver) = match self.model {
            Model::Cuda(gpu) => (Sim::new(gpu).command(&self.executable), Some("cuda")),
            Model::Hip(gpu) => (Sim::new(gpu).command(&self.executable), Some("hip")),
            Model::OpenMp => (Command::new(&self.executable), None),
        };
        command.arg(case.name()).arg(file.path()).args(case.job(systems, n, self.model.is_team()));
        command.args(driver).args(&self.image).current_dir(std::env::temp_dir());
        // A team has more threads than there may be cores.
        command.envs([
            ("OMP_TARGET_OFFLOAD", "disabled"),
            ("OMP_WAIT_POLICY", "passive"),
            ("OMP_DYNAMIC", "false"),
        ]);
        let output = tool::output(&mut command)?;
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        Ok(Outcome { succeeded: output.status.success(), said, records: fs::read(&file)? })
    }
}
