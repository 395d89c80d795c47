//! The instructions that a kernel must have, and those that it must not.

use std::fs;

use anyhow::Result;
use lanesolve_llvm::{Arch, Target};
use lanesolve_ops::Method;

use super::image::{Built, counted, is_on_team};
use super::report::Cell;

/// What would let the optimiser or the device change a bit of a result.
const INEXACT_IR: &[&str] =
    &[" fast ", " contract ", " reassoc ", " afn ", " arcp ", "llvm.fmuladd", "preserve-sign"];
const INEXACT_PTX: &[&str] = &[".ftz", ".approx", "div.full"];

/// LU's search for a pivot must use this. Another method may pass all its data through memory.
const SHUFFLE: &str = "shfl.sync";
/// The same for real LU on AMD GPUs.
const BALLOT: &str = "llvm.amdgcn.ballot";

/// How a group within a warp synchronises and exchanges.
const NVIDIA_GROUP: &[&str] = &["bar.warp.sync", SHUFFLE];
const AMD_GROUP: &[&str] = &[BALLOT, "llvm.amdgcn.wave.barrier", "fence syncscope(\"wavefront"];

/// How it finds its members. Groups that fill their warps have a constant mask instead.
const NVIDIA_JOIN: &[&str] = &["activemask", "match.any.sync"];
const AMD_JOIN: &[&str] = &["llvm.amdgcn.readfirstlane"];

pub(super) fn check(target: &Target, kernels: &[Built]) -> Result<Cell> {
    let mut findings = Vec::new();
    for kernel in kernels {
        let mut text = fs::read_to_string(&kernel.ir)?;
        let (mut needed, mut banned) = (Vec::new(), INEXACT_IR.to_vec());
        let (fma, group, join) = match target.arch {
            Arch::Nvptx { .. } => {
                banned.extend(INEXACT_PTX);
                text += &fs::read_to_string(&kernel.code)?;
                ("fma.rn.f", NVIDIA_GROUP, NVIDIA_JOIN)
            }
            Arch::Amdgcn { .. } => ("llvm.fma.", AMD_GROUP, AMD_JOIN),
            Arch::Cpu { .. } => ("llvm.fma.v", &[][..], &[][..]),
        };
        if let Some(key) = kernel.key() {
            needed.extend((key.max_n > 1).then_some(fma));
            match key.lanes {
                1 => banned.extend(group.iter().chain(join)),
                lanes if Some(lanes) <= target.warp_lanes() => {
                    needed.extend(group);
                    let fills_warps =
                        lanes.is_power_of_two() && key.systems * lanes == kernel.block_lanes;
                    if fills_warps { banned.extend(join) } else { needed.extend(join) }
                }
                _ => {}
            }
            let is_lu = Method::Lu.ops().iter().any(|&op| kernel.can_do(op));
            needed.retain(|&word| is_lu || word != SHUFFLE);
            needed.retain(|&word| !is_on_team(&kernel.name) || word != BALLOT);
        }
        let (name, has) = (&kernel.name, |word: &&&str| text.contains(**word));
        findings
            .extend(needed.iter().filter(|it| !has(it)).map(|it| format!("{name} lacks {it:?}")));
        findings.extend(banned.iter().filter(has).map(|it| format!("{name} has {it:?}")));
    }
    Ok(Cell::unless(&findings, counted(kernels.len())))
}
