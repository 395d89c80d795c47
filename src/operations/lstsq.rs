//! The typed operation of least squares.

use lanesolve_ops::{Flags, Op};

use crate::view::{input, output};
use crate::{Field, Result, Solver, Timing, View, ViewMut};

/// For m x n matrices up to 256 x 64 or 64 x 256, with the feature `lstsq`.
impl<T: Field, S: Timing> Solver<T, S> {
    /// Finds the X of least norm among those that minimise each column of A X - B.
    ///
    /// `b` is m x nrhs and `x` is n x nrhs. `residuals` is 1 x nrhs, and gets the sum of squares of
    /// each column of A X - B. `rank` gets the number of singular values of A above `tolerance`
    /// times the largest; the others count as zero. A tolerance of 0 stands for ε max(m, n).
    ///
    /// A rank that is not full is no failure. The status is -1 if A, B or X is not finite, and 1 if
    /// the singular values did not converge. That system's results are NaN, and its rank is 0.
    ///
    /// ```
    /// use lanesolve::{Options, Solver};
    /// // The line through (0, 1), (1, 2) and (2, 6).
    /// let (a, b) = ([1.0, 0.0, 1.0, 1.0, 1.0, 2.0], [1.0, 2.0, 6.0]);
    /// let (mut x, mut residuals, mut rank, mut status) = ([0.0; 2], [0.0], [0], [0]);
    /// let solver = Solver::<f64>::rectangular(3, 2, &Options::new())?;
    /// solver.least_squares(0.0, &a, &b, &mut x, &mut residuals, &mut rank, &mut status)?;
    /// assert_eq!(format!("{x:.3?} {residuals:.3?} {rank:?}"), "[0.500, 2.500] [1.500] [2]");
    /// # Ok::<(), lanesolve::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for every operation, and if the tolerance is negative or not finite.
    #[expect(clippy::too_many_arguments, reason = "every operation takes its operands one by one")]
    pub fn least_squares<'a>(
        &self,
        tolerance: f64,
        a: impl Into<View<'a, T>>,
        b: impl Into<View<'a, T>>,
        x: impl Into<ViewMut<'a, T>>,
        residuals: impl Into<ViewMut<'a, T::RealPart>>,
        rank: impl Into<ViewMut<'a, i32>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        let views =
            [input(a), input(b), output(x), output(residuals), output(rank), output(status)];
        self.run_with(Op::LeastSquares, Flags::empty(), tolerance, &views)
    }
}
