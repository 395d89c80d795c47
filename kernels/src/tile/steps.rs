//! The operations that a method's steps are made of. Each schedule implements them.
//!
//! A schedule may put an update off, but it applies the updates of each entry in the order of the
//! steps, and before that entry is shown to the method.

use lanesolve_llvm::{Real, Value};

use super::exchange::Exchanges;
use super::permutation::Permutation;
use crate::arithmetic::{Divisor, Pivot};
use crate::loops::Loops;
use crate::matrix::{Index, Matrix, Vector};

/// What an elimination is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Goal {
    /// Both factors, with the rows of each in pivot order.
    Factors,
    /// The solution for the tile's extra column, which is updated with the matrix. The multipliers
    /// are not needed afterwards, so exchanges leave them where they are.
    Solution,
}

/// The rows that a run of steps works on. Steps and positions count from the run's first step.
pub(crate) trait Rows<'k, T: Real> {
    /// Passes `step` the number of each step in turn.
    fn each_step(&self, step: &dyn Fn(Index<'k>));

    /// The position of the largest entry of column `k`, from row `k` down. `search` has the rule.
    fn find_pivot(&self, k: Index<'k>) -> Value<'k, T::Int>;

    /// Exchanges row `k` with the row at `position`, and returns the new entry (k, k).
    fn exchange(&self, k: Index<'k>, position: Value<'k, T::Int>) -> Pivot<'k, T>;

    /// Divides column `k` below the diagonal by `divisor`, and subtracts its outer product with row
    /// `k` from the trailing matrix.
    fn rank_one_update(&self, k: Index<'k>, divisor: Divisor<'k, T>);
}

/// Takes a run of steps, given the number of its first step and its rows.
pub(super) type TakeSteps<'a, 'k, T> = &'a dyn Fn(Index<'k>, &dyn Rows<'k, T>);

/// The part of a matrix from (`origin`, `origin`) on, and how to eliminate it.
#[derive(Clone, Copy)]
pub(super) struct Corner<'k> {
    pub(super) origin: Index<'k>,
    /// Its rows, each of which takes a step.
    pub(super) steps: Index<'k>,
    /// Its columns, the extra one included.
    pub(super) width: Index<'k>,
    pub(super) goal: Goal,
    pub(super) loops: Loops,
    pub(super) exchanges: Exchanges,
}

impl<'k> Corner<'k> {
    /// The columns that the exchange of step `k` moves.
    pub(super) fn exchanged(self, k: Index<'k>) -> std::ops::Range<Index<'k>> {
        (if self.goal == Goal::Factors { k.builder().constant(0) } else { k })..self.width
    }
}

/// The order in which a triangular solve takes the rows.
#[derive(Clone, Copy)]
pub(crate) enum Direction {
    /// From the first row, with the lower triangle.
    Forward,
    /// From the last row, with the upper triangle.
    Backward,
}

impl Direction {
    /// The row, of `n`, that comes after `done` others.
    pub(super) fn step<'k>(self, done: Index<'k>, n: Index<'k>) -> Index<'k> {
        if matches!(self, Self::Forward) { done } else { n - 1 - done }
    }

    pub(super) fn order(self, range: std::ops::Range<i32>) -> Vec<i32> {
        if matches!(self, Self::Forward) { range.collect() } else { range.rev().collect() }
    }
}

/// The divisor for each entry of a diagonal, unless those are all 1.
pub(super) type Divisors<'a, 'k, T> = Option<&'a dyn Fn(Index<'k>) -> Divisor<'k, T>>;

/// The triangular system T X = Y.
#[derive(Clone, Copy)]
pub(crate) struct Triangle<'a, 'k, T> {
    /// Holds T. Its diagonal is not read.
    pub(crate) matrix: Matrix<'k, T>,
    pub(crate) divisors: Divisors<'a, 'k, T>,
    pub(crate) direction: Direction,
    /// The columns of Y. The solve overwrites them.
    pub(crate) ys: &'a [Vector<'k, T>],
    /// The columns of X. With a unit diagonal they must be those of Y, and otherwise must not be.
    pub(crate) xs: &'a [Vector<'k, T>],
}

impl<'k, T> Triangle<'_, 'k, T> {
    pub(super) fn divisor(&self, k: Index<'k>) -> Option<Divisor<'k, T>> {
        self.divisors.map(|divisor| divisor(k))
    }
}

/// The system L U X = `scale` P, whose solution is `scale` times the inverse.
#[derive(Clone, Copy)]
pub(crate) struct Inversion<'a, 'k, T: Real> {
    pub(crate) permutation: Permutation<'k, T>,
    pub(crate) scale: Value<'k, T>,
    /// The divisor for each entry of U's diagonal.
    pub(crate) divisors: &'a dyn Fn(Index<'k>) -> Divisor<'k, T>,
    /// Takes one step of either triangular solve.
    pub(crate) take_step: &'a dyn Fn(&mut dyn Sweep<'k, T>, Index<'k>),
}

/// The right-hand sides of a [`Triangle`], while it is solved.
pub(crate) trait Sweep<'k, T: Real> {
    /// Divides row `k` of Y by the diagonal, and returns it. That is row `k` of X.
    fn solve_row(&mut self, k: Index<'k>) -> Vec<Value<'k, T>>;

    /// Subtracts the outer product of column `k` of T and `x` from the rows of Y that are unsolved.
    fn subtract_column(&mut self, k: Index<'k>, x: Vec<Value<'k, T>>);
}
