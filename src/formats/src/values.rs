//! Numbers in memory, whose type is known only at run time.

use anyhow::Result;
use num_complex::Complex64;

use crate::element::{Native, Type};
use crate::{store::zeros, with_native};

/// Numbers of one [`Native`] type.
pub struct Values {
    of: Type,
    len: usize,
    /// These are aligned for every type.
    room: Vec<f64>,
}

impl Values {
    /// `len` zeros, or an error where there is no room.
    pub fn zeros(of: Type, len: usize) -> Result<Self> {
        let words = len.saturating_mul(of.bytes()).div_ceil(size_of::<f64>());
        Ok(Self { of, len, room: zeros(words)? })
    }

    /// Their type.
    pub fn of(&self) -> Type {
        self.of
    }

    /// Changes how many there are, to no more than there were at first.
    pub fn set_len(&mut self, len: usize) {
        self.len = len;
    }

    /// The numbers, as their own type or as the parts or words that they consist of.
    pub fn as_slice<T: Native>(&self) -> &[T] {
        let bytes: &[u8] = bytemuck::cast_slice(&self.room);
        bytemuck::cast_slice(&bytes[..self.len * self.of.bytes()])
    }

    /// [`as_slice`](Self::as_slice), for writing.
    pub fn as_mut_slice<T: Native>(&mut self) -> &mut [T] {
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut self.room);
        bytemuck::cast_slice_mut(&mut bytes[..self.len * self.of.bytes()])
    }

    /// The exact value of each.
    pub fn widened(&self) -> Vec<Complex64> {
        with_native!(self.of, T => self.as_slice::<T>().iter().map(|it| it.widen()).collect())
    }
}
