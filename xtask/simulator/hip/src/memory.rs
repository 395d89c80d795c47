//! Allocations, copies and fills.

use lanesolve_sim_core::{Driver, Handle, Residence, Transfer};

use crate::call::{Out, Result, current, exports, give, require};

/// `hipHostMallocCoherent` and `hipHostMallocNonCoherent`, which exclude each other.
const COHERENCE: u32 = 0xc000_0000;
/// Those, with `Portable`, `Mapped`, `WriteCombined`, `Uncached` and `NumaUser`.
const HOST_FLAGS: u32 = COHERENCE | 0x3000_0007;

/// Unlike CUDA, HIP allocates nothing for no bytes, and frees null.
fn allocate(driver: &mut Driver, bytes: usize, residence: Residence) -> Result<u64> {
    if bytes == 0 { Ok(0) } else { driver.allocate(current(), bytes, residence) }
}

fn free(driver: &mut Driver, address: u64, residence: Residence) -> Result {
    if address == 0 { Ok(()) } else { driver.free(address, residence) }
}

/// `hipPointerAttribute_t`.
#[repr(C)]
#[derive(Default)]
struct PointerAttributes {
    memory_type: u32,
    device: i32,
    device_pointer: u64,
    host_pointer: u64,
    is_managed: u32,
    allocation_flags: u32,
}

/// From HIP 6.0 on, memory that the runtime does not know is "unregistered", and no error.
fn attributes(driver: &Driver, address: u64) -> PointerAttributes {
    let Ok(found) = driver.pointer(address) else {
        return PointerAttributes { device: -2, ..Default::default() };
    };
    let (memory_type, host_pointer) = match found.residence {
        Residence::Pinned => (1, address),
        Residence::Device => (2, 0),
        Residence::Managed => (3, address),
    };
    PointerAttributes {
        memory_type,
        device: found.device as i32,
        device_pointer: address,
        host_pointer,
        is_managed: (found.residence == Residence::Managed).into(),
        allocation_flags: 0,
    }
}

exports! {
    fn hipMemGetInfo(free: Out<u64>, total: Out<u64>) |driver| {
        let bytes = driver.memory_info(current())?;
        give(free, || Ok(bytes.0)).and(give(total, || Ok(bytes.1)))
    }

    fn hipMalloc(out: Out<u64>, bytes: usize) |driver| {
        give(out, || allocate(driver, bytes, Residence::Device))
    }

    fn hipMallocManaged(out: Out<u64>, bytes: usize, flags: u32) |driver| {
        require(matches!(flags, 1 | 2))?;
        give(out, || allocate(driver, bytes, Residence::Managed))
    }

    fn hipPointerGetAttributes(out: Out<PointerAttributes>, address: u64) |driver| {
        require(address != 0)?;
        give(out, || Ok(attributes(driver, address)))
    }

    fn hipFree(address: u64) |driver| {
        free(driver, address, Residence::Device)
    }

    fn hipHostMalloc(out: Out<u64>, bytes: usize, flags: u32) |driver| {
        require(flags & !HOST_FLAGS == 0 && flags & COHERENCE != COHERENCE)?;
        give(out, || allocate(driver, bytes, Residence::Pinned))
    }

    fn hipHostGetDevicePointer(out: Out<u64>, host: u64, flags: u32) |driver| {
        require(flags == 0 && driver.pointer(host)?.residence == Residence::Pinned)?;
        give(out, || Ok(host))
    }

    fn hipHostFree(address: u64) |driver| {
        free(driver, address, Residence::Pinned)
    }

    fn hipMemcpyHtoDAsync(to: u64, from: u64, bytes: usize, stream: Handle) |driver| {
        // SAFETY: the caller gives `bytes` of host memory.
        unsafe { driver.copy(current(), Some(stream), Transfer::ToDevice, (to, from), bytes) }
    }

    fn hipMemcpyDtoHAsync(to: u64, from: u64, bytes: usize, stream: Handle) |driver| {
        // SAFETY: the caller gives `bytes` of host memory.
        unsafe { driver.copy(current(), Some(stream), Transfer::ToHost, (to, from), bytes) }
    }

    fn hipMemcpyDtoDAsync(to: u64, from: u64, bytes: usize, stream: Handle) |driver| {
        // SAFETY: in this direction the driver accepts only its own allocations.
        unsafe { driver.copy(current(), Some(stream), Transfer::OnDevice, (to, from), bytes) }
    }

    fn hipMemsetD32Async(to: u64, value: u32, count: usize, stream: Handle) |driver| {
        driver.fill(current(), stream, to, &value.to_le_bytes(), count)
    }
}
