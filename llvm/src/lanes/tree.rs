//! The members of a group within one warp, as a binary tree over their ranks. They need not be
//! adjacent lanes, nor in the order of their ranks.

use lanesolve_abi::Reduction;

use super::merge::{Law, Merge, Word, Words, choose};
use super::{Mask, Warp};
use crate::{Builder, Value};

#[derive(Clone)]
pub(super) struct Tree<'k> {
    pub(super) warp: &'static dyn Warp,
    pub(super) mask: Mask<'k>,
    pub(super) lane: Value<'k, u32>,
    /// From the leaves up: a lane of the subtree beside this lane's, or this lane if it is empty.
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
        Self { warp, mask, lane, siblings }
    }

    /// The tree of all the lanes of a warp that has `width`.
    pub(super) fn whole(warp: &'static dyn Warp, k: &'k Builder, width: u32) -> Self {
        let lane = warp.lane_in_warp(k);
        let siblings = (0..width.ilog2()).map(|level| lane ^ 1 << level).collect();
        Self { warp, mask: k.constant(u64::MAX >> (64 - width)), lane, siblings }
    }

    /// The lanes that it has room for.
    pub(super) fn width(&self) -> i32 {
        1 << self.siblings.len()
    }

    /// The words of the one member that `is_source`.
    pub(super) fn broadcast(&self, words: &[Word<'k>], is_source: Value<'k, bool>) -> Words<'k> {
        self.fetch(words, self.warp.ballot(self.mask, is_source).lowest_one().cast())
    }

    /// After each level, every member of a subtree holds its total.
    pub(super) fn reduce(&self, own: Words<'k>, merge: Merge<'k>) -> Words<'k> {
        self.siblings.iter().fold(own, |total, &sibling| {
            let merged = (merge.apply)(&total, &self.fetch(&total, sibling));
            match merge.law {
                Law::Idempotent => merged,
                Law::Associative | Law::Rounded => choose(sibling.eq(self.lane), &total, &merged),
            }
        })
    }

    /// The lane of a member whose words are greatest, as digits with the most significant first.
    /// The first digit nearly always decides, so the others seldom travel.
    pub(super) fn leader(&self, digits: &[Word<'k>]) -> Value<'k, u32> {
        let (k, (&first, others)) = (self.lane.k, digits.split_first().expect("there is a digit"));
        let narrow = |leads: Value<'k, bool>, digit: Word<'k>| {
            let digit = leads.select(digit, 0);
            leads & digit.eq(self.reduce(vec![digit], Merge::of::<u32>(Reduction::Max))[0])
        };
        let leads = narrow(k.constant(true), first);
        let leaders = k.var(self.warp.ballot(self.mask, leads));
        k.when_rare(leaders.get().count_ones().gt(1), || {
            leaders.set(self.warp.ballot(self.mask, others.iter().copied().fold(leads, narrow)));
        });
        leaders.get().lowest_one().cast()
    }

    /// The words of the member in the lane `from`.
    pub(super) fn fetch(&self, words: &[Word<'k>], from: Value<'k, u32>) -> Words<'k> {
        words.iter().map(|&word| self.warp.shuffle(self.mask, word, from)).collect()
    }
}
