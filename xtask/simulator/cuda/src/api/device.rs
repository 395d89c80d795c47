//! Devices and their primary contexts.

use std::ffi::c_char;
use std::sync::atomic::Ordering::Relaxed;

use lanesolve_sim_core::{Driver, Error, Gpu, Handle};

use super::status::{INVALID_CONTEXT, NO_DEVICE, Status};
use super::{CONTEXTS, INITIALISED, Out, call, context_call, current, early_call};
use super::{give, give_text, require};

const FIRST_CONTEXT: Handle = 0x100;

fn context(device: usize) -> Handle {
    FIRST_CONTEXT + device as u64
}

fn device_of(driver: &Driver, context: Handle) -> Result<usize, Error> {
    let device = context.wrapping_sub(FIRST_CONTEXT) as usize;
    driver.gpu(device).map(|_| device).or(Err(INVALID_CONTEXT))
}

pub(super) fn version(driver: &Driver) -> i32 {
    driver.version().unwrap_or(13_000)
}

#[unsafe(no_mangle)]
extern "C" fn cuInit(flags: u32) -> Status {
    early_call("cuInit", |driver| {
        require(flags == 0, Error::InvalidValue)?;
        require(driver.device_count() > 0, NO_DEVICE)?;
        INITIALISED.store(true, Relaxed);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDriverGetVersion(out: Out<'_, i32>) -> Status {
    early_call("cuDriverGetVersion", |driver| give(out, || Ok(version(driver))))
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetCount(out: Out<'_, i32>) -> Status {
    call("cuDeviceGetCount", |driver| give(out, || Ok(driver.device_count() as i32)))
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGet(out: Out<'_, i32>, ordinal: i32) -> Status {
    call("cuDeviceGet", |driver| give(out, || driver.gpu(ordinal as usize).map(|_| ordinal)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuDeviceGetName(name: *mut c_char, size: i32, device: i32) -> Status {
    call("cuDeviceGetName", |driver| {
        // SAFETY: the caller gives a buffer of this size.
        unsafe { give_text(name, size.max(0) as usize, &driver.gpu(device as usize)?.name()) }
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceTotalMem_v2(out: Out<'_, u64>, device: i32) -> Status {
    call("cuDeviceTotalMem", |driver| {
        give(out, || driver.gpu(device as usize).map(|_| driver.total_memory()))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetAttribute(out: Out<'_, u32>, attribute: u32, device: i32) -> Status {
    call("cuDeviceGetAttribute", |driver| {
        let gpu = driver.gpu(device as usize)?;
        give(out, || {
            Ok(match attribute {
                1 => Gpu::MAX_BLOCK_LANES,
                axis @ 2..=4 => gpu.max_block[axis as usize - 2],
                axis @ 5..=7 => gpu.max_grid[axis as usize - 5],
                8 => gpu.block_shared_bytes,
                10 => gpu.warp_lanes,
                16 => gpu.processors,
                39 => gpu.processor_lanes,
                75 => gpu.sm / 10,
                76 => gpu.sm % 10,
                81 => gpu.processor_shared_bytes,
                88 => driver.reports_pageable_access().into(),
                106 => gpu.processor_blocks,
                // It can map host memory, has unified addressing and launches cooperatively.
                19 | 41 | 95 => 1,
                _ => return Err(Error::InvalidValue),
            })
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxRetain(out: Out<'_, Handle>, device: i32) -> Status {
    let device = device as usize;
    call("cuDevicePrimaryCtxRetain", |driver| {
        give(out, || driver.retain(device).map(|()| context(device)))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxRelease_v2(device: i32) -> Status {
    call("cuDevicePrimaryCtxRelease", |driver| match driver.release(device as usize) {
        Err(Error::InvalidHandle) => Err(INVALID_CONTEXT),
        result => result,
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxReset_v2(device: i32) -> Status {
    call("cuDevicePrimaryCtxReset", |driver| driver.reset(device as usize))
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxGetCurrent(out: Out<'_, Handle>) -> Status {
    call("cuCtxGetCurrent", |_| give(out, || Ok(current().map_or(0, context))))
}

/// Changes this thread's stack of contexts, unless the thread is ending.
fn with_stack<T>(change: impl FnOnce(&mut Vec<usize>) -> T) -> Result<T, Error> {
    CONTEXTS.try_with(|stack| change(&mut stack.borrow_mut())).or(Err(INVALID_CONTEXT))
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSetCurrent(context: Handle) -> Status {
    call("cuCtxSetCurrent", |driver| {
        let device = (context != 0).then(|| device_of(driver, context)).transpose()?;
        with_stack(|stack| {
            stack.pop();
            stack.extend(device);
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxPushCurrent_v2(context: Handle) -> Status {
    call("cuCtxPushCurrent", |driver| {
        device_of(driver, context).and_then(|device| with_stack(|stack| stack.push(device)))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxPopCurrent_v2(out: Out<'_, Handle>) -> Status {
    call("cuCtxPopCurrent", |_| {
        let device = with_stack(Vec::pop)?.ok_or(INVALID_CONTEXT)?;
        out.map(|out| out.write(context(device)));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxGetDevice(out: Out<'_, i32>) -> Status {
    context_call("cuCtxGetDevice", |_, device| give(out, || Ok(device as i32)))
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSynchronize() -> Status {
    context_call("cuCtxSynchronize", Driver::synchronise_device)
}
