//! What a front end gives the core: kernels, and warps that run them.

use crate::{Context, Finding, KernelInfo};

/// A decoded kernel.
pub trait Program: Send + Sync {
    /// Its name and needs.
    fn info(&self) -> &KernelInfo;

    /// A warp at the kernel's entry.
    fn warp<'a>(&'a self, launch: &'a Launch, place: Place) -> Box<dyn Warp + 'a>;

    /// The instruction at `site`, for a message. Sites are the front end's own numbers, below 2^28.
    fn describe(&self, site: u32) -> String;
}

/// A warp or wave, with its registers.
pub trait Warp {
    /// Runs until [`Context::should_yield`], a block barrier or the end. After [`Pause::Barrier`],
    /// the next call means that the barrier has opened.
    fn run(&mut self, context: &mut Context<'_>) -> Result<Pause, Finding>;
}

/// Why a warp stopped running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// It can go on.
    Yield,
    /// All its remaining lanes wait at the block's barrier.
    Barrier,
    /// All its lanes have ended.
    Exited,
}

/// The shape and arguments of a launch.
#[derive(Clone, Debug)]
pub struct Launch {
    /// Blocks along x, y and z.
    pub grid: [u32; 3],
    /// Lanes of a block along x, y and z.
    pub block: [u32; 3],
    /// Shared memory beyond [`KernelInfo::shared_bytes`].
    pub dynamic_shared_bytes: u32,
    /// Whether all blocks are resident at once.
    pub cooperative: bool,
    /// The arguments, packed as [`KernelInfo::params`] says.
    pub args: Vec<u8>,
}

impl Launch {
    /// Blocks in the grid.
    pub fn blocks(&self) -> u64 {
        self.grid.iter().fold(1, |blocks, &side| blocks.saturating_mul(side.into()))
    }

    /// Lanes in a block.
    pub fn block_lanes(&self) -> u32 {
        self.block.iter().fold(1, |lanes, &side| lanes.saturating_mul(side))
    }

    /// The x, y and z of a block's `thread`-th lane.
    pub fn thread_id(&self, thread: u32) -> [u32; 3] {
        unflatten(thread, self.block)
    }
}

/// Where a warp stands in its launch.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    /// The x, y and z of its block.
    pub block: [u32; 3],
    /// The position of its lane 0 in the block.
    pub first_thread: u32,
    /// The lanes that exist: a block's last warp may be partial.
    pub lanes: u64,
}

pub(crate) fn unflatten(index: u32, [x, y, _]: [u32; 3]) -> [u32; 3] {
    [index % x, index / x % y, index / x / y]
}
