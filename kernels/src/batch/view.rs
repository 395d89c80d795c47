//! A batch in global memory, laid out as [`Stride`](lanesolve_ops::Stride) describes.

use lanesolve_llvm::{Number, Operand, Ptr, Value};
use lanesolve_ops::Param;

use crate::matrix::Index;

/// A system's number, or a distance in elements.
pub(super) type Offset<'k> = Value<'k, i64>;

/// Its strides count elements of type `T`.
#[derive(Clone, Copy)]
pub(super) struct View<'k, T> {
    /// The adjacent elements that make an entry: two if it is complex.
    pub(super) parts: u32,
    pub(super) data: Ptr<'k, T>,
    pub(super) shift: Offset<'k>,
    pub(super) tile: Offset<'k>,
    pub(super) system: Offset<'k>,
    pub(super) row: Offset<'k>,
    pub(super) column: Offset<'k>,
}

impl<'k, T: Number> View<'k, T> {
    /// The view that a launch passes, for an operand with so many `parts`.
    pub(super) fn of_parts(self, parts: u32) -> Self {
        let [tile, system, row, column] =
            [self.tile, self.system, self.row, self.column].map(|it| it * i64::from(parts));
        Self { parts, tile, system, row, column, ..self }
    }

    /// Whether `stride`, which is one of its own, is so many entries.
    pub(super) fn spans(
        self,
        stride: Offset<'k>,
        entries: impl Operand<'k, i64>,
    ) -> Value<'k, bool> {
        stride.eq(entries.value(stride.builder()) * i64::from(self.parts))
    }

    /// The distance from the view's pointer to entry (0, 0) of a system.
    pub(super) fn offset(self, system: Offset<'k>) -> Offset<'k> {
        let tile = system >> self.shift;
        tile * self.tile + (system - (tile << self.shift)) * self.system
    }

    pub(super) fn at(self, system: Offset<'k>, i: Index<'k>, j: Index<'k>) -> Ptr<'k, T> {
        self.data
            .at(self.offset(system))
            .at(i.cast::<i64>() * self.row + j.cast::<i64>() * self.column)
    }

    pub(super) fn is_untiled(self) -> Value<'k, bool> {
        self.shift.eq(i64::from(Param::UNTILED))
    }

    /// Whether two systems lie in one tile.
    pub(super) fn same_tile(self, a: Offset<'k>, b: Offset<'k>) -> Value<'k, bool> {
        ((a ^ b) >> self.shift).eq(0)
    }

    /// Whether the entries of a column are adjacent, and those of a row are not.
    pub(super) fn is_by_columns(self) -> Value<'k, bool> {
        self.spans(self.row, 1) & !self.spans(self.column, 1)
    }

    /// `other` if `condition` holds, and otherwise this view.
    pub(super) fn or(self, condition: Value<'k, bool>, other: Self) -> Self {
        if condition.known() == Some(false) {
            return self;
        }
        let pick = |part: fn(Self) -> Offset<'k>| condition.select(part(other), part(self));
        Self {
            parts: self.parts,
            data: self.data.or(condition, other.data),
            shift: pick(|it| it.shift),
            tile: pick(|it| it.tile),
            system: pick(|it| it.system),
            row: pick(|it| it.row),
            column: pick(|it| it.column),
        }
    }

    /// The view with one of the builder's hints against hoisting applied to its layout.
    pub(super) fn with_hint(self, hint: fn(Offset<'k>) -> Offset<'k>) -> Self {
        let [shift, tile, system, row, column] =
            [self.shift, self.tile, self.system, self.row, self.column].map(hint);
        Self { shift, tile, system, row, column, ..self }
    }

    pub(super) fn transposed(self) -> Self {
        Self { row: self.column, column: self.row, ..self }
    }

    /// The view from column `j` on.
    pub(super) fn skip_columns(self, j: Offset<'k>) -> Self {
        Self { data: self.data.at(j * self.column), ..self }
    }
}
