//! What the model assumes of an H100. None of it was measured here.

use lanesolve_sim_sass::{Instruction, Level, Step};

pub(super) const ARCH: &str = "sm_90";
pub(super) const CAPABILITY: u32 = 90;

/// One of 132 multiprocessors' share of 3 TB/s, in each cycle of 1.7 GHz.
pub(super) const MEMORY_BYTES_PER_CYCLE: f64 = 3e12 / 132.0 / 1.7e9;
/// What a multiprocessor can move to or from the second cache.
pub(super) const L2_SECTORS_PER_CYCLE: f64 = 1.0;

/// The cycles of a trip to memory, at best and at worst.
pub(super) const MEMORY_CYCLES: [u64; 2] = [600, 800];
/// The cycles from the last warp's arrival at a barrier until all go on.
pub(super) const BARRIER_CYCLES: u64 = 20;
/// The cycles that a jump takes beyond its stall count.
pub(super) const JUMP_CYCLES: u64 = 8;
/// The cycles until a queued instruction has read its sources.
pub(super) const READ_CYCLES: u64 = 8;

/// The cycles until a result that has a scoreboard is written.
pub(super) fn latency(instruction: &Instruction, step: &Step, memory_cycles: u64) -> u64 {
    match step.traffic.level {
        Level::Memory => memory_cycles,
        Level::L2 => 260,
        Level::OnChip if Pipe::of(instruction) == Some(Pipe::Shared) => {
            24 + 2 * u64::from(step.traffic.passes[0])
        }
        Level::OnChip => 18,
    }
}

/// A unit of a multiprocessor that takes fewer instructions than the schedulers can issue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pipe {
    /// Arithmetic and comparisons in f64.
    Double,
    /// Integer sums, logic, selections and the other comparisons.
    Integer,
    /// Integer products. ptxas also sends moves here, to relieve [`Pipe::Integer`].
    Multiply,
    /// Reciprocals, conversions, and counts of bits.
    Special,
    /// Loads, stores and shuffles, which are counted in passes.
    Shared,
}

/// The instructions that a multiprocessor's schedulers issue in a cycle.
pub(super) const ISSUES_PER_CYCLE: f64 = 4.0;

impl Pipe {
    pub(super) const ALL: [Self; 5] =
        [Self::Double, Self::Integer, Self::Multiply, Self::Special, Self::Shared];

    pub(super) fn of(instruction: &Instruction) -> Option<Self> {
        Some(match &*instruction.opcode {
            "DADD" | "DMUL" | "DFMA" | "DSETP" => Self::Double,
            "IADD3" | "LEA" | "LOP3" | "PLOP3" | "SHF" | "PRMT" | "MOV" | "SEL" | "FSEL"
            | "ISETP" | "FSETP" | "FMNMX" | "VIMNMX" | "VIMNMX3" | "VIADDMNMX" | "IABS"
            | "SGXT" | "BMSK" | "P2R" | "R2P" | "VOTE" => Self::Integer,
            "IMAD" => Self::Multiply,
            "MUFU" | "POPC" | "FLO" | "BREV" | "I2F" | "F2I" | "F2F" => Self::Special,
            "LDS" | "STS" | "LDG" | "STG" | "LDL" | "STL" | "LDGSTS" | "SHFL" | "MATCH"
            | "REDUX" => Self::Shared,
            _ => return None,
        })
    }

    /// The warp instructions, or passes, that it takes in a cycle.
    pub(super) fn rate(self) -> f64 {
        match self {
            Self::Double | Self::Integer | Self::Multiply => 2.0,
            Self::Special => 0.5,
            Self::Shared => 1.0,
        }
    }
}

/// The blocks that fit a multiprocessor at once.
pub(super) fn resident_blocks(block_warps: u32, registers: u32, shared_bytes: u32) -> u32 {
    // Each of four schedulers has 512 registers for a lane, and hands them out in eights.
    let warps = 4 * (512 / registers.next_multiple_of(8)).min(16);
    // The system keeps 1 KB of the 228 for each block.
    let by_memory = (228 << 10) / (shared_bytes + 1024).next_multiple_of(128);
    (warps / block_warps).min(by_memory).min(32)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_scarcest_resource_limits_the_blocks() {
        for (warps, registers, shared, blocks) in [
            (4, 32, 0, 16),
            (1, 32, 0, 32),
            (4, 44, 6144, 10),
            (4, 128, 0, 4),
            (4, 129, 0, 3),
            (2, 255, 0, 4),
            (4, 32, 37 << 10, 6),
            (4, 32, 38 << 10, 5),
        ] {
            let resident = super::resident_blocks(warps, registers, shared);
            assert_eq!(resident, blocks, "{warps} warps, {registers} registers, {shared} bytes");
        }
    }
}
