//! Borrowed batches, on the host or on a device.
//!
//! Every entry of a view lies in memory that the view borrows, and the entries of a mutable view
//! are distinct elements. Nothing is known of the gaps between entries, which may belong to others.

use std::marker::PhantomData;

use lanesolve_runtime::abi::internals::ScalarKind;
use lanesolve_runtime::{Buffer, Element, Span, SpanMut};

use crate::layout::Geometry;
use crate::operand::{Memory, Operand, Word};
use crate::{Error, Layout, Result};

/// An input: a batch of matrices in host or device memory.
///
/// Slices, arrays, `Vec`s, [`Buffer`]s and [`Span`]s convert to it as they are, and are then read
/// as a packed, row-major array of systems in the shape that the call needs. [`View::new`] gives
/// them any other [`Layout`]. Device memory that another library allocated comes in through
/// [`Span::foreign`].
#[derive(Clone, Copy, Debug)]
pub struct View<'a, T> {
    memory: Memory<'a, T>,
    form: Form,
}

#[derive(Clone, Copy, Debug)]
enum Form {
    /// This many elements, all borrowed.
    Flat(usize),
    Shaped(Geometry),
}

// SAFETY: a view is a shared borrow of plain numbers.
unsafe impl<T: Element> Send for View<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Element> Sync for View<'_, T> {}

impl<'a, T: Element> View<'a, T> {
    /// Reads `data`, which may be longer than needed, in this layout.
    ///
    /// # Errors
    /// If the layout is invalid, or reaches outside `data`.
    #[inline]
    pub fn new(data: impl Into<Self>, layout: Layout) -> Result<Self> {
        let Self { memory, form } = data.into();
        let Form::Flat(len) = form else { return Err(Error::SecondLayout {}) };
        let (geometry, indices) = layout.check()?;
        if indices.end > len {
            return Err(Error::PastEnd { needed: indices.end, len });
        }
        Ok(Self { memory: memory.moved(layout.origin() as isize), form: Form::Shaped(geometry) })
    }

    /// # Safety
    /// Each entry of `geometry` from `memory` must be readable, and unchanged, for `'a`.
    #[cfg(any(feature = "nalgebra", feature = "ndarray"))]
    pub(crate) unsafe fn from_parts(memory: Memory<'a, T>, geometry: Geometry) -> Self {
        Self { memory, form: Form::Shaped(geometry) }
    }
}

/// A [`View`] or a [`ViewMut`] of any element, for the entry that runs any operation.
#[derive(Debug)]
pub struct AnyView<'a> {
    memory: Memory<'a, Word>,
    form: Form,
    pub(crate) element: ScalarKind,
    pub(crate) is_writable: bool,
}

impl<'a, T: Element> From<View<'a, T>> for AnyView<'a> {
    #[inline]
    fn from(View { memory, form }: View<'a, T>) -> Self {
        Self { memory: memory.erased(), form, element: T::KIND, is_writable: false }
    }
}

impl<'a, T: Element> From<ViewMut<'a, T>> for AnyView<'a> {
    #[inline]
    fn from(view: ViewMut<'a, T>) -> Self {
        Self { is_writable: true, ..view.0.into() }
    }
}

/// Stands for an input that the result replaces.
pub(crate) const IN_PLACE: Option<AnyView<'_>> = None;

#[inline(always)]
pub(crate) fn input<'a, T: Element>(view: impl Into<View<'a, T>>) -> Option<AnyView<'a>> {
    Some(view.into().into())
}

#[inline(always)]
pub(crate) fn output<'a, T: Element>(view: impl Into<ViewMut<'a, T>>) -> Option<AnyView<'a>> {
    Some(view.into().into())
}

impl<'a> AnyView<'a> {
    /// # Safety
    /// Each entry of `geometry` from `memory` must be an aligned `element`, readable for `'a`.
    #[cfg(any(test, feature = "capi"))]
    #[inline]
    pub(crate) unsafe fn from_parts(
        memory: Memory<'a, Word>,
        geometry: Geometry,
        element: ScalarKind,
    ) -> Self {
        Self { memory, form: Form::Shaped(geometry), element, is_writable: false }
    }

    /// Its columns, if it has a layout.
    #[inline]
    pub(crate) fn columns(&self) -> Option<usize> {
        match self.form {
            Form::Flat(_) => None,
            Form::Shaped(geometry) => Some(geometry.shape[2]),
        }
    }

