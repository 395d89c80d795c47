//! How long a block takes when nothing else competes with its warps.
//!
//! Each warp issues its steps in order. It waits for ptxas's stall counts, for its scoreboards, and
//! for the other warps at a barrier.

use lanesolve_sim_sass::{Instruction, Step, Trace};

use super::h100;

/// The cycles of a block, if a trip to memory takes `memory_cycles`.
pub(super) fn cycles(code: &[Instruction], block: &Trace, memory_cycles: u64) -> u64 {
    let is_barrier = |step: &Step| code[step.index as usize].opcode == "BAR";
    let warp = |steps| (Clock::default(), <[Step]>::split_inclusive(steps, is_barrier));
    let mut warps = Vec::from_iter(block.iter().map(|steps| warp(steps)));
    let (mut opening, mut end) = (0, 0);
    while !warps.is_empty() {
        warps.retain_mut(|(clock, stretches)| {
            let Some(steps) = stretches.next() else { return false };
            clock.now = opening;
            steps.iter().for_each(|it| clock.issue(&code[it.index as usize], it, memory_cycles));
            end = end.max(clock.now);
            true
        });
        opening = end + h100::BARRIER_CYCLES;
    }
    end
}

/// The most trips to memory that a block makes one after the other.
pub(super) fn dependent_trips(code: &[Instruction], block: &Trace) -> u64 {
    // Beside trips as long as this, nothing else counts.
    const LONG: u64 = 1 << 40;
    cycles(code, block, LONG) / LONG
}

#[derive(Default)]
struct Clock {
    now: u64,
    /// For each scoreboard, when each of its operations finishes.
    scoreboards: [Vec<u64>; 6],
    /// When the asynchronous copies so far have arrived.
    copies: u64,
}

impl Clock {
    fn issue(&mut self, instruction: &Instruction, step: &Step, memory_cycles: u64) {
        let control = instruction.control;
        if control.waits != 0 {
            (0..6).filter(|it| control.waits >> it & 1 != 0).for_each(|it| self.wait(it, 0));
        }
        if let Some((scoreboard, left)) = instruction.partial_wait() {
            self.wait(scoreboard, left);
        }
        let done = || self.now + h100::latency(instruction, step, memory_cycles);
        // A copy raises no scoreboard for its data. The instruction that commits a group of them does.
        if instruction.opcode == "LDGSTS" {
            self.copies = self.copies.max(done());
        } else if let Some(scoreboard) = control.writes {
            let done = if instruction.opcode == "LDGDEPBAR" { self.copies } else { done() };
            self.scoreboards[scoreboard].push(done);
        }
        if let Some(scoreboard) = control.reads {
            self.scoreboards[scoreboard].push(self.now + h100::READ_CYCLES);
        }
        self.now += u64::from(control.stall.max(1)) + u64::from(step.jumps) * h100::JUMP_CYCLES;
    }

    /// Waits for all but the latest `left` operations of a scoreboard.
    fn wait(&mut self, scoreboard: usize, left: usize) {
        let pending = &mut self.scoreboards[scoreboard];
        self.now = pending.drain(..pending.len().saturating_sub(left)).fold(self.now, u64::max);
    }
}
