//! What a GPU kernel needs once it is machine code: from NVIDIA's assembler, or from the metadata
//! of an AMD code object.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use lanesolve_llvm::Target;
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{Endianness, Object, ObjectSymbol};
use serde::Deserialize;

use super::image::{Built, counted};
use super::report::Cell;
use super::tool::{is_installed, succeed};

/// Its ptxas takes sm_70 to sm_120. That of CUDA 13 refuses sm_70.
const PTXAS_PACKAGE: &str = "nvidia-cuda-nvcc-cu12==12.9.*";

/// On these, no kernel for orders up to [`LEAN_ORDER`] may spill or have a stack.
pub(super) const LEAN_TARGETS: [&str; 4] = ["sm_80", "sm_90", "gfx90a", "gfx942"];
pub(super) const LEAN_ORDER: u32 = 32;

#[derive(Debug, PartialEq)]
pub(super) struct Resources {
    registers: u32,
    spilled_bytes: u32,
    stack_bytes: u32,
    /// AMD's scalar registers that wait in lanes of a vector register, which is a spill too.
    parked_scalars: u32,
}

/// `$PTXAS`, or the copy in `folder`, which is fetched if asked for, or the one on the path.
pub(super) fn find_ptxas(folder: &Path, fetch: bool) -> Result<Option<PathBuf>> {
    let fetched = folder.join("nvidia/cuda_nvcc/bin/ptxas");
    let named = env::var_os("PTXAS").map(PathBuf::from);
    if fetch && named.is_none() && !is_installed(&fetched) {
        let mut pip = Command::new("python3");
        pip.args(["-m", "pip", "install", "--quiet", "--no-deps", "--upgrade", PTXAS_PACKAGE]);
        succeed(pip.arg("--target").arg(folder)).context("cannot fetch ptxas")?;
    }
    if let Some(named) = &named {
        ensure!(is_installed(named), "PTXAS is {named:?}, which does not run");
    }
    Ok(named.or_else(|| [fetched, "ptxas".into()].into_iter().find(|it| is_installed(it))))
}

pub(super) fn assemble(ptxas: &Path, target: &Target, kernel: &Built) -> Result<Resources> {
    let cubin = tempfile::NamedTempFile::new()?;
    let mut command = Command::new(ptxas);
    command.args(["-v", "-arch", target.name, "-o"]).arg(cubin.path()).arg(&kernel.code);
    let log = String::from_utf8(succeed(&mut command)?.stderr)?;
    ensure!(log.contains(&format!("entry function '{}'", kernel.name)), "no entry in\n{log}");
    read_log(&log).with_context(|| format!("cannot read the figures in\n{log}"))
}

fn read_log(log: &str) -> Option<Resources> {
    let before = |unit: &str| log.split_once(unit)?.0.split_whitespace().last()?.parse().ok();
    Some(Resources {
        registers: before(" registers")?,
        spilled_bytes: before(" bytes spill stores")?,
        stack_bytes: before(" bytes stack frame")?,
        parked_scalars: 0,
    })
}

#[derive(Deserialize)]
struct Metadata {
    #[serde(rename = "amdhsa.target")]
    target: String,
    #[serde(rename = "amdhsa.kernels")]
    kernels: Vec<KernelMetadata>,
}

#[derive(Deserialize)]
struct KernelMetadata {
    #[serde(rename = ".symbol")]
    symbol: String,
    #[serde(rename = ".wavefront_size")]
    wave: u32,
    #[serde(rename = ".vgpr_count")]
    registers: u32,
    #[serde(rename = ".sgpr_spill_count")]
    parked_scalars: u32,
    #[serde(rename = ".vgpr_spill_count")]
    spilled_registers: u32,
    #[serde(rename = ".private_segment_fixed_size")]
    stack_bytes: u32,
}

