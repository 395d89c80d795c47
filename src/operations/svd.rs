//! The typed operations of the singular value decomposition.

use lanesolve_ops::Flags;
use lanesolve_ops::Op::{Pinv, Polar, Svd, SvdFull, Svdvals};

use crate::view::{input, output};
use crate::{Field, Result, Scalar, Solver, Timing, View, ViewMut};

/// For m x n matrices up to 64 x 64, with the feature `svd`. k is the smaller of m and n.
///
/// The status -1 says that the matrix is not finite or that a result overflows, and 1 that the
/// iteration did not converge. That system's results are NaN throughout.
impl<T: Field, S: Timing> Solver<T, S> {
    /// Factors A = U Σ Vᴴ. `u` is m x k, the k real `values` descend, and `vh` is k x n. The vectors
    /// are orthonormal whatever the rank.
    ///
    /// ```
    /// use lanesolve::{Options, Solver};
    /// let solver = Solver::rectangular(3, 2, &Options::new())?;
    /// let (mut u, mut values, mut vh, mut status) = ([0.0; 6], [0.0; 2], [0.0; 4], [0]);
    /// solver.svd(&[0.0, 0.0, 0.0, -4.0, 2.0, 0.0], &mut u, &mut values, &mut vh, &mut status)?;
    /// assert_eq!(u, [0.0, 0.0, -1.0, 0.0, 0.0, 1.0]);
    /// assert_eq!((values, vh), ([4.0, 2.0], [0.0, 1.0, 1.0, 0.0]));
    /// # Ok::<(), lanesolve::Error>(())
    /// ```
    pub fn svd<'a>(
        &self,
        a: impl Into<View<'a, T>>,
        u: impl Into<ViewMut<'a, T>>,
        values: impl Into<ViewMut<'a, T::RealPart>>,
        vh: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        let views = [input(a), output(u), output(values), output(vh), output(status)];
        self.run_with(Svd, Flags::empty(), 0.0, &views)
    }

    /// [`svd`](Self::svd), with the vectors completed to bases: `u` is m x m, and `vh` is n x n.
    pub fn svd_full<'a>(
        &self,
        a: impl Into<View<'a, T>>,
        u: impl Into<ViewMut<'a, T>>,
        values: impl Into<ViewMut<'a, T::RealPart>>,
        vh: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        let views = [input(a), output(u), output(values), output(vh), output(status)];
        self.run_with(SvdFull, Flags::empty(), 0.0, &views)
    }

    /// The values of [`svd`](Self::svd), with the same bits, in less time.
    pub fn svdvals<'a>(
        &self,
        a: impl Into<View<'a, T>>,
        values: impl Into<ViewMut<'a, T::RealPart>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        self.run_with(Svdvals, Flags::empty(), 0.0, &[input(a), output(values), output(status)])
    }

    /// Writes the n x m pseudo-inverse. A singular value of at most `tolerance` times the largest
    /// counts as zero. A tolerance of 0 stands for ε max(m, n).
    ///
    /// # Errors
    /// As for every operation, and if the tolerance is negative or not finite.
    pub fn pinv<'a>(
        &self,
        tolerance: f64,
        a: impl Into<View<'a, T>>,
        inverse: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        let views = [input(a), output(inverse), output(status)];
        self.run_with(Pinv, Flags::empty(), tolerance, &views)
    }

    /// Factors A = Q P. The m x n `rotation` Q is a nearest matrix to A with orthonormal columns or
    /// rows, and may be a reflection. The n x n `stretch` P is Hermitian and positive semidefinite.
    pub fn polar<'a>(
        &self,
        a: impl Into<View<'a, T>>,
        rotation: impl Into<ViewMut<'a, T>>,
        stretch: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        let views = [input(a), output(rotation), output(stretch), output(status)];
        self.run_with(Polar, Flags::empty(), 0.0, &views)
    }
}

impl<T: Scalar, S: Timing> Solver<T, S> {
    /// [`polar`](Self::polar) for real, square matrices, with the nearest Q whose determinant is 1.
    /// If that of A is negative, so is the smallest eigenvalue of P.
    ///
    /// ```
    /// let (mut q, mut p, mut status) = ([0.0; 4], [0.0; 4], [0]);
    /// lanesolve::Solver::new(2)?.polar_proper(&[2.0, 0.0, 0.0, -1.0], &mut q, &mut p, &mut status)?;
    /// assert_eq!((q, p), ([1.0, 0.0, 0.0, 1.0], [2.0, 0.0, 0.0, -1.0]));
    /// # Ok::<(), lanesolve::Error>(())
    /// ```
    pub fn polar_proper<'a>(
        &self,
        a: impl Into<View<'a, T>>,
        rotation: impl Into<ViewMut<'a, T>>,
        stretch: impl Into<ViewMut<'a, T>>,
        status: impl Into<ViewMut<'a, i32>>,
    ) -> Result<()> {
        let views = [input(a), output(rotation), output(stretch), output(status)];
        self.run_with(Polar, Flags::PROPER, 0.0, &views)
    }
}
