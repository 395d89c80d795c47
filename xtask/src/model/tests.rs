//! The model's arithmetic, on programs whose time can be worked out by hand.

use lanesolve_sim_sass::{Control, Instruction, Kernel, Level, Step, Traffic};

use super::estimate::{Bound, Estimate, Workload};
use super::h100::{self, Pipe};
use super::timing::{cycles, dependent_trips};

const PLAIN: Control = Control { stall: 1, writes: None, reads: None, waits: 0 };
const RAISES: Control = Control { writes: Some(0), ..PLAIN };

const LOAD: (&str, Control) = ("LDG.E.128 R4, desc[UR4][R2.64]", RAISES);
const USE: (&str, Control) = ("DADD R4, R4, R4", Control { stall: 2, waits: 1, ..PLAIN });
const COPY: (&str, Control) = ("LDGSTS.E.128 [R4], desc[UR4][R2.64]", PLAIN);
const COMMIT: (&str, Control) = ("LDGDEPBAR", RAISES);
const BARRIER: (&str, Control) = ("BAR.SYNC 0x0", PLAIN);

/// The code, and the steps of a warp that runs through it once. Every global load goes to memory.
fn program(lines: &[(&str, Control)]) -> (Vec<Instruction>, Vec<Step>) {
    let mut listing = ".section\t.text.k\n".to_owned();
    for (index, (text, _)) in lines.iter().enumerate() {
        listing += &format!("/*{:x}*/ {text} ; /* 0x0 */\n/* 0x0 */\n", 16 * index);
    }
    let mut code = Kernel::parse(&listing).unwrap().code;
    code.iter_mut().zip(lines).for_each(|(instruction, line)| instruction.control = line.1);
    let step = |(index, instruction): (u32, &Instruction)| {
        let traffic = match instruction.opcode.starts_with("LDG") && instruction.has("E") {
            true => Traffic { passes: [4, 8], sectors: 16, level: Level::Memory },
            false => Traffic::default(),
        };
        Step { index, lanes: u32::MAX, jumps: false, traffic }
    };
    let steps = (0..).zip(&code).map(step).collect();
    (code, steps)
}

#[test]
fn loads_that_are_in_flight_together_are_one_trip() {
    let (all, older) = (("DEPBAR.LE SB0, 0x0", PLAIN), ("DEPBAR.LE SB0, 0x1", PLAIN));
    for (lines, trips, time) in [
        (&[LOAD, LOAD, LOAD, USE][..], 1, 604),
        (&[LOAD, USE, LOAD, USE], 2, 1204),
        (&[COPY, COPY, COPY, COMMIT, all], 1, 603),
        (&[COPY, COMMIT, all, COPY, COMMIT, all], 2, 1202),
        (&[COPY, COMMIT, older], 0, 3),
        (&[COPY, COMMIT, COPY, COMMIT, older], 1, 601),
    ] {
        let (code, steps) = program(lines);
        let block = vec![steps];
        assert_eq!((dependent_trips(&code, &block), cycles(&code, &block, 600)), (trips, time));
    }
}

#[test]
fn a_barrier_passes_one_warp_s_wait_on_to_the_others() {
    let (code, steps) = program(&[LOAD, USE, BARRIER, LOAD, USE]);
    let block = vec![steps[..3].to_vec(), steps[2..].to_vec()];
    assert_eq!(cycles(&code, &block, 600), 603 + h100::BARRIER_CYCLES + 602);
    assert_eq!(dependent_trips(&code, &block), 2);
}

#[test]
fn the_slowest_resource_is_the_bound() {
    // Memory needs 100 cycles for the one system, and the credited bytes are 90% of its bytes.
    let moved_bytes = 100.0 * h100::MEMORY_BYTES_PER_CYCLE;
    let share = |lines: &[(&str, Control)], resident_blocks| {
        let (code, steps) = program(lines);
        let workload = Workload {
            systems: 1,
            resident_blocks,
            credited_bytes: 0.9 * moved_bytes,
            moved_bytes,
        };
        let estimate = Estimate::new(&code, &[vec![steps]], workload);
        assert_eq!(estimate.instructions, lines.len() as f64);
        estimate.share().map(|(bound, percent)| (bound, percent.round()))
    };
    assert_eq!(share(&[LOAD, USE], 32), [(Bound::Memory, 90.0); 2]);
    assert_eq!(share(&[LOAD, USE], 2), [(Bound::Latency, 30.0), (Bound::Latency, 22.0)]);
    assert_eq!(share(&[("FADD R0, R0, R0", PLAIN); 800], 32), [(Bound::Issue, 45.0); 2]);
    assert_eq!(share(&[USE; 400], 32), [(Bound::Pipe(Pipe::Double), 45.0); 2]);
    assert_eq!(share(&[LOAD; 20], 32), [(Bound::L2, 28.0); 2]);
}
