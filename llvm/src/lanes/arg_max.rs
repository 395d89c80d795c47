//! The collective of a pivot search. Where lanes share a warp, they find who leads from as few
//! words as they can, and only then is the leader's index moved.

use super::group::Link;
use super::merge::{Law, Merge, SLOT_WORDS, Word, Words, choose, from_words, to_words};
use crate::builder::Class;
use crate::{Int, LaneGroup, Value};

impl<'k> LaneGroup<'k> {
    /// The smallest `index` among the members whose `key` is the largest.
    pub fn arg_max<K: Int>(&self, key: Value<'k, K>, index: Value<'k, i32>) -> Value<'k, i32> {
        let (k, own) = (key.k, [to_words(index), to_words(key)].concat());
        let merge = Merge { words: 1 + K::BITS / 32, law: Law::Idempotent, apply: better::<K> };
        let best = match &self.link {
            Link::Warp(tree) => {
                self.sync();
                tree.fetch(&own[..1], tree.leader(&digits(key, index)))
            }
            &Link::Memory { slots, warp: Some(ref tree), .. } => {
                let slot = |warp: Value<'k, i32>| self.clusters(slots).at(warp * SLOT_WORDS);
                let leads = tree.leader(&digits(key, index)).eq(tree.lane);
                self.sync();
                k.when(leads, || slot(self.rank() / tree.width()).store_run(&own));
                self.sync();
                let warps = 0..k.block_lanes().cast_signed() / tree.width();
                let leaders = warps.map(|warp| slot(k.constant(warp)).load_run(merge.words));
                leaders.reduce(|a, b| better::<K>(&a, &b)).expect("a block has a warp")
            }
            _ => self.reduce(own, merge),
        };
        from_words(&best[..1])
    }
}

/// The better of two entries, each an index and then a key.
fn better<'k, K: Int>(a: &[Word<'k>], b: &[Word<'k>]) -> Words<'k> {
    let [(a_index, a_key), (b_index, b_key)] =
        [a, b].map(|entry| (from_words::<i32>(&entry[..1]), from_words::<K>(&entry[1..])));
    choose(b_key.gt(a_key) | (b_key.eq(a_key) & b_index.lt(a_index)), b, a)
}

/// Unsigned digits, the most significant first, that are greater for the better entry.
fn digits<'k, K: Int>(key: Value<'k, K>, index: Value<'k, i32>) -> Words<'k> {
    const SIGN: u32 = 1 << 31;
    let mut digits = Vec::from_iter(to_words(key).into_iter().rev());
    if K::CLASS == Class::Signed {
        digits[0] = digits[0] ^ SIGN;
    }
    digits.push(index.cast::<u32>() ^ !SIGN);
    digits
}
