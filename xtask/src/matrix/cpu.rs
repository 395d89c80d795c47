//! Links CPU objects to a small C driver, which needs no Rust for their machine. Another machine's
//! run under qemu-user, and must give the bits of this machine's baseline image.

use std::collections::BTreeSet;
use std::env::consts::ARCH;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use lanesolve_ops::{Dims, Flags, Op, Param, Role, Scalar, Stride};

use super::image::{Built, counted};
use super::report::Cell;
use crate::tool::succeed;

pub(super) fn compiler(machine: &str) -> String {
    if machine == ARCH { "cc".into() } else { format!("{machine}-linux-gnu-gcc") }
}

/// The driver makes it in two layouts, and prints a line for each.
#[derive(Clone, Copy)]
struct Call<'a> {
    /// The name of the kernel under test.
    tested: &'a str,
    op: Op,
    flags: Flags,
    scalar: Scalar,
    size: Dims,
}

/// Each operation of each batch kernel, at its first order and at one that is not trivial. It runs
/// without options, and with all that the kernel has.
fn calls(kernels: &[Built]) -> Vec<Call<'_>> {
    let mut calls = Vec::new();
    for (kernel, key) in kernels.iter().filter_map(|it| Some((it, it.key()?))) {
        for op in Op::ALL.into_iter().filter(|&op| kernel.can_do(op)) {
            for n in BTreeSet::from([key.min_n, 21.clamp(key.min_n, key.max_n)]) {
                let (tested, flags) = (&kernel.name, key.flags & op.flags());
                let size = key.size_at(op.limits(), n as usize);
                let call = Call { tested, op, flags, scalar: key.scalar, size };
                calls.push(Call { flags: Flags::empty(), ..call });
                calls.extend((!flags.is_empty()).then_some(call));
            }
        }
    }
    calls
}

/// A row of the driver's table. It names the kernel under test, or else the first that can stand in.
fn row(Call { tested, op, flags, scalar, size }: Call<'_>, kernels: &[Built]) -> Result<String> {
    let Dims { m, n, lower, .. } = size;
    let fitting = kernels.iter().filter_map(|kernel| {
        let key = kernel.key()?;
        let runs = [Some(op), op.general()].into_iter().flatten().find(|&it| kernel.can_do(it))?;
        let fits = key.serves(scalar, size);
        (fits && key.flags.contains(flags)).then_some((kernel, key, runs.code()))
    });
    let best = fitting.min_by_key(|(kernel, ..)| kernel.name != tested);
    let (Built { symbol, shared_bytes, .. }, key, code) =
        best.with_context(|| format!("no kernel for {op:?} at n = {n}"))?;

    let dims = Dims { nrhs: 3, ..size };
    let nrhs = op.operand(Role::X).context("no result")?.shape(1, dims)[2];
    let operands = op.operands().iter().map(|operand| {
        let [_, rows, columns] = operand.shape(1, dims);
        let [is_integer, is_output] =
            [operand.role.is_integer(), operand.is_output()].map(u8::from);
        let is_complex = operand.scalar(scalar).is_some_and(Scalar::is_complex);
        let (role, parts) = (operand.role as usize, 1 + u32::from(is_complex));
        let bytes = operand.entry_bytes(scalar) / parts;
        format!("[{role}] = {{{rows}, {columns}, {parts}, {bytes}, {is_integer}, {is_output}}},")
    });
    let (operands, flags): (String, _) = (operands.collect(), flags.bits());
    let (systems, scratch_bytes) = (key.systems, key.scratch_bytes());
    Ok(format!(
        "{{\"{tested}, {op:?}, n = {n}, flags = {flags}\", {symbol}, {code}, {flags}, {m}, {n}, {lower}, {nrhs}, \
         {systems}, {shared_bytes}, {scratch_bytes}, {{{operands}}}}},"
    ))
}

/// What the driver passes for a kernel's parameter, in C.
fn argument(param: Param) -> String {
    let view = |role: Role, field: &str| format!("views[{}].{field}", role as usize);
    match param {
        Param::Op => "c->code".into(),
        Param::Options => "c->flags".into(),
        Param::First | Param::List | Param::Stride(_, Stride::Tile) => "0".into(),
        Param::End => "SYSTEMS".into(),
        Param::Tolerance => "0".into(),
        Param::M => "c->m".into(),
        Param::N => "c->n".into(),
        Param::Lower => "c->lower".into(),
        Param::Nrhs => "c->nrhs".into(),
        Param::Data(role) => format!("(uintptr_t){}", view(role, "data")),
        Param::Shift(_) => Param::UNTILED.to_string(),
        Param::Stride(role, Stride::System) => view(role, "system"),
        Param::Stride(role, Stride::Row) => view(role, "row"),
        Param::Stride(role, Stride::Column) => view(role, "column"),
        Param::Scratch => "(uintptr_t)scratch".into(),
    }
}

/// Links `kernels` into a program in `folder` that makes the calls of `tested`.
pub(super) fn link(
    machine: &str,
    kernels: &[Built],
    tested: &[Built],
    folder: &Path,
) -> Result<PathBuf> {
    let rows = calls(tested).into_iter().map(|call| row(call, kernels));
    let mut arguments = Vec::new();
    Param::each(|param| arguments.push(argument(param)));
    let macros = [
        ("KERNELS", kernels.iter().map(|it| format!("KERNEL({}) ", it.symbol)).collect()),
        ("CALLS", rows.collect::<Result<_>>()?),
        ("ARGUMENTS", arguments.join(", ")),
        ("ROLES", Role::ALL.len().to_string()),
        ("STATUS", (Role::Status as usize).to_string()),
    ];
    let macros = macros.map(|(name, value)| format!("#define {name} {value}\n"));
    fs::write(folder.join("calls.h"), macros.concat())?;
    fs::write(folder.join("driver.c"), include_str!("driver.c"))?;

    let mut cc = Command::new(compiler(machine));
    cc.current_dir(folder).args(["-std=c11", "-O1", "-Wall", "-Wextra", "-Werror", "driver.c"]);
    // qemu then needs no copy of that machine's libraries.
    cc.args((machine != ARCH).then_some("-static"));
    succeed(cc.args(kernels.iter().map(|it| &it.code)).args(["-lm", "-o", "driver"]))?;
    Ok(folder.join("driver"))
}

/// Runs both drivers, which were linked for the calls of `tested`.
pub(super) fn compare(qemu: &str, foreign: &Path, native: &Path, tested: &[Built]) -> Result<Cell> {
    let theirs = String::from_utf8(succeed(Command::new(qemu).arg(foreign))?.stdout)?;
    let ours = String::from_utf8(succeed(&mut Command::new(native))?.stdout)?;
    let lines = 2 * calls(tested).len();
    ensure!([&theirs, &ours].iter().all(|it| it.lines().count() == lines), "a call is missing");
    let differing = theirs.lines().zip(ours.lines()).filter(|(theirs, ours)| theirs != ours);
    let findings: Vec<_> =
        differing.map(|(theirs, ours)| format!("{theirs}\nbut on {ARCH}, {ours}")).collect();
    let solvers = counted(tested.iter().filter_map(Built::key).count());
    Ok(Cell::unless(
        &findings,
        format!("under {qemu}, {lines} calls of {solvers} give {ARCH}'s bits"),
    ))
}
