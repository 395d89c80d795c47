//! Builds the CPU benchmark of tests/peers, and runs it.

#[path = "../../tests/peers/src/options.rs"]
#[allow(dead_code, reason = "the benchmark reads them")]
mod options;

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::distribution::{cargo, run};
pub(crate) use options::Options;

/// Passes the options on as they were typed, and replaces this process with the benchmark.
pub(crate) fn main(options: &Options) -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().context("xtask has no parent")?;
    let target = env::var_os("CARGO_TARGET_DIR").map_or_else(|| root.join("target"), Into::into);
    let peers = |verb: &str| {
        let mut cargo = Command::new(env!("CARGO"));
        cargo
            .args([verb, "--release", "--package", "lanesolve-peers", "--target-dir"])
            .arg(&target);
        cargo.arg("--manifest-path").arg(root.join("tests/peers/Cargo.toml"));
        cargo
    };

    if let Some(earlier) = &options.against {
        ensure!(earlier.exists(), "{} does not exist", earlier.display());
        let folder = target.join("race");
        fs::create_dir_all(&folder)?;
        if earlier.is_dir() {
            let mut build = cargo(earlier);
            build.args(["build", "--release", "--lib", "--features=capi", "--target-dir=target"]);
            shared_library(root, &mut build, &folder.join("earlier.so"))?;
        } else {
            fs::copy(earlier, folder.join("earlier.so"))?;
        }
        shared_library(root, &mut peers("build"), &folder.join("current.so"))?;
    }

    let mut benchmark = peers("run");
    benchmark.arg("--").args(env::args_os().skip(2));
    // These would hold OpenBLAS to the kernels of an older CPU.
    benchmark.env_remove("OPENBLAS_CORETYPE").env_remove("OPENBLAS_L2_SIZE");
    Err(benchmark.env("OPENBLAS_NUM_THREADS", "1").exec()).context("cannot run cargo")
}

/// Runs a cargo command that builds the crate lanesolve, and links that into a shared library.
fn shared_library(root: &Path, build: &mut Command, output: &Path) -> Result<()> {
    let messages = run(build.arg("--message-format=json-render-diagnostics"))?;
    let messages = messages.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let mut files = messages
        .filter(|message| message["target"]["name"] == "lanesolve")
        .filter_map(|message| message["filenames"][0].as_str().map(PathBuf::from));
    let rlib = files.find(|file| file.extension().is_some_and(|it| it == "rlib"));
    let rlib = rlib.context("the build made no crate lanesolve")?;
    // Cargo copies the crate out of `deps` if it was asked for by name.
    let folder = rlib.parent().context("a file has a folder")?;
    let dependencies = if folder.ends_with("deps") { folder.into() } else { folder.join("deps") };

    let mut rustc = Command::new("rustc");
    rustc.args(["--edition=2024", "--crate-type=cdylib", "-Copt-level=3"]);
    rustc.arg(root.join("tests/peers/examples/shared_library.rs"));
    rustc.arg(format!("--extern=lanesolve={}", rlib.display()));
    run(rustc.arg("-L").arg(dependencies).arg("-o").arg(output)).map(drop)
}
