//! Loops that are either unrolled during generation or left in the kernel.

use std::ops::Range;

use crate::matrix::Index;

/// An unroll limit: a loop unrolls if its trip count is known, and is at most this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Loops(pub(crate) i32);

impl Loops {
    pub(crate) const UNROLLED: Self = Self(i32::MAX);
    pub(crate) const ROLLED: Self = Self(1);

    /// The range, if a loop over it in steps of `step` unrolls.
    pub(crate) fn unrolls(self, range: &Range<Index<'_>>, step: i32) -> Option<Range<i32>> {
        let (start, end) = (range.start.known()?, range.end.known()?);
        ((end - start + step - 1) / step <= self.0).then_some(start..end)
    }

    pub(crate) fn each<'k>(self, range: Range<Index<'k>>, body: impl Fn(Index<'k>)) {
        self.every(1, range, body);
    }

    pub(crate) fn every<'k>(self, step: i32, range: Range<Index<'k>>, body: impl Fn(Index<'k>)) {
        let k = range.start.builder();
        match self.unrolls(&range, step) {
            Some(range) => range.step_by(step as usize).for_each(|i| body(k.constant(i))),
            None => k.repeat(range.start, range.end, step, body),
        }
    }

    /// Covers the range with chunks of `width`, and at most one narrower chunk at its end. `body`
    /// takes a chunk's start and its width.
    pub(crate) fn chunks<'k>(
        self,
        width: i32,
        range: Range<Index<'k>>,
        body: impl Fn(Index<'k>, i32),
    ) {
        let rest = ((range.end - range.start).cast::<u32>() % width.cast_unsigned()).cast::<i32>();
        let last = range.end - rest;
        self.every(width, range.start..last, |start| body(start, width));
        (1..width).for_each(|narrow| rest.builder().when(rest.eq(narrow), || body(last, narrow)));
    }
}
