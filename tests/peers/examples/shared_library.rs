//! Makes a build of lanesolve loadable, so that two builds can race in one process. The library
//! exports the C API, and a loop of Rust calls for each type.
//!
//! `cargo xtask bench --against` compiles this file against each build, so it may use only the API
//! of the first release.

use std::slice;
use std::sync::OnceLock;

use lanesolve::Solver;

macro_rules! single_calls {
    ($name:ident, $T:ty) => {
        /// Solves packed systems, each in a call of its own. Gives 0 if every call ran.
        ///
        /// # Safety
        /// The arrays must hold that many systems, and `n` must be the same in every call.
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(
            n: usize,
            systems: usize,
            a: *const $T,
            b: *const $T,
            x: *mut $T,
            status: *mut i32,
        ) -> i32 {
            static SOLVER: OnceLock<lanesolve::Result<Solver<$T>>> = OnceLock::new();
            let Ok(solver) = SOLVER.get_or_init(|| Solver::new(n)) else { return 1 };
            for system in 0..systems {
                // SAFETY: the caller vouches for the sizes.
                let outcome = unsafe {
                    solver.solve(
                        slice::from_raw_parts(a.add(system * n * n), n * n),
                        slice::from_raw_parts(b.add(system * n), n),
                        slice::from_raw_parts_mut(x.add(system * n), n),
                        slice::from_raw_parts_mut(status.add(system), 1),
                    )
                };
                if outcome.is_err() {
                    return 1;
                }
            }
            0
        }
    };
}

single_calls!(rust_single_calls_f32, f32);
single_calls!(rust_single_calls_f64, f64);
