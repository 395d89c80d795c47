//! The typed operations of LU.

use lanesolve_ops::Op;

use crate::view::{IN_PLACE, input, output};
use crate::{Field, Result, Solver, Timing, View, ViewMut};

impl<T: Field, S: Timing> Solver<T, S> {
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
        self.run(Op::Solve, &[input(a), input(b), output(x), output(status)])
    }

    /// [`solve`](Self::solve), with X replacing B. A is preserved.
    pub fn solve_in_place<'a>(
        &self,
        a: impl Into<View<'a, T>>,
        b: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.run(Op::Solve, &[input(a), IN_PLACE, output(b), output(status)])
    }

    /// [`solve`](Self::solve) for Aᵀ X = B, from the factors of A.
    pub fn solve_transposed<'a>(
        &self,
        a: impl Into<View<'a, T>>,
        b: impl Into<View<'a, T>>,
        x: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.run(Op::SolveTransposed, &[input(a), input(b), output(x), output(status)])
    }

    /// [`solve_transposed`](Self::solve_transposed), with X replacing B.
    pub fn solve_transposed_in_place<'a>(
        &self,
        a: impl Into<View<'a, T>>,
        b: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.run(Op::SolveTransposed, &[input(a), IN_PLACE, output(b), output(status)])
    }

    /// [`solve`](Self::solve) for Aᴴ X = B, with the conjugate transpose.
    ///
    /// ```
    /// use lanesolve::{Complex, Solver};
    /// let (mut x, mut status) = ([Complex::new(0.0, 0.0)], [0]);
    /// let (a, b) = ([Complex::new(1.0, 1.0)], [Complex::new(2.0, 0.0)]);
    /// Solver::new(1)?.solve_adjoint(&a, &b, &mut x, &mut status)?;
    /// assert_eq!(x, [Complex::new(1.0, 1.0)]);
    /// # Ok::<(), lanesolve::Error>(())
    /// ```
    pub fn solve_adjoint<'a>(
        &self,
        a: impl Into<View<'a, T>>,
        b: impl Into<View<'a, T>>,
        x: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.run(Op::SolveAdjoint, &[input(a), input(b), output(x), output(status)])
    }

    /// [`solve_adjoint`](Self::solve_adjoint), with X replacing B.
    pub fn solve_adjoint_in_place<'a>(
        &self,
        a: impl Into<View<'a, T>>,
        b: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.run(Op::SolveAdjoint, &[input(a), IN_PLACE, output(b), output(status)])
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
        self.run(Op::Factor, &[input(a), output(lu), output(pivots), output(status)])
    }

    /// [`factor`](Self::factor), with the factors replacing A.
    pub fn factor_in_place<'a>(
        &self,
        a: impl Into<ViewMut<'a, T>>,
        pivots: impl Into<ViewMut<'a, i32>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.run(Op::Factor, &[IN_PLACE, output(a), output(pivots), output(status)])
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
        self.run(Op::Substitute, &[input(lu), input(pivots), input(b), output(x), output(status)])
    }

    /// [`substitute`](Self::substitute), with X replacing B.
    pub fn substitute_in_place<'a>(
        &self,
        lu: impl Into<View<'a, T>>,
        pivots: impl Into<View<'a, i32>>,
        b: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.run(Op::Substitute, &[input(lu), input(pivots), IN_PLACE, output(b), output(status)])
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
        self.run(
            Op::SubstituteTransposed,
            &[input(lu), input(pivots), input(b), output(x), output(status)],
        )
    }

    /// [`substitute_transposed`](Self::substitute_transposed), with X replacing B.
    pub fn substitute_transposed_in_place<'a>(
        &self,
        lu: impl Into<View<'a, T>>,
        pivots: impl Into<View<'a, i32>>,
        b: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.run(
            Op::SubstituteTransposed,
            &[input(lu), input(pivots), IN_PLACE, output(b), output(status)],
        )
    }

    /// Solves Aᴴ X = B from the factors of A, which [`factor`](Self::factor) or LAPACK made.
    pub fn substitute_adjoint<'a>(
        &self,
        lu: impl Into<View<'a, T>>,
        pivots: impl Into<View<'a, i32>>,
        b: impl Into<View<'a, T>>,
        x: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.run(
            Op::SubstituteAdjoint,
            &[input(lu), input(pivots), input(b), output(x), output(status)],
        )
    }

    /// [`substitute_adjoint`](Self::substitute_adjoint), with X replacing B.
    pub fn substitute_adjoint_in_place<'a>(
        &self,
        lu: impl Into<View<'a, T>>,
        pivots: impl Into<View<'a, i32>>,
        b: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.run(
            Op::SubstituteAdjoint,
            &[input(lu), input(pivots), IN_PLACE, output(b), output(status)],
        )
    }

    /// Writes A⁻¹, n x n, to `inverse`.
    pub fn inverse<'a>(
        &self,
        a: impl Into<View<'a, T>>,
        inverse: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.run(Op::Inverse, &[input(a), output(inverse), output(status)])
    }

    /// [`inverse`](Self::inverse), with A⁻¹ replacing A.
    pub fn inverse_in_place<'a>(
        &self,
        a: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.run(Op::Inverse, &[IN_PLACE, output(a), output(status)])
    }

    /// Writes det A, one number per system. That of a singular system is 0.
    pub fn determinant<'a>(
        &self,
        a: impl Into<View<'a, T>>,
        determinant: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.run(Op::Determinant, &[input(a), output(determinant), output(status)])
    }

    /// Writes two numbers per system, as 2 x 1: the sign of det A, and the natural logarithm of its
    /// magnitude. These do not overflow where the determinant would. A complex sign is det A / |det A|.
    pub fn log_determinant<'a>(
        &self,
        a: impl Into<View<'a, T>>,
        sign_and_log: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.run(Op::LogDeterminant, &[input(a), output(sign_and_log), output(status)])
    }

    /// Writes the reciprocal of the condition number in the 1-norm, one number per system. That of
    /// a singular system is 0; one near machine epsilon means that a solution has no correct digit.
    pub fn rcond<'a>(
        &self,
        a: impl Into<View<'a, T>>,
        rcond: impl Into<ViewMut<'a, T::RealPart>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.run(Op::Rcond, &[input(a), output(rcond), output(status)])
    }
}
