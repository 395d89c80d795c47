//! The members of a group within one warp, as a binary tree over their ranks. They need not be
//! adjacent lanes, nor in the order of their ranks.

use lanesolve_abi::Reduction;

use super::operator::{Algebra, Operator, Word, Words, select_words};
use crate::builder::{Mask, Warp};
use crate::{Builder, Value};

#[derive(Clone)]
pub(super) struct Tree<'k> {
    pub(super) warp: &'static dyn Warp,
    /// The lanes that take each collective together.
    pub(super) mask: Mask<'k>,
    /// The group's own lanes, if `mask` also has those of other groups.
    part: Option<Mask<'k>>,
    pub(super) lane: Value<'k, u32>,
    /// The lane to exchange with at each level, from the leaves up: one in the sibling of this
    /// lane's subtree, or this lane itself if that sibling is empty.
    siblings: Vec<Value<'k, u32>>,
}

impl<'k> Tree<'k> {
    /// The tree of `mask`, which has at most `most` lanes, as the member of this `rank` sees it.
    pub(super) fn new(
        warp: &'static dyn Warp,
        mask: Mask<'k>,
        rank: Value<'k, i32>,
        most: u32,
    ) -> Self {
        let lane = warp.lane_in_warp(mask.k);
        let (mut subtree, mut siblings) = (mask, Vec::new());
        for level in (0..most.next_power_of_two().ilog2()).rev() {
            let is_right = (rank & 1 << level).ne(0);
            let right = warp.ballot(mask, is_right) & subtree;
            let other = is_right.select(subtree ^ right, right);
            siblings.insert(0, other.ne(0).select(other.lowest_one().cast(), lane));
            subtree = subtree ^ other;
        }
        Self { warp, mask, part: None, lane, siblings }
    }

    /// The tree of all the lanes of a warp that has `width`.
    pub(super) fn whole(warp: &'static dyn Warp, k: &'k Builder, width: u32) -> Self {
        Self::part(warp, k, width, width)
    }

    /// The tree of the `lanes` adjacent lanes that hold this one, in a warp that runs in step.
    pub(super) fn part(warp: &'static dyn Warp, k: &'k Builder, width: u32, lanes: u32) -> Self {
        let (lane, ones) =
            (warp.lane_in_warp(k), |count: u32| k.constant(u64::MAX >> (64 - count)));
        let siblings = (0..lanes.ilog2()).map(|level| lane ^ 1 << level).collect();
        let part = (lanes < width).then(|| ones(lanes) << (lane & !(lanes - 1)).cast::<u64>());
        Self { warp, mask: ones(width), part, lane, siblings }
    }

    /// The members in which `condition` holds.
    fn ballot(&self, condition: Value<'k, bool>) -> Mask<'k> {
        let all = self.warp.ballot(self.mask, condition);
        self.part.map_or(all, |part| all & part)
    }

    /// Whether `condition`, on which the members agree, holds in any group of the mask.
    pub(super) fn vote(&self, condition: Value<'k, bool>) -> Value<'k, bool> {
        if self.part.is_some() { self.warp.any(self.mask, condition) } else { condition }
    }

    /// The number of leaves.
    pub(super) fn width(&self) -> i32 {
        1 << self.siblings.len()
    }

    /// The words of the one member that `is_source`, which has this `rank`.
    pub(super) fn broadcast(
        &self,
        words: &[Word<'k>],
        rank: Value<'k, i32>,
        is_source: Value<'k, bool>,
    ) -> Words<'k> {
        let source = match (self.mask.known(), self.part) {
            // Only adjacent lanes, in the order of their ranks, have a known mask.
            (Some(_), None) => rank.cast(),
            (Some(_), Some(_)) => {
                self.lane & !(self.width() - 1).cast_unsigned() | rank.cast::<u32>()
            }
            (None, _) => self.ballot(is_source).lowest_one().cast(),
        };
        self.shuffle(words, source)
    }

    /// After each level, every member of a subtree holds its total.
    pub(super) fn reduce(&self, own: Words<'k>, operator: Operator<'k>) -> Words<'k> {
        self.siblings.iter().fold(own, |total, &sibling| {
            let combined = (operator.apply)(&total, &self.shuffle(&total, sibling));
            match operator.algebra {
                Algebra::Idempotent => combined,
                Algebra::Associative | Algebra::NonAssociative => {
                    select_words(sibling.eq(self.lane), &total, &combined)
                }
            }
        })
    }

    /// The largest of the members' words. An instruction that serves a whole warp at once is run for
    /// each of its groups, which beats the tree while those are at most two.
    pub(super) fn max(&self, word: Word<'k>) -> Word<'k> {
        let of_warp = |word| self.warp.max(self.mask, word);
        let at_once = match (self.mask.known(), self.part) {
            (Some(_), None) => of_warp(word),
            (Some(mask), Some(_)) if mask.count_ones().cast_signed() == 2 * self.width() => {
                let is_low = self.lane.lt(self.width().cast_unsigned());
                let halves = of_warp(is_low.select(word, 0)).zip(of_warp(is_low.select(0, word)));
                halves.map(|(low, high)| is_low.select(low, high))
            }
            _ => None,
        };
        at_once.unwrap_or_else(|| self.reduce(vec![word], Operator::of::<u32>(Reduction::Max))[0])
    }

    /// The lane of a member whose `digits` are lexicographically greatest. The first digit nearly
    /// always decides, so the others are compared only after a tie.
    pub(super) fn arg_max_lane(&self, digits: &[Word<'k>]) -> Value<'k, u32> {
        let (k, (&first, others)) = (self.lane.k, digits.split_first().expect("there is a digit"));
        let narrow = |wins: Value<'k, bool>, digit: Word<'k>| {
            let digit = wins.select(digit, 0);
            wins & digit.eq(self.reduce(vec![digit], Operator::of::<u32>(Reduction::Max))[0])
        };
        let wins = narrow(k.constant(true), first);
        let winners = k.var(self.ballot(wins));
        k.when_rare(self.vote(winners.get().count_ones().gt(1)), || {
            winners.set(self.ballot(others.iter().copied().fold(wins, narrow)));
        });
        winners.get().lowest_one().cast()
    }

    /// The words of the member in the lane `from`.
    pub(super) fn shuffle(&self, words: &[Word<'k>], from: Value<'k, u32>) -> Words<'k> {
        words.iter().map(|&word| self.warp.shuffle(self.mask, word, from)).collect()
    }
}
