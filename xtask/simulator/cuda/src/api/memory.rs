//! Allocations, copies and fills.

use lanesolve_sim_core::{Error, Handle, Residence, Transfer};

use super::status::Status;
use super::{Out, context_call, give, require};

#[unsafe(no_mangle)]
extern "C" fn cuMemGetInfo_v2(free: Out<'_, u64>, total: Out<'_, u64>) -> Status {
    context_call("cuMemGetInfo", |driver, device| {
        let info = driver.memory_info(device)?;
        give(free, || Ok(info.0)).and(give(total, || Ok(info.1)))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAlloc_v2(out: Out<'_, u64>, bytes: usize) -> Status {
    context_call("cuMemAlloc", |driver, device| {
        give(out, || driver.allocate(device, bytes, Residence::Device))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAllocManaged(out: Out<'_, u64>, bytes: usize, flags: u32) -> Status {
    context_call("cuMemAllocManaged", |driver, device| {
        require(matches!(flags, 1 | 2), Error::InvalidValue)?;
        give(out, || driver.allocate(device, bytes, Residence::Managed))
    })
}

/// Knows one attribute: the address at which the current device reaches the memory, or else null.
#[unsafe(no_mangle)]
extern "C" fn cuPointerGetAttributes(
    count: u32,
    attributes: Option<&u32>,
    results: Option<&mut Out<'_, u64>>,
    address: u64,
) -> Status {
    const DEVICE_POINTER: u32 = 3;
    context_call("cuPointerGetAttributes", |driver, device| {
        require(count == 1 && attributes == Some(&DEVICE_POINTER), Error::InvalidValue)?;
        let found = driver.pointer(address);
        let reaches =
            found.is_ok_and(|it| it.device == device || it.residence != Residence::Device);
        let out = results.ok_or(Error::InvalidValue)?.as_deref_mut();
        give(out, || Ok(if reaches { address } else { 0 }))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemFree_v2(address: u64) -> Status {
    context_call("cuMemFree", |driver, _| match address {
        0 => Ok(()),
        _ => driver.free(address, Residence::Device),
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemHostAlloc(out: Out<'_, u64>, bytes: usize, flags: u32) -> Status {
    context_call("cuMemHostAlloc", |driver, device| {
        require(flags < 8, Error::InvalidValue)?;
        give(out, || driver.allocate(device, bytes, Residence::Pinned))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemHostGetDevicePointer_v2(out: Out<'_, u64>, host: u64, flags: u32) -> Status {
    context_call("cuMemHostGetDevicePointer", |driver, _| {
        let pinned = driver.pointer(host)?.residence == Residence::Pinned;
        give(out, || require(pinned && flags == 0, Error::InvalidValue).map(|()| host))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemFreeHost(address: u64) -> Status {
    context_call("cuMemFreeHost", |driver, _| driver.free(address, Residence::Pinned))
}

/// # Safety
///
/// As for [`Driver::copy`](lanesolve_sim_core::Driver::copy).
unsafe fn copy(
    name: &'static str,
    way: Transfer,
    ends: (u64, u64),
    len: usize,
    on: Option<Handle>,
) -> Status {
    // SAFETY: the contract is the same.
    context_call(name, |driver, device| unsafe { driver.copy(device, on, way, ends, len) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyHtoD_v2(to: u64, from: u64, len: usize) -> Status {
    // SAFETY: the caller vouches for any host memory.
    unsafe { copy("cuMemcpyHtoD", Transfer::ToDevice, (to, from), len, None) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyHtoDAsync_v2(to: u64, from: u64, len: usize, on: Handle) -> Status {
    // SAFETY: the caller vouches for any host memory.
    unsafe { copy("cuMemcpyHtoDAsync", Transfer::ToDevice, (to, from), len, Some(on)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyDtoH_v2(to: u64, from: u64, len: usize) -> Status {
    // SAFETY: the caller vouches for any host memory.
    unsafe { copy("cuMemcpyDtoH", Transfer::ToHost, (to, from), len, None) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyDtoHAsync_v2(to: u64, from: u64, len: usize, on: Handle) -> Status {
    // SAFETY: the caller vouches for any host memory.
    unsafe { copy("cuMemcpyDtoHAsync", Transfer::ToHost, (to, from), len, Some(on)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyDtoD_v2(to: u64, from: u64, len: usize) -> Status {
    // SAFETY: the caller vouches for any host memory.
    unsafe { copy("cuMemcpyDtoD", Transfer::OnDevice, (to, from), len, None) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyDtoDAsync_v2(to: u64, from: u64, len: usize, on: Handle) -> Status {
    // SAFETY: the caller vouches for any host memory.
    unsafe { copy("cuMemcpyDtoDAsync", Transfer::OnDevice, (to, from), len, Some(on)) }
}

#[unsafe(no_mangle)]
extern "C" fn cuMemsetD8Async(to: u64, value: u8, count: usize, on: Handle) -> Status {
    context_call("cuMemsetD8Async", |driver, device| {
        driver.fill(device, on, to, &value.to_le_bytes(), count)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemsetD32Async(to: u64, value: u32, count: usize, on: Handle) -> Status {
    context_call("cuMemsetD32Async", |driver, device| {
        driver.fill(device, on, to, &value.to_le_bytes(), count)
    })
}
