//! What a device is, as plain data. Selection and the checks of a launch read nothing else.

use std::fmt;

use crate::abi::Target;

/// A kind of device, and the plugin that drives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// The CPU.
    Host,
    /// NVIDIA GPUs.
    Cuda,
    /// AMD GPUs.
    Hip,
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Host => "host",
            Self::Cuda => "cuda",
            Self::Hip => "hip",
        })
    }
}

/// Which device this is. It prints as its selector: `host`, `cuda:0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct DeviceId {
    /// Its kind.
    pub backend: Backend,
    /// Its number in the driver; 0 for the host.
    pub ordinal: u32,
}

impl DeviceId {
    pub(crate) const HOST: Self = Self { backend: Backend::Host, ordinal: 0 };
}

impl fmt::Display for DeviceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.backend {
            Backend::Host => f.pad("host"),
            backend => f.pad(&format!("{backend}:{}", self.ordinal)),
        }
    }
}

/// The version of a driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Version(pub(crate) u32, pub(crate) u32);

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

/// What decides which images a device can run. It prints as `sm_90`, `gfx942` or `x86_64`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Architecture(pub(crate) Isa);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Isa {
    /// `only` is the target that a `host:ISA` selector insists on.
    Cpu {
        machine: &'static str,
        features: Vec<&'static str>,
        only: Option<&'static Target>,
    },
    Nvidia {
        sm: u32,
        driver: Version,
    },
    /// `chip` is without its features: `gfx90a`, not `gfx90a:sramecc+:xnack-`.
    Amd {
        chip: String,
        driver: Version,
    },
}

impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Isa::Cpu { machine, .. } => f.pad(machine),
            Isa::Nvidia { sm, .. } => f.pad(&format!("sm_{sm}")),
            Isa::Amd { chip, .. } => f.pad(chip),
        }
    }
}

/// The description of a device. It prints as `cuda:0 (NVIDIA H100, sm_90)`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Facts {
    /// Its kind and number.
    pub id: DeviceId,
    /// The maker's name for it.
    pub name: String,
    /// Its instruction set.
    pub architecture: Architecture,
    /// All of its memory.
    pub memory_bytes: u64,
    /// Multiprocessors or compute units; on the host, threads.
    pub multiprocessors: u32,
    /// The most lanes in a block.
    pub max_block_lanes: u32,
    /// The most memory that a block can share.
    pub max_shared_bytes: u32,
    /// The most blocks in a grid. [`Function::max_blocks`](crate::Function::max_blocks) may be lower.
    pub max_blocks: u32,
    /// Whether it can launch kernels that have grid barriers.
    pub cooperative: bool,
}

impl Facts {
    /// The version of CUDA or HIP that a GPU's driver offers, such as `12.4`.
    pub fn driver_version(&self) -> Option<String> {
        match &self.architecture.0 {
            Isa::Cpu { .. } => None,
            Isa::Nvidia { driver, .. } | Isa::Amd { driver, .. } => Some(driver.to_string()),
        }
    }
}

impl fmt::Display for Facts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}, {})", self.id, self.name, self.architecture)
    }
}
