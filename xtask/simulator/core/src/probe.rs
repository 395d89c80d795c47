//! What a test can see of a stand-in. Both libraries export these functions, which are not driver
//! calls: they never fail and run no pending work.

use serde::{Deserialize, Serialize};

use crate::{Driver, Handle};

/// A driver's totals so far, and what is live now.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[repr(C)]
pub struct Stats {
    /// Driver calls.
    pub calls: u64,
    /// Failures that were injected.
    pub injected_failures: u64,
    /// Findings, traps included.
    pub findings: u64,
    /// Allocations of device or pinned memory.
    pub allocations: u64,
    /// Modules loaded.
    pub module_loads: u64,
    /// Launches enqueued.
    pub launches: u64,
    /// Bytes of copies to a device.
    pub bytes_to_device: u64,
    /// Bytes of copies to the host.
    pub bytes_to_host: u64,
    /// Times that the host waited for a stream, an event or a device, by any call.
    pub synchronisations: u64,
    /// Allocations not yet freed.
    pub live_allocations: u64,
    /// Streams not yet destroyed.
    pub live_streams: u64,
    /// Events not yet destroyed.
    pub live_events: u64,
    /// Modules not yet unloaded.
    pub live_modules: u64,
    /// References to primary contexts not yet released.
    pub live_contexts: u64,
    /// Streams with launches or copies that have not run.
    pub pending_streams: u64,
}

impl Stats {
    /// Everything that is live: at the end of a program, its leaks.
    pub fn live(&self) -> u64 {
        let handles = self.live_streams + self.live_events + self.live_modules;
        self.live_allocations + self.live_contexts + handles
    }
}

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

/// Makes the `call`-th driver call from now fail, counting from 1; 0 for none.
#[unsafe(no_mangle)]
pub extern "C" fn lanesolve_sim_fail_call(call: u64) {
    Driver::fail_in(call);
}

/// Restarts the schedules of later launches from a seed. The driver must have been called before.
#[unsafe(no_mangle)]
pub extern "C" fn lanesolve_sim_reseed(seed: u64) {
    Driver::inspect(|driver| driver.reseed(seed));
}
