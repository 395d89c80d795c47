//! Converts a piece of an input that no kernel can take as it lies: one of another type or byte
//! order, or one that is not aligned. Doing so piece by piece keeps the memory bounded.

use std::ptr;

use lanesolve::Complex;

use crate::dtype::{Dtype, Kind};
use crate::plan;
use crate::walk::Piece;

/// How one input is converted, and the memory for its pieces.
pub(crate) struct Stage {
    is_swapped: bool,
    dtype: Dtype,
    /// What is added to each integer.
    bias: i32,
    /// A `u128` is aligned for every element.
    memory: Vec<u128>,
}

impl Stage {
    /// For an input that kernels take as `dtype`.
    pub(crate) fn new(is_swapped: bool, dtype: Dtype, bias: i32) -> Self {
        Self { is_swapped, dtype, bias, memory: Vec::new() }
    }

    /// A packed and converted copy of `piece`, which lasts until the next call.
    ///
    /// # Safety
    /// `piece` must be readable host memory.
    pub(crate) unsafe fn convert(&mut self, piece: Piece) -> Piece {
        let dtype = self.dtype;
        let [systems, rows, columns] = piece.shape;
        // A matrix that the systems share is converted once.
        let is_shared = piece.strides[0] == 0 && !plan::is_mask(piece.operand);
        let from = Piece { shape: [if is_shared { 1 } else { systems }, rows, columns], ..piece };
        let [row, system] = [columns, rows * columns].map(|len| len * dtype.bytes);
        self.memory.resize((from.shape[0] * system).div_ceil(size_of::<u128>()), 0);

        let convert = match (dtype.kind, dtype.part_bytes()) {
            (Kind::Float, 4) => convert::<f32>,
            (Kind::Float, _) => convert::<f64>,
            (Kind::Complex, 4) => convert::<Complex<f32>>,
            (Kind::Complex, _) => convert::<Complex<f64>>,
            _ => convert::<i32>,
        };
        let address = self.memory.as_mut_ptr().expose_provenance();
        // SAFETY: the caller vouches for the piece, and there is room for it.
        unsafe { convert(&from, self, address) };
        let strides = [if is_shared { 0 } else { system }, row, dtype.bytes].map(|it| it as isize);
        Piece { address, dtype, strides, ..piece }
    }
}

/// A type that kernels take.
trait Target {
    fn new(re: f64, im: f64, bias: i32) -> Self;
}

macro_rules! targets {
    ($($target:ty = |$re:ident, $im:pat_param, $bias:pat_param| $value:expr;)*) => {$(
        impl Target for $target {
            fn new($re: f64, $im: f64, $bias: i32) -> Self {
                $value
            }
        }
    )*};
}

targets! {
    // This saturates, so a pivot that is out of range stays out of range.
    i32 = |re, _, bias| (re as i32).saturating_add(bias);
    f32 = |re, _, _| re as f32;
    f64 = |re, _, _| re;
    Complex<f32> = |re, im, _| Complex::new(re as f32, im as f32);
    Complex<f64> = |re, im, _| Complex::new(re, im);
}

/// # Safety
/// `from` must be readable, and `to` must have room for a `T` for each of its elements.
unsafe fn convert<T: Target>(from: &Piece, &Stage { is_swapped, bias, .. }: &Stage, to: usize) {
    macro_rules! from {
        ($source:ty, $parts:literal, |$value:ident| $real:expr) => {{
            let real = |mut bytes: [u8; size_of::<$source>()]| {
                if is_swapped {
                    bytes.reverse();
                }
                let $value = <$source>::from_ne_bytes(bytes);
                $real
            };
            let number = |parts: [_; $parts]| {
                T::new(real(parts[0]), parts.get(1).map_or(0.0, |&im| real(im)), bias)
            };
            // SAFETY: passed on from the caller.
            unsafe { copy(from, ptr::with_exposed_provenance_mut(to), number) }
        }};
        ($source:ty, $parts:literal) => {
            from!($source, $parts, |value| value as f64)
        };
    }
    match (from.dtype.kind, from.dtype.part_bytes()) {
        (Kind::Bool, _) => from!(u8, 1, |value| f64::from(value != 0)),
        (Kind::Unsigned, 1) => from!(u8, 1),
        (Kind::Unsigned, 2) => from!(u16, 1),
        (Kind::Unsigned, 4) => from!(u32, 1),
        (Kind::Unsigned, _) => from!(u64, 1),
        (Kind::Signed, 1) => from!(i8, 1),
        (Kind::Signed, 2) => from!(i16, 1),
        (Kind::Signed, 4) => from!(i32, 1),
        (Kind::Signed, _) => from!(i64, 1),
        (Kind::Float, 4) => from!(f32, 1),
        (Kind::Float, _) => from!(f64, 1),
        (Kind::Complex, 4) => from!(f32, 2),
        (Kind::Complex, _) => from!(f64, 2),
    }
}

/// # Safety
/// As for [`convert`]. An element of `from` must have the size of `Bytes`, an array of bytes.
unsafe fn copy<Bytes, T>(from: &Piece, mut to: *mut T, number: impl Fn(Bytes) -> T) {
    let [systems, rows, columns] = from.shape.map(|len| len as isize);
    let [system, row, column] = from.strides;
    let origin = ptr::with_exposed_provenance::<Bytes>(from.address);
    for s in 0..systems {
        for i in 0..rows {
            for j in 0..columns {
                // SAFETY: passed on from the caller.
                unsafe {
                    to.write(number(origin.byte_offset(s * system + i * row + j * column).read()));
                    to = to.add(1);
                }
            }
        }
    }
}
