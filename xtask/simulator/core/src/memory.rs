//! Allocations, and which of their bytes have been written.
//!
//! Allocations are anonymous mappings, so they cost nothing until touched. Device addresses are not
//! mapped on the host, are never reused, and have wide gaps between them.

use std::ops::{DerefMut, Range};

use memmap2::{MmapMut, MmapOptions};

use crate::Vendor;

/// What a copy to the host gives for a byte that was never written.
const GARBAGE: u8 = 0xa5;
const GAP: u64 = 1 << 24;

/// Bytes, and a bit for each that says whether it has been written.
pub(crate) struct Store<B> {
    pub bytes: B,
    written: B,
}

/// A bit for each byte of a span of at most 64, and the bytes of the bitmap that hold them.
#[inline]
fn bits(offset: usize, len: usize) -> (u128, Range<usize>) {
    (((1 << len) - 1) << (offset % 8), offset / 8..offset / 8 + 16)
}

fn bitmap_len(len: usize) -> usize {
    len / 8 + 16
}

impl Store<Vec<u8>> {
    pub(crate) fn small(len: usize) -> Self {
        Self { bytes: vec![0; len], written: vec![0; bitmap_len(len)] }
    }
}

impl<B: DerefMut<Target = [u8]>> Store<B> {
    #[inline]
    pub(crate) fn view(&mut self) -> Store<&mut [u8]> {
        Store { bytes: &mut self.bytes, written: &mut self.written }
    }

    #[inline]
    fn word(&self, at: Range<usize>) -> u128 {
        u128::from_le_bytes(self.written[at].try_into().expect("16 bytes"))
    }

    /// Whether all of at most 64 bytes have been written.
    #[inline]
    pub(crate) fn is_written(&self, offset: usize, len: usize) -> bool {
        let (mask, at) = bits(offset, len);
        self.word(at) & mask == mask
    }

    /// Marks at most 64 bytes.
    #[inline]
    pub(crate) fn mark(&mut self, offset: usize, len: usize, written: bool) {
        let (mask, at) = bits(offset, len);
        let old = self.word(at.clone());
        let new = if written { old | mask } else { old & !mask };
        if new != old {
            self.written[at].copy_from_slice(&new.to_le_bytes());
        }
    }

    pub(crate) fn write(&mut self, offset: usize, data: &Staged) {
        self.bytes[offset..][..data.bytes.len()].copy_from_slice(&data.bytes);
        for (at, chunk) in (offset..).step_by(64).zip(data.bytes.chunks(64)) {
            self.mark(at, chunk.len(), true);
        }
        data.holes.iter().for_each(|hole| self.mark(offset + hole, 1, false));
    }
}

/// Bytes on their way from one memory to another.
pub(crate) struct Staged {
    pub bytes: Vec<u8>,
    /// Those that were never written.
    pub holes: Vec<usize>,
}

/// An address space. Shared and private addresses start at 0; front ends resolve generic ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// Device and pinned allocations.
    Global,
    /// The block's memory.
    Shared,
    /// The lane's own memory.
    Private,
}

/// Where an allocation lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Residence {
    /// In a device's memory, out of the host's reach.
    Device,
    /// In page-locked host memory, which every device sees at the host's address.
    Pinned,
    /// In managed memory, which the host and every device see at one address.
    Managed,
}

pub(crate) struct Allocation {
    pub base: u64,
    pub device: usize,
    pub residence: Residence,
    pub store: Store<MmapMut>,
}

impl Allocation {
    pub(crate) fn len(&self) -> u64 {
        self.store.bytes.len() as u64
    }

    /// The host's own writes are not seen, so pinned and managed memory count as written.
    pub(crate) fn is_tracked(&self) -> bool {
        self.residence == Residence::Device
    }

    pub(crate) fn read(&self, offset: usize, len: usize) -> Staged {
        let mut bytes = self.store.bytes[offset..][..len].to_vec();
        let chunks = (0..len).step_by(64).map(|at| at..len.min(at + 64));
        let holes: Vec<usize> = chunks
            .filter(|at| self.is_tracked() && !self.store.is_written(offset + at.start, at.len()))
            .flatten()
            .filter(|at| !self.store.is_written(offset + at, 1))
            .collect();
        holes.iter().for_each(|&hole| bytes[hole] = GARBAGE);
        Staged { bytes, holes }
    }
}

/// The address space that all devices of a vendor share with the host.
pub(crate) struct Memory {
    /// By ascending address.
    pub allocations: Vec<Allocation>,
    next: u64,
}

impl Memory {
    pub(crate) fn new(vendor: Vendor) -> Self {
        Self { allocations: Vec::new(), next: (2 + vendor as u64) << 44 }
    }

    pub(crate) fn allocate(&mut self, device: usize, len: usize, at: Residence) -> Option<u64> {
        let map = |len| MmapOptions::new().len(len).no_reserve_swap().map_anon().ok();
        let store = Store { bytes: map(len)?, written: map(bitmap_len(len))? };
        let base = match at {
            Residence::Pinned | Residence::Managed => store.bytes.as_ptr() as u64,
            Residence::Device => {
                // Drivers promise an alignment of 256 bytes, so give no more.
                let base = self.next + 256;
                self.next = (base + len as u64 + GAP).next_multiple_of(GAP);
                base
            }
        };
        let index = self.allocations.partition_point(|other| other.base < base);
        self.allocations.insert(index, Allocation { base, device, residence: at, store });
        Some(base)
    }

    /// The index of the allocation that holds all of these bytes, and their offset in it.
    #[inline]
    pub(crate) fn find(&self, address: u64, len: usize) -> Option<(usize, usize)> {
        let index = self.allocations.partition_point(|it| it.base <= address).checked_sub(1)?;
        let allocation = &self.allocations[index];
        let offset = address - allocation.base;
        (offset.checked_add(len as u64)? <= allocation.len()).then_some((index, offset as usize))
    }

    /// Says where an address lies, for a message.
    pub(crate) fn describe(&self, address: u64) -> String {
        let distance = |it: &&Allocation| {
            it.base.saturating_sub(address).max(address.saturating_sub(it.base + it.len() - 1))
        };
        match self.allocations.iter().min_by_key(distance).filter(|it| distance(it) < GAP / 2) {
            Some(it) => format!(
                "offset {} of the {}-byte allocation at {:#x} on device {}",
                address.wrapping_sub(it.base) as i64,
                it.len(),
                it.base,
                it.device
            ),
            None => format!("global address {address:#x}, which is in no live allocation"),
        }
    }
}
