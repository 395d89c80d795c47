//! The typed solver, and how it is made. Its operations are in `operations`.

use std::marker::PhantomData;
use std::sync::Arc;

use lanesolve_ops::{Dims, Flags, Op};
use lanesolve_runtime::abi::Kernel;
use lanesolve_runtime::{Device, Stream};

use crate::call::Call;
use crate::dispatch::Dispatcher;
use crate::field::scalar;
use crate::placement::Placement;
use crate::settings::Settings;
use crate::view::AnyView;
use crate::{Field, Options, Result, View};

/// Solves batches of systems of one size, in `f32`, `f64` or [`Complex`](crate::Complex) numbers.
///
/// It holds its kernels and their memory, so only the first call of each kind and size allocates,
/// apart from a few bytes in a call that is shared among threads. It is cheap to clone, and any
/// number of threads may call it at once.
///
/// # Operands
///
/// Each operand is a [`View`](crate::View) or a [`ViewMut`](crate::ViewMut), or converts to one:
/// a slice or a device buffer is a packed, row-major array of systems. The length of `status` is
/// the size of the batch. Operands may mix layouts, and host with device memory.
///
/// # Status
///
/// | Status | Meaning |
/// |---|---|
/// | 0 | solved |
/// | k from 1 to n | the pivot of step k is exactly zero: the matrix is singular |
/// | n + 1 | only with [`Options::check_pivots`]: a pivot is rounding noise, and the result is kept |
/// | -1 | a pivot or the solution is not finite, or a given swap of step k is not from k to n |
///
/// A failed system's solution or inverse is NaN throughout. It does not fail the call, and its
/// neighbours are untouched.
///
/// # Errors
///
/// Every operation fails, before it writes anything, if the shapes disagree or an operand is on
/// a device that the call cannot use. It also fails if the device does.
#[derive(Clone, Debug)]
pub struct Solver<T, S = Blocking> {
    pub(crate) dispatcher: Arc<Dispatcher>,
    pub(crate) timing: S,
    /// No `T` is stored, so whether a solver is `Sync` or `Unpin` must not depend on it.
    scalar: PhantomData<fn() -> T>,
}

/// The [`Timing`] of a solver whose calls return when their results are ready.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Blocking;

/// The [`Timing`] of a [`masked`](Solver::masked) solver, whose calls return when those of `S` do.
#[derive(Clone, Copy, Debug)]
pub struct Masked<'a, S = Blocking> {
    timing: S,
    mask: View<'a, i32>,
}

/// When a solver's calls return: [`Blocking`], or the `&Stream` of [`Solver::on`]. Either may be
/// [`Masked`].
pub trait Timing: sealed::Timing {}

impl Timing for Blocking {}
impl Timing for &Stream {}
impl<S: Timing> Timing for Masked<'_, S> {}

mod sealed {
    use super::{Blocking, Masked, Stream, View};

    pub trait Timing: Copy {
        fn stream(&self) -> Option<&Stream>;

        fn mask(&self) -> Option<View<'_, i32>> {
            None
        }
    }

    impl<S: Timing> Timing for Masked<'_, S> {
        fn stream(&self) -> Option<&Stream> {
            self.timing.stream()
        }

        fn mask(&self) -> Option<View<'_, i32>> {
            Some(self.mask)
        }
    }

    impl Timing for Blocking {
        fn stream(&self) -> Option<&Stream> {
            None
        }
    }

    impl Timing for &Stream {
        fn stream(&self) -> Option<&Stream> {
            Some(self)
        }
    }
}

impl<T: Field> Solver<T> {
    /// A solver for n x n systems on the default device: that of `LANESOLVE_DEVICE`, or `auto`.
    ///
    /// Under `auto`, data on a GPU is solved there. Host data goes to the first usable GPU only if
    /// the batch is large, and no driver is loaded until one is. The bits are the same either way.
    ///
    /// # Errors
    /// If `n` is not from 1 to [`MAX_ORDER`](crate::MAX_ORDER), or the device cannot be opened.
    pub fn new(n: usize) -> Result<Self> {
        Self::with_options(n, &Options::new())
    }

    /// [`Solver::new`], with a choice of device, threads and safeguards.
    ///
    /// ```
    /// # use lanesolve::{Options, Solver};
    /// let solver = Solver::<f32>::with_options(9, &Options::new().device("host").threads(1))?;
    /// # Ok::<(), lanesolve::Error>(())
    /// ```
    pub fn with_options(n: usize, options: &Options) -> Result<Self> {
        Self::rectangular(n, n, options)
    }

    /// A solver for matrices of m rows and n columns, for the methods that need no square.
    ///
    /// # Errors
    /// If a side is not from 1 to [`MAX_ORDER`](crate::MAX_ORDER), or the device cannot be opened.
    /// Each method has limits of its own, which its calls check.
    pub fn rectangular(m: usize, n: usize, options: &Options) -> Result<Self> {
        Self::sized(Dims { m, ..Dims::square(n, 0) }, options)
    }

    pub(crate) fn sized(size: Dims, options: &Options) -> Result<Self> {
        let settings = Settings::new(scalar::<T>(), size, options)?;
        Self::placed(Placement::new(options)?, settings)
    }

    /// [`Solver::new`] for a device that is open, which then does all of the solver's work.
    pub fn with_device(n: usize, device: &Device) -> Result<Self> {
        Self::with_kernel(Dims::square(n, 0), device, None)
    }

