//! What became of a batch, reduced where its data lies, so that only a few bytes reach the caller.
//!
//! Data in host memory is never sent to a GPU for its own sake: reading it once costs less than
//! copying it, and the bits are the same.

use std::sync::Mutex;

use lanesolve_runtime::{Arg, Device, Element, Function, Reducer, Reduction, Stream};

use crate::catalogue::{CATALOGUE, Task};
use crate::engine::{Settings, lock};
use crate::launch::view;
use crate::operand::{Call, Operand};
use crate::operations::statuses;
use crate::pipeline::Stage;
use crate::{Result, Scalar, Solver, Timing, View};

/// What became of a batch, from [`Solver::summary`] or [`Solver::verify`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// How many systems have a status other than 0.
    pub failed: usize,
    /// The number of the first of them, from 0.
    pub first_failure: Option<usize>,
    /// The largest ‖b - A x‖ / (‖A‖ ‖x‖ + ‖b‖), in the ∞-norm, of any column of any solved system.
    /// A sound solution gives a small multiple of machine epsilon, and one with a NaN gives a NaN.
    /// `None` unless a solution was verified.
    pub backward_error: Option<f64>,
}

impl<T: Scalar, S: Timing> Solver<T, S> {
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
        let (status, unused) = (statuses(&status.into())?, Operand::UNUSED);
        self.summarise(&verification([unused; 3], status))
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
        self.summarise(&self.solved([a.into(), b.into(), x.into()], status.into())?)
    }

    /// [`verify`](Self::verify), for the operands of a [`solve_transposed`](Self::solve_transposed).
    pub fn verify_transposed<'a>(
        &self,
        a: impl Into<View<'a, T>>,
        b: impl Into<View<'a, T>>,
        x: impl Into<View<'a, T>>,
        status: impl Into<View<'a, i32>>,
    ) -> Result<Summary> {
        let mut call = self.solved([a.into(), b.into(), x.into()], status.into())?;
        let geometry = &mut call.a.geometry;
        std::mem::swap(&mut geometry.row, &mut geometry.column);
        self.summarise(&call)
    }

    /// Checks the shapes of a solve's operands.
    fn solved<'a>(
        &self,
        [a, b, x]: [View<'a, T>; 3],
        status: View<'a, i32>,
    ) -> Result<Call<'a, T>> {
        let status = statuses(&status)?;
        let (systems, n) = (status.geometry.shape[0], self.n());
        let a = a.expect("a", [systems, n, n])?;
        let [b, x] = self.sides(b, x, systems)?;
        Ok(verification([a, b, x], status))
    }

    fn summarise(&self, call: &Call<'_, T>) -> Result<Summary> {
        let (device, stream) = self.device_of_data(call)?;
        let (tallies, settings) = self.tallies();
        let mut tally = tallies.take(device)?;
        // After an error its reducers may hold a part of this batch, so it is not kept.
        let summary = tally.summarise(call, stream, settings)?;
        lock(&tallies.0).push(tally);
        Ok(summary)
    }
}

/// The call that wrote these operands. Here it is only read.
fn verification<'a, T: Element>(
    [a, b, x]: [Operand<'a, T>; 3],
    status: Operand<'a, i32>,
) -> Call<'a, T> {
    Call { task: Task::Solve, a, b, x, pivots: Operand::UNUSED, status }
}

/// The tallies of a solver that no call is using. The first is made when a summary is asked for.
#[derive(Debug, Default)]
pub(crate) struct Tallies<T>(Mutex<Vec<Tally<T>>>);

impl<T: Scalar> Tallies<T> {
    fn take(&self, device: &Device) -> Result<Tally<T>> {
        let mut idle = lock(&self.0);
        if let Some(at) = idle.iter().position(|it| it.stream.device().id() == device.id()) {
            return Ok(idle.swap_remove(at));
        }
        drop(idle);
        Ok(Tally {
            stream: device.stream()?,
            floats: Default::default(),
            status: Stage::default(),
            failed: Measure::new("count_failures".into(), Reduction::Sum),
            first_failure: Measure::new("first_failure".into(), Reduction::Min),
            backward_error: Measure::new(
                format!("backward_error_f{}", 8 * size_of::<T>()),
                Reduction::Max,
            ),
        })
    }
}

