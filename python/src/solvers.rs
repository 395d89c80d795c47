//! The one call into the library, and the solvers that it keeps from call to call.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{LazyLock, Mutex};
use std::{env, fmt, ptr};

use lanesolve::internals::ops::{Dims, Scalar};
use lanesolve::internals::{AnySolver, AnyView};
use lanesolve::runtime::Element;
use lanesolve::runtime::internals::lock;
use lanesolve::{Complex, Device, Layout, Options, Span, SpanMut, Stream, View, ViewMut};
use smallvec::SmallVec;

use crate::array::bounds;
use crate::dtype::Kind;
use crate::error::Result;
use crate::plan::{Plan, is_mask};
use crate::walk::Piece;

/// A GPU, as its backend's name and its number. It prints as a selector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Gpu(pub(crate) &'static str, pub(crate) i32);

/// A caller's stream, and its GPU.
pub(crate) struct Queue(Gpu, Stream);

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.0, self.1)
    }
}

impl Gpu {
    /// # Safety
    /// As for [`Device::foreign_stream`].
    pub(crate) unsafe fn queue(self, stream: usize) -> Result<Queue> {
        static OPEN: Cache<Gpu, Device> = Cache::new();
        let device = OPEN.get(self, || Ok(lanesolve::open(&self.to_string())?))?;
        // SAFETY: passed on from the caller.
        let stream = unsafe { device.foreign_stream(ptr::with_exposed_provenance_mut(stream)) }?;
        Ok(Queue(self, stream))
    }
}

/// Runs the plan's operation on one piece for each input and then for each output, on `queue` or
/// else on host memory.
///
/// # Safety
/// Each piece must be aligned, valid memory of that device until the work is done.
pub(crate) unsafe fn run(plan: &Plan, pieces: &[Piece], queue: Option<&Queue>) -> Result<()> {
    static HOST: LazyLock<Device> = LazyLock::new(Device::host);
    static SOLVERS: Cache<(Option<Gpu>, Scalar, Dims), AnySolver> = Cache::new();
    let (gpu, stream) = queue.map(|Queue(gpu, stream)| (*gpu, stream)).unzip();
    let device = stream.map_or(&*HOST, Stream::device);
    let mut views = SmallVec::<[Option<AnyView<'_>>; 5]>::new();
    for operand in plan.op.operands() {
        let piece =
            pieces.iter().find(|it| it.operand.role == operand.role && !is_mask(it.operand));
        // SAFETY: passed on from the caller.
        views.push(piece.map(|piece| unsafe { any_view(piece, device) }).transpose()?);
    }
    let mask = match pieces.iter().find(|piece| is_mask(piece.operand)) {
        // SAFETY: passed on from the caller.
        Some(mask) => Some(unsafe { input::<i32>(mask, device) }?),
        None => None,
    };
    let (scalar, size) = (plan.scalar, Dims { nrhs: 0, ..plan.dims });
    let new = || Ok(AnySolver::new(scalar, size, &options(gpu))?);
    let solver = SOLVERS.get((gpu, scalar, size), new)?;
    Ok(solver.run_masked(plan.op, plan.flags, plan.tolerance, &views, mask, stream)?)
}

/// Host arrays stay on the CPU unless the environment says otherwise. Python programs often fork,
/// which a GPU's driver does not survive.
fn options(gpu: Option<Gpu>) -> Options {
    match gpu {
        Some(gpu) => Options::new().device(gpu.to_string()),
        None if env::var_os("LANESOLVE_DEVICE").is_some_and(|it| !it.is_empty()) => Options::new(),
        None => Options::new().device("host"),
    }
}

/// # Safety
/// As for [`run`].
unsafe fn any_view<'a>(piece: &Piece, device: &'a Device) -> Result<AnyView<'a>> {
    let view = match (piece.dtype.kind, piece.dtype.bytes) {
        (Kind::Float, 4) => view::<f32>,
        (Kind::Float, 8) => view::<f64>,
        (Kind::Complex, 8) => view::<Complex<f32>>,
        (Kind::Complex, 16) => view::<Complex<f64>>,
        (Kind::Signed, 4) => view::<i32>,
        _ => unreachable!("no kernel takes {}", piece.dtype),
    };
    // SAFETY: passed on from the caller.
    unsafe { view(piece, device) }
}

/// # Safety
/// As for [`run`], and the piece's elements must be `T`.
unsafe fn view<'a, T: Element>(piece: &Piece, device: &'a Device) -> Result<AnyView<'a>> {
    if !piece.operand.is_output() {
        // SAFETY: passed on from the caller.
        return Ok(unsafe { input::<T>(piece, device) }?.into());
    }
    let (start, len, layout) = lay_out::<T>(piece);
    // SAFETY: the caller vouches for the entries, and the gaps between them are never touched.
    Ok(ViewMut::new(unsafe { SpanMut::foreign(device, start, len) }, layout)?.into())
}

/// # Safety
/// As for [`view`].
unsafe fn input<'a, T: Element>(piece: &Piece, device: &'a Device) -> Result<View<'a, T>> {
    let (start, len, layout) = lay_out::<T>(piece);
    // SAFETY: as in `view`.
    Ok(View::new(unsafe { Span::foreign(device, start, len) }, layout)?)
}

/// The start and the length of the memory that holds a piece, and its layout there.
fn lay_out<T>(piece: &Piece) -> (*mut T, usize, Layout) {
    let [systems, rows, columns] = piece.shape;
    let [system, row, column] = piece.strides.map(|bytes| bytes / size_of::<T>() as isize);
    // An axis with one element takes the stride of a packed array, which kernels move fastest.
    let column = if columns == 1 { 1 } else { column };
    let row = if rows == 1 { columns as isize } else { row };
    let system = if systems == 1 { (rows * columns) as isize } else { system };

    let bytes = bounds(piece.address, piece.dtype, &piece.shape, &piece.strides);
    let layout = Layout::new(systems, rows, columns).strided(system, row, column);
    let layout = layout.offset((piece.address - bytes.start) / size_of::<T>());
    (ptr::with_exposed_provenance_mut(bytes.start), bytes.len() / size_of::<T>(), layout)
}

/// Things that are made once, and last as long as the process.
struct Cache<K, V: 'static>(LazyLock<Mutex<HashMap<K, &'static V>>>);

impl<K: Eq + Hash, V> Cache<K, V> {
    const fn new() -> Self {
        Self(LazyLock::new(Mutex::default))
    }

    /// The lock is not held while `make` runs, which may take as long as loading a driver.
    fn get(&self, key: K, make: impl FnOnce() -> Result<V>) -> Result<&'static V> {
        if let Some(&value) = lock(&self.0).get(&key) {
            return Ok(value);
        }
        let value = make()?;
        Ok(*lock(&self.0).entry(key).or_insert_with(|| Box::leak(Box::new(value))))
    }
}
