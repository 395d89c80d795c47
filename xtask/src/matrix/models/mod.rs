//! The device library under each programming model: clang builds a user's kernels against it, and
//! they run on a simulated GPU or on a team of CPU threads. `header` does the same for the C++ header.

mod batch;
mod cases;
mod clang;
pub(super) mod header;
mod program;

use std::process::Command;

use anyhow::Result;
use lanesolve_abi::Fault;

use self::cases::{Case, GPU_MISUSES, HOST_MISUSES, SIZES};
use self::clang::{CLANG, Workshop};
use self::program::Program;
use super::Setting;
use super::report::{Cell, Row, Stage};
use crate::tool;

/// The rows, by their names.
pub(super) const MODELS: [(&str, Model); 4] = [
    ("cuda-sm_90", Model::Cuda("sm_90")),
    ("hip-gfx942", Model::Hip("gfx942")),
    ("hip-gfx1100", Model::Hip("gfx1100")),
    ("openmp", Model::Host),
];
pub(super) const HEADER_ROW: &str = "device-header";

/// A language of kernels, and the GPU that it is compiled for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Model {
    Cuda(&'static str),
    Hip(&'static str),
    /// Run by the host's threads. OpenMP offloading is compiled for GPUs too.
    Host,
}

impl Model {
    fn is_team(self) -> bool {
        matches!(self, Self::Host)
    }

    fn misuses(self) -> &'static [(Case, Fault)] {
        if self.is_team() { HOST_MISUSES } else { GPU_MISUSES }
    }
}

pub(super) fn row(setting: &Setting, name: &str, model: Model) -> Row {
    let stopped =
        |stage, cell: Cell| Row::new(name, "an earlier stage did not pass").with(stage, cell);
    if !tool::is_installed(CLANG) {
        return stopped(Stage::Ir, missing_clang());
    }
    let is_read = Cell::Passed(format!("{CLANG} reads the device library's IR"));
    let workshop = match Workshop::for_model(model, SIZES) {
        Ok(workshop) => workshop,
        Err(error) => return stopped(Stage::Ir, Err(error).into()),
    };
    let program = match workshop.build(model) {
        Ok(program) => program,
        Err(error) => return stopped(Stage::Builtins, Err(error).into()).with(Stage::Ir, is_read),
    };
    Row::new(name, "a user's kernel does not have this stage")
        .with(Stage::Ir, is_read)
        .with(Stage::Builtins, Cell::Passed("the solver is inlined in a user's kernels".into()))
        .with(Stage::Assembles, assembles(setting, &workshop, &program))
        .with(
            if model.is_team() { Stage::Hardware } else { Stage::Simulated },
            program.run(&setting.program),
        )
}

/// The header, in each kind of pass that clang can make.
pub(super) fn header_row(_: &Setting) -> Row {
    let check = || Workshop::new(&[], SIZES)?.check_passes();
    let cell = if tool::is_installed(CLANG) { check().into() } else { missing_clang() };
    Row::new(HEADER_ROW, "a header does not have this stage").with(Stage::Ir, cell)
}

/// clang has linked all but PTX. The library's own is what nvcc's users link.
fn assembles(setting: &Setting, workshop: &Workshop, program: &Program) -> Result<Cell> {
    let (Model::Cuda(gpu), Some(kernels)) = (program.model, &program.image) else {
        return Ok(Cell::Passed(format!("linked by {CLANG}")));
    };
    let Some(ptxas) = &setting.ptxas else {
        return Ok(Cell::Missing("ptxas is absent; pass --fetch-ptxas, or set PTXAS".into()));
    };
    for (ptx, flag) in [(kernels, "-O1"), (&workshop.path("nvptx.ptx"), "--compile-only")] {
        let mut assemble = Command::new(ptxas);
        tool::succeed(
            assemble.args(["-arch", gpu, flag]).arg(ptx).arg("-o").arg(workshop.path("cubin")),
        )?;
    }
    Ok(Cell::Passed("ptxas takes the user's kernels, and the library as relocatable code".into()))
}

fn missing_clang() -> Cell {
    Cell::Missing(format!("{CLANG} is not installed"))
}
