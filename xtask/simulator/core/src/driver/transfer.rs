//! Allocations, copies and fills, which block the host only where the vendors promise to.

use super::work::{Outcome, Source, Work};
use super::{Driver, Error, Handle};
use crate::memory::Staged;
use crate::shadow::Footprint;
use crate::{Kind, Residence};

/// The direction of a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transfer {
    /// From the host to a device.
    ToDevice,
    /// From a device to the host.
    ToHost,
    /// Between device allocations.
    OnDevice,
    /// As the addresses imply.
    Inferred,
}

/// The allocation that an address lies in.
#[derive(Clone, Copy, Debug)]
pub struct Pointer {
    /// Its first address.
    pub base: u64,
    /// Its size.
    pub bytes: u64,
    /// The device that allocated it.
    pub device: usize,
    /// Where it lives.
    pub residence: Residence,
}

impl Driver {
    /// The free and the total bytes of a device.
    pub fn memory_info(&self, device: usize) -> Result<(u64, u64), Error> {
        self.check(device)?;
        let own = self.memory.allocations.iter().filter(|it| it.device == device);
        let used: u64 = own.filter(|it| it.is_tracked()).map(|it| it.len()).sum();
        Ok((self.config.memory - used, self.config.memory))
    }

    /// The bytes of memory on each device.
    pub fn total_memory(&self) -> u64 {
        self.config.memory
    }

    /// Allocates at least one byte, and gives the address.
    pub fn allocate(&mut self, device: usize, bytes: usize, at: Residence) -> Result<u64, Error> {
        self.check_unsafe_call()?;
        let (free, _) = self.memory_info(device)?;
        if bytes == 0 {
            return Err(Error::InvalidValue);
        }
        if at == Residence::Device && bytes as u64 > free {
            return Err(Error::OutOfMemory);
        }
        let address = self.memory.allocate(device, bytes, at).ok_or(Error::OutOfMemory)?;
        self.stats.allocations += 1;
        self.stats.live_allocations += 1;
        Ok(address)
    }

    /// Frees an allocation, after all work on its device.
    pub fn free(&mut self, address: u64, at: Residence) -> Result<(), Error> {
        let Pointer { base, device, residence, .. } = self.pointer(address)?;
        // The call that frees device memory frees managed memory too.
        let matches = residence == at || (residence, at) == (Residence::Managed, Residence::Device);
        if base != address || !matches {
            return Err(Error::InvalidValue);
        }
        self.check_unsafe_call()?;
        self.drain(device);
        self.memory.allocations.retain(|it| it.base != address);
        self.stats.live_allocations -= 1;
        self.check(device)
    }

    /// The allocation that holds an address.
    pub fn pointer(&self, address: u64) -> Result<Pointer, Error> {
        let (index, _) = self.memory.find(address, 1).ok_or(Error::InvalidValue)?;
        let it = &self.memory.allocations[index];
        Ok(Pointer { base: it.base, bytes: it.len(), device: it.device, residence: it.residence })
    }

    /// Where one end of a copy lives; `None` for pageable host memory.
    fn end(
        &self,
        address: u64,
        len: usize,
        device: Option<bool>,
    ) -> Result<Option<Residence>, Error> {
        match self.pointer(address).ok().map(|it| it.residence) {
            None if address != 0 && device != Some(true) => Ok(None),
            Some(Residence::Device) if device == Some(false) => Err(Error::InvalidValue),
            at => self.memory.find(address, len).map(|_| at).ok_or(Error::InvalidValue),
        }
    }

