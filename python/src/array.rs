//! Where the elements of an array lie, whichever library owns it.

use std::ops::Range;

use smallvec::SmallVec;

use crate::dtype::Dtype;

/// One number for each axis. A small call allocates none of these.
pub(crate) type Axes<T> = SmallVec<[T; 4]>;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Array {
    /// The address of its first element.
    pub(crate) address: usize,
    pub(crate) dtype: Dtype,
    /// Whether its byte order is not the machine's.
    pub(crate) is_swapped: bool,
    pub(crate) shape: Axes<usize>,
    /// In bytes. That of an axis with one element is 0.
    pub(crate) strides: Axes<isize>,
}

impl Array {
    pub(crate) fn strided(
        address: usize,
        dtype: Dtype,
        shape: &[usize],
        strides: impl Iterator<Item = isize>,
    ) -> Self {
        let strides = strides.zip(shape).map(|(stride, &len)| if len == 1 { 0 } else { stride });
        let (shape, strides) = (Axes::from_slice(shape), strides.collect());
        Self { address, dtype, is_swapped: false, shape, strides }
    }

    /// An array in C order.
    pub(crate) fn packed(address: usize, dtype: Dtype, shape: &[usize]) -> Self {
        let bytes =
            |axes: &[usize]| axes.iter().fold(dtype.bytes, |all, &len| all.wrapping_mul(len));
        let strides = (1..=shape.len()).map(|axis| bytes(&shape[axis..]) as isize);
        Self::strided(address, dtype, shape, strides)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    /// Whether a kernel can take its elements as `dtype`, where they lie.
    pub(crate) fn is_viewable_as(&self, dtype: Dtype) -> bool {
        let offsets = self.strides.iter().fold(self.address, |bits, &it| bits | it as usize);
        self.dtype == dtype && !self.is_swapped && offsets & (dtype.bytes - 1) == 0
    }

    /// Whether the two may share a byte, judged by their bounds.
    pub(crate) fn may_overlap(&self, other: &Self) -> bool {
        let [own, others] =
            [self, other].map(|it| bounds(it.address, it.dtype, &it.shape, &it.strides));
        own.start.max(others.start) < own.end.min(others.end)
    }
}

/// The tightest range of addresses that holds an array's elements.
pub(crate) fn bounds(
    address: usize,
    dtype: Dtype,
    shape: &[usize],
    strides: &[isize],
) -> Range<usize> {
    if shape.contains(&0) {
        return address..address;
    }
    let reaches = shape.iter().zip(strides).map(|(&len, stride)| stride * (len - 1) as isize);
    let (below, above) =
        reaches.fold((0, 0), |(low, high), it| (low + it.min(0), high + it.max(0)));
    address.wrapping_add_signed(below)..address.wrapping_add_signed(above) + dtype.bytes
}
