//! Operands that are never in a cache, and matrices that no branch predictor remembers.
//!
//! Each operand comes from a ring that is larger than the caches, and that is handed out in order,
//! whoever asks. Every page is touched before it is timed.

use std::fmt;
use std::ops::Range;

use lanesolve::Layout;

use crate::Real;

const LINE_BYTES: usize = 64;

/// A kind of matrix.
#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    /// Entries are uniform from -1 to 1, so nearly every step exchanges rows.
    Random,
    /// The same with n added to the diagonal, so no step does. A peer then mispredicts no branch.
    Dominant,
}

impl Family {
    pub const ALL: [Self; 2] = [Self::Random, Self::Dominant];
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Random { "random" } else { "diagonally dominant" })
    }
}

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
    /// Each range starts a multiple of this many elements after the first cache line's start.
    unit: usize,
    /// The elements that have been handed out since it last wrapped round.
    used: usize,
    make: fn(&mut fastrand::Rng) -> T,
    random: fastrand::Rng,
}

impl<T> Ring<T> {
    const LINE: usize = LINE_BYTES / size_of::<T>();

    fn new(bytes: usize, seed: u64, make: fn(&mut fastrand::Rng) -> T) -> Self {
        let (least, random) = (bytes / size_of::<T>(), fastrand::Rng::with_seed(seed));
        Self { values: Vec::new(), least, unit: Self::LINE, used: 0, make, random }
    }

    /// The next `len` elements, from the start of a cache line. The ring grows to hold them.
    pub fn take(&mut self, len: usize) -> Range<usize> {
        let first = self.first_line(len);
        self.used = self.used.next_multiple_of(self.unit);
        if first + self.used + len > self.values.len() {
            self.used = 0;
        }
        self.used += len;
        first + self.used - len..first + self.used
    }

    /// Makes room for a range of `len`, and returns where the first cache line starts.
    fn first_line(&mut self, len: usize) -> usize {
        let needed = self.least.max(len + Self::LINE);
        if self.values.len() < needed {
            assert!(self.unit == Self::LINE, "a ring of dominant matrices cannot grow");
            self.values.resize_with(needed, || (self.make)(&mut self.random));
        }
        self.values.as_ptr().align_offset(LINE_BYTES)
    }
}

impl<T: Real> Ring<T> {
    /// Reads it as packed matrices of order `n`, and draws their diagonals anew, plus `shift`.
    fn draw_diagonals(&mut self, n: usize, shift: f64) {
        let first = self.first_line(0);
        let matrices = self.values[first..].chunks_exact_mut(n * n);
        for entry in matrices.flat_map(|matrix| matrix.iter_mut().step_by(n + 1)) {
            *entry = T::nearest((self.make)(&mut self.random).into() + shift);
        }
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
    /// The order of the matrices in `a`, if they are dominant.
    dominant: Option<usize>,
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
        Self { bytes, dominant: None, a: input(1), b: input(2), lu, x, pivots, status }
    }

    /// Makes `a` hand out packed matrices of this family and order. It starts with random ones,
    /// which serve every order and layout.
    pub fn set_matrices(&mut self, family: Family, n: usize) {
        if let Some(earlier) = self.dominant.take() {
            self.a.draw_diagonals(earlier, 0.0);
            self.a.unit = Ring::<T>::LINE;
        }
        if family == Family::Dominant {
            self.a.draw_diagonals(n, n as f64);
            (self.a.unit, self.dominant) = (Ring::<T>::LINE * n * n, Some(n));
        }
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
