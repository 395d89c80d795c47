//! The solver's methods that say what became of a batch.

use lanesolve_ops::{Op, Role};

use crate::call::{Call, statuses};
use crate::field::scalar;
use crate::settings::Settings;
use crate::view::AnyView;
use crate::{Field, Result, Solver, Summary, Timing, View};

impl<T: Field, S: Timing> Solver<T, S> {
    /// Counts the failures among the statuses of any operation.
    ///
    /// Statuses on a GPU are reduced there, after the call that wrote them, and only the result is
    /// read back. It blocks until then, even [on a stream](Solver::on).
    ///
    /// ```
    /// let solver = lanesolve::Solver::new(1)?;
    /// let (mut x, mut status) = ([0.0; 3], [0; 3]);
    /// solver.solve(&[2.0, 0.0, 4.0], &[1.0; 3], &mut x, &mut status)?;
    ///
    /// let summary = solver.summary(&status)?;
    /// assert_eq!((summary.failed, summary.first_failure), (1, Some(1)));
    /// # Ok::<(), lanesolve::Error>(())
    /// ```
    pub fn summary<'a>(&self, status: impl Into<View<'a, i32>>) -> Result<Summary> {
        let mut call = Call::empty(Op::Solve, scalar::<T>(), self.dispatcher.settings.dims);
        call[Role::Status] = statuses(&status.into().into())?;
        self.summarise(&call)
    }

    fn summarise(&self, call: &Call<'_>) -> Result<Summary> {
        let mut call = *call;
        self.apply_mask(&mut call)?;
        self.dispatcher.summarise(&call, self.stream())
    }

    /// [`summary`](Self::summary), and the worst backward error, for the operands of a
    /// [`solve`](Self::solve).
    ///
    /// ```
    /// let solver = lanesolve::Solver::new(2)?;
    /// let (a, b) = ([0.1, 0.2, 0.3, 0.5], [1.0, 2.0]);
    /// let (mut x, mut status) = ([0.0; 2], [0]);
    /// solver.solve(&a, &b, &mut x, &mut status)?;
    ///
    /// let summary = solver.verify(&a, &b, &x, &status)?;
    /// assert!(summary.backward_error.is_some_and(|error| error < 4.0 * f64::EPSILON));
    /// # Ok::<(), lanesolve::Error>(())
    /// ```
    pub fn verify<'a>(
        &self,
        a: impl Into<View<'a, T>>,
        b: impl Into<View<'a, T>>,
        x: impl Into<View<'a, T>>,
        status: impl Into<View<'a, i32>>,
    ) -> Result<Summary> {
        self.verify_as(Op::Solve, [a.into(), b.into(), x.into()], status.into())
    }

    /// [`verify`](Self::verify), for the operands of a [`solve_transposed`](Self::solve_transposed).
    pub fn verify_transposed<'a>(
        &self,
        a: impl Into<View<'a, T>>,
        b: impl Into<View<'a, T>>,
        x: impl Into<View<'a, T>>,
        status: impl Into<View<'a, i32>>,
    ) -> Result<Summary> {
        self.verify_as(Op::SolveTransposed, [a.into(), b.into(), x.into()], status.into())
    }

    fn verify_as(
        &self,
        op: Op,
        [a, b, x]: [View<'_, T>; 3],
        status: View<'_, i32>,
    ) -> Result<Summary> {
        let views = [a.into(), b.into(), x.into(), status.into()];
        self.summarise(&Call::solved(op, &self.dispatcher.settings, views)?)
    }
}

impl<'a> Call<'a> {
    /// The solve that these operands took part in, with its matrix transposed if the solve's was.
    /// It must never be run.
    pub(crate) fn solved(op: Op, settings: &Settings, mut views: [AnyView<'a>; 4]) -> Result<Self> {
        views.iter_mut().for_each(|view| view.is_writable = true);
        let mut call = Self::new(op, settings.scalar, settings.dims, &views.map(Some))?;
        if matches!(op, Op::SolveTransposed | Op::SolveAdjoint) {
            let geometry = &mut call[Role::A].geometry;
            std::mem::swap(&mut geometry.row, &mut geometry.column);
        }
        Ok(call)
    }
}
