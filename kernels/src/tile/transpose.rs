//! Turning a matrix in global scratch, which lies by columns to suit lanes that hold its rows.

use lanesolve_llvm::Real;

use super::system::Tile;
use crate::matrix::Matrix;

/// The lanes take a patch of this many columns, so that its mirror image has adjacent entries too.
const PATCH: i32 = 8;
/// A lane starts to load this many pairs before it waits for the first.
const IN_FLIGHT: i32 = 4;

impl<'k, T: Real> Tile<'k, T> {
    /// Lets `body` work on the matrix while the entries of each row are adjacent, as suits lanes
    /// that hold its columns. `body` must end with a barrier.
    pub(super) fn by_rows(&self, body: impl FnOnce(Matrix<'k, T>)) {
        if !self.lies_in_scratch {
            return body(self.matrix);
        }
        self.transpose();
        body(self.matrix.transposed());
        self.transpose();
    }

    fn transpose(&self) {
        let (k, matrix, rank) = (self.builder(), self.matrix, self.group.rank());
        k.repeat(rank >> PATCH.ilog2().cast_signed(), self.n, self.group.lanes() / PATCH, |i| {
            k.repeat(rank & (PATCH - 1), i, PATCH * IN_FLIGHT, |first| {
                // A lane that has too few pairs exchanges its first several times, to the same end.
                let columns = (0..IN_FLIGHT).map(|round| first + round * PATCH);
                let columns = columns.map(|j| j.lt(i).select(j, first));
                let pairs =
                    Vec::from_iter(columns.map(|j| (j, matrix.get(i, j), matrix.get(j, i))));
                for (j, below, above) in pairs {
                    matrix.set(i, j, above);
                    matrix.set(j, i, below);
                }
            });
        });
        self.group.sync();
    }
}
