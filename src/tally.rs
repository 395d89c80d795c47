//! Reduces a batch to its [`Summary`] where its data lies, so that only a few bytes reach the caller.
//!
//! Data in host memory is never sent to a GPU for its own sake: reading it once costs less than
//! copying it, and the bits are the same.

use std::sync::Mutex;

use lanesolve_ops::{Param, Role};
use lanesolve_runtime::abi::internals::ScalarKind;
use lanesolve_runtime::internals::{check_not_capturing, lock};
use lanesolve_runtime::{Arg, Device, Element, Function, Reducer, Reduction, Stream};

use crate::Result;
use crate::call::Call;
use crate::catalogue::CATALOGUE;
use crate::launch::shape_argument;
use crate::operand::Operand;
use crate::settings::Settings;
use crate::stage::Stages;

/// What became of a batch, from [`Solver::summary`](crate::Solver::summary) or
/// [`Solver::verify`](crate::Solver::verify).
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// How many systems have a status other than 0.
    pub failed: usize,
    /// The number of the first of them, from 0.
    pub first_failure: Option<usize>,
    /// The largest ‖b - A x‖ / (‖A‖ ‖x‖ + ‖b‖), in the ∞-norm, of any column of any system whose
    /// status is 0. A sound solution gives a small multiple of machine epsilon, and one with a NaN
    /// gives a NaN. `None` unless a solution was verified.
    pub backward_error: Option<f64>,
}

/// The tallies of a solver that no call is using. The first is made when a summary is asked for.
#[derive(Debug, Default)]
pub(crate) struct Tallies(Mutex<Vec<Tally>>);

impl Tallies {
    /// Summarises the operands of `call` on `device`. They are only read.
    pub(crate) fn summarise(
        &self,
        call: &Call<'_>,
        device: &Device,
        host: &Device,
        stream: Option<&Stream>,
        settings: &Settings,
    ) -> Result<Summary> {
        let is_there = |stream: &Stream| stream.device().id() == device.id();
        let stream = stream.filter(|it| is_there(it));
        stream.map_or(Ok(()), |it| check_not_capturing(it, "summarise a batch, which blocks"))?;
        let idle = lock(&self.0).extract_if(.., |tally| is_there(&tally.stream)).next();
        let mut tally = idle.map_or_else(|| Tally::new(device, settings), Ok)?;
        // After an error its reducers may hold a part of this batch, so it is not kept.
        let summary = tally.summarise(call, host, stream, settings);
        // A copy may still be reading the caller's memory.
        let summary =
            summary.inspect_err(|_| drop(stream.unwrap_or(&tally.stream).synchronize()))?;
        lock(&self.0).push(tally);
        Ok(summary)
    }
}

/// What a summary needs on one device.
#[derive(Debug)]
struct Tally {
    /// For a solver that is not on a stream.
    stream: Stream,
    stages: Stages,
    failed: Measure<i64>,
    first_failure: Measure<i64>,
    backward_error: Measure<f64>,
}

impl Tally {
    fn new(device: &Device, settings: &Settings) -> Result<Self> {
        let backward_error = format!("backward_error_{}", settings.scalar.name());
        Ok(Self {
            stream: device.stream()?,
            stages: Default::default(),
            failed: Measure::new("count_failures".into(), Reduction::Sum),
            first_failure: Measure::new("first_failure".into(), Reduction::Min),
            backward_error: Measure::new(backward_error, Reduction::Max),
        })
    }

    fn summarise(
        &mut self,
        call: &Call<'_>,
        host: &Device,
        stream: Option<&Stream>,
        &Settings { chunk_bytes, .. }: &Settings,
    ) -> Result<Summary> {
        let stream = stream.unwrap_or(&self.stream);
        // On a GPU, the operands that are in host memory are sent a chunk at a time.
        let is_host = stream.device().is_host();
        let len = if is_host {
            call.systems().next_power_of_two()
        } else {
            call.chunk_systems(chunk_bytes)
        };
        let mut summary = Summary::default();
        for index in 0..call.systems().div_ceil(len) {
            let piece = match call.piece(index, len) {
                piece if is_host => Some(piece),
                piece => self.stages.send(stream, &piece, |_| false, host)?,
            };
            let Some(piece) = piece else { continue };
            let (systems, nrhs) = (piece.systems(), piece.dims().nrhs);
            let mask = piece.mask.unwrap_or(Operand::unused(ScalarKind::I32)).pointer(false)?;
            let status = [piece[Role::Status].pointer(false)?, mask];
            if nrhs > 0 {
                let argument = |param| match param {
                    Param::Data(role) => piece[role].pointer(false),
                    Param::Op => Ok(Arg::value(piece.op.code())),
                    _ => Ok(shape_argument(&piece, param)),
                };
                let args = Param::of_backward_error().into_iter().map(argument);
                let args: Vec<_> = args.chain([Ok(mask)]).collect::<Result<_>>()?;
                // SAFETY: the kernel reads only the entries and statuses of the piece's systems.
                unsafe { self.backward_error.feed(stream, systems.saturating_mul(nrhs), &args)? };
            }
            // SAFETY: both kernels read only the piece's statuses and mask.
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
