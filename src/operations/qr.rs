//! The typed operations of the QR factorisation.

use lanesolve_ops::Op::*;

use crate::view::{IN_PLACE, input, output};
use crate::{Field, Result, Solver, Timing, View, ViewMut};

/// For m x n matrices up to 256 x 64 or 64 x 256, with the feature `qr`. Below, k is min(m, n).
///
/// A matrix of any rank has factors, and their signs are LAPACK's. The status is -1 if R is not
/// finite. That system's results are NaN throughout.
impl<T: Field, S: Timing> Solver<T, S> {
    /// Factors A = Q R. `q` is m x k, with orthonormal columns. `r` is k x n and upper triangular,
    /// with a real diagonal.
    ///
    /// ```
    /// use lanesolve::{Options, Solver};
    /// let solver = Solver::rectangular(3, 2, &Options::new())?;
    /// let (mut q, mut r, mut status) = ([0.0; 6], [0.0; 4], [0]);
    /// solver.qr(&[0.0, 3.0, 2.0, 1.0, 0.0, 0.0], &mut q, &mut r, &mut status)?;
    /// assert_eq!((q, r), ([0.0, -1.0, -1.0, 0.0, 0.0, 0.0], [-2.0, -1.0, 0.0, -3.0]));
    /// # Ok::<(), lanesolve::Error>(())
    /// ```
    pub fn qr<'a>(
        &self,
        a: impl Into<View<'a, T>>,
        q: impl Into<ViewMut<'a, T>>,
        r: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.run(Qr, &[input(a), output(q), output(r), output(status)])
    }

    /// [`qr`](Self::qr), with a `q` of m x m and an `r` of m x n.
    pub fn qr_complete<'a>(
        &self,
        a: impl Into<View<'a, T>>,
        q: impl Into<ViewMut<'a, T>>,
        r: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.run(QrComplete, &[input(a), output(q), output(r), output(status)])
    }

    /// The `r` of [`qr`](Self::qr) alone, for half the arithmetic.
    pub fn qr_triangle<'a>(
        &self,
        a: impl Into<View<'a, T>>,
        r: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.run(QrTriangle, &[input(a), output(r), output(status)])
    }

    /// The factors as LAPACK's `geqrf` gives them. `packed` is m x n, with R on and above the
    /// diagonal, and the reflections' vectors below it. `tau` is k x 1.
    pub fn qr_packed<'a>(
        &self,
        a: impl Into<View<'a, T>>,
        packed: impl Into<ViewMut<'a, T>>,
        tau: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.run(QrPacked, &[input(a), output(packed), output(tau), output(status)])
    }

    /// [`qr_packed`](Self::qr_packed), with the factors replacing A.
    pub fn qr_packed_in_place<'a>(
        &self,
        a: impl Into<ViewMut<'a, T>>,
        tau: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.run(QrPacked, &[IN_PLACE, output(a), output(tau), output(status)])
    }
}
