//! `cargo xtask install`. No installed file names the prefix, so the tree can be moved.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use lanesolve_llvm::Target;

use super::{VERSION, Workspace, cargo, run};
use crate::device_library;

/// The C API only grows, so its number stays.
const SONAME: &str = "liblanesolve.so.0";

const TEMPLATES: [(&str, &str); 4] = [
    ("pkgconfig/lanesolve.pc", include_str!("templates/lanesolve.pc")),
    ("cmake/lanesolve/lanesolveConfig.cmake", include_str!("templates/lanesolveConfig.cmake")),
    ("cmake/lanesolve/lanesolveDevice.cmake", include_str!("templates/lanesolveDevice.cmake")),
    (
        "cmake/lanesolve/lanesolveConfigVersion.cmake",
        include_str!("templates/lanesolveConfigVersion.cmake"),
    ),
];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Where bin/, lib/ and include/ go
    #[arg(long, value_name = "DIR")]
    pub(super) prefix: PathBuf,
    /// Build without optimising the Rust code, which is quicker
    #[arg(long)]
    pub(super) debug: bool,
}

pub(crate) fn main(Args { prefix, debug }: &Args) -> Result<()> {
    let Workspace { root, target, .. } = Workspace::read()?;
    fs::create_dir_all(prefix).with_context(|| format!("cannot create {}", prefix.display()))?;
    let (profile, built) = if *debug { ("dev", "debug") } else { ("release", "release") };
    let built = target.join(built);

    // With equal features, the two builds share the generated kernels and every dependency.
    let common = ["--locked", "--package=lanesolve", "--features=capi", "--profile", profile];
    run(cargo(&root).arg("build").args(common).arg("--bin=lanesolve"))?;
    let needs = built.join("liblanesolve.system-libraries");
    run(cargo(&root)
        .arg("rustc")
        .args(common)
        .args(["--lib", "--crate-type=cdylib,staticlib", "--"])
        .arg(format!("-Clink-arg=-Wl,-soname,{SONAME}"))
        .arg(format!("--print=native-static-libs={}", needs.display())))?;
    let system_libraries = fs::read_to_string(needs)?;

    let copy = |from: &Path, to: &str| place(&prefix.join(to), |to| fs::copy(from, to).map(drop));
    let shared = format!("liblanesolve.so.{VERSION}");
    copy(&built.join("lanesolve"), "bin/lanesolve")?;
    copy(&built.join("liblanesolve.a"), "lib/liblanesolve.a")?;
    copy(&built.join("liblanesolve.so"), &format!("lib/{shared}"))?;
    for link in [SONAME, "liblanesolve.so"] {
        place(&prefix.join("lib").join(link), |link| symlink(&shared, link))?;
    }
    for folder in ["include", "include/lanesolve"] {
        for entry in fs::read_dir(root.join(folder))? {
            let entry = entry?;
            if entry.path().is_file() {
                copy(&entry.path(), &format!("{folder}/{}", entry.file_name().display()))?;
            }
        }
    }
    for (name, bytes) in device_library()? {
        let folder = if name == device_library::HEADER { "include" } else { "lib/lanesolve" };
        place(&prefix.join(folder).join(name), |to| fs::write(to, bytes))?;
    }
    for (name, template) in TEMPLATES {
        let text = template.replace("@VERSION@", VERSION).replace("@SONAME@", SONAME);
        let text = text.replace("@SYSTEM_LIBRARIES@", system_libraries.trim());
        let text = text.replace("@BASELINE@", device_library::baseline()?.name);
        place(&prefix.join("lib").join(name), |to| fs::write(to, text))?;
    }
    println!("installed lanesolve {VERSION} in {}", prefix.display());
    Ok(())
}

/// The device library, for the targets and sizes that the library was built for.
fn device_library() -> Result<Vec<(String, Vec<u8>)>> {
    let setting =
        |name| env::var(name).ok().filter(|it| !it.is_empty()).unwrap_or("default".into());
    let mut targets = Target::list(&setting("LANESOLVE_TARGETS"), env::consts::ARCH)?;
    targets.push(device_library::baseline()?);
    device_library::files(&targets, &setting("LANESOLVE_SIZES").parse()?)
}

/// Makes a file beside `path` and renames it, so that a program which runs the old one goes on.
fn place(path: &Path, make: impl FnOnce(&Path) -> std::io::Result<()>) -> Result<()> {
    let directory = path.parent().context("a file has a folder")?;
    let placed = fs::create_dir_all(directory).and_then(|()| {
        let staging = tempfile::tempdir_in(directory)?;
        let new = staging.path().join("new");
        make(&new).and_then(|()| fs::rename(new, path))
    });
    placed.with_context(|| format!("cannot install {}", path.display()))
}
