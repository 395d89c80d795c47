//! The typed operations of Cholesky's factorisation.

use lanesolve_ops::Op::*;

use super::triangle::Triangle;
use crate::view::{IN_PLACE, input, output};
use crate::{Field, Result, Solver, Timing, View, ViewMut};

/// For symmetric or Hermitian positive definite matrices, with the feature `cholesky`.
///
/// A status k from 1 to n says that the pivot of step k is not a positive, finite number, so the
/// matrix is not positive definite. That system's result is NaN throughout.
impl<T: Field, S: Timing> Solver<T, S> {
    /// Factors A = L Lᴴ, or A = Uᴴ U, as LAPACK's `potrf` does. `factor` is n x n, and its other
    /// triangle is set to zero.
    ///
    /// ```
    /// use lanesolve::{Solver, Triangle::Lower};
    /// let solver = Solver::new(2)?;
    /// let (mut l, mut x, mut status) = ([0.0; 4], [8.0, 22.0], [0]);
    /// solver.cholesky(Lower, &[4.0, 2.0, 2.0, 10.0], &mut l, &mut status)?;
    /// solver.cholesky_substitute_in_place(Lower, &l, &mut x, &mut status)?;
    /// assert_eq!((l, x), ([2.0, 0.0, 1.0, 3.0], [1.0, 2.0]));
    /// # Ok::<(), lanesolve::Error>(())
    /// ```
    pub fn cholesky<'a>(
        &self,
        triangle: Triangle,
        a: impl Into<View<'a, T>>,
        factor: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.run_on(triangle, CholeskyFactor, &[input(a), output(factor), output(status)])
    }

    /// [`cholesky`](Self::cholesky), with the factor replacing A.
    pub fn cholesky_in_place<'a>(
        &self,
        triangle: Triangle,
        a: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.run_on(triangle, CholeskyFactor, &[IN_PLACE, output(a), output(status)])
    }

    /// [`solve`](Self::solve), with half the arithmetic and no row exchanges.
    pub fn cholesky_solve<'a>(
        &self,
        triangle: Triangle,
        a: impl Into<View<'a, T>>,
        b: impl Into<View<'a, T>>,
        x: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.run_on(triangle, CholeskySolve, &[input(a), input(b), output(x), output(status)])
    }

    /// [`cholesky_solve`](Self::cholesky_solve), with X replacing B.
    pub fn cholesky_solve_in_place<'a>(
        &self,
        triangle: Triangle,
        a: impl Into<View<'a, T>>,
        b: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.run_on(triangle, CholeskySolve, &[input(a), IN_PLACE, output(b), output(status)])
    }

    /// Solves A X = B from the factor that [`cholesky`](Self::cholesky) or LAPACK made.
    pub fn cholesky_substitute<'a>(
        &self,
        triangle: Triangle,
        factor: impl Into<View<'a, T>>,
        b: impl Into<View<'a, T>>,
        x: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        let views = [input(factor), input(b), output(x), output(status)];
        self.run_on(triangle, CholeskySubstitute, &views)
    }

    /// [`cholesky_substitute`](Self::cholesky_substitute), with X replacing B.
    pub fn cholesky_substitute_in_place<'a>(
        &self,
        triangle: Triangle,
        factor: impl Into<View<'a, T>>,
        b: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        let views = [input(factor), IN_PLACE, output(b), output(status)];
        self.run_on(triangle, CholeskySubstitute, &views)
    }

    /// Writes both triangles of A⁻¹, which is exactly symmetric or Hermitian. `a` is the matrix, not
    /// its factor.
    pub fn cholesky_inverse<'a>(
        &self,
        triangle: Triangle,
        a: impl Into<View<'a, T>>,
        inverse: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.run_on(triangle, CholeskyInverse, &[input(a), output(inverse), output(status)])
    }

    /// [`cholesky_inverse`](Self::cholesky_inverse), with A⁻¹ replacing A.
    pub fn cholesky_inverse_in_place<'a>(
        &self,
        triangle: Triangle,
        a: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.run_on(triangle, CholeskyInverse, &[IN_PLACE, output(a), output(status)])
    }

    /// Writes the natural logarithm of det A, one real number per system.
    pub fn cholesky_log_determinant<'a>(
        &self,
        triangle: Triangle,
        a: impl Into<View<'a, T>>,
        log_determinant: impl Into<ViewMut<'a, T::RealPart>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        let views = [input(a), output(log_determinant), output(status)];
        self.run_on(triangle, CholeskyLogDeterminant, &views)
    }
}
