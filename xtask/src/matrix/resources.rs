//! What a GPU kernel needs once it is machine code: from NVIDIA's assembler, or from the metadata
//! of an AMD code object.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use lanesolve_llvm::Target;
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{Endianness, Object, ObjectSymbol};
use serde::Deserialize;

use super::image::{Built, counted, is_on_team};
use super::report::Cell;
use crate::nvidia::{self, Assembly};

/// On these, no kernel for orders up to [`LEAN_ORDER`] may have more than
/// [`LEAN_BYTES`] of spills or of stack.
pub(super) const LEAN_TARGETS: [&str; 4] = ["sm_80", "sm_90", "gfx90a", "gfx942"];
pub(super) const LEAN_ORDER: u32 = 32;
/// A spill this small can be the price of another resident block.
const LEAN_BYTES: u32 = 32;
/// The scalar registers of an AMD GPU that a team's kernel may keep in a vector register's lanes.
const TEAM_PARKED_SCALARS: u32 = 4;
/// The driver compiles a kernel as ptxas does, while its first caller waits.
const ASSEMBLY_TIME: Duration = Duration::from_secs(3);

#[derive(Debug, Default, PartialEq)]
pub(super) struct Resources {
    registers: u32,
    spilled_bytes: u32,
    stack_bytes: u32,
    /// AMD's scalar registers that wait in lanes of a vector register, which is a spill too.
    parked_scalars: u32,
    /// The processor time that ptxas took. AMD's kernels ship as machine code, and have none.
    time: Duration,
}

pub(super) fn assemble(ptxas: &Path, target: &Target, kernel: &Built) -> Result<Resources> {
    let cubin = tempfile::NamedTempFile::new()?;
    let assemble =
        || nvidia::assemble(ptxas, target.name, (&kernel.name, &kernel.code), cubin.path());
    let Assembly { registers, spilled_bytes, stack_bytes, mut time, .. } = assemble()?;
    // Other work can only add to the time, so a slow kernel gets two more tries.
    for _ in 0..2 {
        if time > ASSEMBLY_TIME {
            time = time.min(assemble()?.time);
        }
    }
    Ok(Resources { registers, spilled_bytes, stack_bytes, parked_scalars: 0, time })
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

fn read_metadata(file: &ElfFile64<'_, Endianness>) -> Result<Metadata> {
    let mut note = None;
    for header in file.elf_program_headers() {
        let notes = header.notes(file.endian(), file.data())?.into_iter().flatten();
        note = note.or(notes.flatten().find(|note| note.name() == b"AMDGPU"));
    }
    Ok(rmp_serde::from_slice(note.context("no metadata")?.desc())?)
}

/// The name, the registers and the bytes of stack of each kernel in a code object.
pub(super) fn read_all(code_object: &Path) -> Result<Vec<(String, [u32; 2])>> {
    let kernels = read_metadata(&ElfFile64::parse(&*fs::read(code_object)?)?)?.kernels.into_iter();
    Ok(kernels.map(|it| (it.symbol.replace(".kd", ""), [it.registers, it.stack_bytes])).collect())
}

/// Also checks that the code object is for `target`, and exports its kernel.
pub(super) fn read_code_object(target: &Target, kernel: &Built) -> Result<Resources> {
    let bytes = fs::read(&kernel.code)?;
    let file = ElfFile64::<Endianness>::parse(&*bytes)?;
    let metadata = read_metadata(&file)?;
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
        time: Duration::ZERO,
    })
}

