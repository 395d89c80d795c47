//! cuBLAS's batched LU, from whichever of CUDA 12 and 13 the loader finds.
//!
//! cuBLAS stores matrices by columns, reaches them through arrays of pointers in device memory,
//! and overwrites them. It works in the thread's current context, which the runtime leaves unset
//! between its own calls. cudarc's bindings are not used, because they panic on a missing symbol.

use std::ffi::{c_int, c_void};
use std::marker::PhantomData;
use std::ptr;

use anyhow::{Context, Result, ensure};
use lanesolve::internals::ops::{Op, Role, Scalar};
use lanesolve::runtime::Element;
use lanesolve::{Buffer, Span, Stream};
use libloading::Library;

use super::work::{Operands, Task, Word};
use crate::timing::Rig;

/// The older first, since CUDA 13 dropped Volta.
const NAMES: [&str; 2] = ["libcublas.so.12", "libcublas.so.13"];

/// The batched routines of cuBLAS.
#[derive(Clone, Copy)]
enum Routine {
    Getrf,
    Getrs(Operation),
    Getri,
}

/// `cublasOperation_t`.
#[derive(Clone, Copy)]
enum Operation {
    Plain = 0,
    Transposed = 1,
    Adjoint = 2,
}

/// The calls with which cuBLAS does an operation, if it can.
fn routines(op: Op) -> Option<&'static [Routine]> {
    use {Operation::*, Routine::*};
    Some(match op {
        Op::SolveOne | Op::Solve => &[Getrf, Getrs(Plain)],
        Op::SolveTransposed => &[Getrf, Getrs(Transposed)],
        Op::Factor => &[Getrf],
        Op::SubstituteOne | Op::Substitute => &[Getrs(Plain)],
        Op::SubstituteTransposed => &[Getrs(Transposed)],
        Op::SolveAdjoint => &[Getrf, Getrs(Adjoint)],
        Op::SubstituteAdjoint => &[Getrs(Adjoint)],
        Op::Inverse => &[Getrf, Getri],
        _ => return None,
    })
}

type Handle = *mut c_void;
/// A pointer to device memory.
type Address = *mut c_void;

/// Calls a function of a library with arguments of these types. It must return a status of 0.
macro_rules! call {
    ($library:expr, $name:expr $(, $argument:expr => $type:ty)* $(,)?) => {{
        let name: &str = $name;
        match $library.get::<unsafe extern "C" fn($($type),*) -> c_int>(name) {
            Ok(function) => check(name, function($($argument),*)),
            Err(_) => Err(anyhow::anyhow!("the library lacks {name}")),
        }
    }};
}

fn check(name: &str, status: c_int) -> Result<()> {
    ensure!(status == 0, "{name} failed with status {status}");
    Ok(())
}

/// Loads a library for good: NVIDIA's start threads and register exit handlers.
fn load(name: &str) -> Option<&'static Library> {
    // SAFETY: a library of this name is NVIDIA's, whose initialisers have no preconditions.
    unsafe { Library::new(name) }.ok().map(|library| &*Box::leak(Box::new(library)))
}

/// Keeps a device's primary context, which the runtime uses too, current on this thread.
struct Current {
    driver: &'static Library,
    device: c_int,
    context: Handle,
}

impl Current {
    fn enter(ordinal: c_int) -> Result<Self> {
        let driver = load("libcuda.so.1").context("libcuda.so.1 does not load")?;
        let (mut device, mut context) = (0, ptr::null_mut());
        // SAFETY: these are the signatures of cuda.h. They write locals.
        unsafe {
            call!(driver, "cuDeviceGet", &raw mut device => *mut c_int, ordinal => c_int)?;
            call!(driver, "cuDevicePrimaryCtxRetain", &raw mut context => *mut Handle, device => c_int)?;
        }
        let this = Self { driver, device, context };
        // SAFETY: as above, and we hold a reference to the context.
        unsafe { call!(driver, "cuCtxSetCurrent", this.context => Handle)? };
        Ok(this)
    }
}

impl Drop for Current {
    fn drop(&mut self) {
        // SAFETY: these are the signatures of cuda.h, and the reference is ours.
        unsafe {
            let _ = call!(self.driver, "cuCtxSetCurrent", ptr::null_mut() => Handle);
            let _ = call!(self.driver, "cuDevicePrimaryCtxRelease_v2", self.device => c_int);
        }
    }
}

/// A cuBLAS handle that works on one stream.
pub(super) struct Cublas<'a> {
    library: &'static Library,
    handle: Handle,
    version: c_int,
    _current: Current,
    stream: PhantomData<&'a Stream>,
}

impl<'a> Cublas<'a> {
    /// `stream` is of a CUDA device. An error says why cuBLAS cannot be used.
    pub(super) fn open(stream: &'a Stream) -> Result<Self> {
        let library = (NAMES.into_iter().find_map(load))
            .with_context(|| format!("neither {} is on the library path", NAMES.join(" nor ")))?;
        let current = Current::enter(stream.device().id().ordinal.cast_signed())?;
        let mut handle = ptr::null_mut();
        // SAFETY: the signature is that of cublas_api.h. It writes a local.
        unsafe { call!(library, "cublasCreate_v2", &raw mut handle => *mut Handle)? };
        let mut this = Self { library, handle, version: 0, _current: current, stream: PhantomData };
        // SAFETY: as above. The handle is alive, and the stream outlives it.
        unsafe {
            call!(library, "cublasGetVersion_v2", handle => Handle, &raw mut this.version => *mut c_int)?;
            call!(library, "cublasSetStream_v2", handle => Handle, stream.as_raw() => Handle)?;
        }
        Ok(this)
    }

