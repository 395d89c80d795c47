//! One batch of a call, with its type erased: where it lies, its geometry and its kind of element.

use std::{ptr, slice};

use lanesolve_runtime::abi::internals::ScalarKind;
use lanesolve_runtime::internals::reinterpret;
use lanesolve_runtime::{Arg, Device, Element, Span};

use crate::Result;
use crate::layout::Geometry;

/// The unit of memory whose type has been erased. Every element is a whole number of words.
pub(crate) type Word = u32;

/// Where the first entry of the first system lies.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Memory<'a, T> {
    Host(*mut T),
    /// An index into a span, which is kept whole so that strides may be negative.
    Gpu(Span<'a, T>, usize),
}

impl<'a, T: Element> Memory<'a, T> {
    #[inline]
    pub(crate) fn of(span: Span<'a, T>) -> Self {
        if span.device().is_host() {
            // The host's streams run their work at once, so its buffers are as good as slices.
            Self::Host(ptr::with_exposed_provenance_mut(span.address() as usize))
        } else {
            Self::Gpu(span, 0)
        }
    }

    #[inline]
    pub(crate) fn moved(self, by: isize) -> Self {
        match self {
            Self::Host(origin) => Self::Host(origin.wrapping_offset(by)),
            Self::Gpu(span, origin) => Self::Gpu(span, origin.wrapping_add_signed(by)),
        }
    }

    #[inline]
    pub(crate) fn gpu(&self) -> Option<&'a Device> {
        match self {
            Self::Host(_) => None,
            Self::Gpu(span, _) => Some(span.device()),
        }
    }

    #[inline]
    pub(crate) fn erased(self) -> Memory<'a, Word> {
        match self {
            Self::Host(origin) => Memory::Host(origin.cast()),
            Self::Gpu(span, origin) => {
                // SAFETY: every element is at least as aligned as a word.
                Memory::Gpu(unsafe { reinterpret(span) }, origin.wrapping_mul(words(T::KIND)))
            }
        }
    }
}

/// The words in one element.
#[inline]
pub(crate) const fn words(element: ScalarKind) -> usize {
    match element {
        ScalarKind::I32 | ScalarKind::U32 | ScalarKind::F32 => 1,
        ScalarKind::I64 | ScalarKind::U64 | ScalarKind::F64 | ScalarKind::C32 => 2,
        ScalarKind::C64 => 4,
    }
}

/// Its memory is aligned for its `element`, and its geometry counts elements.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Operand<'a> {
    pub(crate) memory: Memory<'a, Word>,
    pub(crate) geometry: Geometry,
    pub(crate) element: ScalarKind,
}

impl<'a> Operand<'a> {
    /// What stands for an operand that an operation does not have.
    #[inline]
    pub(crate) const fn unused(element: ScalarKind) -> Self {
        Self { memory: Memory::Host(ptr::null_mut()), geometry: Geometry::packed([0; 3]), element }
    }

    /// Its address, if it has entries and they are in host memory.
    pub(crate) fn on_host(&self) -> Option<*mut Word> {
        match self.memory {
            Memory::Host(origin) if !self.geometry.shape.contains(&0) => Some(origin),
            _ => None,
        }
    }

    /// The entries of a mask, if it has any and they are in host memory.
    pub(crate) fn host_integers(&self) -> Option<&'a [i32]> {
        debug_assert!(self.element == ScalarKind::I32 && self.geometry.shape[1..] == [1, 1]);
        // SAFETY: a mask is contiguous, and nothing writes it during its call.
        Some(unsafe { slice::from_raw_parts(self.on_host()?.cast(), self.geometry.shape[0]) })
    }

    /// The bytes in the entries of one system.
    pub(crate) fn system_bytes(&self) -> usize {
        let [_, rows, columns] = self.geometry.shape;
        columns.saturating_mul(rows * words(self.element) * size_of::<Word>())
    }

    /// The systems from `index * len`, `len` of them or the rest. As `len` is a power of two, they
    /// start at a tile's start or stay within one tile, so the strides still hold.
    pub(crate) fn piece(&self, index: usize, len: usize) -> Self {
        debug_assert!(len.is_power_of_two());
        let (first, mut geometry) = (index * len, self.geometry);
        geometry.shape[0] = geometry.shape[0].saturating_sub(first).min(len);
        // The strides of an operand without entries were never checked.
        if geometry.shape.contains(&0) {
            return Self::unused(self.element);
        }
        let distance = self.geometry.at(first, 0, 0) * words(self.element) as isize;
        Self { memory: self.memory.moved(distance), geometry, ..*self }
    }

    /// Its address, as the argument of a kernel on the host.
    #[inline(always)]
    pub(crate) fn host_pointer(&self) -> Arg<'a> {
        let Memory::Host(origin) = self.memory else { unreachable!("the operand is on a GPU") };
        match self.element {
            ScalarKind::F64 | ScalarKind::C64 => Arg::pointer(origin.cast::<f64>()),
            ScalarKind::F32 | ScalarKind::C32 => Arg::pointer(origin.cast::<f32>()),
            _ => Arg::pointer(origin.cast::<i32>()),
        }
    }

    /// Its address, as the argument of any kernel. A GPU orders the uses of memory by `written`.
    pub(crate) fn pointer(&self, written: bool) -> Result<Arg<'a>> {
        fn typed<T: Element>(span: Span<'_, Word>, written: bool) -> Arg<'_> {
            // SAFETY: an operand is aligned for its element.
            let span: Span<'_, T> = unsafe { reinterpret(span) };
            if written { Arg::write(span) } else { Arg::read(span) }
        }
        let Memory::Gpu(span, origin) = self.memory else { return Ok(self.host_pointer()) };
        let typed = match self.element {
            ScalarKind::F64 | ScalarKind::C64 => typed::<f64>,
            ScalarKind::F32 | ScalarKind::C32 => typed::<f32>,
            _ => typed::<i32>,
        };
        Ok(typed(span.span(origin..)?, written))
    }
}