    /// Copies `len` bytes on a stream, or with `None` as the vendors' synchronous calls do.
    ///
    /// A pageable source is read at once, and a pageable destination makes the call wait. Even a
    /// synchronous copy from pageable memory waits only for earlier work, not for itself.
    ///
    /// # Safety
    ///
    /// An address outside the driver's allocations must be valid for `len` bytes of host memory.
    pub unsafe fn copy(
        &mut self,
        device: usize,
        stream: Option<Handle>,
        direction: Transfer,
        (to, from): (u64, u64),
        len: usize,
    ) -> Result<(), Error> {
        let (key, device) = self.resolve(device, stream.unwrap_or(super::NULL_STREAM))?;
        if len == 0 {
            return Ok(());
        }
        let on_device = |host| (direction != Transfer::Inferred).then_some(direction != host);
        let source = self.end(from, len, on_device(Transfer::ToDevice))?;
        let target = self.end(to, len, on_device(Transfer::ToHost))?;
        match (source == Some(Residence::Device), target == Some(Residence::Device)) {
            (false, true) => self.stats.bytes_to_device += len as u64,
            (true, false) => self.stats.bytes_to_host += len as u64,
            _ => {}
        }
        if self.captured_point(key)?.is_some() {
            if let (Some(_), Some(_)) = (source, target) {
                let from = Source::Allocation(from, len);
                return self.submit(key, Work::Copy { from, to: Some(to) });
            }
            // The vendors would use the pageable memory at each replay, which is not simulated.
            self.check_not_capturing(key)?;
        }
        if stream.is_none() && source.is_none() {
            self.synchronise_stream(device, super::NULL_STREAM)?;
        }
        // SAFETY: it is called only for pageable memory, which the caller vouches for.
        let pageable = || unsafe { std::slice::from_raw_parts(from as *const u8, len) }.to_vec();
        let bytes =
            source.map_or_else(|| Source::Bytes(pageable()), |_| Source::Allocation(from, len));
        let done = self.enqueue(key, Work::Copy { from: bytes, to: target.map(|_| to) });
        let pinned = [source, target].contains(&Some(Residence::Pinned));
        if target.is_none() || stream.is_none() && pinned {
            self.wait(&done);
            self.check(device)?;
        }
        if target.is_none() {
            let bytes = self.read(from, len).map_or_else(|_| pageable(), |it| it.bytes);
            // SAFETY: the caller vouches for the destination, and `bytes` is a fresh vector.
            unsafe { std::ptr::copy_nonoverlapping(bytes.as_ptr(), to as *mut u8, len) };
        }
        Ok(())
    }

    /// Enqueues a fill with `count` copies of `pattern`, to whose length `to` must be aligned.
    pub fn fill(
        &mut self,
        device: usize,
        stream: Handle,
        to: u64,
        pattern: &[u8],
        count: usize,
    ) -> Result<(), Error> {
        let (key, _) = self.resolve(device, stream)?;
        if count == 0 {
            return Ok(());
        }
        self.end(to, count.saturating_mul(pattern.len()), Some(true))?;
        if !to.is_multiple_of(pattern.len() as u64) {
            return Err(Error::InvalidValue);
        }
        self.submit(key, Work::Copy { from: Source::Fill(pattern.to_vec(), count), to: Some(to) })
    }

    fn locate(&self, address: u64, len: usize) -> Result<(usize, usize), (Kind, String)> {
        let freed = || (Kind::OutOfRange, format!("a copy: {}", self.memory.describe(address)));
        self.memory.find(address, len).ok_or_else(freed)
    }

    fn read(&self, address: u64, len: usize) -> Result<Staged, (Kind, String)> {
        let (index, offset) = self.locate(address, len)?;
        Ok(self.memory.allocations[index].read(offset, len))
    }

    /// Runs a copy. One to pageable memory has no `to`: the waiting call moves its bytes.
    pub(super) fn transfer(&mut self, from: Source, to: Option<u64>) -> Outcome {
        let (start, len) = match &from {
            Source::Bytes(bytes) => (None, bytes.len()),
            Source::Allocation(address, len) => (Some(*address), *len),
            Source::Fill(pattern, count) => (None, pattern.len() * count),
        };
        if let Some(to) = to {
            let data = match from {
                Source::Bytes(bytes) => Staged { bytes, holes: Vec::new() },
                Source::Allocation(address, len) => self.read(address, len)?,
                Source::Fill(it, count) => Staged { bytes: it.repeat(count), holes: Vec::new() },
            };
            let (index, offset) = self.locate(to, len)?;
            self.memory.allocations[index].store.write(offset, &data);
        }
        let span = |at: Option<u64>, writes| at.map(|at| (at..at + len as u64, writes));
        Ok((Footprint::of(span(start, false).into_iter().chain(span(to, true))), len as u64 / 32))
    }
}
