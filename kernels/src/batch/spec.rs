//! The description of one batch kernel.

use std::ops::RangeInclusive;

use lanesolve_ops::{Extent, Flags, Op, Role, Scalar};

use crate::schedule::{Kind, PivotRow, Schedule};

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
    /// Whether its body only reads the tile's matrix, as stored factors for one right-hand side.
    pub(super) fn only_reads_matrix(self) -> bool {
        self.has_one_column() && self.ops.iter().all(|op| op.reads(Role::Pivots))
    }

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
    /// Whether it is built only to be timed against the kernel that calls use.
    pub(crate) is_rival: bool,
}

impl Spec {
    /// The name of its kernel for a scalar, such as `solve_f64_17to24`.
    pub(super) fn name(self, scalar: Scalar) -> String {
        let schedule @ Schedule { least, capacity, kind } = self.schedule;
        let orders =
            if least == capacity { format!("{least}") } else { format!("{least}to{capacity}") };
        let mut name = format!("{}_{}_{orders}", self.family.name, scalar.name());
        if self.is_rival {
            let sliding = if matches!(kind, Kind::GroupSliding { .. }) { "_sliding" } else { "" };
            let selected =
                if schedule.pivot_row() == PivotRow::Selected { "_selected" } else { "" };
            let (lanes, rows) = (schedule.lanes(), schedule.rows_per_lane());
            name += &format!("_rival_{lanes}x{rows}{sliding}{selected}");
        }
        name
    }

    /// `kind` gives the schedule for the greatest of the `orders`.
    pub(crate) fn new(
        family: Family,
        orders: RangeInclusive<u32>,
        kind: impl Fn(i32) -> Kind,
    ) -> Self {
        let [least, capacity] = [orders.start(), orders.end()].map(|n| n.cast_signed());
        Self {
            family,
            schedule: Schedule { least, capacity, kind: kind(capacity) },
            is_rival: false,
        }
    }
}
