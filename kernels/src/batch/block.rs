//! What a kind of target supplies to a batch kernel: memory on chip, and a way to fill and empty it.

use lanesolve_llvm::{Number, Ptr, Value};

use super::view::{Offset, View};
use crate::matrix::{Index, Matrix};
use crate::tile::Tile;

/// Whether entries move from a batch to the chip, or back.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Move {
    Load,
    Store,
}

/// Memory on chip that holds a matrix for each system of the block.
#[derive(Clone, Copy)]
pub(crate) struct Area<'k, T> {
    /// The matrix of this lane's system.
    pub(crate) own: Matrix<'k, T>,
    /// On a GPU: the matrix of the block's first system, and the distance to the next one's.
    pub(super) all: (Matrix<'k, T>, Index<'k>),
}

/// Where the right-hand sides lie on chip, a few columns at a time, and then their solutions.
pub(super) trait Panel<'k, T> {
    /// How many columns it holds at once.
    fn columns(&self) -> Index<'k>;

    /// Its area, when it holds this many columns.
    fn area(&self, columns: Index<'k>) -> Area<'k, T>;
}

/// A panel that is laid out alike for any number of columns.
pub(super) struct FixedPanel<'k, T> {
    pub(super) columns: Index<'k>,
    pub(super) area: Area<'k, T>,
}

impl<'k, T: Number> Panel<'k, T> for FixedPanel<'k, T> {
    fn columns(&self) -> Index<'k> {
        self.columns
    }

    fn area(&self, _: Index<'k>) -> Area<'k, T> {
        self.area
    }
}

/// A block, with the memory that its systems take on chip.
pub(super) struct OnChip<'k, T> {
    pub(super) block: Box<dyn Block<'k, T> + 'k>,
    pub(super) tile: Tile<'k, T>,
    /// What A is loaded into. It is the tile's matrix, unless a GPU's lane holds that in registers.
    pub(super) matrix: Area<'k, T>,
    pub(super) panel: Box<dyn Panel<'k, T> + 'k>,
}

/// How a kind of target deals a block's systems to its lanes, and moves them.
pub(super) trait Block<'k, T> {
    /// The number of this lane's system. A lane that has none gets that of another lane.
    fn system(&self) -> Offset<'k>;

    /// Whether this lane takes part in a computation.
    fn is_active(&self) -> Value<'k, bool>;

    /// Whether an active lane's results may be written. Otherwise it only keeps step with its warp.
    fn has_results(&self) -> Value<'k, bool>;

    /// A new array that this lane's group shares, with `per_row` elements for each row.
    fn array(&self, per_row: u32) -> Ptr<'k, T>;

    /// A new area for a column of pivots.
    fn pivots(&self) -> Area<'k, i32>;

    /// A matrix that can be indexed at run time: that of `area`, unless it is meant for registers.
    fn indexable(&self, area: Area<'k, T>) -> Matrix<'k, T>;

    /// Whether the tile's matrix is A itself, in the caller's memory, so that it needs no loading.
    fn borrows_matrix(&self) -> Option<Value<'k, bool>> {
        None
    }

    /// Moves the first rows and columns, as `size` gives them, of every system of the block. All
    /// its lanes take part. The caller puts a barrier between this and any other use of the area.
    fn transfer(&self, way: Move, view: View<'k, T>, area: Area<'k, T>, size: [Index<'k>; 2]);

    /// [`transfer`](Self::transfer), for the area that A is loaded into.
    fn transfer_matrix(
        &self,
        way: Move,
        view: View<'k, T>,
        area: Area<'k, T>,
        size: [Index<'k>; 2],
    ) {
        self.transfer(way, view, area, size);
    }

    /// Waits for this lane's part of the loads so far. That comes before the barrier after a load.
    fn await_loads(&self) {}

    /// [`transfer`](Self::transfer), for pivots.
    fn transfer_pivots(
        &self,
        way: Move,
        view: View<'k, i32>,
        area: Area<'k, i32>,
        size: [Index<'k>; 2],
    );

    /// Writes the status of this lane's system. One lane of each system calls it.
    fn store_status(&self, statuses: Ptr<'k, i32>, status: Index<'k>) {
        statuses.at(self.system()).store(status);
    }
}

/// The least pitch for so many columns that is twice an odd number. With it, the entries of a column
/// spread over the banks of shared memory or the sets of a cache, and rows stay aligned in pairs.
pub(super) fn spreading_pitch(columns: i32) -> i32 {
    (columns + 1) / 4 * 4 + 2
}
