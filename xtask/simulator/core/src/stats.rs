//! What a simulated driver has been asked to do.

use serde::{Deserialize, Serialize};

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
