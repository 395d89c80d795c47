//! Runs programs on simulated GPUs, with or without a stand-in for cuBLAS.

use std::env::{join_paths, split_paths};
use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Output};

use lanesolve_sim::Sim;

/// A program, on a machine with these simulated GPUs.
pub(crate) fn on(gpus: &str, program: impl AsRef<OsStr>, arguments: &str) -> Command {
    let mut command = Sim::new(gpus).command(program);
    for variable in ["LANESOLVE_DEVICE", "LANESOLVE_OFFLOAD", "OMP_TARGET_OFFLOAD"] {
        command.env_remove(variable);
    }
    command.args(arguments.split(' '));
    command
}

/// Standard output and standard error.
#[track_caller]
pub(crate) fn exits(code: i32, command: &mut Command) -> [String; 2] {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let texts = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(status.code(), Some(code), "{texts:#?}");
    texts
}

#[track_caller]
pub(crate) fn has(text: &str, words: &[&str]) {
    words.iter().for_each(|words| assert!(text.contains(words), "{words:?} is not in\n{text}"));
}

/// Compiles the stand-in for cuBLAS into `folder` with `define`, and gives it to `command`. It has
/// the name that is tried first, so it hides any real one.
pub(crate) fn add_cublas(command: &mut Command, folder: &Path, define: &str) {
    let path = command.get_envs().find(|it| it.0 == "LD_LIBRARY_PATH").unwrap().1.unwrap();
    let path = Vec::from_iter(split_paths(path));
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC", "-D", define]);
    cc.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/timing/cublas.c"));
    cc.arg("-L").arg(&path[0]).arg("-lcuda").arg("-o").arg(folder.join("libcublas.so.12"));
    exits(0, &mut cc);
    command.env("LD_LIBRARY_PATH", join_paths([folder.into()].into_iter().chain(path)).unwrap());
}
