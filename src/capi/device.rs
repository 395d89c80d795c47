//! The opaque device handle: a placement, and a dispatcher for each type and size in use.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};

use lanesolve_ops::{Dims, Scalar};
use lanesolve_runtime::internals::{WorkerLease, lock};
use lanesolve_runtime::{Device, Stream};

use super::failure::{Failure, Outcome, code, guard, lend};
use crate::dispatch::Dispatcher;
use crate::placement::Placement;
use crate::settings::Settings;
use crate::{MAX_ORDER, Options};

// Calls share the lock; a change of threads replaces what it holds.
/// A device, with the kernels and memory that its calls reuse.
#[doc(alias = "lanesolve_device")]
pub(super) struct Handle(RwLock<Solvers>, WorkerLease);

pub(super) struct Solvers {
    /// No other has had this number, though one may have had this address.
    pub(super) serial: u64,
    pub(super) host_stream: Stream,
    options: Options,
    placement: Arc<Placement>,
    /// Those for square matrices are found without a lock.
    square: Box<[[OnceLock<Arc<Dispatcher>>; MAX_ORDER]]>,
    others: Mutex<HashMap<(Scalar, Dims), Arc<Dispatcher>>>,
}

impl Solvers {
    fn new(placement: Placement, options: Options) -> Outcome<Self> {
        static MADE: AtomicU64 = AtomicU64::new(0);
        Ok(Self {
            serial: MADE.fetch_add(1, Ordering::Relaxed),
            host_stream: placement.host.stream()?,
            options,
            placement: Arc::new(placement),
            square: Scalar::ALL.iter().map(|_| [const { OnceLock::new() }; _]).collect(),
            others: Mutex::default(),
        })
    }

    #[inline]
    pub(super) fn dispatcher(
        &self,
        scalar: Scalar,
        size: Dims,
    ) -> Outcome<Cow<'_, Arc<Dispatcher>>> {
        match self.place(scalar, size).and_then(OnceLock::get) {
            Some(dispatcher) => Ok(Cow::Borrowed(dispatcher)),
            None => self.other_dispatcher(scalar, size).map(Cow::Owned),
        }
    }

    #[inline]
    fn place(&self, scalar: Scalar, size: Dims) -> Option<&OnceLock<Arc<Dispatcher>>> {
        let place = self.square[scalar as usize].get(size.n.wrapping_sub(1));
        place.filter(|_| size == Dims::square(size.n, 0))
    }

    #[cold]
    fn other_dispatcher(&self, scalar: Scalar, size: Dims) -> Outcome<Arc<Dispatcher>> {
        let mut others = lock(&self.others);
        if let Some(dispatcher) = others.get(&(scalar, size)) {
            return Ok(dispatcher.clone());
        }
        let settings = Settings::new(scalar, size, &self.options)?;
        let dispatcher = Arc::new(Dispatcher::new(self.placement.clone(), settings)?);
        Ok(match self.place(scalar, size) {
            Some(place) => place.get_or_init(|| dispatcher).clone(),
            None => others.entry((scalar, size)).or_insert(dispatcher).clone(),
        })
    }

    /// The device of streams and device memory, to which a batch that is worth a GPU goes too.
    pub(super) fn device(&self) -> Outcome<&Device> {
        Ok(self.placement.accelerator()?)
    }

    /// The caller's stream, for a call whose view `name` is in device memory.
    ///
    /// # Safety
    /// `raw` must be null, or a stream of the GPU that outlives the result.
    pub(super) unsafe fn stream(&self, name: &str, raw: *mut c_void) -> Outcome<Stream> {
        let device = self.device()?;
        if device.is_host() {
            let message = format!("{name} is in device memory, but the device is the host");
            return Err(Failure(code::ERROR_UNAVAILABLE, message));
        }
        // SAFETY: passed on from the caller.
        Ok(unsafe { device.foreign_stream(raw) }?)
    }
}

/// Runs the body of an export that takes a device.
#[inline(always)]
pub(super) fn with(device: Option<&Handle>, body: impl FnOnce(&Solvers) -> Outcome) -> c_int {
    guard(|| {
        let handle = device.ok_or_else(|| Failure::null("device"))?;
        body(&handle.0.read().unwrap_or_else(PoisonError::into_inner))
    })
}

