//! The device library as files: one header, and one module for each GPU vendor and CPU target.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use lanesolve_kernels::internals::{DeviceLibrary, Sizes};
use lanesolve_llvm::{Arch, Library, Target};
use rayon::prelude::*;

pub(crate) const HEADER: &str = "lanesolve_device.h";

/// The target that every CPU of this machine's kind runs.
pub(crate) fn baseline() -> Result<&'static Target> {
    let is_baseline = |target: &&Target| matches!(target.arch, Arch::Cpu { features: [], .. });
    Target::defaults(std::env::consts::ARCH).find(is_baseline).context("no target for this CPU")
}

/// The name and the contents of each file that `targets` need.
pub(crate) fn files(targets: &[&'static Target], sizes: &Sizes) -> Result<Vec<(String, Vec<u8>)>> {
    // The oldest PTX and the widest wave serve all of their vendor's chips.
    let mut modules = std::collections::BTreeMap::new();
    for &target in targets {
        match target.arch {
            Arch::Nvptx { .. } => modules.insert("nvptx", Target::named("sm_70")?),
            Arch::Amdgcn { .. } => modules.insert("amdgcn", Target::named("gfx90a")?),
            Arch::Cpu { .. } => modules.insert(target.name, target),
        };
    }
    let source = DeviceLibrary::new(sizes);
    let exports = source.exports();
    let compile = |(stem, target): (&str, &'static Target)| {
        let library = Library::compile("lanesolve_device", target, &exports)?;
        let code = if target.warp_lanes().is_some() { "ptx" } else { "o" };
        let files = [("ll", library.portable_ir().map(str::as_bytes)), (code, library.code())];
        let file =
            |(kind, bytes): (_, Option<&[u8]>)| Some((format!("{stem}.{kind}"), bytes?.to_vec()));
        anyhow::Ok(files.into_iter().filter_map(file).collect::<Vec<_>>())
    };
    let mut files = modules.into_par_iter().map(compile).collect::<Result<Vec<_>>>()?.concat();
    files.push((HEADER.to_owned(), source.header().into_bytes()));
    Ok(files)
}

/// Writes the [`files`] into `folder`, and gives their names.
pub(crate) fn write(
    targets: &[&'static Target],
    sizes: &Sizes,
    folder: &Path,
) -> Result<Vec<String>> {
    let write = |(name, bytes): (String, Vec<u8>)| {
        let path = folder.join(&name);
        let written = fs::create_dir_all(folder).and_then(|()| fs::write(&path, bytes));
        written.map(|()| name).with_context(|| format!("cannot write {}", path.display()))
    };
    files(targets, sizes)?.into_iter().map(write).collect()
}
