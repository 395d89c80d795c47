//! A GPU driver in no vendor's words: devices, allocations, streams, events, modules, launches
//! and graphs.
//!
//! Each stand-in library has one driver, behind one lock. Work runs on the thread that waits for
//! it. A finding poisons its device: later calls on that device fail until it is reset, except
//! that those which release something still release it.

mod capture;
mod graph;
mod launch;
mod stream;
mod transfer;
mod work;

use std::collections::BTreeMap;
use std::fs::OpenOptions;
use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use crate::config::Config;
use crate::memory::Memory;
use crate::stats::Stats;
use crate::{Gpu, Kind, Vendor};
pub use capture::CaptureMode;
use capture::{Capture, Node};
use graph::Executable;
use launch::{Function, Module};
use stream::{Event, Stream};
pub use transfer::{Pointer, Transfer};
use work::{Finished, VectorClock};

/// A stream, event, module, function or graph. Handles are never reused.
pub type Handle = u64;

/// A device's legacy default stream, which is ordered with all its blocking streams.
pub const NULL_STREAM: Handle = 0;
/// Both vendors' other name for the [`NULL_STREAM`].
const LEGACY_STREAM: Handle = 1;
/// Both vendors' name for the calling thread's own default stream, which is a blocking one.
const PER_THREAD_STREAM: Handle = 2;

/// Why a call failed. Each stand-in maps these to its vendor's codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// An argument is out of range.
    InvalidValue,
    /// No device has this ordinal.
    InvalidDevice,
    /// The handle is not live, or belongs to another device.
    InvalidHandle,
    /// The device's memory is used up.
    OutOfMemory,
    /// The work has not finished.
    NotReady,
    /// The module has no such function.
    NotFound,
    /// The grid or block is empty, or beyond the device's limits.
    InvalidConfiguration,
    /// The block is larger than the kernel allows.
    BlockTooLarge,
    /// The blocks of a cooperative launch cannot all be resident.
    CooperativeTooLarge,
    /// A finding has poisoned the device.
    Poisoned(Kind),
    /// An error number of the vendor's own.
    Vendor(u32),
}

struct Device {
    gpu: Gpu,
    poison: Option<Kind>,
    references: u64,
}

/// The state of a stand-in library.
pub struct Driver {
    config: Config,
    devices: Vec<Device>,
    memory: Memory,
    /// The null stream of device `i` has the key `i`; other handles are larger.
    streams: BTreeMap<Handle, Stream>,
    /// The per-thread default stream of each thread and device that has used one.
    thread_streams: BTreeMap<(i32, usize), Handle>,
    events: BTreeMap<Handle, Event>,
    /// The captures that have begun and not ended.
    captures: BTreeMap<Handle, Capture>,
    graphs: BTreeMap<Handle, Vec<Node>>,
    executables: BTreeMap<Handle, Executable>,
    modules: BTreeMap<Handle, Module>,
    functions: BTreeMap<Handle, Function>,
    last_handle: Handle,
    /// The work that the host has waited for.
    host: VectorClock,
    finished: Vec<Finished>,
    /// Simulated nanoseconds.
    now: u64,
    rng: fastrand::Rng,
    stats: Stats,
    /// The name of the call that is running, for messages.
    current_call: &'static str,
}

static DRIVER: Mutex<Option<Driver>> = Mutex::new(None);
/// Calls until the one that fails; 0 for none.
static FAIL_IN: AtomicU64 = AtomicU64::new(0);
/// The error number of that call.
static FAIL_WITH: AtomicU32 = AtomicU32::new(UNKNOWN_ERROR);
/// Both vendors' number for an unknown error.
pub const UNKNOWN_ERROR: u32 = 999;

impl Driver {
    /// Makes the driver call `name`: counts it, fails it if asked to, and otherwise runs `body`.
    pub fn call<T>(
        vendor: Vendor,
        name: &'static str,
        body: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut driver = DRIVER.lock().unwrap_or_else(PoisonError::into_inner);
        let driver = driver.get_or_insert_with(|| Self::new(vendor));
        driver.stats.calls += 1;
        driver.current_call = name;
        if FAIL_IN.fetch_update(Relaxed, Relaxed, |calls| calls.checked_sub(1)) == Ok(1) {
            driver.stats.injected_failures += 1;
            eprintln!("simulator: injected a failure into {name}");
            return Err(Error::Vendor(FAIL_WITH.load(Relaxed)));
        }
        body(driver)
    }

    pub(crate) fn inspect<T>(body: impl FnOnce(&mut Self) -> T) -> Option<T> {
        DRIVER.lock().unwrap_or_else(PoisonError::into_inner).as_mut().map(body)
    }

    pub(crate) fn fail_in(calls: u64, code: u32) {
        FAIL_WITH.store(code, Relaxed);
        FAIL_IN.store(calls, Relaxed);
    }

