//! The systems of a CPU block.

use lanesolve_llvm::internals::hints::no_hoisting_on_cpu;
use lanesolve_llvm::{Builder, Value};

use crate::batch::spec::Spec;
use crate::batch::view::Offset;
use crate::tile::Prefetch;

/// One vector of systems. Lanes beyond the end of the batch repeat its last system. They write the
/// same bits to the same places, so nothing needs a mask.
pub(super) struct Vector<'k> {
    pub(super) k: &'k Builder,
    pub(super) spec: Spec,
    /// The system of lane 0.
    pub(super) first: Offset<'k>,
    /// The end of the launch's systems.
    pub(super) end: Offset<'k>,
    pub(super) prefetch: Prefetch<'k>,
}

impl<'k> Vector<'k> {
    pub(super) fn width(&self) -> i64 {
        self.k.block_lanes().into()
    }

    /// The system of each lane.
    pub(super) fn systems(&self) -> Offset<'k> {
        (no_hoisting_on_cpu(self.first) + self.k.lane().cast::<i64>())
            .min(no_hoisting_on_cpu(self.end) - 1)
    }

    /// Whether the block is full and `condition` holds. The condition is the same for every block,
    /// so it is folded into the bound, and each block makes one comparison.
    pub(super) fn is_full_and(&self, condition: Value<'k, bool>) -> Value<'k, bool> {
        match condition.known() {
            Some(false) => condition,
            _ => self.first.le(condition.select(self.end - self.width(), -1)),
        }
    }

    /// Whether the block has only one system, as in most calls that do not fill it.
    pub(super) fn is_single(&self) -> Value<'k, bool> {
        (self.first + 1).eq(self.end)
    }
}
