//! The C++ header under each real compiler: a user's kernels must build without a warning, give the
//! batch library's bits wherever they can run, and need few registers and no stack.

mod cases;
mod compilers;
pub(crate) mod refusals;
mod resources;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail, ensure};

use self::cases::{Case, GPU_MISUSES, HOST_MISUSES, LARGE, MISUSES, SOLVING};
pub(crate) use self::compilers::COMPILERS;
use self::compilers::{Compiler, root};
use super::Model;
use super::program::Program;
use crate::headers::messages;
use crate::matrix::Setting;
use crate::matrix::report::{Cell, Row, Stage};
use crate::{nvidia, tool};

pub(crate) fn row(setting: &Setting, compiler: &Compiler) -> Row {
    if compiler.is_heavy && !setting.full && !setting.is_listed {
        return Row::new(
            compiler.row,
            "skipped, since it takes long; pass --full, or name the row",
        );
    }
    let stopped =
        |cell: Cell| Row::new(compiler.row, "an earlier stage did not pass").with(Stage::Ir, cell);
    let path = match compiler.tool.find() {
        Ok(path) => path,
        Err(reason) if compiler.is_heavy => return Row::new(compiler.row, &reason),
        Err(reason) => return stopped(Cell::Missing(reason)),
    };
    let folder = setting.folder.join(compiler.row);
    let (build, cases) =
        (Build { compiler, path: &path, folder: &folder }, cases(setting, compiler));
    let program = match build.program(&cases) {
        Ok(program) => program,
        Err(error) => return stopped(Err(error).into()),
    };
    let run = || {
        cases.iter().try_for_each(|case| case.check(&program, &setting.program))?;
        Ok(Cell::Passed(format!(
            "{} kernels give the library's bits, or stop a misuse",
            cases.len()
        )))
    };
    let stage = if compiler.model.is_team() { Stage::Hardware } else { Stage::Simulated };
    let mut row = Row::new(compiler.row, "a user's kernel does not have this stage")
        .with(Stage::Ir, Cell::Passed(format!("built by {}", path.display())))
        .with(stage, run());
    if let Some(refusal) = compiler.refusal {
        row = row.with(Stage::Builtins, build.refuses(&messages::refusal(refusal)));
    } else if !compiler.model.is_team() {
        row = row.with(Stage::Registers, resources::judge(setting, &build));
    }
    row
}

/// The cases that a compiler's target allows.
fn cases(setting: &Setting, compiler: &Compiler) -> Vec<&'static Case> {
    let is_team = compiler.model.is_team();
    let misuses = [MISUSES, if is_team { HOST_MISUSES } else { GPU_MISUSES }];
    let all =
        [SOLVING, if setting.full { LARGE } else { &[] }].into_iter().chain(misuses).flatten();
    let is_allowed = |case: &&Case| match compiler.refusal {
        _ if compiler.source == "kokkos.cpp" => case.has("ALONE"),
        Some(_) => case.has("ALONE") || case.has(" SUPPLIED") || (!is_team && case.has("NONE")),
        None => true,
    };
    all.filter(is_allowed).collect()
}

/// A compiler at its path, with a folder to work in.
struct Build<'a> {
    compiler: &'a Compiler,
    path: &'a Path,
    folder: &'a Path,
}

impl Build<'_> {
    /// Compiles a source that includes `lines` as the file `list`.
    fn compile(&self, source: &str, list: &str, lines: &str) -> Result<PathBuf> {
        fs::create_dir_all(self.folder)?;
        fs::write(self.folder.join(list), lines)?;
        self.compiler.compile(self.path, self.folder, source)
    }

    fn program(&self, cases: &[&Case]) -> Result<Program> {
        let Compiler { model, source, .. } = *self.compiler;
        let lines: String = cases.iter().map(|case| case.line(model.is_team())).collect();
        let built = self.compile(source, "cases.inc", &lines)?;
        let mut variables = Vec::new();
        if source == "sycl.cpp" {
            variables.push(("LD_LIBRARY_PATH", root(self.path)?.join("lib").into()));
        } else if self.compiler.is_nvidia() {
            variables.extend(nvidia::simulator_settings(self.folder));
        }
        if let Model::Host = model {
            return Ok(Program { model, executable: built, image: None, variables });
        }
        let (executable, mut cc) = (self.folder.join("launch"), Command::new("cc"));
        cc.arg(tool::checkout("tests/embed/device/launch.c"));
        tool::succeed(cc.arg("-o").arg(&executable))?;
        Ok(Program { model, executable, image: Some(built), variables })
    }

    /// A kernel with the deduced barrier must not build.
    fn refuses(&self, message: &str) -> Result<Cell> {
        let deduced = SOLVING.iter().find(|case| case.has("COLLECTIVES FIXED DEDUCED"));
        let Err(error) = self.program(deduced.as_slice()) else { bail!("a barrier was deduced") };
        ensure!(error.to_string().contains(message), "refused without the reason: {error}");
        Ok(Cell::Passed("only the deduced barrier is refused, with the table's reason".into()))
    }
}
