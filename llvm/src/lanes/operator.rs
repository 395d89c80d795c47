//! The operators of reductions, and the reduction of a range within one lane. Values are split into
//! 32-bit words, so that shuffles and memory can carry any type alike.

use lanesolve_abi::Reduction;

use crate::builder::Class;
use crate::{Builder, Int, Number, Ptr, Value, Var};

pub(super) type Word<'k> = Value<'k, u32>;
pub(super) type Words<'k> = Vec<Word<'k>>;
type Apply<'k> = fn(&[Word<'k>], &[Word<'k>]) -> Words<'k>;

/// The words that memory reserves for one value.
pub(super) const SLOT_WORDS: i32 = 4;

/// In what order an operator may be applied without changing the result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Algebra {
    /// In any order, even to the same value twice: a minimum or a maximum.
    Idempotent,
    /// In any order: a sum of integers.
    Associative,
    /// Only along the pairwise tree, since each step rounds: a sum of reals.
    NonAssociative,
}

/// A commutative operation on values of `words` words.
#[derive(Clone, Copy)]
pub(super) struct Operator<'k> {
    pub(super) words: u32,
    pub(super) algebra: Algebra,
    pub(super) apply: Apply<'k>,
}

impl<'k> Operator<'k> {
    pub(super) fn of<T: Number>(reduction: Reduction) -> Self {
        let (algebra, apply): (_, Apply<'k>) = match reduction {
            Reduction::Sum => (
                if T::CLASS == Class::Real {
                    Algebra::NonAssociative
                } else {
                    Algebra::Associative
                },
                |a, b| to_words(from_words::<T>(a) + from_words::<T>(b)),
            ),
            Reduction::Min => {
                (Algebra::Idempotent, |a, b| extreme::<T>(a, b, |a, b| a.lt(b), |a, b| a | b))
            }
            Reduction::Max => {
                (Algebra::Idempotent, |a, b| extreme::<T>(a, b, |a, b| a.gt(b), |a, b| a & b))
            }
            _ => unreachable!("{reduction:?} has no operator"),
        };
        Self { words: T::BITS / 32, algebra, apply }
    }

    /// Combines the `term`s from `first` up to `end`, of which there are at most 2^`levels`, in
    /// this lane alone. The result for an empty range means nothing.
    pub(super) fn fold<I: Int>(
        self,
        [first, end]: [Value<'k, I>; 2],
        levels: u32,
        term: impl FnOnce(Value<'k, I>) -> Words<'k>,
    ) -> Words<'k> {
        let k = first.k;
        let total = WordsVar::new(k, self.words);
        let stack =
            (self.algebra == Algebra::NonAssociative).then(|| Stack::new(k, levels, self.words));
        k.repeat(first, end, k.int::<I>(1), |i| {
            let words = term(i);
            let Some(stack) = stack else {
                return total.set(&select_words(
                    i.eq(first),
                    &words,
                    &(self.apply)(&total.get(), &words),
                ));
            };
            // Pairwise summation works like a binary counter. The stack holds a partial sum for
            // each set bit of the number of terms so far. A new term is added to those whose bits
            // the increment clears, and the last term to all of them.
            let next = i + k.int::<I>(1);
            let [before, after] = [i, next].map(|i| (i - first).count_ones().cast::<i32>());
            let kept = next.eq(end).select(0, after - 1);
            total.set(&words);
            k.repeat(before - 1, kept - 1, -1, |depth| {
                total.set(&(self.apply)(&stack.get(depth), &total.get()));
            });
            stack.set(kept, &total.get());
        });
        total.get()
    }
}

/// A variable of several words.
struct WordsVar<'k>(Vec<Var<'k, u32>>);

impl<'k> WordsVar<'k> {
    fn new(k: &'k Builder, words: u32) -> Self {
        Self((0..words).map(|_| k.var(0u32)).collect())
    }

    fn get(&self) -> Words<'k> {
        self.0.iter().map(|var| var.get()).collect()
    }

    fn set(&self, words: &[Word<'k>]) {
        self.0.iter().zip(words).for_each(|(var, &word)| var.set(word));
    }
}

/// The partial sums of a pairwise summation, indexed at run time.
enum Stack<'k> {
    /// Few enough to index by selects, so that a sum within a block needs no stack frame.
    Registers(Vec<WordsVar<'k>>),
    Memory {
        first: Ptr<'k, u32>,
        words: u32,
    },
}

impl<'k> Stack<'k> {
    fn new(k: &'k Builder, levels: u32, words: u32) -> Self {
        match levels {
            ..=8 => Self::Registers((0..levels.max(1)).map(|_| WordsVar::new(k, words)).collect()),
            _ => Self::Memory { first: k.private(u64::BITS * words), words },
        }
    }

    fn get(&self, depth: Value<'k, i32>) -> Words<'k> {
        match self {
            Self::Registers(levels) => {
                (1..).zip(&levels[1..]).fold(levels[0].get(), |found, (at, level)| {
                    select_words(depth.eq(at), &level.get(), &found)
                })
            }
            &Self::Memory { first, words } => first.at(depth * words.cast_signed()).load_run(words),
        }
    }

    fn set(&self, depth: Value<'k, i32>, value: &[Word<'k>]) {
        match self {
            Self::Registers(levels) => (0..).zip(levels).for_each(|(at, level)| {
                level.set(&select_words(depth.eq(at), value, &level.get()));
            }),
            &Self::Memory { first, words } => {
                first.at(depth * words.cast_signed()).store_run(value)
            }
        }
    }
}

/// The operand that `beats` the other. Equal reals differ at most in the sign of a zero, which
/// `tie` settles.
fn extreme<'k, T: Number>(
    a: &[Word<'k>],
    b: &[Word<'k>],
    beats: fn(Value<'k, T>, Value<'k, T>) -> Value<'k, bool>,
    tie: fn(Word<'k>, Word<'k>) -> Word<'k>,
) -> Words<'k> {
    let [x, y] = [a, b].map(from_words::<T>);
    if T::CLASS != Class::Real {
        return select_words(beats(x, y), a, b);
    }
    let tied: Words<'k> = a.iter().zip(b).map(|(&a, &b)| tie(a, b)).collect();
    let neither = select_words(x.eq(y), &tied, &to_words(x.k.constant(f64::NAN).cast::<T>()));
    select_words(beats(x, y), a, &select_words(beats(y, x), b, &neither))
}

pub(super) fn select_words<'k>(
    condition: Value<'k, bool>,
    yes: &[Word<'k>],
    no: &[Word<'k>],
) -> Words<'k> {
    yes.iter().zip(no).map(|(&yes, &no)| condition.select(yes, no)).collect()
}

pub(super) fn to_words<T: Number>(value: Value<'_, T>) -> Words<'_> {
    if T::BITS == 32 {
        return vec![value.bit_cast()];
    }
    let bits = value.bit_cast::<u64>();
    vec![bits.cast(), (bits >> 32).cast()]
}

pub(super) fn from_words<'k, T: Number>(words: &[Word<'k>]) -> Value<'k, T> {
    match *words {
        [low, high] => (low.cast::<u64>() | (high.cast::<u64>() << 32)).bit_cast(),
        _ => words[0].bit_cast(),
    }
}
