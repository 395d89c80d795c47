//! The arguments of a launch, each with the type that is checked against its parameter.

use std::marker::PhantomData;

use crate::abi::internals::ParamKind;
use crate::allocation::{Access, Allocation};
use crate::element::SCALARS;
use crate::{Element, Span};

/// One argument of a launch.
#[derive(Clone, Copy, Debug)]
pub struct Arg<'a> {
    pub(crate) bits: u64,
    /// The address of the allocation to order, or 0, with [`KIND`] and [`WRITES`] in the bits that its
    /// alignment leaves free. A small solve has dozens of arguments, and one word is quick to check.
    pub(crate) tag: usize,
    owner: PhantomData<&'a Allocation>,
}

/// The bits of a tag that hold [`kind_code`].
pub(crate) const KIND: usize = 0xf;
const WRITES: usize = 0x10;
/// The bits of a tag that hold the allocation's address.
pub(crate) const OWNER: usize = !(KIND | WRITES);

const _: () = assert!(align_of::<Allocation>() > KIND | WRITES);

#[inline]
pub(crate) const fn kind_code(kind: ParamKind) -> usize {
    match kind {
        ParamKind::Value(scalar) => 2 * scalar as usize,
        ParamKind::Pointer(scalar) => 2 * scalar as usize + 1,
    }
}

impl<'a> Arg<'a> {
    /// A number.
    #[inline]
    pub fn value<T: Element>(value: T) -> Self {
        let tag = kind_code(ParamKind::Value(T::KIND));
        Self { bits: value.bits() as u64, tag, owner: PhantomData }
    }

    /// Memory that the kernel only reads.
    #[inline]
    pub fn read<T: Element>(span: impl Into<Span<'a, T>>) -> Self {
        let span = span.into();
        let owner = span.owner.map_or(0, |owner| std::ptr::from_ref(owner).expose_provenance());
        let tag = owner | kind_code(ParamKind::Pointer(T::KIND));
        Self { bits: span.address(), tag, owner: PhantomData }
    }

    /// Memory that the kernel writes, and may read.
    ///
    /// A shared borrow will do, since a kernel may be given one buffer twice. That nothing else uses
    /// it meanwhile is a condition of [`Stream::launch`](crate::Stream::launch).
    #[inline]
    pub fn write<T: Element>(span: impl Into<Span<'a, T>>) -> Self {
        let read = Self::read(span);
        Self { tag: read.tag | WRITES, ..read }
    }

    /// An address that the runtime does not order: null, a foreign pointer or, on the host, a slice.
    #[inline]
    pub fn pointer<T: Element>(pointer: *const T) -> Self {
        let tag = kind_code(ParamKind::Pointer(T::KIND));
        Self { bits: pointer.expose_provenance() as u64, tag, owner: PhantomData }
    }

    pub(crate) fn kind(&self) -> ParamKind {
        let mut kinds =
            SCALARS.iter().flat_map(|&it| [ParamKind::Value(it), ParamKind::Pointer(it)]);
        kinds.find(|&kind| kind_code(kind) == self.tag & KIND).expect("an element's kind")
    }

    /// The allocation that the kernel uses through this argument, and how.
    #[inline]
    pub(crate) fn owner(&self) -> Option<(&'a Allocation, Access)> {
        let owner = std::ptr::with_exposed_provenance::<Allocation>(self.tag & OWNER);
        let access = if self.tag & WRITES == 0 { Access::Read } else { Access::Write };
        // SAFETY: it is null, or the address of an allocation that is borrowed for 'a.
        Some((unsafe { owner.as_ref() }?, access))
    }
}
