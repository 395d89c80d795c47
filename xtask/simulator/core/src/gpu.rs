//! The simulated devices and their limits.
//!
//! Limits of a block and of a multiprocessor are the vendors'. Multiprocessors are few, so that a
//! grid which fills the device is cheap to run.

/// Who makes a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    /// Served by `libcuda.so`.
    Nvidia,
    /// Served by `libamdhip64.so`.
    Amd,
}

/// One simulated device.
#[derive(Clone, Debug)]
pub struct Gpu {
    /// As it was asked for: `sm_90`, `gfx942` or `gfx90a:sramecc+:xnack-`.
    pub arch: String,
    /// Its maker.
    pub vendor: Vendor,
    /// NVIDIA's compute capability, as in 90; 0 for AMD.
    pub sm: u32,
    /// Lanes in a warp or wave.
    pub warp_lanes: u32,
    /// Multiprocessors, or compute units.
    pub processors: u32,
    /// Lanes that can be resident on one of them.
    pub processor_lanes: u32,
    /// Blocks that can be resident on one of them.
    pub processor_blocks: u32,
    /// Shared memory of one of them.
    pub processor_shared_bytes: u32,
    /// Shared memory that a block may use without asking for more.
    pub block_shared_bytes: u32,
    /// The largest block along x, y and z.
    pub max_block: [u32; 3],
    /// The largest grid along x, y and z.
    pub max_grid: [u32; 3],
}

const KIB: u32 = 1024;

impl Gpu {
    /// The most lanes in a block.
    pub const MAX_BLOCK_LANES: u32 = 1024;

    /// The device of an architecture, if its name is of a known form.
    pub fn named(arch: &str) -> Option<Self> {
        let common = Self {
            arch: arch.to_owned(),
            vendor: Vendor::Amd,
            sm: 0,
            warp_lanes: 32,
            processors: 2,
            processor_lanes: 2048,
            processor_blocks: 32,
            processor_shared_bytes: 64 * KIB,
            block_shared_bytes: 64 * KIB,
            max_block: [1024; 3],
            max_grid: [i32::MAX as u32, 65_535, 65_535],
        };
        if let Some(chip) = arch.strip_prefix("gfx") {
            let chip = chip.split(':').next()?;
            let warp_lanes = match chip.len() {
                3 => 64,
                4 => 32,
                _ => return None,
            };
            return u32::from_str_radix(chip, 16).ok().map(|_| Self { warp_lanes, ..common });
        }
        let sm = arch.strip_prefix("sm_")?.parse().ok()?;
        let (processor_lanes, processor_blocks, shared_kib) = match sm {
            ..=72 => (2048, 32, 96),
            75 => (1024, 16, 64),
            80 => (2048, 32, 164),
            87 => (1536, 16, 164),
            89 | 120.. => (1536, 24, 100),
            90..=119 => (2048, 32, 228),
            _ => (1536, 16, 100),
        };
        Some(Self {
            vendor: Vendor::Nvidia,
            sm,
            processor_lanes,
            processor_blocks,
            processor_shared_bytes: shared_kib * KIB,
            block_shared_bytes: 48 * KIB,
            max_block: [1024, 1024, 64],
            ..common
        })
    }

    /// What the driver calls it.
    pub fn name(&self) -> String {
        format!("Simulated {}", self.arch.split(':').next().unwrap_or_default())
    }

    /// How many such blocks fit one multiprocessor. Registers are not modelled.
    pub fn occupancy(&self, block_lanes: u32, shared_bytes: u32) -> u32 {
        if block_lanes > Self::MAX_BLOCK_LANES || shared_bytes > self.block_shared_bytes {
            return 0;
        }
        // From Ampere on, the driver keeps 1 KiB of shared memory for each block.
        let shared_bytes = shared_bytes + if self.sm >= 80 { KIB } else { 0 };
        let by_lanes = self.processor_lanes / block_lanes.max(1).next_multiple_of(self.warp_lanes);
        self.processor_blocks.min(by_lanes).min(self.processor_shared_bytes / shared_bytes.max(1))
    }
}
