//! cuBLAS's batched LU, from whichever of CUDA 12 and 13 the loader finds.
//!
//! cuBLAS stores matrices by columns, reaches them through arrays of pointers in device memory,
//! and overwrites them. It works in the thread's current context, which the runtime leaves unset
//! between its own calls. cudarc's bindings are not used, because they panic on a missing symbol.

use std::ffi::{c_int, c_void};
use std::marker::PhantomData;
use std::ptr;

use anyhow::{Context, Result, ensure};
use lanesolve::runtime::Element;
use lanesolve::{Buffer, Span, Stream};
use libloading::Library;

use crate::compute::Scalar;
use crate::timing::{Batch, Rig};

/// The older first, since CUDA 13 dropped Volta.
const NAMES: [&str; 2] = ["libcublas.so.12", "libcublas.so.13"];

/// `CUBLAS_OP_N`.
const NO_TRANSPOSE: c_int = 0;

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

/// The memory in which cuBLAS solves a copy of a batch.
pub(super) struct Workspace<'a, T> {
    cublas: &'a Cublas<'a>,
    n: c_int,
    systems: c_int,
    lu: Buffer<T>,
    x: Buffer<T>,
    lu_pointers: Buffer<u64>,
    x_pointers: Buffer<u64>,
    pivots: Buffer<i32>,
    has_run: bool,
}

impl<'a, T: Scalar> Workspace<'a, T> {
    pub(super) fn new(cublas: &'a Cublas, rig: &Rig, n: usize, systems: usize) -> Result<Self> {
        let device = rig.device();
        let (lu, x) = (device.buffer(systems * n * n)?, device.buffer(systems * n)?);
        let pointers = |to: &Buffer<T>| {
            let (first, bytes) = (Span::from(to).address(), to.len() / systems * size_of::<T>());
            rig.upload(&Vec::from_iter((0..systems).map(|it| first + (it * bytes) as u64)))
        };
        Ok(Self {
            cublas,
            n: n.try_into()?,
            systems: systems.try_into()?,
            lu_pointers: pointers(&lu)?,
            x_pointers: pointers(&x)?,
            pivots: device.buffer(systems * n)?,
            has_run: false,
            lu,
            x,
        })
    }

    /// Solves `batch`, and gives the seconds of the two calls alone: the copies that preserve the
    /// inputs are not charged to cuBLAS.
    pub(super) fn run(
        &mut self,
        rig: &Rig,
        batch: &mut Batch<T>,
        other: &mut Batch<T>,
    ) -> Result<f64> {
        if !std::mem::replace(&mut self.has_run, true) {
            // The first call loads its kernels.
            self.run(rig, other, batch)?;
        }
        rig.stream.copy(&batch.b, &mut self.x)?;
        rig.stream.copy(&batch.a, &mut self.lu)?;
        // This displaces those copies from the caches. The batches are equal.
        rig.stream.copy(&batch.a, &mut other.a)?;
        let seconds = rig.time(|| self.enqueue(&mut batch.status));
        // The runtime does not know of cuBLAS's work, so no buffer may be dropped before it ends.
        rig.stream.synchronize()?;
        rig.stream.copy(&self.x, &mut batch.x)?;
        seconds
    }

    fn enqueue(&mut self, status: &mut Buffer<i32>) -> Result<()> {
        let [getrf, getrs] = match size_of::<T>() {
            4 => ["cublasSgetrfBatched", "cublasSgetrsBatched"],
            _ => ["cublasDgetrfBatched", "cublasDgetrsBatched"],
        };
        let Self { cublas: &Cublas { library, handle, .. }, n, systems, .. } = *self;
        let (lu, x) = (address(&self.lu_pointers), address(&self.x_pointers));
        let (pivots, status) = (address(&self.pivots), address(status));
        // Unlike getrf's statuses, this one is on the host, and only reports a bad argument.
        let mut info = 0;
        // SAFETY: these are the signatures of cublas_api.h. Every array has the size that n and
        // `systems` imply, and all their uses are on the handle's stream.
        unsafe {
            call!(
                library, getrf, handle => Handle, n => c_int, lu => Address, n => c_int,
                pivots => Address, status => Address, systems => c_int,
            )?;
            call!(
                library, getrs, handle => Handle, NO_TRANSPOSE => c_int, n => c_int, 1 => c_int,
                lu => Address, n => c_int, pivots => Address, x => Address, n => c_int,
                &raw mut info => *mut c_int, systems => c_int,
            )?;
        }
        ensure!(info == 0, "{getrs} refused its argument {}", info.unsigned_abs());
        Ok(())
    }
}

fn address<T: Element>(buffer: &Buffer<T>) -> Address {
    ptr::without_provenance_mut(Span::from(buffer).address() as usize)
}
