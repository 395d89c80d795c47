//! What a lane holds of its band system.

use std::ops::Range;

use lanesolve_llvm::{Real, Var};

use crate::entry::Entries;
use crate::matrix::{Index, Matrix, Vector};
use crate::team::Team;

/// One system's matrix, and then its factors.
#[derive(Clone, Copy)]
pub(super) struct Band<'a, 'k, T> {
    pub(super) team: &'a Team<'k>,
    pub(super) n: Index<'k>,
    /// The diagonals below the main one.
    pub(super) lower: Index<'k>,
    /// Those that U has above it, which exchanges raise from A's `upper` to `lower + upper`.
    pub(super) above: Index<'k>,
    /// LAPACK's storage: entry (i, j) is at (`above + i - j`, j).
    pub(super) stored: Entries<'k, T>,
    /// The row that each step exchanged its own with, counted from 1.
    pub(super) swaps: Vector<'k, i32>,
    pub(super) status: Var<'k, i32>,
    /// Whether all the solutions so far are.
    pub(super) is_finite: Var<'k, bool>,
}

impl<'k, T: Real> Band<'_, 'k, T> {
    /// The storage, with the rows and columns of the matrix. Only entries in the band exist.
    pub(super) fn matrix(&self) -> Entries<'k, T> {
        self.stored.corner(self.above, 0).rearranged(Matrix::sheared)
    }

    /// The rows that take part in step k.
    pub(super) fn rows(&self, k: Index<'k>) -> Range<Index<'k>> {
        k..(k + self.lower + 1).min(self.n)
    }
}
