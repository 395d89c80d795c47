//! A kernel's name, parameters and needs.

/// What the driver must know of a kernel.
#[derive(Clone, Debug, Default)]
pub struct KernelInfo {
    /// Its symbol.
    pub name: String,
    /// Where the caller's arguments go in [`Launch::args`](crate::Launch::args).
    pub params: Vec<Param>,
    /// Lanes in a warp, at most 64.
    pub warp_lanes: u32,
    /// Whether a warp is a single thread to the memory model, so that its lanes cannot race.
    pub lockstep: bool,
    /// Shared memory that the kernel declares. A launch's dynamic part follows it.
    pub shared_bytes: u32,
    /// Private memory of each lane.
    pub private_bytes: u32,
    /// The largest block that the kernel allows.
    pub max_block_lanes: u32,
}

/// The place of one argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Param {
    /// Bytes from the start of the arguments.
    pub offset: usize,
    /// Its length in bytes.
    pub size: usize,
}

impl KernelInfo {
    /// The length of the packed arguments.
    pub fn arg_bytes(&self) -> usize {
        self.params.iter().map(|param| param.offset + param.size).max().unwrap_or(0)
    }
}
