//! Borrowed ranges of memory that a device can reach: what slices are to a `Vec`.

use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};

use crate::allocation::Allocation;
use crate::{Device, DeviceId, Element, Error, Result};

/// Elements that a device may read: a part of a [`Buffer`](crate::Buffer) or of
/// [`Pinned`](crate::Pinned) memory, or foreign memory.
#[derive(Clone, Copy, Debug)]
pub struct Span<'a, T> {
    device: &'a Device,
    /// None for foreign memory, which the runtime does not order.
    pub(crate) owner: Option<&'a Allocation>,
    address: u64,
    len: usize,
    element: PhantomData<&'a [T]>,
}

impl<'a, T: Element> Span<'a, T> {
    pub(crate) fn whole(owner: &'a Allocation) -> Self {
        let (address, len) = (owner.memory.address, owner.memory.bytes / size_of::<T>());
        Self { device: &owner.device, owner: Some(owner), address, len, element: PhantomData }
    }

    /// Memory that the caller allocated, and whose uses the caller orders.
    ///
    /// # Safety
    ///
    /// `device` must be able to read `len` aligned elements at `pointer`, and nothing may write
    /// them, until the work that is given this span has finished.
    #[inline]
    pub unsafe fn foreign(device: &'a Device, pointer: *const T, len: usize) -> Self {
        let address = pointer.expose_provenance() as u64;
        Self { device, owner: None, address, len, element: PhantomData }
    }

    /// The device that can reach it.
    #[inline]
    pub fn device(&self) -> &'a Device {
        self.device
    }

    /// The device's address of the first element. The runtime does not order uses made through it.
    #[inline]
    pub fn address(&self) -> u64 {
        self.address
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// A part of it.
    pub fn span(self, range: impl RangeBounds<usize>) -> Result<Self> {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(end) => end.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len,
        };
        if start > end || end > self.len {
            return Err(Error::Range { start, end, len: self.len });
        }
        Ok(Self {
            address: self.address + (start * size_of::<T>()) as u64,
            len: end - start,
            ..self
        })
    }

    /// The same elements, to write.
    ///
    /// # Safety
    ///
    /// The span must have come from a [`SpanMut`], and no copy of it may be in use meanwhile.
    pub unsafe fn assume_mut(self) -> SpanMut<'a, T> {
        SpanMut(self)
    }

    /// Safety: the address must be aligned for `U`.
    #[inline]
    pub(crate) unsafe fn cast<U>(self) -> Span<'a, U> {
        let (Self { device, owner, address, .. }, len) = (self, self.bytes() / size_of::<U>());
        Span { device, owner, address, len, element: PhantomData }
    }

    #[inline]
    pub(crate) fn bytes(&self) -> usize {
        self.len * size_of::<T>()
    }

    /// The host's address of the first element, if the memory is pinned.
    pub(crate) fn pinned(&self) -> Option<*mut u8> {
        let memory = self.owner?.memory;
        Some(memory.host?.pointer::<u8>().wrapping_add((self.address - memory.address) as usize))
    }

    pub(crate) fn check_on(&self, device: DeviceId) -> Result<()> {
        device.check_owns("a buffer", self.device.id())
    }
}

/// Elements that a device may write.
#[derive(Debug)]
pub struct SpanMut<'a, T>(pub(crate) Span<'a, T>);

impl<'a, T: Element> SpanMut<'a, T> {
    /// Memory that the caller allocated, and whose uses the caller orders.
    ///
    /// # Safety
    ///
    /// `device` must be able to write `len` aligned elements at `pointer`, and nothing else may use
    /// them, until the work that is given this span has finished.
    #[inline]
    pub unsafe fn foreign(device: &'a Device, pointer: *mut T, len: usize) -> Self {
        // SAFETY: what may be written may be read.
        Self(unsafe { Span::foreign(device, pointer, len) })
    }

    /// A part of it.
    pub fn span_mut(self, range: impl RangeBounds<usize>) -> Result<Self> {
        self.0.span(range).map(Self)
    }

    /// The same elements, for a shorter time.
    #[inline]
    pub fn reborrow(&mut self) -> SpanMut<'_, T> {
        SpanMut(self.0)
    }

    /// The same elements, to read or to pass to [`Arg::write`](crate::Arg::write).
    #[inline]
    pub fn as_span(&self) -> Span<'_, T> {
        self.0
    }
}

impl<'a, T: Element> From<SpanMut<'a, T>> for Span<'a, T> {
    #[inline]
    fn from(span: SpanMut<'a, T>) -> Self {
        span.0
    }
}
