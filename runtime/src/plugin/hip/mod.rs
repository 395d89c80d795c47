//! AMD GPUs, through version 6 or 7 of the HIP runtime.
//!
//! Versions here are HIP's own, as `hipRuntimeGetVersion` gives them, and not those of ROCm.

#[rustfmt::skip]
#[allow(warnings, unreachable_pub, clippy::all, clippy::undocumented_unsafe_blocks)]
mod sys;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Mutex;

use super::gpu::{self, Status, call, common_methods};
use super::interface::{
    Driver, Handle, Loaded, Memory, Outcome, Plugin, Route, Space, ThreadState,
};
use super::loader;
use crate::abi::Kernel;
use crate::facts::{Isa, Version};
use crate::lock::lock;
use crate::{Architecture, Backend, DeviceId, Error, Facts, Grid, Result};

const BACKEND: Backend = Backend::Hip;

/// The errors that ruin a device. CUDA has more, and its 911 is a harmless error here.
const FATAL: [Status; 5] = {
    use sys::hipError_t::*;
    [
        hipErrorECCNotCorrectable,
        hipErrorIllegalAddress,
        hipErrorLaunchTimeOut,
        hipErrorAssert,
        hipErrorLaunchFailure,
    ]
};

/// Pinned memory is coherent, so that a fault word reaches the host even if its kernel then traps.
const PINNED: u32 =
    sys::hipHostMallocPortable | sys::hipHostMallocMapped | sys::hipHostMallocCoherent;

/// The libraries to try: under `ROCM_PATH`, on the loader's path, and where ROCm installs itself.
///
/// The plain name comes last, since it can lead to any version. Once an old HIP has been loaded,
/// a new one would be given the old one's dependencies.
fn libraries() -> Vec<PathBuf> {
    let root = std::env::var_os("ROCM_PATH").filter(|root| !root.is_empty());
    let named = root.map(|root| PathBuf::from(root).join("lib"));
    let folders: Vec<_> =
        named.into_iter().chain(["", "/opt/rocm/lib"].map(PathBuf::from)).collect();
    let versioned = folders
        .iter()
        .flat_map(|it| ["libamdhip64.so.7", "libamdhip64.so.6"].map(|name| it.join(name)));
    versioned.chain(folders.iter().map(|it| it.join("libamdhip64.so"))).collect()
}

const _: () = assert!(size_of::<sys::hipDeviceProp_tR0600>() == 1472);

pub(super) struct Library {
    api: sys::Api,
    version: Version,
    has_devices: bool,
}

impl Library {
    pub(super) fn load() -> Result<Self> {
        let (mut this, versioned) = loader::load(BACKEND, &libraries(), Self::accept)?;
        // SAFETY: the flags must be 0.
        match unsafe { (this.api.hipInit)(0) } {
            // Without a GPU, some releases give one error and some the other.
            gpu::NO_DEVICE | sys::hipError_t::hipErrorInvalidDevice => this.has_devices = false,
            init => {
                (this.check("hipInit", init).and(this.check("hipRuntimeGetVersion", versioned)))
                    .map_err(|failure| failure.into_error(BACKEND))?
            }
        }
        Ok(this)
    }

    /// Checks a library's version and symbols. It also gives the status of the version's query.
    fn accept(library: libloading::Library) -> Result<(Self, Status)> {
        // SAFETY: the function has that type in every version.
        let (status, number) =
            unsafe { loader::version(BACKEND, &library, "hipRuntimeGetVersion")? };
        let version = Version(number / 10_000_000, number / 100_000 % 100);
        if status == gpu::SUCCESS && !matches!(version.0, 6 | 7) {
            let (found, supported) = (version.to_string(), "6 or 7");
            return Err(Error::DriverVersion { backend: BACKEND, found, supported });
        }

        // SAFETY: it is a HIP runtime, and is never unloaded.
        let api = unsafe { sys::Api::new(&library) };
        let api = api.map_err(|error| loader::missing_symbol(BACKEND, &error))?;
        Ok((Self { api, version, has_devices: true }, status))
    }

    #[inline]
    fn check(&self, call: &'static str, status: Status) -> Outcome {
        if status == gpu::SUCCESS {
            return Ok(());
        }
        // SAFETY: the name is a static C string.
        unsafe {
            // Otherwise the caller's own hipGetLastError would report our failure again.
            (self.api.hipGetLastError)();
            Err(gpu::failure(call, status, (self.api.hipGetErrorName)(status), &FATAL))
        }
    }
}

impl Driver for Library {
    fn count(&self) -> Outcome<u32> {
        let mut count = 0;
        // SAFETY: it writes a local.
        match self.has_devices.then(|| unsafe { (self.api.hipGetDeviceCount)(&raw mut count) }) {
            None | Some(gpu::NO_DEVICE) => Ok(0),
            Some(status) => self.check("hipGetDeviceCount", status).map(|()| count.cast_unsigned()),
        }
    }