/// Enforces the limit on ptxas's time, and on a lean target that on spills. Any other only reports those.
pub(super) fn judge(target: &Target, kernels: &[(&Built, Resources)]) -> Cell {
    let (mut findings, mut notes) = (Vec::new(), String::new());
    for (kernel, Resources { registers, spilled_bytes, stack_bytes, parked_scalars, time }) in
        kernels
    {
        let is_small = kernel.key().is_some_and(|key| key.max_n <= LEAN_ORDER);
        let (name, is_bound) = (&kernel.name, is_small && LEAN_TARGETS.contains(&target.name));
        if spilled_bytes + stack_bytes > 0 {
            let text = format!(
                "{name}: {registers} registers, {spilled_bytes} bytes spilled, {stack_bytes} of stack"
            );
            let is_over = is_bound && *spilled_bytes.max(stack_bytes) > LEAN_BYTES;
            if is_over { findings.push(text) } else { notes += &format!("; {text}") }
        }
        if is_bound && *parked_scalars > 0 {
            let text = format!("{name}: {parked_scalars} scalar registers spilled");
            let is_over = !is_on_team(name) || *parked_scalars > TEAM_PARKED_SCALARS;
            if is_over { findings.push(text) } else { notes += &format!("; {text}") }
        }
        if *time > ASSEMBLY_TIME {
            findings.push(format!("{name}: ptxas took {time:.1?}; the limit is {ASSEMBLY_TIME:?}"));
        }
    }
    let slowest = kernels.iter().max_by_key(|(_, it)| it.time).filter(|(_, it)| !it.time.is_zero());
    if let Some((kernel, Resources { time, .. })) = slowest {
        notes += &format!("; ptxas took at most {time:.1?}, for {}", kernel.name);
    }
    let most = kernels.iter().map(|(_, it)| it.registers).max().unwrap_or(0);
    Cell::unless(&findings, format!("{}, at most {most} registers{notes}", counted(kernels.len())))
}

#[cfg(test)]
mod tests {
    use std::path::PathBuf;

    use lanesolve_ops::{Flags, Key, Scalar};

    use super::*;

    #[test]
    fn a_large_spill_fails_a_lean_target_and_a_slow_assembly_any() {
        let spilled = || Resources {
            registers: 255,
            spilled_bytes: 36,
            stack_bytes: 24,
            ..Default::default()
        };
        let named_fails = |name: &str, target, n, resources| {
            let (scalar, flags) = (Scalar::F64, Flags::empty());
            let key = Key {
                scalar,
                min_m: n,
                max_m: n,
                min_n: n,
                max_n: n,
                systems: 1,
                scratch: 0,
                lanes: 1,
                flags,
            };
            let kernel = Built {
                name: name.into(),
                symbol: String::new(),
                ir: PathBuf::new(),
                code: PathBuf::new(),
                block_lanes: 1,
                shared_bytes: 0,
                tags: key.tags().map(|(name, value)| (name.to_owned(), value)).into(),
            };
            matches!(
                judge(Target::named(target).unwrap(), &[(&kernel, resources)]),
                Cell::Failed(_)
            )
        };
        let fails = |target, n, resources| named_fails("solve_f64", target, n, resources);
        assert_eq!(
            [("sm_90", 32), ("sm_90", 33), ("sm_75", 32)].map(|(on, n)| fails(on, n, spilled())),
            [true, false, false]
        );
        let using =
            |(spilled_bytes, stack_bytes)| Resources { spilled_bytes, stack_bytes, ..spilled() };
        assert_eq!([(32, 32), (0, 40)].map(|it| fails("sm_90", 32, using(it))), [false, true]);
        let parked = |parked_scalars| Resources {
            spilled_bytes: 0,
            stack_bytes: 0,
            parked_scalars,
            ..spilled()
        };
        assert_eq!([0, 1].map(|count| fails("gfx942", 32, parked(count))), [false, true]);
        let on_team = |count| named_fails("qr_f64", "gfx942", 32, parked(count));
        assert_eq!([4, 5].map(on_team), [false, true]);
        let taking =
            |millis| Resources { time: Duration::from_millis(millis), ..Default::default() };
        assert_eq!([3000, 3001].map(|millis| fails("sm_75", 256, taking(millis))), [false, true]);
    }
}
