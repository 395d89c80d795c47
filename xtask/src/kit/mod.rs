//! `cargo xtask gpu-kit`: a folder with the command line, the Python package and the script `run.sh`,
//! which is all that a machine with a GPU needs.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use lanesolve_llvm::{Arch, Target};

use crate::distribution::run;
use crate::sim::build_lanesolve_with;

/// A kit must be small enough to copy to a borrowed machine.
const MOST_BYTES: u64 = 60_000_000;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// The script of the part `python`, and the modules that it imports beside the package.
const SCRIPTS: [&str; 4] = [
    "xtask/src/kit/arrays.py",
    "benches/workloads.py",
    "python/tests/cases.py",
    "python/tests/drawing.py",
];

/// A file, and its path in the kit.
type Entry = (PathBuf, PathBuf);

#[derive(Clone, Copy, clap::ValueEnum)]
enum Vendor {
    Nvidia,
    Amd,
}

impl Vendor {
    /// The default targets that its kit has. The command line and the Python package each hold every
    /// image, which leaves no room for the other vendor's, or for AVX-512.
    fn targets(self) -> String {
        let is_wanted = |target: &&Target| match target.arch {
            Arch::Nvptx { .. } => matches!(self, Self::Nvidia),
            Arch::Amdgcn { .. } => matches!(self, Self::Amd),
            Arch::Cpu { .. } => target.name != "x86-64-v4",
        };
        let targets = Target::defaults(env::consts::ARCH).filter(is_wanted);
        targets.map(|it| it.name).collect::<Vec<_>>().join(",")
    }
}

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Whose GPUs the kit is for, unless LANESOLVE_TARGETS names the targets
    #[arg(long, default_value = "nvidia")]
    vendor: Vendor,
    /// The folder to write [default: gpu-kit in Cargo's target folder]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Build without optimising the Rust code, which is only good for trying the script
    #[arg(long)]
    debug: bool,
}

pub(crate) fn main(Args { vendor, out, debug }: &Args) -> Result<()> {
    let setting = |name, default: &str| {
        env::var(name).ok().filter(|it| !it.is_empty()).unwrap_or(default.into())
    };
    let sizes = setting("LANESOLVE_SIZES", "default,rivals");
    let targets = setting("LANESOLVE_TARGETS", &vendor.targets());
    let settings = [
        ("LANESOLVE_SIZES", &*sizes),
        ("LANESOLVE_TARGETS", &*targets),
        ("CARGO_PROFILE_RELEASE_STRIP", "symbols"),
    ];
    let program = build_lanesolve_with(Command::new(env!("CARGO")).envs(settings), !debug)?;
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--package", "lanesolve-python"]).args((!debug).then_some("--release"));
    run(cargo.envs(settings).current_dir(ROOT))?;
    let mut files = python_sources()?;
    let module = program.with_file_name("liblanesolve_python.so");
    files.push((module, "python/lanesolve/_native.abi3.so".into()));
    files.push((program.clone(), "lanesolve".into()));
    let target = program.ancestors().nth(2).context("the program is in no target folder")?;
    let out = out.clone().unwrap_or_else(|| target.join("gpu-kit"));

    let mut git = Command::new("git");
    git.args(["-C", env!("CARGO_MANIFEST_DIR"), "describe", "--always", "--dirty"]);
    let build = format!(
        "lanesolve {}, commit {}, LANESOLVE_TARGETS={targets}, LANESOLVE_SIZES={sizes}{}\n",
        env!("CARGO_PKG_VERSION"),
        run(&mut git).as_deref().map_or("unknown", str::trim),
        if *debug { ", not optimised" } else { "" },
    );
    let bytes = write(&out, &files, &build)
        .with_context(|| format!("cannot write a kit to {}", out.display()))?;
    println!(
        "wrote {} ({:.1} MB); copy it to the GPU's machine, and start run.sh",
        out.display(),
        bytes as f64 / 1e6
    );
    Ok(())
}

fn python_sources() -> Result<Vec<Entry>> {
    let mut files = Vec::new();
    for script in SCRIPTS.map(|it| Path::new(ROOT).join(it)) {
        let name = Path::new("python").join(script.file_name().unwrap_or_default());
        files.push((script, name));
    }
    for folder in ["python/lanesolve", "python/lanesolve/_methods"].map(Path::new) {
        for entry in fs::read_dir(Path::new(ROOT).join(folder))? {
            let (path, name) = entry.map(|it| (it.path(), it.file_name()))?;
            if path.extension().is_some_and(|it| it == "py") {
                files.push((path, folder.join(name)));
            }
        }
    }
    Ok(files)
}

/// Writes the kit's files, and gives their total size. Any other file in the folder stays.
fn write(folder: &Path, files: &[Entry], build: &str) -> Result<u64> {
    let texts = [("run.sh", include_str!("run.sh"), 0o755), ("build.txt", build, 0o644)];
    let mut bytes = texts.iter().map(|it| it.1.len() as u64).sum();
    for (file, _) in files {
        bytes += file.metadata()?.len();
    }
    ensure!(
        bytes < MOST_BYTES,
        "it would have {bytes} bytes, but must stay under {MOST_BYTES}; name fewer targets in \
         LANESOLVE_TARGETS"
    );
    for (file, name) in files {
        let copy = folder.join(name);
        fs::create_dir_all(copy.parent().unwrap_or(folder))?;
        fs::copy(file, copy)?;
    }
    for (name, text, mode) in texts {
        fs::write(folder.join(name), text)?;
        fs::set_permissions(folder.join(name), fs::Permissions::from_mode(mode))?;
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kit_has_the_images_of_one_vendor() {
        let has = |vendor: Vendor| ["sm_80", "gfx942"].map(|it| vendor.targets().contains(it));
        assert_eq!([Vendor::Nvidia, Vendor::Amd].map(has), [[true, false], [false, true]]);
    }

    #[test]
    fn a_kit_has_a_script_that_starts_and_a_limit_on_its_size() {
        let folder = tempfile::tempdir().unwrap();
        let (program, kit) = (folder.path().join("program"), folder.path().join("kit"));
        let file = fs::File::create(&program).unwrap();
        let files = [(program, "lanesolve".into())];
        file.set_len(MOST_BYTES).unwrap();
        assert!(write(&kit, &files, "").unwrap_err().to_string().contains("must stay under"));
        assert!(!kit.exists());

        file.set_len(1000).unwrap();
        let bytes = write(&kit, &files, "a build").unwrap();
        let sizes = fs::read_dir(&kit).unwrap().map(|it| it.unwrap().metadata().unwrap().len());
        assert_eq!(sizes.sum::<u64>(), bytes);
        assert_eq!(kit.join("run.sh").metadata().unwrap().permissions().mode() & 0o111, 0o111);
        let help = run(Command::new("bash").arg(kit.join("run.sh")).arg("--help")).unwrap();
        assert!(help.starts_with("Usage: run.sh"));
    }
}