/// Also checks that the code object is for `target`, and exports its kernel.
pub(super) fn read_code_object(target: &Target, kernel: &Built) -> Result<Resources> {
    let bytes = fs::read(&kernel.code)?;
    let file = ElfFile64::<Endianness>::parse(&*bytes)?;
    let mut note = None;
    for header in file.elf_program_headers() {
        let notes = header.notes(file.endian(), &*bytes)?.into_iter().flatten();
        note = note.or(notes.flatten().find(|note| note.name() == b"AMDGPU"));
    }
    let metadata: Metadata = rmp_serde::from_slice(note.context("no metadata")?.desc())?;
    ensure!(metadata.target.ends_with(target.name), "it is for {}", metadata.target);

    let symbol = format!("{}.kd", kernel.name);
    let is_exported = file.dynamic_symbols().any(|it| it.name() == Ok(&symbol));
    let found = metadata.kernels.iter().find(|it| it.symbol == symbol && is_exported);
    let found = found.with_context(|| format!("{symbol} is absent"))?;
    ensure!(Some(found.wave) == target.warp_lanes(), "its waves have {} lanes", found.wave);
    Ok(Resources {
        registers: found.registers,
        spilled_bytes: 4 * found.spilled_registers,
        stack_bytes: found.stack_bytes,
        parked_scalars: found.parked_scalars,
    })
}

/// Enforces the limit on a lean target. Any other only reports its figures.
pub(super) fn judge(target: &Target, kernels: &[(&Built, Resources)]) -> Cell {
    let (mut findings, mut notes) = (Vec::new(), String::new());
    for (kernel, Resources { registers, spilled_bytes, stack_bytes, parked_scalars }) in kernels {
        let is_small = kernel.key().is_some_and(|key| key.max_n <= LEAN_ORDER);
        let (name, is_bound) = (&kernel.name, is_small && LEAN_TARGETS.contains(&target.name));
        if spilled_bytes + stack_bytes > 0 {
            let text = format!(
                "{name}: {registers} registers, {spilled_bytes} bytes spilled, {stack_bytes} of stack"
            );
            if is_bound { findings.push(text) } else { notes += &format!("; {text}") }
        }
        if is_bound && *parked_scalars > 0 {
            findings.push(format!("{name}: {parked_scalars} scalar registers spilled"));
        }
    }
    let most = kernels.iter().map(|(_, it)| it.registers).max().unwrap_or(0);
    Cell::unless(&findings, format!("{}, at most {most} registers{notes}", counted(kernels.len())))
}

#[cfg(test)]
mod tests {
    use lanesolve_ops::{Flags, Key, Scalar};

    use super::*;

    #[test]
    fn a_spill_is_read_from_the_log_and_fails_a_lean_target() {
        let log = "    24 bytes stack frame, 16 bytes spill stores, 8 bytes spill loads\n\
                   ptxas info    : Used 255 registers, used 1 barriers";
        let spilled = || read_log(log).unwrap();
        assert_eq!(
            spilled(),
            Resources { registers: 255, spilled_bytes: 16, stack_bytes: 24, parked_scalars: 0 }
        );

        let fails = |target, n, resources| {
            let (scalar, flags) = (Scalar::F64, Flags::empty());
            let key = Key { scalar, min_n: n, max_n: n, systems: 1, scratch: 0, lanes: 1, flags };
            let kernel = Built {
                name: "solve".into(),
                symbol: String::new(),
                ir: PathBuf::new(),
                code: PathBuf::new(),
                shared_bytes: 0,
                tags: key.tags().map(|(name, value)| (name.to_owned(), value)).into(),
            };
            matches!(
                judge(Target::named(target).unwrap(), &[(&kernel, resources)]),
                Cell::Failed(_)
            )
        };
        assert_eq!(
            [("sm_90", 32), ("sm_90", 33), ("sm_75", 32)].map(|(on, n)| fails(on, n, spilled())),
            [true, false, false]
        );
        let parked = |parked_scalars| Resources {
            spilled_bytes: 0,
            stack_bytes: 0,
            parked_scalars,
            ..spilled()
        };
        assert_eq!([0, 1].map(|count| fails("gfx942", 32, parked(count))), [false, true]);
    }
}