    pub(super) fn version(&self) -> String {
        format!("{}.{}.{}", self.version / 10000, self.version / 100 % 100, self.version % 100)
    }
}

impl Drop for Cublas<'_> {
    fn drop(&mut self) {
        // SAFETY: the signature is that of cublas_api.h, and the handle is ours.
        let _ = unsafe { call!(self.library, "cublasDestroy_v2", self.handle => Handle) };
    }
}

/// The memory in which cuBLAS works on a copy of a batch.
pub(super) struct Workspace<'a> {
    cublas: &'a Cublas<'a>,
    routines: &'static [Routine],
    task: Task,
    lu: Buffer<Word>,
    x: Buffer<Word>,
    lu_pointers: Buffer<u64>,
    x_pointers: Buffer<u64>,
    pivots: Buffer<i32>,
}

impl<'a> Workspace<'a> {
    /// There is none for an operation that cuBLAS lacks.
    pub(super) fn new(cublas: &'a Cublas, rig: &Rig, task: Task) -> Result<Option<Self>> {
        let Some(routines) = routines(task.op) else { return Ok(None) };
        let (device, Task { dims, systems, .. }) = (rig.device(), task);
        let (lu, x) = (device.buffer(task.words(Role::A))?, device.buffer(task.words(Role::X))?);
        let pointers = |to: &Buffer<Word>| {
            let (first, bytes) = (Span::from(to).address(), to.len() / systems * size_of::<Word>());
            rig.upload(&Vec::from_iter((0..systems).map(|it| first + (it * bytes) as u64)))
        };
        let (lu_pointers, x_pointers) = (pointers(&lu)?, pointers(&x)?);
        let pivots = device.buffer(systems * dims.n)?;
        Ok(Some(Self { cublas, routines, task, lu, x, lu_pointers, x_pointers, pivots }))
    }

    /// Runs `batch`, and gives the seconds of cuBLAS's calls alone: the copies that preserve the
    /// inputs are not charged to it.
    pub(super) fn run(
        &mut self,
        rig: &Rig,
        batch: &mut Operands,
        other: &mut Operands,
    ) -> Result<f64> {
        let (op, stream) = (self.task.op, &rig.stream);
        if op.reads(Role::B) {
            stream.copy(&batch[Role::B], &mut self.x)?;
        }
        if op.reads(Role::Pivots) {
            stream.copy(&batch[Role::Pivots], &mut self.pivots)?;
            // getrs gives no statuses.
            stream.fill(&mut batch[Role::Status], 0)?;
        }
        stream.copy(&batch[Role::A], &mut self.lu)?;
        // This displaces those copies from the caches. The batches are equal.
        stream.copy(&batch[Role::A], &mut other[Role::A])?;
        let seconds = rig.time(|| {
            self.routines.iter().try_for_each(|&it| self.enqueue(it, &batch[Role::Status]))
        });
        // The runtime does not know of cuBLAS's work, so no buffer may be dropped before it ends.
        stream.synchronize()?;
        stream.copy(if op == Op::Factor { &self.lu } else { &self.x }, &mut batch[Role::X])?;
        seconds
    }

    fn enqueue(&self, routine: Routine, status: &Buffer<i32>) -> Result<()> {
        let letter = match self.task.scalar {
            Scalar::F32 => 'S',
            Scalar::F64 => 'D',
            Scalar::C32 => 'C',
            Scalar::C64 => 'Z',
        };
        let name = |stem| format!("cublas{letter}{stem}Batched");
        let Cublas { library, handle, .. } = *self.cublas;
        let [systems, n, nrhs] = self.task.shape(Role::X);
        let (systems, n, nrhs) = (systems.try_into()?, n.try_into()?, nrhs.try_into()?);
        let (lu, x) = (address(&self.lu_pointers), address(&self.x_pointers));
        let (pivots, status) = (address(&self.pivots), address(status));
        // Unlike the other routines' statuses, getrs's is on the host, and reports a bad argument.
        let mut info = 0;
        // SAFETY: these are the signatures of cublas_api.h. Every array has the size that the task
        // implies, and all their uses are on the handle's stream.
        unsafe {
            match routine {
                Routine::Getrf => call!(
                    library, &name("getrf"), handle => Handle, n => c_int, lu => Address,
                    n => c_int, pivots => Address, status => Address, systems => c_int,
                ),
                Routine::Getrs(operation) => call!(
                    library, &name("getrs"), handle => Handle, operation as c_int => c_int,
                    n => c_int, nrhs => c_int, lu => Address, n => c_int, pivots => Address,
                    x => Address, n => c_int, &raw mut info => *mut c_int, systems => c_int,
                ),
                Routine::Getri => call!(
                    library, &name("getri"), handle => Handle, n => c_int, lu => Address,
                    n => c_int, pivots => Address, x => Address, n => c_int, status => Address,
                    systems => c_int,
                ),
            }?;
        }
        ensure!(info == 0, "{} refused its argument {}", name("getrs"), info.unsigned_abs());
        Ok(())
    }
}

fn address<T: Element>(buffer: &Buffer<T>) -> Address {
    ptr::without_provenance_mut(Span::from(buffer).address() as usize)
}
