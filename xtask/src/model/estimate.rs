//! From what the warps executed to the share of the copy bandwidth that it allows.
//!
//! Each resource of a multiprocessor needs some cycles for a system. The slowest one is the bound,
//! and the others are taken to overlap with it perfectly.

use std::fmt;

use lanesolve_sim_sass::{Instruction, Trace};

use super::h100::{self, Pipe};
use super::timing;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Bound {
    Memory,
    L2,
    Issue,
    Pipe(Pipe),
    /// The resident blocks each take their time, and no more of them fit.
    Latency,
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Memory => "memory",
            Self::L2 => "L2",
            Self::Issue => "issue",
            Self::Pipe(Pipe::Double) => "f64",
            Self::Pipe(Pipe::Integer) => "integer",
            Self::Pipe(Pipe::Multiply) => "multiply",
            Self::Pipe(Pipe::Special) => "special",
            Self::Pipe(Pipe::Shared) => "shared",
            Self::Latency => "latency",
        })
    }
}

/// The facts of a launch that its traces do not show.
#[derive(Clone, Copy)]
pub(super) struct Workload {
    pub(super) systems: usize,
    pub(super) resident_blocks: u32,
    /// The bytes of a system that count as useful: all its operands but the status.
    pub(super) credited_bytes: f64,
    pub(super) moved_bytes: f64,
}

pub(crate) struct Estimate {
    /// Warp instructions for each system.
    pub(crate) instructions: f64,
    pub(crate) dependent_trips: u64,
    /// How often each instruction was issued, and to how many lanes in all.
    pub(super) counts: Vec<(u64, u64)>,
    /// The percentage of the copy bandwidth that each resource allows, at best and at worst.
    pub(super) bounds: Vec<(Bound, [f64; 2])>,
}

impl Estimate {
    pub(super) fn new(code: &[Instruction], blocks: &[Trace], workload: Workload) -> Self {
        let (mut counts, mut passes, mut sectors) = (vec![(0, 0); code.len()], [0.0; 2], 0.0);
        let pipes = Vec::from_iter(code.iter().map(Pipe::of));
        for step in blocks.iter().flatten().flatten() {
            let count = &mut counts[step.index as usize];
            *count = (count.0 + 1, count.1 + u64::from(step.lanes.count_ones()));
            if step.lanes != 0 && pipes[step.index as usize] == Some(Pipe::Shared) {
                passes = [0, 1].map(|it| passes[it] + f64::from(step.traffic.passes[it].max(1)));
                sectors += f64::from(step.traffic.sectors);
            }
        }
        let issued = |pipe: Option<Pipe>| {
            let own = counts.iter().zip(&pipes).filter(|it| pipe.is_none() || *it.1 == pipe);
            own.map(|(count, _)| count.0).sum::<u64>() as f64
        };
        let latency = h100::MEMORY_CYCLES.map(|trip| {
            let cycles: u64 = blocks.iter().map(|it| timing::cycles(code, it, trip)).sum();
            cycles as f64 / f64::from(workload.resident_blocks)
        });

        let systems = workload.systems as f64;
        let copying = |bytes: f64| systems * bytes / h100::MEMORY_BYTES_PER_CYCLE;
        let mut cycles = vec![
            (Bound::Memory, [copying(workload.moved_bytes); 2]),
            (Bound::Latency, latency),
            (Bound::Issue, [issued(None) / h100::ISSUES_PER_CYCLE; 2]),
        ];
        cycles.extend(Pipe::ALL.map(|pipe| {
            let uses = if pipe == Pipe::Shared { passes } else { [issued(Some(pipe)); 2] };
            (Bound::Pipe(pipe), uses.map(|it| it / pipe.rate()))
        }));
        cycles.push((Bound::L2, [sectors / h100::L2_SECTORS_PER_CYCLE; 2]));
        let share = |cycles: f64| 100.0 * copying(workload.credited_bytes) / cycles;
        let trips = blocks.iter().map(|it| timing::dependent_trips(code, it));
        Self {
            instructions: issued(None) / systems,
            dependent_trips: trips.max().unwrap_or(0),
            bounds: cycles.into_iter().map(|(bound, cycles)| (bound, cycles.map(share))).collect(),
            counts,
        }
    }

    /// The tightest bound and its percentage, at best and at worst.
    pub(crate) fn share(&self) -> [(Bound, f64); 2] {
        [0, 1].map(|case| {
            let bounds = self.bounds.iter().map(|(bound, shares)| (*bound, shares[case]));
            bounds.min_by(|a, b| a.1.total_cmp(&b.1)).expect("memory is always a bound")
        })
    }
}
