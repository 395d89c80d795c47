//! The description of one batch kernel.

use std::ops::RangeInclusive;

use lanesolve_ops::{Extent, Flags, Op, Role};

use crate::schedule::{Kind, Schedule};

/// Kernels that share a body, and differ in their orders and their schedule.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Family {
    /// The start of each kernel's name.
    pub(crate) name: &'static str,
    pub(crate) ops: &'static [Op],
    /// The flags that the body honours.
    pub(crate) flags: Flags,
    /// Whether the body carries its one right-hand side in the tile's extra column.
    pub(crate) is_fused: bool,
    /// Whether it also works with the transpose, so that a group's lanes read along a row.
    pub(crate) is_transposed: bool,
    /// The elements for each row that it asks of [`Batch::array`](super::Batch::array) in a group.
    pub(crate) scratch_per_row: u32,
}

impl Family {
    /// Whether the result of each of its operations is one column.
    pub(super) fn has_one_column(self) -> bool {
        self.ops
            .iter()
            .all(|op| op.operand(Role::X).is_some_and(|x| x.extents[1] == Extent::Fixed(1)))
    }
}

/// One kernel, for either real type. If its schedule serves one order, n is known during generation.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Spec {
    pub(crate) family: Family,
    pub(crate) schedule: Schedule,
}

impl Spec {
    /// `kind` gives the schedule for the greatest of the `orders`.
    pub(crate) fn new(
        family: Family,
        orders: RangeInclusive<u32>,
        kind: impl Fn(i32) -> Kind,
    ) -> Self {
        let [least, capacity] = [orders.start(), orders.end()].map(|n| n.cast_signed());
        Self { family, schedule: Schedule { least, capacity, kind: kind(capacity) } }
    }
}
