//! Running other programs.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::{Context, Result, ensure};

/// A compiler, and the variable that can name another path to it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Tool(&'static str, &'static str);

pub(crate) const GCC: Tool = Tool("g++", "GXX");
pub(crate) const CLANG: Tool = Tool("clang++-19", "CLANGXX");
pub(crate) const NVCC_12: Tool = Tool("nvcc-12", "NVCC12");
pub(crate) const NVCC_13: Tool = Tool("nvcc-13", "NVCC13");
pub(crate) const HIPCC: Tool = Tool("hipcc", "HIPCC");
pub(crate) const DPCXX: Tool = Tool("icpx", "DPCXX");
/// It wraps a compiler and adds the flags of one build of Kokkos.
pub(crate) const KOKKOS: Tool = Tool("kokkos-c++", "KOKKOS_CXX");

impl Tool {
    /// Its path, or else the reason to skip what needs it.
    pub(crate) fn find(self) -> Result<PathBuf, String> {
        let Self(name, variable) = self;
        let path = env::var_os("PATH").unwrap_or_default();
        let on_path = || env::split_paths(&path).map(|it| it.join(name)).find(|it| it.is_file());
        let found = env::var_os(variable).map(PathBuf::from).or_else(on_path);
        found.ok_or(format!("skipped, since {name} is absent; {variable} can name it"))
    }
}

/// A file or a folder of the checkout.
pub(crate) fn checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(path)
}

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
