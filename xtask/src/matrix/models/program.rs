//! Running a user's kernels, rightly and wrongly.

use std::ffi::OsString;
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
pub(super) const BAD_ORDER: f64 = -2.0;
/// In place of a status that has not been written.
pub(super) const UNSET: f64 = 0.5;

/// A user's kernels, with the solver linked in.
pub(super) struct Program {
    pub(super) model: Model,
    pub(super) executable: PathBuf,
    /// The PTX or the code object that the executable launches, for CUDA and HIP.
    pub(super) image: Option<PathBuf>,
    /// What its compiler's output needs in the environment.
    pub(super) variables: Vec<(&'static str, OsString)>,
}

/// What a run leaves.
pub(super) struct Outcome {
    pub(super) succeeded: bool,
    /// Standard output, then standard error.
    pub(super) said: String,
    pub(super) records: Vec<u8>,
}

impl Program {
    /// Runs every case, and compares it with what the command line at `lanesolve` gives.
    pub(super) fn run(&self, lanesolve: &Path) -> Result<Cell> {
        for case in SOLVING {
            let Outcome { succeeded, said, records } = self.solve(case, case.n)?;
            ensure!(succeeded, "{} failed: {said}", case.name());
            case.check(&records, &case.expected(lanesolve)?).with_context(|| case.name())?;
        }
        for n in [0, 257] {
            let Outcome { succeeded, said, records } = self.solve(&ANY_ORDER, n)?;
            ensure!(
                succeeded && records == ANY_ORDER.records(BAD_ORDER),
                "n = {n} was not refused: {said}"
            );
        }
        for (case, fault) in self.model.misuses() {
            let job = case.job(Some(1), case.n, self.model.is_team());
            self.expect_stop(&case.name(), &case.records(UNSET), job, fault.message())?;
        }
        let (solving, misuses) = (SOLVING.len(), self.model.misuses().len());
        Ok(Cell::Passed(format!(
            "{solving} kernels give the library's bits; misuses stopped: {misuses}"
        )))
    }

    fn solve(&self, case: &Case, n: usize) -> Result<Outcome> {
        self.launch(&case.name(), &case.records(UNSET), case.job(None, n, self.model.is_team()))
    }

    /// Runs a kernel that must stop before it writes anything, and give `message` once if it can print.
    pub(super) fn expect_stop(
        &self,
        kernel: &str,
        before: &[u8],
        job: [usize; 4],
        message: &str,
    ) -> Result<()> {
        let Outcome { succeeded, said, records } = self.launch(kernel, before, job)?;
        let (messages, is_trap) = match self.model {
            Model::Cuda(_) => (1, said.contains("trap")),
            Model::Hip(_) => (0, said.contains("trap")),
            Model::Host => (1, !succeeded),
        };
        let is_refused = is_trap && said.matches(message).count() == messages;
        ensure!(is_refused && !succeeded && records == before, "{kernel} was not refused: {said}");
        Ok(())
    }

    /// Runs a kernel on the records. `job` is the numbers of tests/embed/device/job.h.
    pub(super) fn launch(&self, kernel: &str, records: &[u8], job: [usize; 4]) -> Result<Outcome> {
        let file = tempfile::NamedTempFile::new()?;
        fs::write(&file, records)?;
        let (mut command, driver) = match self.model {
            Model::Cuda(gpu) => (Sim::new(gpu).command(&self.executable), Some("cuda")),
            Model::Hip(gpu) => (Sim::new(gpu).command(&self.executable), Some("hip")),
            Model::Host => (Command::new(&self.executable), None),
        };
        command.arg(kernel).arg(file.path()).args(job.map(|it| it.to_string()));
        command.envs(self.variables.clone());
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
