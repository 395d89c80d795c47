//! The typed operations for the eigenvalues of Hermitian matrices.

use lanesolve_ops::Op::{Eigh, Eigvalsh};

use super::triangle::Triangle;
use crate::view::{input, output};
use crate::{Field, Result, Solver, Timing, View, ViewMut};

/// For symmetric or Hermitian matrices up to order 64, with the feature `eigh`.
///
/// The status -1 says that the matrix is not finite or that a value overflows, and 1 that the
/// iteration did not converge. That system's results are NaN throughout.
impl<T: Field, S: Timing> Solver<T, S> {
    /// Factors A = V Λ Vᴴ. The n real `values` ascend, and column j of the n x n `vectors` belongs
    /// to value j. Each vector's entry of largest magnitude is real and positive.
    ///
    /// ```
    /// use lanesolve::{Solver, Triangle::Lower};
    /// let (mut values, mut vectors, mut status) = ([0.0; 2], [0.0; 4], [0]);
    /// Solver::new(2)?.eigh(Lower, &[9.0, 0.0, 12.0, 16.0], &mut values, &mut vectors, &mut status)?;
    /// assert_eq!(values, [0.0, 25.0]);
    /// assert_eq!(vectors.map(|it: f64| (5.0 * it).round()), [4.0, 3.0, -3.0, 4.0]);
    /// # Ok::<(), lanesolve::Error>(())
    /// ```
    pub fn eigh<'a>(
        &self,
        triangle: Triangle,
        a: impl Into<View<'a, T>>,
        values: impl Into<ViewMut<'a, T::RealPart>>,
        vectors: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.run_on(triangle, Eigh, &[input(a), output(values), output(vectors), output(status)])
    }

    /// The values of [`eigh`](Self::eigh), with the same bits, in less time.
    pub fn eigvalsh<'a>(
        &self,
        triangle: Triangle,
        a: impl Into<View<'a, T>>,
        values: impl Into<ViewMut<'a, T::RealPart>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.run_on(triangle, Eigvalsh, &[input(a), output(values), output(status)])
    }
}
