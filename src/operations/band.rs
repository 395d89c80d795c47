//! The typed operations on band and tridiagonal systems.

use lanesolve_ops::Dims;
use lanesolve_ops::Op::*;

use crate::call::check_limits;
use crate::view::{IN_PLACE, input, output};
use crate::{Field, Options, Result, Solver, Timing, View, ViewMut};

impl<T: Field> Solver<T> {
    /// A solver for band systems of order n, with `lower` diagonals below the main one and `upper`
    /// above it. For tridiagonal systems both are 1.
    ///
    /// # Errors
    /// If `n` is not from 1 to 4,096, a bandwidth is above 32, or the device cannot be opened.
    pub fn banded(n: usize, lower: usize, upper: usize, options: &Options) -> Result<Self> {
        let size = Dims::band(n, lower, upper);
        check_limits(BandSolve, size)?;
        Self::sized(size, options)
    }
}

/// For a [`banded`](Solver::banded) solver, with the feature `band`.
///
/// A band has a row for each diagonal, the highest first, and n columns: entry (i, j) of the matrix
/// is at (`upper + i - j`, j), as in LAPACK and SciPy. Its two corners may hold anything. Factors have
/// `lower` more rows on top, for the diagonals that row exchanges fill. All of a failed system's result
/// is NaN.
impl<T: Field, S: Timing> Solver<T, S> {
    /// Solves A X = B with partial pivoting. `band` is (lower + upper + 1) x n.
    ///
    /// ```
    /// # use lanesolve::{Options, Solver};
    /// let solver = Solver::banded(3, 1, 0, &Options::new())?;
    /// let band = [2.0, 2.0, 2.0, /* below it: */ 1.0, 1.0, f64::NAN];
    /// let (mut x, mut status) = ([0.0; 3], [0]);
    /// solver.band_solve(&band, &[2.0, 5.0, 8.0], &mut x, &mut status)?;
    /// assert_eq!(x, [1.0, 2.0, 3.0]);
    /// # Ok::<(), lanesolve::Error>(())
    /// ```
    pub fn band_solve<'a>(
        &self,
        band: impl Into<View<'a, T>>,
        b: impl Into<View<'a, T>>,
        x: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.run(BandSolve, &[input(band), input(b), output(x), output(status)])
    }

    /// [`band_solve`](Self::band_solve), with X replacing B.
    pub fn band_solve_in_place<'a>(
        &self,
        band: impl Into<View<'a, T>>,
        b: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.run(BandSolve, &[input(band), IN_PLACE, output(b), output(status)])
    }

    /// Factors A as LAPACK's `gbtrf` does. `band` and `factors` are both (2 lower + upper + 1) x n,
    /// and the first `lower` rows of `band` are not read. `pivots` is n x 1, and counts from 1.
    pub fn band_factor<'a>(
        &self,
        band: impl Into<View<'a, T>>,
        factors: impl Into<ViewMut<'a, T>>,
        pivots: impl Into<ViewMut<'a, i32>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.run(BandFactor, &[input(band), output(factors), output(pivots), output(status)])
    }

    /// [`band_factor`](Self::band_factor), with the factors replacing the band.
    pub fn band_factor_in_place<'a>(
        &self,
        band: impl Into<ViewMut<'a, T>>,
        pivots: impl Into<ViewMut<'a, i32>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.run(BandFactor, &[IN_PLACE, output(band), output(pivots), output(status)])
    }

    /// Solves A X = B from the factors that [`band_factor`](Self::band_factor),
    /// [`tridiagonal_factor`](Self::tridiagonal_factor) or LAPACK's `gbtrf` made.
    pub fn band_substitute<'a>(
        &self,
        factors: impl Into<View<'a, T>>,
        pivots: impl Into<View<'a, i32>>,
        b: impl Into<View<'a, T>>,
        x: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.run(
            BandSubstitute,
            &[input(factors), input(pivots), input(b), output(x), output(status)],
        )
    }

    /// [`band_substitute`](Self::band_substitute), with X replacing B.
    pub fn band_substitute_in_place<'a>(
        &self,
        factors: impl Into<View<'a, T>>,
        pivots: impl Into<View<'a, i32>>,
        b: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.run(
            BandSubstitute,
            &[input(factors), input(pivots), IN_PLACE, output(b), output(status)],
        )
    }

    /// [`band_solve`](Self::band_solve) for three diagonals that are each n x 1. Row i of the matrix
    /// is (`dl[i]`, `d[i]`, `du[i]`), so the first entry of `dl` and the last of `du` are not used.
    ///
    /// ```
    /// # use lanesolve::{Options, Solver};
    /// let solver = Solver::banded(2, 1, 1, &Options::new())?;
    /// let (dl, d, du) = ([0.0, -1.0], [0.0, 0.0], [-1.0, 0.0]);
    /// let (mut x, mut status) = ([0.0; 2], [0]);
    /// solver.tridiagonal_solve(&dl, &d, &du, &[1.0, 2.0], &mut x, &mut status)?;
    /// assert_eq!(x, [-2.0, -1.0]);
    /// # Ok::<(), lanesolve::Error>(())
    /// ```
    pub fn tridiagonal_solve<'a>(
        &self,
        dl: impl Into<View<'a, T>>,
        d: impl Into<View<'a, T>>,
        du: impl Into<View<'a, T>>,
        b: impl Into<View<'a, T>>,
        x: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.run(
            TridiagonalSolve,
            &[input(dl), input(d), input(du), input(b), output(x), output(status)],
        )
    }

    /// [`tridiagonal_solve`](Self::tridiagonal_solve), with X replacing B.
    pub fn tridiagonal_solve_in_place<'a>(
        &self,
        dl: impl Into<View<'a, T>>,
        d: impl Into<View<'a, T>>,
        du: impl Into<View<'a, T>>,
        b: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.run(
            TridiagonalSolve,
            &[input(dl), input(d), input(du), IN_PLACE, output(b), output(status)],
        )
    }

    /// [`band_factor`](Self::band_factor) for three such diagonals. `factors` is 4 x n.
    pub fn tridiagonal_factor<'a>(
        &self,
        dl: impl Into<View<'a, T>>,
        d: impl Into<View<'a, T>>,
        du: impl Into<View<'a, T>>,
        factors: impl Into<ViewMut<'a, T>>,
        pivots: impl Into<ViewMut<'a, i32>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        let views =
            [input(dl), input(d), input(du), output(factors), output(pivots), output(status)];
        self.run(TridiagonalFactor, &views)
    }
}
