//! The definition of a kernel: a name, a block and a body.

use std::sync::Arc;

use lanesolve_abi::{Target, internals::Arch};

use crate::builder::{Execution, bytes};
use crate::{Builder, Number, lanes};

/// The most lanes that either vendor allows in a block.
const MAX_BLOCK_LANES: u32 = 1024;

/// The lanes that run together, share memory and can meet at [`Builder::sync_block`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    lanes: u32,
    /// The size of a CPU vector's element, or none for a team.
    element_bytes: Option<u32>,
}

impl Block {
    /// For lanes that work alone: `gpu_lanes` threads on a GPU, and on the CPU one vector of `T`.
    #[track_caller]
    pub fn vector<T: Number>(gpu_lanes: u32) -> Self {
        Self { element_bytes: Some(bytes::<T>()), ..Self::team(gpu_lanes) }
    }

    /// For lanes that work in groups: `lanes` threads on a GPU and on the CPU alike.
    #[track_caller]
    pub fn team(lanes: u32) -> Self {
        assert!(
            (1..=MAX_BLOCK_LANES).contains(&lanes),
            "a block has 1 to {MAX_BLOCK_LANES} lanes, not {lanes}"
        );
        Self { lanes, element_bytes: None }
    }

    /// The number of lanes on `target`.
    pub fn lanes(self, target: &Target) -> u32 {
        self.on(target).1
    }

    pub(crate) fn on(self, target: &Target) -> (Execution, u32) {
        match (target.arch, self.element_bytes) {
            (Arch::Nvptx { .. }, _) => (Execution::Warps(&lanes::Nvidia), self.lanes),
            (Arch::Amdgcn { .. }, _) => (Execution::Warps(&lanes::Amd), self.lanes),
            (Arch::Cpu { vector_bytes, .. }, Some(bytes)) => {
                (Execution::Vector, vector_bytes / bytes)
            }
            (Arch::Cpu { .. }, None) => (Execution::Team, self.lanes),
        }
    }
}

/// An entry point that can be compiled for any target.
#[derive(Clone)]
pub struct Kernel {
    pub(crate) name: String,
    pub(crate) block: Block,
    pub(crate) tags: Vec<(String, u32)>,
    pub(crate) body: Arc<dyn Fn(&Builder) + Send + Sync>,
}

impl Kernel {
    /// A kernel whose every lane runs what `body` writes. The name is a C identifier.
    #[track_caller]
    pub fn new(
        name: impl Into<String>,
        block: Block,
        body: impl Fn(&Builder) + Send + Sync + 'static,
    ) -> Self {
        let name = name.into();
        assert!(is_identifier(&name), "a kernel's name must be a C identifier, not {name:?}");
        Self { name, block, tags: Vec::new(), body: Arc::new(body) }
    }

    /// Attaches a number that the program can read from the kernel's descriptor.
    #[must_use]
    pub fn tag(mut self, name: impl Into<String>, value: u32) -> Self {
        self.tags.push((name.into(), value));
        self
    }

    /// The kernel's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The block that it was given.
    pub fn block(&self) -> Block {
        self.block
    }

    /// Each [`tag`](Self::tag), in the order in which they were attached.
    pub fn tags(&self) -> &[(String, u32)] {
        &self.tags
    }
}

pub(crate) fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}
