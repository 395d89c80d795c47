//! The environment variables that configure the stand-ins, read once, at the first call.

use std::env::{self, VarError};
use std::path::PathBuf;

use crate::{Gpu, Vendor};

/// Comma-separated architectures. Each stand-in serves those of its vendor.
pub const GPUS: &str = "LANESOLVE_SIM_GPUS";
/// The seed of all schedules.
pub const SEED: &str = "LANESOLVE_SIM_SEED";
/// Bytes of memory on each device.
pub const MEMORY: &str = "LANESOLVE_SIM_MEMORY";
/// Multiprocessors on each device.
pub const PROCESSORS: &str = "LANESOLVE_SIM_PROCESSORS";
/// The driver's version, in its vendor's encoding.
pub const DRIVER_VERSION: &str = "LANESOLVE_SIM_DRIVER_VERSION";
/// `true` makes the devices say that they can reach pageable memory, as Grace Hopper does.
pub const PAGEABLE_ACCESS: &str = "LANESOLVE_SIM_PAGEABLE_ACCESS";
/// The driver call that fails, counting from 1.
pub const FAIL_CALL: &str = "LANESOLVE_SIM_FAIL_CALL";
/// A file that gains a line of JSON [`Counters`](crate::Counters) for each launch.
pub const COUNTERS: &str = "LANESOLVE_SIM_COUNTERS";
/// A file that gains a line of JSON [`Stats`](crate::Stats) when the process ends.
pub const STATS: &str = "LANESOLVE_SIM_STATS";

pub(crate) struct Config {
    pub gpus: Vec<Gpu>,
    pub seed: u64,
    pub memory: u64,
    pub driver_version: Option<i32>,
    pub pageable_access: bool,
    pub fail_call: Option<u64>,
    pub counters: Option<PathBuf>,
    pub stats: Option<PathBuf>,
}

impl Config {
    pub(crate) fn from_env(vendor: Vendor) -> Result<Self, String> {
        let mut gpus = gpus(&setting::<String>(GPUS)?.unwrap_or_default())?;
        gpus.retain(|gpu| gpu.vendor == vendor);
        if let Some(processors) = setting::<std::num::NonZero<u16>>(PROCESSORS)? {
            gpus.iter_mut().for_each(|gpu| gpu.processors = processors.get().into());
        }
        Ok(Self {
            gpus,
            seed: setting(SEED)?.unwrap_or(0),
            memory: setting(MEMORY)?.unwrap_or(128 << 30),
            driver_version: setting(DRIVER_VERSION)?,
            pageable_access: setting(PAGEABLE_ACCESS)?.unwrap_or(false),
            fail_call: setting(FAIL_CALL)?,
            counters: env::var_os(COUNTERS).map(PathBuf::from),
            stats: env::var_os(STATS).map(PathBuf::from),
        })
    }
}

/// The devices of a value of [`GPUS`], or what is wrong with it.
pub fn gpus(list: &str) -> Result<Vec<Gpu>, String> {
    let names = list.split(',').map(str::trim).filter(|name| !name.is_empty());
    let unknown = |name| format!("cannot simulate {name:?}; name a GPU such as sm_90 or gfx942");
    names.map(|name| Gpu::named(name).ok_or_else(|| unknown(name))).collect()
}

fn setting<T: std::str::FromStr<Err: ToString>>(name: &str) -> Result<Option<T>, String> {
    match env::var(name) {
        Ok(text) => text.parse().map(Some).map_err(|error: T::Err| error.to_string()),
        Err(VarError::NotPresent) => Ok(None),
        Err(error) => Err(error.to_string()),
    }
    .map_err(|error| format!("{name}: {error}"))
}
