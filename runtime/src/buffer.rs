//! Typed memory that the runtime owns, on a device or pinned on the host.

use std::marker::PhantomData;
use std::ops::RangeBounds;
use std::ptr::NonNull;

use crate::allocation::{Access, Allocation};
use crate::plugin::Space;
use crate::{Device, Element, Result, Span, SpanMut};

impl Device {
    /// Allocates `len` elements on the device. Their values are unspecified.
    pub fn buffer<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        let allocation = Allocation::new::<T>(self, Space::Device, len)?;
        Ok(Buffer { allocation, element: PhantomData })
    }

    /// Allocates `len` zeros in host memory that the device can copy without blocking the caller.
    pub fn pinned<T: Element>(&self, len: usize) -> Result<Pinned<T>> {
        let allocation = Allocation::new::<T>(self, Space::Pinned, len)?;
        let pinned = Pinned(Buffer { allocation, element: PhantomData });
        // SAFETY: the memory is new, and holds `len` elements.
        unsafe { <*mut T>::write_bytes(pinned.pointer(), 0, len) };
        Ok(pinned)
    }
}

/// Elements in a device's memory, from [`Device::buffer`].
///
/// Its uses on different streams are [ordered](crate#ordering), and dropping it waits for them.
#[derive(Debug)]
pub struct Buffer<T> {
    allocation: Allocation,
    element: PhantomData<T>,
}

impl<T: Element> Buffer<T> {
    /// The device that holds it.
    pub fn device(&self) -> &Device {
        &self.allocation.device
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.allocation.memory.bytes / size_of::<T>()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A part of it, to read. `&buffer` converts to the whole.
    pub fn span(&self, range: impl RangeBounds<usize>) -> Result<Span<'_, T>> {
        Span::from(self).span(range)
    }

    /// A part of it, to write. `&mut buffer` converts to the whole.
    pub fn span_mut(&mut self, range: impl RangeBounds<usize>) -> Result<SpanMut<'_, T>> {
        SpanMut::from(self).span_mut(range)
    }
}

impl<'a, T: Element> From<&'a Buffer<T>> for Span<'a, T> {
    fn from(buffer: &'a Buffer<T>) -> Self {
        Self::whole(&buffer.allocation)
    }
}

impl<'a, T: Element> From<&'a mut Buffer<T>> for SpanMut<'a, T> {
    fn from(buffer: &'a mut Buffer<T>) -> Self {
        Self(Span::whole(&buffer.allocation))
    }
}

/// Elements in page-locked host memory, from [`Device::pinned`].
///
/// [`Stream::copy`](crate::Stream::copy) moves them while the caller goes on. Looking at them waits
/// for the copies that conflict, so a half-copied value is never seen.
#[derive(Debug)]
pub struct Pinned<T>(Buffer<T>);

impl<T: Element> Pinned<T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A part of it, to copy from. `&pinned` converts to the whole.
    pub fn span(&self, range: impl RangeBounds<usize>) -> Result<Span<'_, T>> {
        self.0.span(range)
    }

    /// A part of it, to copy into. `&mut pinned` converts to the whole.
    pub fn span_mut(&mut self, range: impl RangeBounds<usize>) -> Result<SpanMut<'_, T>> {
        self.0.span_mut(range)
    }

    /// The elements, once the last write has finished.
    ///
    /// # Errors
    ///
    /// If the stream that wrote them has a fault that it has not reported.
    pub fn as_slice(&self) -> Result<&[T]> {
        self.0.allocation.wait_for_uses(Access::Read)?;
        self.0.allocation.check_writer()?;
        // SAFETY: the elements are initialised, and a new write would need `&mut self`.
        Ok(unsafe { std::slice::from_raw_parts(self.pointer(), self.len()) })
    }

    /// The elements, once every use has finished.
    pub fn as_mut_slice(&mut self) -> Result<&mut [T]> {
        self.0.allocation.wait_for_uses(Access::Write)?;
        // SAFETY: the elements are initialised, and a new use would need to borrow `self`.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.pointer(), self.len()) })
    }

    fn pointer(&self) -> *mut T {
        self.0.allocation.memory.host.map_or(NonNull::dangling().as_ptr(), |host| host.pointer())
    }
}

impl<'a, T: Element> From<&'a Pinned<T>> for Span<'a, T> {
    fn from(pinned: &'a Pinned<T>) -> Self {
        Self::from(&pinned.0)
    }
}

impl<'a, T: Element> From<&'a mut Pinned<T>> for SpanMut<'a, T> {
    fn from(pinned: &'a mut Pinned<T>) -> Self {
        Self::from(&mut pinned.0)
    }
}
