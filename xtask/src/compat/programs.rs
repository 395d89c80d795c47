//! Builds and runs a release's Rust, C and Fortran programs against today's library.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::release::{Release, root, run, target_folder};

/// Builds each program of `rust/src/bin` without default features, and then with every feature.
pub(super) fn rust(release: &Release) -> Result<()> {
    let (package, target) = (release.folder.join("rust"), target_folder()?);
    // The workspace's versions of the dependencies are already built.
    fs::copy(root().join("Cargo.lock"), package.join("Cargo.lock"))?;
    for (features, label) in [("", "without default features"), ("everything", "with all features")]
    {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(&package).args(["build", "--quiet", "--features", features]);
        // The baseline image has kernels for every order. `lanesolve check` holds all the other
        // kernels to the same bits.
        cargo.env("LANESOLVE_TARGETS", crate::device_library::baseline()?.name);
        run(cargo.env("LANESOLVE_SIZES", "3").arg("--target-dir").arg(&target))?;
        for name in programs(&package.join("src/bin"))? {
            let mut program = Command::new(target.join("debug").join(&name));
            release.expect_output(&format!("{name}.rs, {label}"), &name, &mut program)?;
        }
    }
    Ok(())
}

/// Builds each program of `c` and `fortran` with the release's declarations, which stands for a
/// binary that was built then, and with today's.
pub(super) fn c_and_fortran(release: &Release, prefix: &Path) -> Result<()> {
    let (work, lib) = (tempfile::tempdir()?, prefix.join("lib"));
    let baseline = crate::device_library::baseline()?.name;
    for (language, extension) in [("c", "c"), ("fortran", "f90")] {
        let sources = release.folder.join(language);
        for (include, label) in
            [(sources.join("include"), "the release's"), (prefix.join("include"), "today's")]
        {
            for name in programs(&sources)? {
                let mut build = Command::new(if language == "c" { "cc" } else { "gfortran" });
                if language == "c" {
                    // The device library's header belongs to the object that was built with it.
                    build.arg("-I").arg(&include).arg("-I").arg(prefix.join("include"));
                    build.args(["-std=c11", "-Wall", "-Werror"]);
                    build.arg(lib.join(format!("lanesolve/{baseline}.o")));
                } else {
                    build.arg("-std=f2018").arg(include.join("lanesolve.f90"));
                }
                let file = format!("{name}.{extension}");
                build.current_dir(&work).arg(sources.join(&file)).arg("-L").arg(&lib);
                run(build.args(["-l:liblanesolve.so.0", "-lm", "-pthread", "-o", "program"]))?;
                let mut program = Command::new(work.path().join("program"));
                let check = format!("{file}, with {label} declarations");
                release.expect_output(&check, &file, program.env("LD_LIBRARY_PATH", &lib))?;
            }
        }
    }
    Ok(())
}

/// The names of the source files in a folder, without their extensions.
fn programs(folder: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        names
            .extend(path.file_stem().filter(|_| path.is_file()).map(|it| it.display().to_string()));
    }
    names.sort();
    Ok(names)
}
