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
        let missing = |error| loader::missing_symbol(BACKEND, &error);

        // The version comes first, since it explains why an old runtime lacks symbols.
        let mut number = 0;
        // SAFETY: the symbol has this type in every version, and writes a local.
        let status = unsafe {
            let get =
                library.get::<unsafe extern "C" fn(*mut i32) -> Status>("hipRuntimeGetVersion");
            get.map_err(missing)?(&raw mut number)
        };
        let number = number.cast_unsigned();
        let version = Version(number / 10_000_000, number / 100_000 % 100);
        if status == gpu::SUCCESS && !matches!(version.0, 6 | 7) {
            let (found, supported) = (version.to_string(), "6 or 7");
            return Err(Error::DriverVersion { backend: BACKEND, found, supported });
        }

        // SAFETY: it is a HIP runtime.
        let api = unsafe { sys::Api::from_library(library) }.map_err(missing)?;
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
            self.api.hipGetLastError();
            Err(gpu::failure(call, status, self.api.hipGetErrorName(status), &FATAL))
        }
    }
}

impl Driver for Library {
    fn count(&self) -> Outcome<u32> {
        let mut count = 0;
        // SAFETY: it writes a local.
        match self.has_devices.then(|| unsafe { self.api.hipGetDeviceCount(&raw mut count) }) {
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
    fn can_reach(&self, address: u64) -> Outcome<bool> {
        let (library, mut attributes) = (self.library, sys::hipPointerAttribute_t::default());
        // SAFETY: it writes a local, and does not follow the address.
        let status =
            unsafe { library.api.hipPointerGetAttributes(&raw mut attributes, address as _) };
        match library.check("hipPointerGetAttributes", status) {
            // For memory that HIP does not know, some releases give this error and others give null.
            Err(failure) if status != sys::hipError_t::hipErrorInvalidValue => Err(failure),
            _ => Ok(!attributes.devicePointer.is_null() || self.reaches_pageable),
        }
    }

    fn allocate(&self, space: Space, bytes: usize) -> Outcome<Memory> {
        let library = self.library;
        // Coherent, so that a fault word reaches the host even if its kernel then traps.
        let flags =
            sys::hipHostMallocPortable | sys::hipHostMallocMapped | sys::hipHostMallocCoherent;
        // SAFETY: they write locals, and free only what they have just allocated.
        unsafe {
            if space == Space::Device {
                let address = call!(library.hipMalloc(out, bytes))? as u64;
                return Ok(Memory { address, host: None, bytes });
            }
            let host = call!(library.hipHostMalloc(out, bytes, flags))?;
            let address = call!(library.hipHostGetDevicePointer(out, host, 0))
                .inspect_err(|_| drop(call!(library.hipHostFree(host))))?
                as u64;
            Ok(Memory { address, host: Some(Handle::of(host)), bytes })
        }
    }

    unsafe fn free(&self, memory: Memory) -> Outcome {
        let library = self.library;
        // SAFETY: the trait's contract.
        unsafe {
            match memory.host {
                Some(host) => call!(library.hipHostFree(host.pointer())),
                None => call!(library.hipFree(memory.address as _)),
            }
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