    /// Its length along the outermost axis: systems, or elements if it has no layout.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        match self.form {
            Form::Flat(len) => len,
            Form::Shaped(geometry) => geometry.shape[0],
        }
    }

    /// Checks that it has the shape that a call needs.
    #[inline(always)]
    pub(crate) fn expect(
        &self,
        operand: &'static str,
        expected: [usize; 3],
    ) -> Result<Operand<'a>> {
        let [systems, rows, columns] = expected;
        let geometry = match self.form {
            Form::Flat(len) if systems.saturating_mul(rows).saturating_mul(columns) == len => {
                Geometry::packed(expected)
            }
            Form::Flat(len) => return Err(Error::Length { operand, len, expected }),
            // Tuples are compared in registers, and arrays through memory.
            Form::Shaped(geometry) if (systems, rows, columns) == geometry.shape.into() => geometry,
            Form::Shaped(Geometry { shape: found, .. }) => {
                return Err(Error::Shape { operand, found, expected });
            }
        };
        Ok(Operand { memory: self.memory, geometry, element: self.element })
    }
}

/// An output: a [`View`] that is borrowed exclusively, and whose entries do not overlap.
#[derive(Debug)]
pub struct ViewMut<'a, T>(View<'a, T>, PhantomData<&'a mut T>);

impl<'a, T: Element> ViewMut<'a, T> {
    /// Writes `data`, which may be longer than needed, in this layout. Elements that are not
    /// entries of the layout are never touched.
    ///
    /// # Errors
    /// If the layout is invalid, reaches outside `data`, or may put two entries in one place.
    #[inline]
    pub fn new(data: impl Into<Self>, layout: Layout) -> Result<Self> {
        let view = View::new(data.into().0, layout)?;
        if let Form::Shaped(geometry) = &view.form {
            geometry.check_distinct()?;
        }
        Ok(Self(view, PhantomData))
    }

    /// # Safety
    /// The entries of `view` must be distinct, writable, and not otherwise used for `'a`.
    #[cfg(any(feature = "nalgebra", feature = "ndarray"))]
    pub(crate) unsafe fn from_view(view: View<'a, T>) -> Self {
        Self(view, PhantomData)
    }
}

impl<'a, T: Element> From<&'a [T]> for View<'a, T> {
    #[inline]
    fn from(data: &'a [T]) -> Self {
        Self { memory: Memory::Host(data.as_ptr().cast_mut()), form: Form::Flat(data.len()) }
    }
}

impl<'a, T: Element> From<&'a mut [T]> for ViewMut<'a, T> {
    #[inline]
    fn from(data: &'a mut [T]) -> Self {
        let form = Form::Flat(data.len());
        Self(View { memory: Memory::Host(data.as_mut_ptr()), form }, PhantomData)
    }
}

impl<'a, T: Element> From<Span<'a, T>> for View<'a, T> {
    #[inline]
    fn from(span: Span<'a, T>) -> Self {
        Self { memory: Memory::of(span), form: Form::Flat(span.len()) }
    }
}

impl<'a, T: Element> From<SpanMut<'a, T>> for ViewMut<'a, T> {
    #[inline]
    fn from(span: SpanMut<'a, T>) -> Self {
        Self(Span::from(span).into(), PhantomData)
    }
}

/// Converts references to a container by way of what it lends.
macro_rules! through {
    ($($container:ty $(where $N:ident)? => $shared:ty, $exclusive:ty;)*) => {$(
        impl<'a, T: Element $(, const $N: usize)?> From<&'a $container> for View<'a, T> {
            #[inline]
            fn from(data: &'a $container) -> Self {
                Self::from(data as $shared)
            }
        }

        impl<'a, T: Element $(, const $N: usize)?> From<&'a mut $container> for ViewMut<'a, T> {
            #[inline]
            fn from(data: &'a mut $container) -> Self {
                Self::from(data as $exclusive)
            }
        }
    )*};
}

through! {
    Vec<T> => &[T], &mut [T];
    Box<[T]> => &[T], &mut [T];
    [T; N] where N => &[T], &mut [T];
}

impl<'a, T: Element> From<&'a Buffer<T>> for View<'a, T> {
    #[inline]
    fn from(buffer: &'a Buffer<T>) -> Self {
        Span::from(buffer).into()
    }
}

impl<'a, T: Element> From<&'a mut Buffer<T>> for ViewMut<'a, T> {
    #[inline]
    fn from(buffer: &'a mut Buffer<T>) -> Self {
        SpanMut::from(buffer).into()
    }
}

/// Lends an output as an input, such as factors to a substitution.
impl<'a, T: Element> From<&'a ViewMut<'_, T>> for View<'a, T> {
    #[inline]
    fn from(view: &'a ViewMut<'_, T>) -> Self {
        view.0
    }
}

/// Lends an output to one call, and keeps it for the next.
impl<'a, T: Element> From<&'a mut ViewMut<'_, T>> for ViewMut<'a, T> {
    #[inline]
    fn from(view: &'a mut ViewMut<'_, T>) -> Self {
        Self(view.0, PhantomData)
    }
}
