//! Divides a batch of any number of axes into runs, along which each array has one stride.
//!
//! Axes that step through every array as one are merged first, so most batches are a single run.

use std::ops::Range;

use lanesolve::internals::ops::{Extent, Operand, Role};
use smallvec::SmallVec;

use crate::array::Array;
use crate::dtype::Dtype;
use crate::plan::{self, Plan};

/// The most arrays in a call, with its mask.
const MOST: usize = Role::ALL.len() + 1;

/// An operand's matrices for some systems of one run.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Piece {
    pub(crate) operand: &'static Operand,
    pub(crate) address: usize,
    pub(crate) dtype: Dtype,
    /// Systems, rows and columns.
    pub(crate) shape: [usize; 3],
    /// In bytes.
    pub(crate) strides: [isize; 3],
}

/// The pieces of a call's inputs, and then those of its outputs.
pub(crate) type Pieces = SmallVec<[Piece; 5]>;

#[derive(Clone, Copy, Debug)]
struct Axis {
    len: usize,
    /// How far a step moves in the batch, counted in C order.
    step: usize,
    /// How far a step moves in each array.
    strides: [isize; MOST],
}

/// Which axis the runs lie along.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Along {
    /// The one that gives the fewest runs.
    Longest,
    /// The one along which statuses are contiguous.
    Last,
}

pub(crate) struct Walk<'a> {
    plan: &'a Plan,
    arrays: &'a [Array],
    inner: Axis,
    outer: SmallVec<[Axis; 1]>,
}

impl<'a> Walk<'a> {
    /// `arrays` are the plan's inputs, and then as many of its outputs as should be walked.
    pub(crate) fn new(plan: &'a Plan, arrays: &'a [Array], along: Along) -> Self {
        let mut axes = SmallVec::<[Axis; 1]>::new();
        let mut step = 1;
        for (back, &len) in plan.batch.iter().rev().enumerate().filter(|&(_, &len)| len != 1) {
            let mut strides = [0; MOST];
            for ((stride, operand), array) in strides.iter_mut().zip(plan.operands()).zip(arrays) {
                let behind = plan::core(operand).count() + back;
                *stride = array.strides.iter().rev().nth(behind).copied().unwrap_or(0);
            }
            match axes.last_mut() {
                Some(last) if last.strides.map(|it| it * last.len as isize) == strides => {
                    last.len *= len;
                }
                _ => axes.push(Axis { len, step, strides }),
            }
            step *= len;
        }
        let merit = |&at: &usize| (along == Along::Longest).then_some(axes[at].len);
        let inner = match (0..axes.len()).rev().max_by_key(merit) {
            Some(at) => axes.remove(at),
            None => Axis { len: 1, step: 1, strides: [0; MOST] },
        };
        Self { plan, arrays, inner, outer: axes }
    }

    pub(crate) fn runs(&self) -> usize {
        self.outer.iter().map(|axis| axis.len).product()
    }

    /// The systems in each run.
    pub(crate) fn len(&self) -> usize {
        self.inner.len
    }

    /// The distance in the batch, counted in C order, from one system of a run to the next.
    pub(crate) fn step(&self) -> usize {
        self.inner.step
    }

    /// Whether the systems of a run lie side by side in this array of one integer for each.
    pub(crate) fn is_contiguous(&self, array: usize) -> bool {
        self.inner.strides[array] == size_of::<i32>() as isize
    }

    /// Some systems of a run, and the place in the batch of the first of them.
    pub(crate) fn pieces(&self, mut run: usize, systems: Range<usize>) -> (Pieces, usize) {
        let arrays = self.plan.operands().zip(self.arrays).zip(self.inner.strides);
        let mut pieces = Pieces::from_iter(arrays.map(|((operand, array), system)| {
            let mut own = array.strides.iter().rev().copied();
            let mut next = |extent| if extent == Extent::Fixed(1) { None } else { own.next() };
            let [column, row] = [1, 0].map(|side| next(operand.extents[side]).unwrap_or(0));
            let (shape, strides) =
                (operand.shape(systems.len(), self.plan.dims), [system, row, column]);
            Piece { operand, address: array.address, dtype: array.dtype, shape, strides }
        }));
        let mut first = 0;
        let mut advance = |axis: &Axis, steps: usize| {
            first += steps * axis.step;
            for (piece, stride) in pieces.iter_mut().zip(axis.strides) {
                piece.address = piece.address.wrapping_add_signed(stride * steps as isize);
            }
        };
        advance(&self.inner, systems.start);
        for axis in &self.outer {
            advance(axis, run % axis.len);
            run /= axis.len;
        }
        (pieces, first)
    }
}
