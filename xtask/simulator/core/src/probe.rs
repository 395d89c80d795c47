//! What a test can see of a stand-in. Both libraries export these functions, which are not driver
//! calls: they never fail and run no pending work.

use crate::{Driver, Handle, Stats};

/// The driver's statistics; all zero before its first call.
#[unsafe(no_mangle)]
pub extern "C" fn lanesolve_sim_stats() -> Stats {
    Driver::inspect(|driver| driver.stats()).unwrap_or_default()
}

/// Whether a stream has launches or copies that have not run.
#[unsafe(no_mangle)]
pub extern "C" fn lanesolve_sim_is_pending(stream: Handle) -> bool {
    Driver::inspect(|driver| driver.is_pending(stream)).unwrap_or_default()
}

/// Makes the `call`-th driver call from now fail with `code`, counting from 1; 0 for none.
#[unsafe(no_mangle)]
pub extern "C" fn lanesolve_sim_fail_call(call: u64, code: u32) {
    Driver::fail_in(call, code);
}

/// Restarts the schedules of later launches from a seed. The driver must have been called before.
#[unsafe(no_mangle)]
pub extern "C" fn lanesolve_sim_reseed(seed: u64) {
    Driver::inspect(|driver| driver.reseed(seed));
}
