//! Devices and their properties.

use std::ffi::c_int;

use lanesolve_sim_core::{Driver, Error, Gpu};

use crate::call::{Out, Result, call, current, exports, give, make_current};

/// `hipDeviceProp_t` as ROCm 6.0 fixed it. Fields that are not set here are zero.
#[repr(C, align(8))]
struct Properties([u8; 1472]);

impl Properties {
    fn of(driver: &Driver, gpu: &Gpu) -> Self {
        let (memory, pageable) = (driver.total_memory(), driver.reports_pageable_access());
        // The driver reports the features of a chip that has them.
        let bare = gpu.warp_lanes == 64 && !gpu.arch.contains(':');
        let arch = format!("{}{}", gpu.arch, if bare { ":sramecc+:xnack-" } else { "" });
        let text = |text: String| text.bytes().take(255).collect();
        let ints = |values: &[u32]| values.iter().flat_map(|value| value.to_ne_bytes()).collect();
        let size = |value: u64| value.to_ne_bytes().to_vec();
        let fields: [(usize, Vec<u8>); _] = [
            (0, text(gpu.name())),                      // name
            (288, size(memory)),                        // totalGlobalMem
            (296, size(gpu.block_shared_bytes.into())), // sharedMemPerBlock
            (308, ints(&[gpu.warp_lanes])),             // warpSize
            (320, ints(&[Gpu::MAX_BLOCK_LANES])),       // maxThreadsPerBlock
            (324, ints(&gpu.max_block)),                // maxThreadsDim
            (336, ints(&gpu.max_grid)),                 // maxGridSize
            (388, ints(&[gpu.processors])),             // multiProcessorCount
            (400, ints(&[1])),                          // canMapHostMemory
            (604, ints(&[1])),                          // unifiedAddressing
            (624, ints(&[gpu.processor_lanes])),        // maxThreadsPerMultiProcessor
            (672, ints(&[pageable.into()])),            // pageableMemoryAccess
            (688, ints(&[1])),                          // cooperativeLaunch
            (1160, text(arch)),                         // gcnArchName
        ];
        let mut properties = Self([0; _]);
        for (offset, bytes) in fields {
            properties.0[offset..][..bytes.len()].copy_from_slice(&bytes);
        }
        properties
    }
}

fn device(driver: &Driver, ordinal: c_int) -> Result<usize> {
    let device = ordinal.try_into().map_err(|_| Error::InvalidDevice)?;
    driver.gpu(device).map(|_| device)
}

#[unsafe(no_mangle)]
extern "C" fn hipGetDeviceCount(mut out: Out<c_int>) -> u32 {
    // Without devices the call fails, yet gives the count.
    if let Some(count) = &mut out {
        count.write(0);
    }
    call("hipGetDeviceCount", |driver| give(out, || Ok(driver.device_count() as c_int)))
}

exports! {
    fn hipGetDevicePropertiesR0600(out: Out<Properties>, ordinal: c_int) |driver| {
        give(out, || Ok(Properties::of(driver, driver.gpu(device(driver, ordinal)?)?)))
    }

    fn hipGetDevice(out: Out<c_int>) |_| {
        give(out, || Ok(current() as c_int))
    }

    fn hipSetDevice(ordinal: c_int) |driver| {
        device(driver, ordinal).map(make_current)
    }

    fn hipDeviceSynchronize() |driver| {
        driver.synchronise_device(current())
    }

    fn hipDeviceReset() |driver| {
        driver.reset(current())
    }
}
