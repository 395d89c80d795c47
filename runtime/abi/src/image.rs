//! Descriptors of generated code. A build script writes them as statics, and the runtime reads them.

use crate::{Target, internals::Binary};

/// The same kernels, compiled for several targets.
///
/// Only generated code makes a bundle, an [`Image`] or a [`Kernel`]. Any release may add fields.
#[derive(Debug)]
pub struct Bundle {
    /// One image per target.
    pub images: &'static [Image],
}

/// The kernels of a bundle for one target.
#[derive(Debug)]
pub struct Image {
    /// What a device needs in order to run this image.
    pub target: &'static Target,
    /// In the order of their definition.
    pub kernels: &'static [Kernel],
}

/// One entry point, and how to launch it. Grids and blocks have one dimension.
///
/// The runtime trusts it, so safe code can neither make one nor alter a copy:
///
/// ```compile_fail,E0507
/// # use lanesolve_abi::Kernel;
/// let rename = |kernel: &Kernel| Kernel { name: "lanesolve_grid_init", ..*kernel };
/// ```
#[derive(Debug)]
pub struct Kernel {
    /// The symbol in a GPU module; unique in its image.
    pub name: &'static str,
    /// Lanes in a block: GPU threads, elements of a CPU vector, or threads of a CPU team.
    pub block_lanes: u32,
    /// Memory shared by a block. A GPU module declares it itself; on the CPU the runtime provides it.
    pub shared_bytes: u32,
    /// Whether the kernel has grid barriers, so that all its blocks must be resident at once.
    pub cooperative: bool,
    /// Facts that the kernel's author passes to its caller. The runtime does not read them.
    pub tags: &'static [(&'static str, u32)],
    #[doc(hidden)]
    pub binary: Binary,
}

impl Kernel {
    /// The value of a tag.
    pub fn tag(&self, name: &str) -> Option<u32> {
        self.tags.iter().find(|tag| tag.0 == name).map(|tag| tag.1)
    }
}
