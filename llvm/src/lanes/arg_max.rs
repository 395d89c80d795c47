//! The arg-max of a pivot search. To save shuffles, the lanes of a warp first find which of them
//! holds the largest key, and then read only that lane's index.

use super::group::Transport;
use super::operator::{
    Algebra, Operator, SLOT_WORDS, Word, Words, from_words, select_words, to_words,
};
use crate::builder::Class;
use crate::{Int, LaneGroup, Value};

impl<'k> LaneGroup<'k> {
    /// The smallest `index` among the members whose `key` is the largest.
    pub fn arg_max<K: Int>(&self, key: Value<'k, K>, index: Value<'k, i32>) -> Value<'k, i32> {
        let (k, own) = (key.k, [to_words(index), to_words(key)].concat());
        let operator =
            Operator { words: 1 + K::BITS / 32, algebra: Algebra::Idempotent, apply: better::<K> };
        let best = match &self.transport {
            Transport::Warp(tree) => {
                self.sync();
                tree.shuffle(&own[..1], tree.arg_max_lane(&digits(key, index)))
            }
            &Transport::Memory { slots, warp: Some(ref tree), .. } => {
                let slot = |warp: Value<'k, i32>| self.clusters(slots).at(warp * SLOT_WORDS);
                let wins = tree.arg_max_lane(&digits(key, index)).eq(tree.lane);
                self.sync();
                k.when(wins, || slot(self.rank() / tree.width()).store_run(&own));
                self.sync();
                let warps = 0..k.block_lanes().cast_signed() / tree.width();
                let winners = warps.map(|warp| slot(k.constant(warp)).load_run(operator.words));
                winners.reduce(|a, b| better::<K>(&a, &b)).expect("a block has a warp")
            }
            _ => self.reduce(own, operator),
        };
        from_words(&best[..1])
    }
}

/// The better of two entries, each an index and then a key.
fn better<'k, K: Int>(a: &[Word<'k>], b: &[Word<'k>]) -> Words<'k> {
    let [(a_index, a_key), (b_index, b_key)] =
        [a, b].map(|entry| (from_words::<i32>(&entry[..1]), from_words::<K>(&entry[1..])));
    select_words(b_key.gt(a_key) | (b_key.eq(a_key) & b_index.lt(a_index)), b, a)
}

/// Encodes an entry as unsigned words, such that the better entry is lexicographically greater.
fn digits<'k, K: Int>(key: Value<'k, K>, index: Value<'k, i32>) -> Words<'k> {
    const SIGN: u32 = 1 << 31;
    let mut digits = Vec::from_iter(to_words(key).into_iter().rev());
    if K::CLASS == Class::Signed {
        digits[0] = digits[0] ^ SIGN;
    }
    digits.push(index.cast::<u32>() ^ !SIGN);
    digits
}