thread_local! {
    static TEXT: RefCell<CString> = RefCell::default();
}

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub(super) extern "C" fn lanesolve_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Opens "auto", `"host[:ISA]"`, `"cuda[:N]"` or `"hip[:N]"`, where N may be "local-rank". A null
/// `selector` means `LANESOLVE_DEVICE`, or else "auto". "auto" solves small host batches on the
/// CPU, and looks for a GPU only when one is needed. On failure `*device` is null.
#[unsafe(no_mangle)]
pub(super) unsafe extern "C" fn lanesolve_open(
    selector: *const c_char,
    device: *mut *mut Handle,
) -> c_int {
    guard(|| {
        if device.is_null() {
            return Err(Failure::null("device"));
        }
        // SAFETY: the header asks for a place to write, and for a C string or null.
        let selector = unsafe {
            device.write(ptr::null_mut());
            (!selector.is_null()).then(|| CStr::from_ptr(selector).to_string_lossy())
        };
        let options = selector.map_or(Options::new(), |it| Options::new().device(it));
        let solvers = Solvers::new(Placement::new(&options)?, options)?;
        let handle = Box::new(Handle(RwLock::new(solvers), WorkerLease::default()));
        // SAFETY: as above.
        unsafe { device.write(Box::into_raw(handle)) };
        Ok(())
    })
}

/// Sets the number of CPU threads, of which the caller's is one. With 0, the default, it is
/// `LANESOLVE_THREADS`, `OMP_NUM_THREADS` or one per core, and 1 inside an OpenMP parallel region.
/// It waits for the device's calls on other threads.
#[unsafe(no_mangle)]
pub(super) extern "C" fn lanesolve_set_threads(device: Option<&Handle>, threads: usize) -> c_int {
    guard(|| {
        let handle = device.ok_or_else(|| Failure::null("device"))?;
        let mut solvers = handle.0.write().unwrap_or_else(PoisonError::into_inner);
        if solvers.options.threads != threads {
            let placement = solvers.placement.with_threads(threads)?;
            *solvers = Solvers::new(placement, solvers.options.clone().threads(threads))?;
        }
        Ok(())
    })
}

/// Describes where large batches go, such as "cuda:0 (NVIDIA H100, sm_90)"; null on failure.
/// The text lasts until this thread's next call of this function or of `lanesolve_warning`.
#[unsafe(no_mangle)]
pub(super) extern "C" fn lanesolve_describe(device: Option<&Handle>) -> *const c_char {
    let mut text = ptr::null();
    with(device, |solvers| {
        text = lend(&TEXT, &solvers.device()?.facts().to_string());
        Ok(())
    });
    text
}

/// Why "auto" passed over a GPU, for `index` 0, 1, ...; null after the last. The library prints
/// nothing itself. The text lasts as long as that of `lanesolve_describe`.
#[unsafe(no_mangle)]
pub(super) extern "C" fn lanesolve_warning(device: Option<&Handle>, index: usize) -> *const c_char {
    let mut text = ptr::null();
    with(device, |solvers| {
        if let Some(warning) = solvers.placement.warnings().get(index) {
            text = lend(&TEXT, &warning.to_string());
        }
        Ok(())
    });
    text
}

/// Waits for a stream, and reports any failure of the calls that were enqueued on it.
#[unsafe(no_mangle)]
pub(super) unsafe extern "C" fn lanesolve_synchronize(
    device: Option<&Handle>,
    stream: *mut c_void,
) -> c_int {
    // SAFETY: the header asks for a stream of the device.
    with(device, |solvers| Ok(unsafe { solvers.device()?.foreign_stream(stream) }?.synchronize()?))
}

/// Closes a device that no other thread is using. Enqueued work still runs, and the call may wait
/// for it. Once the last device is closed, none of our threads is left. Null is ignored.
#[unsafe(no_mangle)]
pub(super) extern "C" fn lanesolve_close(device: Option<Box<Handle>>) {
    guard(|| {
        drop(device);
        Ok(())
    });
}