/// What a summary needs on one device.
#[derive(Debug)]
struct Tally<T> {
    /// For a solver that is not on a stream.
    stream: Stream,
    /// For `a`, `b` and `x`.
    floats: [Stage<T>; 3],
    status: Stage<i32>,
    failed: Measure<i64>,
    first_failure: Measure<i64>,
    backward_error: Measure<f64>,
}

impl<T: Scalar> Tally<T> {
    fn summarise(
        &mut self,
        call: &Call<'_, T>,
        stream: Option<&Stream>,
        &Settings { chunk_bytes, threads, .. }: &Settings,
    ) -> Result<Summary> {
        let stream = stream.unwrap_or(&self.stream);
        // On a GPU, the operands that are in host memory are sent a chunk at a time.
        let len = match stream.device().is_host() {
            true => call.systems().next_power_of_two(),
            false => call.chunk_systems(chunk_bytes),
        };
        let mut summary = Summary::default();
        for index in 0..call.systems().div_ceil(len) {
            let piece = call.piece(index, len);
            let (systems, [_, n, nrhs]) = (piece.systems(), piece.x.geometry.shape);
            let status = reachable(stream, piece.status, &mut self.status, threads)?;
            let status = [status.pointer(false)?];
            if nrhs > 0 {
                let mut args = vec![Arg::value(n as i32), Arg::value(nrhs as i64)];
                for (stage, operand) in self.floats.iter_mut().zip([piece.a, piece.b, piece.x]) {
                    let operand = reachable(stream, operand, stage, threads)?;
                    args.extend(view(operand.pointer(false)?, &operand));
                }
                args.extend(status);
                // SAFETY: the kernel reads only the entries and statuses of the piece's systems.
                unsafe { self.backward_error.feed(stream, systems.saturating_mul(nrhs), &args)? };
            }
            // SAFETY: both kernels read only the piece's statuses.
            unsafe {
                self.failed.feed(stream, systems, &status)?;
                let failed = self.failed.reducer.take()? as usize;
                if failed > 0 && summary.failed == 0 {
                    self.first_failure.feed(stream, systems, &status)?;
                    summary.first_failure =
                        Some(index * len + self.first_failure.reducer.take()? as usize);
                }
                summary.failed += failed;
            }
        }
        let worst = self.backward_error.reducer.take()?;
        Ok(Summary { backward_error: (worst != f64::NEG_INFINITY).then_some(worst), ..summary })
    }
}

/// A reducer, and its kernel once that has been needed.
#[derive(Debug)]
struct Measure<R> {
    kernel: String,
    function: Option<Function>,
    reducer: Reducer<R>,
}

impl<R: Element> Measure<R> {
    fn new(kernel: String, reduction: Reduction) -> Self {
        Self { kernel, function: None, reducer: Reducer::new(reduction) }
    }

    /// Safety: as for [`Reducer::feed`].
    unsafe fn feed(&mut self, stream: &Stream, terms: usize, args: &[Arg<'_>]) -> Result<()> {
        let function = match &mut self.function {
            Some(function) => function,
            none => none.insert(stream.device().function_named(CATALOGUE, &self.kernel)?),
        };
        // SAFETY: passed on from the caller.
        Ok(unsafe { self.reducer.feed(stream, function, terms, args) }?)
    }
}

/// The operand itself if the stream's device can read it, or else its copy on `stage`.
fn reachable<'a, T: Element>(
    stream: &Stream,
    operand: Operand<'a, T>,
    stage: &'a mut Stage<T>,
    threads: usize,
) -> Result<Operand<'a, T>> {
    if stream.device().is_host() { Ok(operand) } else { stage.send(stream, &operand, threads) }
}
