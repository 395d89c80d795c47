//! Operands that are never in a cache, and matrices that no branch predictor remembers.
//!
//! Each operand comes from a ring that is larger than the caches, and that is handed out in order,
//! whoever asks. Every page is touched before it is timed.

use std::ops::Range;

use lanesolve::Layout;

use crate::Real;

const LINE_BYTES: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum Storage {
    RowMajor,
    ColumnMajor,
    StructOfArrays,
}

impl Storage {
    pub fn layout(self, systems: usize, rows: usize, columns: usize) -> Layout {
        let layout = Layout::new(systems, rows, columns);
        match self {
            Self::RowMajor => layout,
            Self::ColumnMajor => layout.column_major(),
            Self::StructOfArrays => layout.struct_of_arrays(),
        }
    }
}

pub struct Ring<T> {
    values: Vec<T>,
    /// Its length, once it is in use.
    least: usize,
    next: usize,
    make: fn(&mut fastrand::Rng) -> T,
    random: fastrand::Rng,
}

impl<T> Ring<T> {
    fn new(bytes: usize, seed: u64, make: fn(&mut fastrand::Rng) -> T) -> Self {
        let random = fastrand::Rng::with_seed(seed);
        Self { values: Vec::new(), least: bytes / size_of::<T>(), next: 0, make, random }
    }

    /// The next `len` elements, from the start of a cache line. The ring grows to hold them.
    pub fn take(&mut self, len: usize) -> Range<usize> {
        let line = LINE_BYTES / size_of::<T>();
        let needed = self.least.max(len + line);
        if self.values.len() < needed {
            self.values.resize_with(needed, || (self.make)(&mut self.random));
        }
        if self.next + line + len > self.values.len() {
            self.next = 0;
        }
        let start = self.next + self.values[self.next..].as_ptr().align_offset(LINE_BYTES);
        self.next = start + len;
        start..self.next
    }
}

/// Where one run's operands lie.
pub struct Slots {
    pub systems: usize,
    pub a: Range<usize>,
    pub b: Range<usize>,
    pub lu: Range<usize>,
    pub x: Range<usize>,
    pub pivots: Range<usize>,
    pub status: Range<usize>,
}

/// One run's operands. Those that its operation does not use are empty.
pub struct Operands<'a, T> {
    pub a: &'a [T],
    pub b: &'a [T],
    pub lu: &'a mut [T],
    pub x: &'a mut [T],
    pub pivots: &'a mut [i32],
    pub status: &'a mut [i32],
}

pub struct Memory<T> {
    /// The least size of a ring.
    pub bytes: usize,
    pub a: Ring<T>,
    pub b: Ring<T>,
    pub lu: Ring<T>,
    pub x: Ring<T>,
    pub pivots: Ring<i32>,
    pub status: Ring<i32>,
}

impl<T: Real> Memory<T> {
    pub fn new(bytes: usize) -> Self {
        let input = |seed| Ring::new(bytes, seed, |it| T::nearest(2.0 * it.f64() - 1.0));
        // Zeros would leave the pages untouched.
        let output = || Ring::new(bytes, 0, |_| T::nearest(1.0));
        let integers = || Ring::new(bytes, 0, |_| 1);
        let (lu, x, pivots, status) = (output(), output(), integers(), integers());
        Self { bytes, a: input(1), b: input(2), lu, x, pivots, status }
    }

    pub fn operands(&mut self, slots: &Slots) -> Operands<'_, T> {
        Operands {
            a: &self.a.values[slots.a.clone()],
            b: &self.b.values[slots.b.clone()],
            lu: &mut self.lu.values[slots.lu.clone()],
            x: &mut self.x.values[slots.x.clone()],
            pivots: &mut self.pivots.values[slots.pivots.clone()],
            status: &mut self.status.values[slots.status.clone()],
        }
    }

    /// Displaces everything else from the caches, by reading a whole ring.
    pub fn evict(&self) {
        let lines = self.a.values.iter().step_by(LINE_BYTES / size_of::<T>());
        lines.for_each(|&value| _ = std::hint::black_box(value));
    }
}
