//! Which devices a solver may use, and where host data goes.
//!
//! Under `auto`, data is solved where it lies unless moving it wins. The search for a GPU is put off
//! until a batch is worth one, since loading a driver takes longer than solving most batches.

use std::sync::{Arc, OnceLock};

use lanesolve_ops::Flags;
use lanesolve_runtime::{Choice, Device};

use crate::Result;
use crate::catalogue::CATALOGUE;
use crate::offload::{LEAST_FLOPS, Workload};
use crate::scratch::GraphScratch;

/// Opens a device: `auto`, `host[:ISA]`, `cuda[:N]` or `hip[:N]`, where N may be `local-rank`.
/// Here `auto` is the first usable GPU, or else the host. [`Survey`](crate::runtime::Survey) tells
/// why a GPU is not usable.
///
/// # Errors
/// If the selector is unknown or refused, or its device is absent or has no image in this build.
pub fn open(selector: &str) -> Result<Device> {
    Ok(Choice::new(Some(selector), CATALOGUE)?.device)
}

/// The settings of [`Solver::with_options`](crate::Solver::with_options).
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use]
pub struct Options {
    selector: Option<String>,
    pub(crate) flags: Flags,
    pub(crate) threads: usize,
    pub(crate) chunk_bytes: usize,
}

impl Options {
    /// The defaults.
    pub const fn new() -> Self {
        Self { selector: None, flags: Flags::empty(), threads: 0, chunk_bytes: 16 << 20 }
    }

    /// Names the device, as for [`open`]. The default is `LANESOLVE_DEVICE`, or else `auto`.
    pub fn device(self, selector: impl Into<String>) -> Self {
        Self { selector: Some(selector.into()), ..self }
    }

    /// Solves large batches on this many CPU threads: the caller's, and workers of the solver's own.
    /// With 0, the default, it uses the threads of [`Device::host`].
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Bounds the chunks in which host data passes through a GPU; by default, to 16 MiB. Three are
    /// in flight, each in pinned and in device memory. A chunk has at least one system.
    pub fn chunk_bytes(self, chunk_bytes: usize) -> Self {
        Self { chunk_bytes, ..self }
    }

    /// Gives the status n + 1 to a system that is singular but for rounding: one of its pivots is
    /// no larger than the rounding errors that went into it. The system keeps its computed result.
    /// It is off by default, and does not affect a substitution from stored factors.
    pub fn check_pivots(mut self, is_on: bool) -> Self {
        self.flags.set(Flags::CHECK_PIVOTS, is_on);
        self
    }

    /// Scales each row by a power of two before pivots are chosen, which keeps the accuracy of
    /// equations in very different units. Results and factors are still those of the given matrix.
    /// It is off by default, and uses the general kernels, which are slower for small n.
    pub fn equilibrate(mut self, is_on: bool) -> Self {
        self.flags.set(Flags::EQUILIBRATE, is_on);
        self
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}

/// What the search for a GPU found, once it has been made.
type Search = OnceLock<lanesolve_runtime::Result<Choice>>;

#[derive(Clone, Debug)]
pub(crate) struct Placement {
    /// Where host data goes unless it is offloaded.
    pub(crate) home: Device,
    /// The CPU with the solver's threads. It is `home`, unless that is a GPU.
    pub(crate) host: Device,
    /// Whether data that is on another device may be solved there.
    pub(crate) automatic: bool,
    /// It is here so that it outlives a change of threads, which replaces the C API's solvers.
    pub(crate) graph_scratch: Arc<GraphScratch>,
    offload: Option<Search>,
    warnings: Vec<lanesolve_runtime::Error>,
}

impl Placement {
    pub(crate) fn new(options: &Options) -> Result<Self> {
        let selector = options.selector.as_deref();
        let this = if Choice::allows_host(selector)? {
            Self { automatic: true, offload: Some(OnceLock::new()), ..Self::on(&Device::host()) }
        } else {
            let Choice { device, automatic, warnings, .. } = Choice::new(selector, CATALOGUE)?;
            Self { automatic, warnings, ..Self::on(&device) }
        };
        if options.threads > 0 { this.with_threads(options.threads) } else { Ok(this) }
    }

    pub(crate) fn on(device: &Device) -> Self {
        let host = if device.is_host() { device.clone() } else { Device::host() };
        let (graph_scratch, offload, warnings) = Default::default();
        Self { home: device.clone(), host, automatic: false, graph_scratch, offload, warnings }
    }

    /// The same devices, and whatever is known of the GPUs, with other threads on the CPU.
    pub(crate) fn with_threads(&self, threads: usize) -> Result<Self> {
        let host = self.host.with_threads(threads)?;
        let home = if self.home.is_host() { &host } else { &self.home }.clone();
        Ok(Self { home, host, ..self.clone() })
    }

    /// Whether a batch in host memory that takes `flops` operations might leave the home device.
    #[inline]
    pub(crate) fn may_offload(&self, flops: u64) -> bool {
        flops >= LEAST_FLOPS && self.offload.is_some()
    }

    /// The device for a batch in host memory.
    pub(crate) fn for_host_data(&self, work: Workload) -> Result<&Device> {
        let threads = self.host.facts().multiprocessors;
        if work.is_worth_a_gpu(threads) { self.accelerator() } else { Ok(&self.home) }
    }

    /// The GPU that `auto` finds, or else the home device.
    #[cold]
    pub(crate) fn accelerator(&self) -> Result<&Device> {
        let Some(search) = &self.offload else { return Ok(&self.home) };
        let choice = search.get_or_init(|| Choice::new(Some("auto"), CATALOGUE));
        let device = &choice.as_ref().map_err(Clone::clone)?.device;
        Ok(if device.is_host() { &self.home } else { device })
    }

    pub(crate) fn warnings(&self) -> &[lanesolve_runtime::Error] {
        match self.offload.as_ref().and_then(OnceLock::get) {
            Some(Ok(choice)) => &choice.warnings,
            _ => &self.warnings,
        }
    }
}