    pub(crate) fn reseed(&mut self, seed: u64) {
        self.config.seed = seed;
        self.rng.seed(seed);
    }

    fn new(vendor: Vendor) -> Self {
        let config = Config::from_env(vendor).unwrap_or_else(|error| fatal(&error));
        if let Some(call) = config.fail_call {
            Self::fail_in(call, UNKNOWN_ERROR);
        }
        if config.stats.is_some() {
            // SAFETY: glibc runs the handler before it unloads the library that registered it.
            unsafe { libc::atexit(write_stats) };
        }
        let device = |gpu: &Gpu| Device { gpu: gpu.clone(), poison: None, references: 0 };
        Self {
            devices: config.gpus.iter().map(device).collect(),
            memory: Memory::new(vendor),
            streams: (0..config.gpus.len()).map(|it| (it as u64, Stream::new(it, true))).collect(),
            thread_streams: BTreeMap::new(),
            events: BTreeMap::new(),
            captures: BTreeMap::new(),
            graphs: BTreeMap::new(),
            executables: BTreeMap::new(),
            modules: BTreeMap::new(),
            functions: BTreeMap::new(),
            last_handle: 0x1000,
            host: VectorClock::default(),
            finished: Vec::new(),
            now: 0,
            rng: fastrand::Rng::with_seed(config.seed),
            stats: Stats::default(),
            current_call: "",
            config,
        }
    }

    fn handle(&mut self) -> Handle {
        self.last_handle += 16;
        self.last_handle
    }

    /// The version that the environment asks the driver to report.
    pub fn version(&self) -> Option<i32> {
        self.config.driver_version
    }

    /// Whether the devices say that they can reach all of the host's memory.
    pub fn reports_pageable_access(&self) -> bool {
        self.config.pageable_access
    }

    /// How many devices there are.
    pub fn device_count(&self) -> usize {
        self.devices.len()
    }

    /// The facts of a device.
    pub fn gpu(&self, device: usize) -> Result<&Gpu, Error> {
        self.devices.get(device).map(|it| &it.gpu).ok_or(Error::InvalidDevice)
    }

    /// Fails unless the device exists and is not poisoned.
    pub fn check(&self, device: usize) -> Result<(), Error> {
        let poison = self.devices.get(device).ok_or(Error::InvalidDevice)?.poison;
        poison.map_or(Ok(()), |kind| Err(Error::Poisoned(kind)))
    }

    /// References to a device's primary context.
    pub fn references(&self, device: usize) -> u64 {
        self.devices.get(device).map_or(0, |it| it.references)
    }

    /// Takes a reference to a device's primary context.
    pub fn retain(&mut self, device: usize) -> Result<(), Error> {
        self.devices.get_mut(device).ok_or(Error::InvalidDevice)?.references += 1;
        Ok(())
    }

    /// Gives a reference back. The last one resets the device.
    pub fn release(&mut self, device: usize) -> Result<(), Error> {
        let it = self.devices.get_mut(device).ok_or(Error::InvalidDevice)?;
        it.references = it.references.checked_sub(1).ok_or(Error::InvalidHandle)?;
        if it.references == 0 { self.reset(device) } else { Ok(()) }
    }

    /// Destroys all that a device holds, and clears its poison. What was live stays in the
    /// statistics, as leaked.
    pub fn reset(&mut self, device: usize) -> Result<(), Error> {
        self.gpu(device)?;
        self.drain(device);
        self.memory.allocations.retain(|it| it.device != device);
        self.streams.retain(|&key, it| it.device != device || key == device as u64);
        self.thread_streams.retain(|it, _| it.1 != device);
        self.events.retain(|_, it| it.device != device);
        self.modules.retain(|_, it| it.device != device);
        self.devices[device].poison = None;
        Ok(())
    }

    pub(crate) fn stats(&self) -> Stats {
        Stats {
            live_contexts: self.devices.iter().map(|it| it.references).sum(),
            pending_streams: self.streams.keys().filter(|&&it| self.is_pending(it)).count() as u64,
            ..self.stats
        }
    }
}

extern "C" fn write_stats() {
    Driver::inspect(|driver| {
        driver.config.stats.iter().for_each(|path| append(path, &driver.stats()));
    });
}

/// Appends a line of JSON in one write, so that processes can share the file.
fn append(path: &Path, value: &impl serde::Serialize) {
    let line = serde_json::to_string(value).expect("plain data") + "\n";
    let file = OpenOptions::new().create(true).append(true).open(path);
    if let Err(error) = file.and_then(|mut file| file.write_all(line.as_bytes())) {
        fatal(&format!("cannot write {path:?}: {error}"));
    }
}

/// A wrongly configured simulator must not pass for a machine without GPUs, so the process ends.
fn fatal(message: &str) -> ! {
    eprintln!("simulator: {message}");
    // SAFETY: `_exit` has no preconditions. `exit` would run `write_stats` under the held lock.
    unsafe { libc::_exit(70) }
}
