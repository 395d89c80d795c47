//! The lanes that work on one system, and the loops in which they deal out its rows.
//!
//! A team is one lane, or a lane group whose matrices lie in memory that it shares. A method that is
//! written on a team has the same bits for any number of lanes, because no sum is split between them.
//!
//! Two rules hold. A [`sync`](Team::sync) comes between one lane's write and another's use of an
//! entry, in either order. And the teams of a warp run in step, so a branch or a loop around a sync
//! has a condition that is the same for the whole launch, or one that comes from a
//! [`vote`](Team::vote).

use std::ops::Range;
use std::rc::Rc;

use lanesolve_llvm::internals::{repeat_in_step, vote};
use lanesolve_llvm::{Builder, Int, LaneGroup, Operand, Real, Value};

use crate::entry::Entry;
use crate::loops::Loops;
use crate::matrix::Index;

/// How many sums a single lane interleaves, to hide the latency of each multiply-add.
const INTERLEAVE: i32 = 4;

/// A band prefetches once in this many steps. It is a power of two.
pub(crate) const BAND_STEPS: i32 = 4;

pub(crate) struct Team<'k> {
    pub(crate) k: &'k Builder,
    pub(crate) group: LaneGroup<'k>,
    pub(crate) lanes: i32,
    /// If they unroll, a single lane has its matrices in registers, and every index must be known
    /// during generation.
    pub(crate) loops: Loops,
    /// On a CPU, it fetches the next share of a later block's systems.
    pub(crate) prefetch: Rc<dyn Fn() + 'k>,
}

impl<'k> Team<'k> {
    pub(crate) fn is_alone(&self) -> bool {
        self.lanes == 1
    }

    /// The same team, with another limit on unrolling.
    pub(crate) fn with_loops(&self, loops: Loops) -> Self {
        Self { group: self.group.clone(), loops, prefetch: self.prefetch.clone(), ..*self }
    }

    /// `start..end`, where either may be a constant.
    pub(crate) fn range(
        &self,
        start: impl Operand<'k, i32>,
        end: impl Operand<'k, i32>,
    ) -> Range<Index<'k>> {
        start.value(self.k)..end.value(self.k)
    }

    /// Every lane runs `body` for each index, in ascending order.
    pub(crate) fn each(&self, range: Range<Index<'k>>, body: impl Fn(Index<'k>)) {
        self.loops.each(range, body);
    }

    /// [`each`](Self::each), in descending order.
    pub(crate) fn each_descending(&self, range: Range<Index<'k>>, body: impl Fn(Index<'k>)) {
        match self.loops.unrolls(&range, 1) {
            Some(range) => range.rev().for_each(|i| body(self.k.constant(i))),
            None => self.k.repeat(range.end - 1, range.start - 1, -1, body),
        }
    }

    /// [`each`](Self::each), for the one loop of a kernel that has a step for each row or column,
    /// whichever are fewer. A CPU spreads its prefetches over these steps.
    pub(crate) fn steps(&self, count: Index<'k>, body: impl Fn(Index<'k>)) {
        self.each(self.range(0, count), |step| {
            (self.prefetch)();
            body(step);
        });
    }

    /// [`steps`](Self::steps), for a band. Its steps are short, so only some of them prefetch.
    pub(crate) fn band_steps(&self, range: Range<Index<'k>>, body: impl Fn(Index<'k>)) {
        self.each(range, |step| {
            self.k.when((step & (BAND_STEPS - 1)).eq(0), || (self.prefetch)());
            body(step);
        });
    }

    /// One lane runs `body` for each index. Within it the lane is on its own, and must not sync.
    pub(crate) fn share(&self, range: Range<Index<'k>>, body: impl Fn(Index<'k>)) {
        if self.is_alone() {
            return self.each(range, body);
        }
        let Some(known) = self.loops.unrolls(&range, self.lanes) else {
            return self.k.repeat(range.start + self.group.rank(), range.end, self.lanes, body);
        };
        for first in known.clone().step_by(self.lanes as usize) {
            let i = self.group.rank() + first;
            let is_full = self.k.constant(first + self.lanes <= known.end);
            self.k.when(is_full | i.lt(known.end), || body(i));
        }
    }

    /// [Shares](Self::share) out a sum for each i of `outer`. It starts as `start(i)`, becomes
    /// `add(sum, i, p)` for each p of `inner`, and is then passed to `end(i, sum)`. Neither `start`
    /// nor `add` may write, or read what `end` writes for another i.
    pub(crate) fn sums<T: Real>(
        &self,
        [outer, inner]: [Range<Index<'k>>; 2],
        start: impl Fn(Index<'k>) -> Entry<'k, T>,
        add: impl Fn(Entry<'k, T>, Index<'k>, Index<'k>) -> Entry<'k, T>,
        end: impl Fn(Index<'k>, Entry<'k, T>),
    ) {
        let together = |first: Index<'k>, count: i32| {
            // Past the end of the range, a sum repeats the last one and is dropped.
            let place = |next| if next == 0 { first } else { (first + next).min(outer.end - 1) };
            let sums = Vec::from_iter((0..count).map(place).map(|i| (i, start(i).var())));
            self.each(inner.clone(), |p| {
                sums.iter().for_each(|&(i, sum)| sum.set(add(sum.get(), i, p)));
            });
            for (next, (i, sum)) in (0..).zip(sums) {
                let exists = self.k.constant(next == 0) | (first + next).lt(outer.end);
                self.k.when(exists, || end(i, sum.get()));
            }
        };
        if self.is_alone() && self.loops != Loops::UNROLLED {
            self.k.repeat(outer.start, outer.end, INTERLEAVE, |i| together(i, INTERLEAVE));
        } else {
            self.share(outer.clone(), |i| together(i, 1));
        }
    }

    /// One lane runs `body`.
    pub(crate) fn once(&self, body: impl FnOnce()) {
        self.k.when(self.k.constant(self.is_alone()) | self.group.rank().eq(0), body);
    }

    /// Waits for the team's lanes, and makes what each has written visible to the others.
    pub(crate) fn sync(&self) {
        self.group.sync();
    }

    /// Whether `condition` holds in some lane of the team. All its lanes must ask.
    pub(crate) fn any(&self, condition: Value<'k, bool>) -> Value<'k, bool> {
        self.group.any(condition)
    }

    /// The largest `value` of the team's lanes. All of them must ask.
    pub(crate) fn max<I: Int>(&self, value: Value<'k, I>) -> Value<'k, I> {
        self.group.max(value)
    }

    /// Whether `condition`, on which the team's lanes agree, holds for it or for a team that runs in
    /// step with it. A team for which it does not hold must then leave its results as they are.
    pub(crate) fn vote(&self, condition: Value<'k, bool>) -> Value<'k, bool> {
        vote(&self.group, condition)
    }

    /// Runs `body` for as long as `condition` wins a [`vote`](Self::vote).
    pub(crate) fn repeat_while_any(
        &self,
        condition: impl FnOnce() -> Value<'k, bool>,
        body: impl FnOnce(),
    ) {
        repeat_in_step(self.k, || self.vote(condition()), body);
    }
}
