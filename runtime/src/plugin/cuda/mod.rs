//! NVIDIA GPUs, through the CUDA driver API and each device's primary context.

mod sys;

use std::ffi::c_void;
use std::path::PathBuf;
use std::ptr;

use self::sys::CUdevice_attribute::*;
use self::sys::CUjit_option::{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
use super::gpu::{self, Status, call, common_methods};
use super::interface::{
    Driver, Handle, Loaded, Memory, Outcome, Plugin, Route, Space, ThreadState,
};
use super::loader;
use crate::abi::Kernel;
use crate::facts::{Isa, Version};
use crate::{Architecture, Backend, DeviceId, Error, Facts, Grid, Result};

const BACKEND: Backend = Backend::Cuda;

/// The driver's own name comes first. The plain one is for linking, and the toolkit's stub has it too.
const LIBRARIES: [&str; 2] = ["libcuda.so.1", "libcuda.so"];

/// The first with cuDevicePrimaryCtxRelease_v2.
const OLDEST: Version = Version(11, 0);

/// What the toolkit's link-time stub answers to everything.
const STUB_LIBRARY: Status = 34;

/// The errors that ruin a context: memory errors that are uncorrectable or contained; an illegal
/// address; a timeout; an assertion; stack, instruction and address faults; a failed launch; leaked
/// tensor memory; a client that its MPS server ended; an error in an external device.
const FATAL: [Status; 14] = [214, 226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911];

const PINNED: u32 = sys::CU_MEMHOSTALLOC_PORTABLE | sys::CU_MEMHOSTALLOC_DEVICEMAP;

pub(super) struct Library {
    api: sys::Api,
    version: Version,
    has_devices: bool,
}

impl Library {
    pub(super) fn load() -> Result<Self> {
        let (mut this, versioned) =
            loader::load(BACKEND, &LIBRARIES.map(PathBuf::from), Self::accept)?;
        // SAFETY: the flags must be 0.
        match unsafe { (this.api.cuInit)(0) } {
            gpu::NO_DEVICE => this.has_devices = false,
            init => (this.check("cuInit", init).and(this.check("cuDriverGetVersion", versioned)))
                .map_err(|failure| failure.into_error(BACKEND))?,
        }
        Ok(this)
    }

    /// Checks a library's version and symbols. It also gives the status of the version's query.
    fn accept(library: libloading::Library) -> Result<(Self, Status)> {
        // SAFETY: the function has that type in every version.
        let (status, number) = unsafe { loader::version(BACKEND, &library, "cuDriverGetVersion")? };
        let version = Version(number / 1000, number % 1000 / 10);
        if status == STUB_LIBRARY {
            let reason =
                "the library that was found is the toolkit's stub, not a driver".to_owned();
            return Err(Error::NoDriver { backend: BACKEND, reason });
        }
        if status == gpu::SUCCESS && version < OLDEST {
            let (found, supported) = (version.to_string(), "11.0 or later");
            return Err(Error::DriverVersion { backend: BACKEND, found, supported });
        }

        // SAFETY: it is a CUDA driver, and is never unloaded.
        let api = unsafe { sys::Api::new(&library) };
        let api = api.map_err(|error| loader::missing_symbol(BACKEND, &error))?;
        Ok((Self { api, version, has_devices: true }, status))
    }

    #[inline]
    fn check(&self, call: &'static str, status: Status) -> Outcome {
        if status == gpu::SUCCESS {
            return Ok(());
        }
        let mut name = ptr::null();
        // SAFETY: the driver writes a static C string, or leaves null.
        unsafe {
            (self.api.cuGetErrorName)(status, &raw mut name);
            Err(gpu::failure(call, status, name, &FATAL))
        }
    }

    fn device(&self, ordinal: u32) -> Outcome<sys::CUdevice> {
        // SAFETY: it writes a local.
        unsafe { call!(self.cuDeviceGet(out, ordinal.cast_signed())) }
    }
}

impl Driver for Library {
    fn count(&self) -> Outcome<u32> {
        if !self.has_devices {
            return Ok(0);
        }
        // SAFETY: it writes a local.
        unsafe { call!(self.cuDeviceGetCount(out)) }.map(i32::cast_unsigned)
    }

    fn facts(&self, ordinal: u32) -> Outcome<Facts> {
        let device = self.device(ordinal)?;
        let mut name = [0; 256];
        // SAFETY: they write a local, and at most the length of `name`.
        let memory_bytes = unsafe {
            call!(self.cuDeviceGetName(name.as_mut_ptr(), name.len() as i32, device))?;
            call!(self.cuDeviceTotalMem_v2(out, device))? as u64
        };
        let ask = |attribute| {
            // SAFETY: it writes a local.
            unsafe { call!(self.cuDeviceGetAttribute(out, attribute, device)) }
                .map(i32::cast_unsigned)
        };
        let sm = 10 * ask(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
            + ask(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        Ok(Facts {
            id: DeviceId { backend: BACKEND, ordinal },
            name: gpu::text(&name),
            architecture: Architecture(Isa::Nvidia { sm, driver: self.version }),
            memory_bytes,
            multiprocessors: ask(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            max_block_lanes: ask(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            max_shared_bytes: ask(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?,
            max_blocks: ask(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?,
            cooperative: ask(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH)? != 0,
        })
    }

    fn open(&'static self, ordinal: u32) -> Outcome<Box<dyn Plugin>> {
        let device = self.device(ordinal)?;
        let attribute = CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS;
        // SAFETY: it writes a local.
        let reaches_pageable =
            unsafe { call!(self.cuDeviceGetAttribute(out, attribute, device))? } != 0;
        // SAFETY: it writes a local.
        let context = Handle::of(unsafe { call!(self.cuDevicePrimaryCtxRetain(out, device))? });
        Ok(Box::new(Cuda { library: self, device, context, reaches_pageable }))
    }
}

/// One reference to a device's primary context.
struct Cuda {
    library: &'static Library,
    device: sys::CUdevice,
    context: Handle,
    /// Whether its kernels can use any memory of the process, as on Grace Hopper.
    reaches_pageable: bool,
}

impl Drop for Cuda {
    fn drop(&mut self) {
        // SAFETY: `open` retained it, and no thread is between `enter` and `leave`.
        unsafe { (self.library.api.cuDevicePrimaryCtxRelease_v2)(self.device) };
    }
}

impl Cuda {
    /// Returns what was current on this thread, if that was something else.
    fn make_current(&self) -> Outcome<Option<Handle>> {
        let library = self.library;
        // SAFETY: it writes a local.
        let previous = Handle::of(unsafe { call!(library.cuCtxGetCurrent(out))? });
        if previous == self.context {
            return Ok(None);
        }
        // SAFETY: we hold a reference to the context.
        unsafe { call!(library.cuCtxSetCurrent(self.context.pointer()))? };
        Ok(Some(previous))
    }

    /// Safety: `previous` must have come from `make_current`, on this thread.
    unsafe fn restore_current(&self, previous: Handle) -> Outcome {
        let library = self.library;
        // SAFETY: passed on from the caller. Null pops ours, if the thread had no context.
        unsafe { call!(library.cuCtxSetCurrent(previous.pointer())) }
    }
}

impl Plugin for Cuda {
    fn reaches_pageable(&self) -> bool {
        self.reaches_pageable
    }

    fn is_mapped(&self, address: u64) -> Outcome<bool> {
        let (library, mut seen_at) = (self.library, 0u64);
        let mut attribute = sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_DEVICE_POINTER;
        let mut result = (&raw mut seen_at).cast();
        // SAFETY: it writes one local, with null for memory that this context cannot reach.
        unsafe {
            call!(library.cuPointerGetAttributes(1, &raw mut attribute, &raw mut result, address))?
        };
        Ok(seen_at == address)
    }

    fn load(&self, kernel: &'static Kernel) -> Outcome<Loaded> {
        let library = self.library;
        let (ptx, name) = gpu::unpack(kernel)?;
        let mut log = [0; 1024];
        let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        // A number is passed in place of the pointer, not behind it.
        let mut values = [log.as_mut_ptr() as *mut c_void, ptr::without_provenance_mut(log.len())];
        let (options, values) = (options.as_mut_ptr(), values.as_mut_ptr());
        // SAFETY: the text ends in NUL, both arrays have two entries, and the log has that size.
        let module = unsafe {
            call!(library.cuModuleLoadDataEx(out, ptx.as_ptr().cast(), 2, options, values))
        };
        let module = module.map_err(|mut failure| {
            failure.reason = format!("{} for kernel {}", failure.reason, kernel.name);
            failure.reason.extend(gpu::text(&log).lines().map(|line| format!("; {line}")));
            failure
        })?;
        // SAFETY: the module is loaded, and nobody else has it.
        let function = unsafe {
            call!(library.cuModuleGetFunction(out, module, name.as_ptr()))
                .inspect_err(|_| drop(call!(library.cuModuleUnload(module))))?
        };
        Ok(Loaded { module: Handle::of(module), function: Handle::of(function) })
    }

    unsafe fn unload(&self, loaded: Loaded) -> Outcome {
        let library = self.library;
        // SAFETY: the trait's contract.
        unsafe { call!(library.cuModuleUnload(loaded.module.pointer())) }
    }

    common_methods! {
        exchange_capture_mode: cuThreadExchangeStreamCaptureMode,
        capture_info: cuStreamGetCaptureInfo,
        synchronize: cuCtxSynchronize,
        memory_info: cuMemGetInfo_v2,
        device_memory: [cuMemAlloc_v2, cuMemFree_v2],
        pinned_memory: [cuMemHostAlloc(PINNED), cuMemHostGetDevicePointer_v2, cuMemFreeHost],
        copy: [cuMemcpyHtoDAsync_v2, cuMemcpyDtoHAsync_v2, cuMemcpyDtoDAsync_v2],
        fill: cuMemsetD32Async,
        create_stream: cuStreamCreate(sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32),
        destroy_stream: cuStreamDestroy_v2,
        synchronize_stream: cuStreamSynchronize,
        create_event: cuEventCreate(sys::CUevent_flags::CU_EVENT_DISABLE_TIMING as u32),
        destroy_event: cuEventDestroy_v2,
        record: cuEventRecord,
        wait: cuStreamWaitEvent,
        query: cuEventQuery,
        synchronize_event: cuEventSynchronize,
        elapsed: cuEventElapsedTime,
        occupancy: cuOccupancyMaxActiveBlocksPerMultiprocessor,
        launch: [cuLaunchKernel, cuLaunchCooperativeKernel],
    }
}