    fn facts(&self, ordinal: u32) -> Outcome<Facts> {
        // SAFETY: it writes a local, whose layout the suffix of its name fixes.
        let device =
            unsafe { call!(self.hipGetDevicePropertiesR0600(out, ordinal.cast_signed()))? };
        let mut chip = gpu::text(&device.gcnArchName);
        chip.truncate(chip.find(':').unwrap_or(chip.len()));
        Ok(Facts {
            id: DeviceId { backend: BACKEND, ordinal },
            name: gpu::text(&device.name),
            architecture: Architecture(Isa::Amd { chip, driver: self.version }),
            memory_bytes: device.totalGlobalMem as u64,
            multiprocessors: device.multiProcessorCount.cast_unsigned(),
            max_block_lanes: device.maxThreadsPerBlock.cast_unsigned(),
            max_shared_bytes: device.sharedMemPerBlock.try_into().unwrap_or(u32::MAX),
            max_blocks: device.maxGridSize[0].cast_unsigned(),
            cooperative: device.cooperativeLaunch != 0,
        })
    }

    fn open(&'static self, ordinal: u32) -> Outcome<Box<dyn Plugin>> {
        let device = ordinal.cast_signed();
        // SAFETY: as in `facts`.
        let properties = unsafe { call!(self.hipGetDevicePropertiesR0600(out, device))? };
        let reaches_pageable = properties.pageableMemoryAccess != 0;
        Ok(Box::new(Hip { library: self, device, reaches_pageable, code: Mutex::default() }))
    }
}

struct Hip {
    library: &'static Library,
    device: i32,
    /// Whether its kernels can use any memory of the process, as on an MI300A with XNACK.
    reaches_pageable: bool,
    /// The code object of each module: HIP does not promise to copy it.
    code: Mutex<HashMap<Handle, Vec<u8>>>,
}

impl Hip {
    /// Returns what was current on this thread, if that was something else.
    fn make_current(&self) -> Outcome<Option<Handle>> {
        let library = self.library;
        // SAFETY: it writes a local.
        let previous = unsafe { call!(library.hipGetDevice(out))? };
        if previous == self.device {
            return Ok(None);
        }
        // SAFETY: it takes a number.
        unsafe { call!(library.hipSetDevice(self.device))? };
        Ok(Some(Handle(previous as usize)))
    }

    /// Safety: `previous` must have come from `make_current`, on this thread.
    unsafe fn restore_current(&self, previous: Handle) -> Outcome {
        let library = self.library;
        // SAFETY: it takes a number.
        unsafe { call!(library.hipSetDevice(previous.0 as i32)) }
    }
}

impl Plugin for Hip {
    fn reaches_pageable(&self) -> bool {
        self.reaches_pageable
    }

    fn is_mapped(&self, address: u64) -> Outcome<bool> {
        let (library, mut attributes) = (self.library, sys::hipPointerAttribute_t::default());
        // SAFETY: it writes a local, and does not follow the address.
        let status =
            unsafe { (library.api.hipPointerGetAttributes)(&raw mut attributes, address as _) };
        match library.check("hipPointerGetAttributes", status) {
            // For memory that HIP does not know, some releases give this error and others give null.
            Err(failure) if status != sys::hipError_t::hipErrorInvalidValue => Err(failure),
            _ => Ok(!attributes.devicePointer.is_null()),
        }
    }

    fn load(&self, kernel: &'static Kernel) -> Outcome<Loaded> {
        let library = self.library;
        let (code, name) = gpu::unpack(kernel)?;
        // SAFETY: the code object is complete, and outlives the module.
        let (module, function) = unsafe {
            let module = call!(library.hipModuleLoadData(out, code.as_ptr().cast()))?;
            let function = call!(library.hipModuleGetFunction(out, module, name.as_ptr()))
                .inspect_err(|_| drop(call!(library.hipModuleUnload(module))))?;
            (Handle::of(module), Handle::of(function))
        };
        lock(&self.code).insert(module, code);
        Ok(Loaded { module, function })
    }

    unsafe fn unload(&self, loaded: Loaded) -> Outcome {
        let library = self.library;
        // SAFETY: the trait's contract.
        unsafe { call!(library.hipModuleUnload(loaded.module.pointer()))? };
        lock(&self.code).remove(&loaded.module);
        Ok(())
    }

    common_methods! {
        exchange_capture_mode: hipThreadExchangeStreamCaptureMode,
        capture_info: hipStreamGetCaptureInfo,
        synchronize: hipDeviceSynchronize,
        memory_info: hipMemGetInfo,
        device_memory: [hipMalloc, hipFree],
        pinned_memory: [hipHostMalloc(PINNED), hipHostGetDevicePointer, hipHostFree],
        copy: [hipMemcpyHtoDAsync, hipMemcpyDtoHAsync, hipMemcpyDtoDAsync],
        fill: hipMemsetD32Async,
        create_stream: hipStreamCreateWithFlags(sys::hipStreamNonBlocking),
        destroy_stream: hipStreamDestroy,
        synchronize_stream: hipStreamSynchronize,
        create_event: hipEventCreateWithFlags(sys::hipEventDisableTiming),
        destroy_event: hipEventDestroy,
        record: hipEventRecord,
        wait: hipStreamWaitEvent,
        query: hipEventQuery,
        synchronize_event: hipEventSynchronize,
        elapsed: hipEventElapsedTime,
        occupancy: hipModuleOccupancyMaxActiveBlocksPerMultiprocessor,
        launch: [hipModuleLaunchKernel, hipModuleLaunchCooperativeKernel],
    }
}
