//! A caller's flush-to-zero mode, which `-ffast-math` sets for a whole process, changes no bit and
//! is still set afterwards.

use std::arch::asm;

use lanesolve_ops::Op::SolveOne;

use super::hosts::hosts;
use crate::Solver;
use crate::conformance::call::{Form, call};
use crate::conformance::draw::Draw;
use crate::conformance::matrices::Kind;
use crate::conformance::subject::verified;

/// MXCSR's flush-to-zero and denormals-are-zero.
const FLUSH: u32 = 0x8040;

fn mode() -> u32 {
    let mut mode = 0;
    // SAFETY: stores four bytes to a local.
    unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut mode) };
    mode
}

fn set_mode(mode: u32) {
    // SAFETY: the threads that flush run no floating-point code but the library's.
    unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const mode) };
}

#[test]
fn subnormal_systems_are_solved_by_threads_that_flush() {
    let flushing = rayon::ThreadPoolBuilder::new().start_handler(|_| set_mode(mode() | FLUSH));
    let pool = flushing.num_threads(2).build().unwrap();
    for host in hosts() {
        // The larger batch is shared between the pool's threads.
        for systems in [1, 20_001] {
            let batch = Draw::new(SolveOne, Kind::Subnormal, 3, systems).batch::<f64>();
            let solver = Solver::<f64>::with_device(3, &host.device).unwrap();
            let answer =
                pool.install(|| call(&host.stream, &solver, &batch, Form::PACKED)).unwrap();
            assert_eq!(pool.broadcast(|_| mode() & FLUSH), [FLUSH; 2]);
            assert_eq!(answer.status(), vec![0; systems]);
            verified(&batch, answer, true).unwrap();
        }
    }
}
