//! The size of a launch.

/// The size of a launch. A number of blocks converts to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    pub(crate) blocks: u32,
    pub(crate) grain: u32,
}

impl Grid {
    /// A grid of `blocks` blocks, with a [grain](Self::grain) of 1. An empty one launches nothing.
    #[inline]
    pub const fn new(blocks: u32) -> Self {
        Self { blocks, grain: 1 }
    }

    /// Sets the grain size: the fewest blocks that are worth waking a CPU thread for, or some tens
    /// of microseconds of work. A grid no larger runs on the calling thread. GPUs ignore it.
    #[inline]
    pub const fn grain(self, blocks: u32) -> Self {
        Self { grain: if blocks == 0 { 1 } else { blocks }, ..self }
    }
}

impl From<u32> for Grid {
    #[inline]
    fn from(blocks: u32) -> Self {
        Self::new(blocks)
    }
}
