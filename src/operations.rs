//! The solver's operations. Each checks that its operands' shapes agree, and makes a `Call`.
//!
//! An operation in place is the same call with its output as an input.

use crate::catalogue::Task;
use crate::layout::Geometry;
use crate::operand::{Call, Operand};
use crate::{Error, Result, Scalar, Solver, Timing, View, ViewMut};

impl<T: Scalar, S: Timing> Solver<T, S> {
    /// Solves A X = B for each system, with one factorisation for all its right-hand sides.
    ///
    /// `a` is n x n; `b` and `x` are n x nrhs, where nrhs follows from their layout or length.
    /// Without right-hand sides nothing is computed, and every status is 0.
    ///
    /// ```
    /// let solver = lanesolve::Solver::new(2)?;
    /// let a = [2.0f64, 1.0, 1.0, 3.0, /* singular: */ 1.0, 1.0, 1.0, 1.0];
    /// let (mut x, mut status) = ([0.0; 4], [0; 2]);
    /// solver.solve(&a, &[4.0, 7.0, 1.0, 1.0], &mut x, &mut status)?;
    /// assert_eq!((&x[..2], status), (&[1.0, 2.0][..], [0, 2]));
    /// assert!(x[2].is_nan());
    /// # Ok::<(), lanesolve::Error>(())
    /// ```
    pub fn solve<'a>(
        &self,
        a: impl Into<View<'a, T>>,
        b: impl Into<View<'a, T>>,
        x: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.equations(Task::Solve, a.into(), None, Some(b.into()), x.into(), status.into())
    }

    /// [`solve`](Self::solve), with X replacing B. A is preserved.
    pub fn solve_in_place<'a>(
        &self,
        a: impl Into<View<'a, T>>,
        b: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.equations(Task::Solve, a.into(), None, None, b.into(), status.into())
    }

    /// [`solve`](Self::solve) for Aᵀ X = B, from the factors of A.
    pub fn solve_transposed<'a>(
        &self,
        a: impl Into<View<'a, T>>,
        b: impl Into<View<'a, T>>,
        x: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.equations(
            Task::SolveTransposed,
            a.into(),
            None,
            Some(b.into()),
            x.into(),
            status.into(),
        )
    }

    /// [`solve_transposed`](Self::solve_transposed), with X replacing B.
    pub fn solve_transposed_in_place<'a>(
        &self,
        a: impl Into<View<'a, T>>,
        b: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.equations(Task::SolveTransposed, a.into(), None, None, b.into(), status.into())
    }

    /// Factors P A = L U, as LAPACK's `getrf` does.
    ///
    /// `lu` is n x n, and receives U and, below the diagonal, L. `pivots` is n x 1: step k, from 1,
    /// exchanged row k with the row that its entry names. Factoring and then substituting gives
    /// the bits of [`solve`](Self::solve).
    ///
    /// ```
    /// let solver = lanesolve::Solver::new(2)?;
    /// let (mut lu, mut pivots, mut status) = ([0.0; 4], [0; 2], [0]);
    /// solver.factor(&[1.0, 3.0, 2.0, 2.0], &mut lu, &mut pivots, &mut status)?;
    /// assert_eq!((lu, pivots), ([2.0, 2.0, 0.5, 2.0], [2, 2]));
    ///
    /// let mut x = [7.0, 6.0];
    /// solver.substitute_in_place(&lu, &pivots, &mut x, &mut status)?;
    /// assert_eq!(x, [1.0, 2.0]);
    /// # Ok::<(), lanesolve::Error>(())
    /// ```
    pub fn factor<'a>(
        &self,
        a: impl Into<View<'a, T>>,
        lu: impl Into<ViewMut<'a, T>>,
        pivots: impl Into<ViewMut<'a, i32>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.function(Task::Factor, Some(a.into()), lu.into(), Some(pivots.into()), status.into())
    }

    /// [`factor`](Self::factor), with the factors replacing A.
    pub fn factor_in_place<'a>(
        &self,
        a: impl Into<ViewMut<'a, T>>,
        pivots: impl Into<ViewMut<'a, i32>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.function(Task::Factor, None, a.into(), Some(pivots.into()), status.into())
    }

    /// Solves A X = B from the factors of A, which [`factor`](Self::factor) or LAPACK made.
    ///
    /// Entry k of `pivots`, from 1, must be from k to n. Otherwise that system's status is -1.
    pub fn substitute<'a>(
        &self,
        lu: impl Into<View<'a, T>>,
        pivots: impl Into<View<'a, i32>>,
        b: impl Into<View<'a, T>>,
        x: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        let (pivots, b) = (Some(pivots.into()), Some(b.into()));
        self.equations(Task::Substitute, lu.into(), pivots, b, x.into(), status.into())
    }

    /// [`substitute`](Self::substitute), with X replacing B.
    pub fn substitute_in_place<'a>(
        &self,
        lu: impl Into<View<'a, T>>,
        pivots: impl Into<View<'a, i32>>,
        b: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        let pivots = Some(pivots.into());
        self.equations(Task::Substitute, lu.into(), pivots, None, b.into(), status.into())
    }

    /// Solves Aᵀ X = B from the factors of A, which [`factor`](Self::factor) or LAPACK made.
    pub fn substitute_transposed<'a>(
        &self,
        lu: impl Into<View<'a, T>>,
        pivots: impl Into<View<'a, i32>>,
        b: impl Into<View<'a, T>>,
        x: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        let (pivots, b) = (Some(pivots.into()), Some(b.into()));
        self.equations(Task::SubstituteTransposed, lu.into(), pivots, b, x.into(), status.into())
    }

    /// [`substitute_transposed`](Self::substitute_transposed), with X replacing B.
    pub fn substitute_transposed_in_place<'a>(
        &self,
        lu: impl Into<View<'a, T>>,
        pivots: impl Into<View<'a, i32>>,
        b: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        let pivots = Some(pivots.into());
        self.equations(Task::SubstituteTransposed, lu.into(), pivots, None, b.into(), status.into())
    }

    /// Writes A⁻¹, n x n, to `inverse`.
    pub fn inverse<'a>(
        &self,
        a: impl Into<View<'a, T>>,
        inverse: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.function(Task::Inverse, Some(a.into()), inverse.into(), None, status.into())
    }

    /// [`inverse`](Self::inverse), with A⁻¹ replacing A.
    pub fn inverse_in_place<'a>(
        &self,
        a: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.function(Task::Inverse, None, a.into(), None, status.into())
    }

    /// Writes det A, one number per system. That of a singular system is 0.
    pub fn determinant<'a>(
        &self,
        a: impl Into<View<'a, T>>,
        determinant: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.function(Task::Determinant, Some(a.into()), determinant.into(), None, status.into())
    }

    /// Writes two numbers per system, as 2 x 1: the sign of det A, and the natural logarithm of its
    /// magnitude. These do not overflow where the determinant would.
    pub fn log_determinant<'a>(
        &self,
        a: impl Into<View<'a, T>>,
        sign_and_log: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.function(
            Task::LogDeterminant,
            Some(a.into()),
            sign_and_log.into(),
            None,
            status.into(),
        )
    }

    /// Writes the reciprocal of the condition number in the 1-norm, one number per system. That of
    /// a singular system is 0; one near machine epsilon means that a solution has no correct digit.
    pub fn rcond<'a>(
        &self,
        a: impl Into<View<'a, T>>,
        rcond: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.function(Task::Rcond, Some(a.into()), rcond.into(), None, status.into())
    }

    /// A task with right-hand sides. Without `b` they are in `x`.
    // In its caller, the checks of plain slices fold to a few comparisons.
    #[inline(always)]
    pub(crate) fn equations<'a>(
        &self,
        task: Task,
        a: View<'a, T>,
        pivots: Option<View<'a, i32>>,
        b: Option<View<'a, T>>,
        x: ViewMut<'a, T>,
        status: ViewMut<'a, i32>,
    ) -> Result<()> {
        let (x, status) = (x.0, statuses(&status.0)?);
        let (systems, n) = (status.geometry.shape[0], self.n());
        let a = a.expect(if pivots.is_some() { "lu" } else { "a" }, [systems, n, n])?;
        let pivots =
            pivots.map_or(Ok(Operand::UNUSED), |it| it.expect("pivots", [systems, n, 1]))?;
        let [b, x] = self.sides(b.unwrap_or(x), x, systems)?;
        let nrhs = x.geometry.shape[2];
        let task = task.narrowed(nrhs);
        self.run(&Call { task, a, b, x, pivots, status })
    }

    /// Checks that `b` and `x` are both n x nrhs, for the nrhs that their layout or length gives.
    #[inline(always)]
    pub(crate) fn sides<'a>(
        &self,
        b: View<'a, T>,
        x: View<'a, T>,
        systems: usize,
    ) -> Result<[Operand<'a, T>; 2]> {
        let by_length = || b.len().div_ceil(systems.saturating_mul(self.n()).max(1));
        let shape = [systems, self.n(), b.columns().or(x.columns()).unwrap_or_else(by_length)];
        Ok([b.expect("b", shape)?, x.expect("x", shape)?])
    }

    /// A task that is a function of the matrix alone. Without `a` the matrix is in `x`.
    #[inline]
    pub(crate) fn function<'a>(
        &self,
        task: Task,
        a: Option<View<'a, T>>,
        x: ViewMut<'a, T>,
        pivots: Option<ViewMut<'a, i32>>,
        status: ViewMut<'a, i32>,
    ) -> Result<()> {
        let (x, status) = (x.0, statuses(&status.0)?);
        let (systems, n) = (status.geometry.shape[0], self.n());
        let a = a.unwrap_or(x).expect("a", [systems, n, n])?;
        let x = match task {
            Task::Factor => x.expect("lu", [systems, n, n]),
            Task::Inverse => x.expect("inverse", [systems, n, n]),
            Task::LogDeterminant => x.expect("sign_and_log", [systems, 2, 1]),
            Task::Determinant => x.expect("determinant", [systems, 1, 1]),
            _ => x.expect("rcond", [systems, 1, 1]),
        }?;
        let pivots =
            pivots.map_or(Ok(Operand::UNUSED), |it| it.0.expect("pivots", [systems, n, 1]))?;
        self.run(&Call { task, a, b: Operand::UNUSED, x, pivots, status })
    }
}

/// The statuses, which kernels index by the system's number.
#[inline]
pub(crate) fn statuses<'a>(view: &View<'a, i32>) -> Result<Operand<'a, i32>> {
    let systems = view.len();
    let status = view.expect("status", [systems, 1, 1])?;
    let Geometry { system, tile, .. } = status.geometry;
    let width = status.geometry.width();
    if systems.min(width) > 1 && system != 1 {
        return Err(Error::StatusStride { stride: system });
    }
    if systems > width && tile != width as isize {
        return Err(Error::StatusStride { stride: tile });
    }
    Ok(status)
}