    /// [`Solver::with_device`], but it uses only the `forced` kernel if there is one.
    pub(crate) fn with_kernel(
        size: Dims,
        device: &Device,
        forced: Option<&'static Kernel>,
    ) -> Result<Self> {
        let settings = Settings { forced, ..Settings::new(scalar::<T>(), size, &Options::new())? };
        Self::placed(Placement::on(device), settings)
    }

    fn placed(placement: Placement, settings: Settings) -> Result<Self> {
        let dispatcher = Arc::new(Dispatcher::new(Arc::new(placement), settings)?);
        Ok(Self { dispatcher, timing: Blocking, scalar: PhantomData })
    }

    /// The same solver, working on `stream`. Making it allocates nothing.
    ///
    /// A call whose operands, status included, are all on the stream's GPU returns once it is
    /// enqueued, and never synchronises. A call with an operand in host memory runs after the
    /// stream's earlier work, and blocks.
    ///
    /// ```
    /// # use lanesolve::Solver;
    /// let device = lanesolve::open("auto")?;
    /// let (solver, stream) = (Solver::with_device(2, &device)?, device.stream()?);
    /// let (mut a, mut x, mut status) = (device.buffer(4)?, device.buffer(2)?, device.buffer(1)?);
    /// stream.upload(&[2.0, 1.0, 1.0, 3.0], &mut a)?;
    /// stream.upload(&[4.0, 7.0], &mut x)?;
    ///
    /// solver.on(&stream).solve_in_place(&a, &mut x, &mut status)?;
    ///
    /// let mut solution = [0.0; 2];
    /// stream.download(&x, &mut solution)?;
    /// assert_eq!(solution, [1.0, 2.0]);
    /// # Ok::<(), lanesolve::Error>(())
    /// ```
    pub fn on<'s>(&self, stream: &'s Stream) -> Solver<T, &'s Stream> {
        Solver { dispatcher: self.dispatcher.clone(), timing: stream, scalar: PhantomData }
    }

    /// The device that [`solve`](Self::solve) uses for a batch of this size in host memory.
    ///
    /// # Errors
    /// If the batch is worth a GPU, and the search for one fails.
    pub fn device_for(&self, systems: usize, nrhs: usize) -> Result<&Device> {
        self.dispatcher.for_host_data(Op::Solve, Dims::square(self.n(), nrhs), systems)
    }

    /// The GPUs that `auto` has refused so far, and why. The library prints nothing itself.
    pub fn warnings(&self) -> &[lanesolve_runtime::Error] {
        self.dispatcher.placement.warnings()
    }
}

impl<T: Field, S: Timing> Solver<T, S> {
    /// The order of its systems, or the columns of a rectangular matrix.
    #[inline]
    pub fn n(&self) -> usize {
        self.dispatcher.settings.dims.n
    }

    /// The rows of its matrices, which are [`n`](Self::n) unless it is [`rectangular`](Solver::rectangular).
    #[inline]
    pub fn m(&self) -> usize {
        self.dispatcher.settings.dims.m
    }

    /// The same solver, working only on the *active* systems: those whose entry of `mask` is not 0.
    /// Making it allocates nothing, and it replaces any earlier mask.
    ///
    /// The mask has one contiguous `i32` for each system, in host or device memory. An inactive
    /// system is neither read nor written, so its results and its status keep their values. A
    /// [`summary`](Self::summary) from this solver passes over it.
    ///
    /// ```
    /// let solver = lanesolve::Solver::new(1)?;
    /// let (mut x, mut status) = ([6.0; 3], [9; 3]);
    /// solver.masked(&[1, 0, 1]).solve_in_place(&[2.0, 0.0, 3.0], &mut x, &mut status)?;
    /// assert_eq!((x, status), ([3.0, 6.0, 2.0], [0, 9, 0]));
    /// # Ok::<(), lanesolve::Error>(())
    /// ```
    pub fn masked<'a>(&self, mask: impl Into<View<'a, i32>>) -> Solver<T, Masked<'a, S>> {
        let timing = Masked { timing: self.timing, mask: mask.into() };
        Solver { dispatcher: self.dispatcher.clone(), timing, scalar: PhantomData }
    }

    /// Runs any operation, on one view for each of its operands. See [`Call::new`].
    #[inline(always)]
    pub(crate) fn run(&self, op: Op, views: &[Option<AnyView<'_>>]) -> Result<()> {
        self.run_with(op, self.dispatcher.settings.flags, 0.0, views)
    }

    /// [`run`](Self::run), with other flags than those of the solver's options, and a
    /// [tolerance](lanesolve_ops::Param::Tolerance).
    #[inline(always)]
    pub(crate) fn run_with(
        &self,
        op: Op,
        flags: Flags,
        tolerance: f64,
        views: &[Option<AnyView<'_>>],
    ) -> Result<()> {
        let mut call = Call::new(op, scalar::<T>(), self.dispatcher.settings.dims, views)?;
        call.set_flags(flags, scalar::<T>())?;
        call.set_tolerance(tolerance)?;
        self.apply_mask(&mut call)?;
        self.dispatcher.run(&call, self.stream())
    }

    #[inline(always)]
    pub(crate) fn apply_mask<'a>(&'a self, call: &mut Call<'a>) -> Result<()> {
        match self.timing.mask() {
            Some(mask) => call.set_mask(&mask.into()),
            None => Ok(()),
        }
    }

    #[inline]
    pub(crate) fn stream(&self) -> Option<&Stream> {
        self.timing.stream()
    }
}
