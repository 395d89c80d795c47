//! The systems of a CPU block.

use lanesolve_llvm::internals::hints::no_hoisting_on_cpu;
use lanesolve_llvm::{Builder, Ptr, Value};

use crate::batch::launch::Launch;
use crate::batch::view::Offset;
use crate::matrix::Index;
use crate::tile::Prefetch;

/// How a kernel's matrices are best moved.
#[derive(Clone, Copy)]
pub(super) struct Habits {
    /// Whether they are in registers, or are meant to be, so that no loop may index them.
    pub(super) is_in_registers: bool,
    /// The elements that move together, if the length of a row is only known at run time.
    pub(super) piece: i32,
    /// Whether the transfer of a square matrix offers to prefetch after each row.
    pub(super) prefetches_rows: bool,
}

/// One vector of systems. Lanes beyond the end of the batch repeat its last system. They write the
/// same bits to the same places, so nothing needs a mask.
pub(in crate::batch) struct Vector<'k> {
    pub(super) k: &'k Builder,
    pub(super) habits: Habits,
    /// The system of lane 0.
    pub(super) first: Offset<'k>,
    /// The end of the launch's systems.
    pub(super) end: Offset<'k>,
    pub(super) prefetch: Prefetch<'k>,
}

impl<'k> Vector<'k> {
    /// The vector of this block. `prefetch` takes the system of its first lane.
    pub(super) fn new<T>(
        launch: Launch<'k, T>,
        habits: Habits,
        prefetch: impl FnOnce(Offset<'k>) -> Prefetch<'k>,
    ) -> Self {
        let k = launch.n.builder();
        // Without the hint, LLVM keeps a counter for each address that follows from it, on every path.
        let first =
            no_hoisting_on_cpu(launch.first + k.block().cast::<i64>() * i64::from(k.block_lanes()));
        Self { k, habits, first, end: launch.end, prefetch: prefetch(first) }
    }

    pub(super) fn width(&self) -> i64 {
        self.k.block_lanes().into()
    }

    /// The system of each lane.
    pub(in crate::batch) fn systems(&self) -> Offset<'k> {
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

    pub(in crate::batch) fn store_statuses(&self, statuses: Ptr<'k, i32>, status: Index<'k>) {
        let whole = || statuses.at(self.first).per_lane(1).store(status);
        self.k.either(self.is_full_and(self.k.constant(true)), whole, || {
            self.k.either(
                self.is_single(),
                || statuses.at(self.first).store(status),
                || statuses.at(self.systems()).store(status),
            )
        });
    }
}
