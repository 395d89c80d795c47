//! The rows that test `build-targets` as a user runs it: what it refuses, and that it repeats.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use lanesolve_abi::Refusal;
use lanesolve_sim::Sim;

use super::Setting;
use super::report::{Cell, Row, Stage};
use super::suite::Machine;
use crate::tool::{errors, output, succeed};

fn build_targets(targets: &str, out: &Path) -> Result<Command> {
    let mut command = Command::new(env::current_exe()?);
    command.args(["build-targets", "--targets", targets, "--out"]).arg(out);
    Ok(command)
}

/// Passes if `name` is refused at build and at launch, with the reason and the remedy.
pub(super) fn refused(setting: &Setting, name: &str, refusal: &Refusal) -> Row {
    let explains = |message: String| {
        let is_whole = [name, refusal.reason, refusal.remedy].iter().all(|it| message.contains(it));
        ensure!(is_whole, "the message lacks the name, the reason or the remedy: {message}");
        Ok(Cell::Passed(message))
    };
    let at_build = || {
        let out = setting.folder.join(name);
        let output = output(build_targets(name, &out)?.env("RUST_BACKTRACE", "0"))?;
        ensure!(output.status.code() == Some(1) && !out.exists(), "it was not refused cleanly");
        explains(errors(&output))
    };
    // Only a GPU can be discovered. The others can only be asked for.
    let (gpus, selector) = if name.starts_with("sm_") { (name, "cuda") } else { ("", name) };
    let at_launch = Machine::new(&setting.program, Some(Sim::new(gpus))).refusal(selector);
    Row::new(name, "the target passes by being refused, at build and at launch")
        .with(Stage::Ir, at_build())
        .with(Stage::Simulated, at_launch.and_then(|it| explains(it.context("it was accepted")?)))
}

/// Builds twice without the cache, on different numbers of threads, and compares every file.
pub(super) fn repeats(setting: &Setting) -> Row {
    let (targets, sizes) = match setting.full {
        true => ("default,aarch64", "3,9"),
        false => ("sm_70,gfx942,x86-64-v3", "9"),
    };
    let build = |threads: &str| {
        let out = tempfile::tempdir_in(&setting.folder)?;
        let mut command = build_targets(targets, out.path())?;
        command
            .args(["--sizes", sizes])
            .env("LANESOLVE_CACHE", "")
            .env("RAYON_NUM_THREADS", threads);
        succeed(&mut command)?;
        files(out.path(), Path::new(""))
    };
    let compare = || {
        let (first, second) = rayon::join(|| build("1"), || build("3"));
        let (first, second) = (first?, second?);
        ensure!(first.contains_key(Path::new("manifest.json")), "no manifest was written");
        let paths: BTreeSet<_> = first.keys().chain(second.keys()).collect();
        let differing = paths.into_iter().filter(|&path| first.get(path) != second.get(path));
        let findings: Vec<_> =
            differing.map(|path| format!("{} differs", path.display())).collect();
        Ok(Cell::unless(
            &findings,
            format!("{} files of {targets}, for sizes {sizes}", first.len()),
        ))
    };
    Row::new("repeatable", "the row only compares two runs of build-targets, byte for byte")
        .with(Stage::Assembles, compare())
}

/// The contents of each file below `root/folder`, by its path from `root`.
fn files(root: &Path, folder: &Path) -> Result<BTreeMap<PathBuf, Vec<u8>>> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(root.join(folder))? {
        let path = folder.join(entry?.file_name());
        if root.join(&path).is_dir() {
            found.extend(files(root, &path)?);
        } else {
            found.insert(path.clone(), fs::read(root.join(path))?);
        }
    }
    Ok(found)
}
