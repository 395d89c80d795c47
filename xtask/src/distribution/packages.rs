//! `cargo xtask check-packages`: builds the project outside the checkout in the three ways that
//! users get it. To stay quick, the builds are unoptimised, have a small catalogue, and share a
//! target folder and the kernel cache.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::{VERSION, Workspace, cargo, expect, run};

/// Of the command line's dependencies, those that the runtime or `Complex` also has a use for.
const SHARED: [&str; 3] = ["libc", "libloading", "num-traits"];

/// Those that not even a build script may need.
const INTERACTIVE: [&str; 2] = ["clap", "indicatif"];

const DEPENDENT: &str = "fn main() -> lanesolve::Result<()> {
    let (mut x, mut status) = ([0.0; 2], [0]);
    lanesolve::Solver::new(2)?.solve(&[2.0, 1.0, 1.0, 3.0], &[4.0, 7.0], &mut x, &mut status)?;
    println!(\"{x:?} {status:?}\");
    Ok(())
}
";

pub(crate) fn main() -> Result<()> {
    let work = tempfile::tempdir()?;
    let outside = Outside { workspace: Workspace::read()?, work: work.path() };
    outside.install_from_git()?;
    outside.unpack_archives()?;
    let mut demo = outside.cargo(&outside.unpacked("lanesolve"));
    run(demo.args(["run", "--", "demo"]))?;
    println!("passed: the archives of cargo package run the demo");
    outside.dependent()
}

struct Outside<'a> {
    workspace: Workspace,
    work: &'a Path,
}

impl Outside<'_> {
    fn cargo(&self, directory: &Path) -> Command {
        let mut cargo = cargo(directory);
        cargo.env("CARGO_TARGET_DIR", self.workspace.target.join("packages"));
        cargo.env("CARGO_PROFILE_DEV_DEBUG", "false");
        cargo.env("LANESOLVE_TARGETS", cpu_target()).env("LANESOLVE_SIZES", "9");
        cargo.env("LANESOLVE_CACHE", self.workspace.target.join("kernel-cache"));
        cargo.env("LANESOLVE_DEVICE", "host");
        cargo
    }

    fn unpacked(&self, package: &str) -> PathBuf {
        self.work.join(format!("{package}-{VERSION}"))
    }

    /// This sees the last commit, not the working tree.
    fn install_from_git(&self) -> Result<()> {
        let url = format!("file://{}", self.workspace.root.display());
        let mut install = self.cargo(self.work);
        run(install.args([
            "install",
            "--locked",
            "--debug",
            "--root=.",
            "--git",
            &url,
            "lanesolve",
        ]))?;
        let mut demo = Command::new(self.work.join("bin/lanesolve"));
        // cargo puts the toolchain's LLVM on this path, and the program must not need it.
        run(demo.args(["demo", "--device=host"]).env_remove("LD_LIBRARY_PATH"))?;
        println!("passed: cargo install --git runs the demo");
        Ok(())
    }

    /// Unpacks every published package, and has the builds here use them as the registry's.
    fn unpack_archives(&self) -> Result<()> {
        let published = self.workspace.packages.iter().filter(|it| it.publish.is_none());
        let names: Vec<&str> = published.map(|package| package.name.as_str()).collect();
        let mut package = self.cargo(&self.workspace.root);
        package.args(["package", "--locked", "--no-verify", "--allow-dirty"]);
        run(package.args(names.iter().map(|name| format!("--package={name}"))))?;

        let mut patches = "[patch.crates-io]\n".to_owned();
        for name in names {
            let archive = format!("packages/package/{name}-{VERSION}.crate");
            let mut tar = Command::new("tar");
            // An archive's dates are fixed, which would pass its files off as already built.
            tar.args(["--extract", "--touch", "--file"]).arg(self.workspace.target.join(archive));
            run(tar.current_dir(self.work))?;
            patches += &format!("{name}.path = \"{name}-{VERSION}\"\n");
        }
        fs::create_dir(self.work.join(".cargo"))?;
        Ok(fs::write(self.work.join(".cargo/config.toml"), patches)?)
    }

    fn dependent(&self) -> Result<()> {
        let folder = self.work.join("dependent");
        fs::create_dir_all(folder.join("src"))?;
        fs::write(folder.join("src/main.rs"), DEPENDENT)?;
        let manifest = format!(
            "[package]\nname = \"dependent\"\nedition = \"2024\"\n\n[dependencies]\n\
             lanesolve = {{ version = \"{VERSION}\", default-features = false }}\n"
        );
        fs::write(folder.join("Cargo.toml"), manifest)?;
        fs::copy(self.workspace.root.join("Cargo.lock"), folder.join("Cargo.lock"))?;

        let root = self.workspace.packages.iter().find(|package| package.name == "lanesolve");
        let cli = root.and_then(|root| root.features.get("cli")).context("no feature `cli`")?;
        let cli = cli.iter().filter_map(|entry| entry.strip_prefix("dep:"));
        let cli: Vec<&str> = cli.filter(|name| !SHARED.contains(name)).collect();
        ensure!(
            INTERACTIVE.iter().all(|it| cli.contains(it)),
            "`cli` lacks one of {INTERACTIVE:?}"
        );
        for (edges, unwanted) in [("normal", &cli[..]), ("normal,build", &INTERACTIVE)] {
            let tree = run(self.cargo(&folder).args(["tree", "--prefix=none", "--edges", edges]))?;
            let names = tree.lines().filter_map(|line| line.split(' ').next());
            let found: Vec<&str> = names.filter(|name| unwanted.contains(name)).collect();
            ensure!(found.is_empty(), "a library user gets {found:?} ({edges} dependencies)");
        }
        let check = "a dependent crate solves a system, without the command line's dependencies";
        expect(check, self.cargo(&folder).arg("run"), "[1.0, 2.0] [0]")
    }
}

/// One image that this CPU runs at a fair speed.
fn cpu_target() -> &'static str {
    #[cfg(target_arch = "x86_64")]
    return if is_x86_feature_detected!("avx2") { "x86-64-v3" } else { "x86-64" };
    #[cfg(not(target_arch = "x86_64"))]
    return std::env::consts::ARCH;
}
