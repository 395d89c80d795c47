//! LLVM expands each division into tens of instructions, which together must give the CPU's bits.

use lanesolve_llvm::{Block, Kernel, Number, Value};

use crate::hip::{self, SUCCESS};
use crate::{CHIPS, all_chips, compile};

const LANES: usize = 128;

type Formula<T> = for<'k> fn(Value<'k, T>, Value<'k, T>) -> Value<'k, T>;

/// Applies `formula` to each pair on each chip. `expected` says whether a result is right.
fn check<T>(pairs: &[[T; 2]], formula: Formula<T>, expected: impl Fn(T, T, T) -> bool)
where
    T: Number + Default + std::fmt::Debug,
{
    let kernel = Kernel::new("apply", Block::team(LANES as u32), move |k| {
        let (pairs, out) = (k.pointer::<T>("pairs"), k.pointer::<T>("out"));
        let i = k.grid_lane();
        k.when(i.lt(k.param::<i64>("len")), || {
            out.at(i).store(formula(pairs.at(i * 2).load(), pairs.at(i * 2 + 1).load()));
        });
    });
    for (device, (chip, target)) in CHIPS.into_iter().enumerate() {
        hip::start(device);
        let function = hip::load(&compile(&kernel, target), "apply").unwrap();
        let out = hip::upload(&vec![T::default(); pairs.len()]);
        let shape = [pairs.len().div_ceil(LANES) as u64, LANES as u64];
        assert_eq!(
            hip::launch(function, shape, &[hip::upload(pairs), out, pairs.len() as u64]),
            SUCCESS
        );
        for (&[a, b], result) in pairs.iter().zip(hip::download(out, pairs.len()).unwrap()) {
            assert!(expected(a, b, result), "{chip}: {a:?} and {b:?} give {result:?}");
        }
    }
}

fn all_pairs<T: Copy>(values: &[T]) -> Vec<[T; 2]> {
    values.iter().flat_map(|&a| values.iter().map(move |&b| [a, b])).collect()
}

/// The bits of numbers around each exponent at which a division changes its scaling.
fn awkward(fraction_bits: u32, exponent_bits: u32) -> impl Iterator<Item = u64> {
    let (ones, top) = ((1u64 << fraction_bits) - 1, (1u64 << exponent_bits) - 1);
    let (bias, digits, far) = (top / 2, u64::from(fraction_bits), (top + 1) / 8 * 3);
    let around =
        [1, digits + 1, bias - far, bias - digits, bias, bias + digits, bias + far, top - 2];
    let exponents = around.into_iter().flat_map(|middle| middle - 1..=middle + 2);
    let fractions = [0, 1, 3, ones / 3, ones / 2 + 1, ones - 1, ones];
    let numbers =
        exponents.flat_map(move |exponent| fractions.map(|it| exponent << fraction_bits | it));
    numbers.zip(0..).map(move |(bits, index)| bits | (index & 1) << (fraction_bits + exponent_bits))
}

#[test]
fn float_division_is_correctly_rounded_over_the_whole_range() {
    all_chips().test(|| {
        let singles: Vec<_> = awkward(23, 8).map(|bits| f32::from_bits(bits as u32)).collect();
        check(
            &all_pairs(&singles),
            |a, b| a / b,
            |a, b, result| {
                (a / b).to_bits() == result.to_bits() || (a / b).is_nan() && result.is_nan()
            },
        );
        let doubles: Vec<_> = awkward(52, 11).map(f64::from_bits).collect();
        check(
            &all_pairs(&doubles),
            |a, b| a / b,
            |a, b, result| {
                (a / b).to_bits() == result.to_bits() || (a / b).is_nan() && result.is_nan()
            },
        );
    });
}

#[test]
fn integer_division_is_exact() {
    all_chips().test(|| {
        let powers = (0..62).step_by(3).flat_map(|shift| [1i64 << shift, (3 << shift) - 1]);
        let long: Vec<i64> = powers.flat_map(|value| [value, -value]).collect();
        check(&all_pairs(&long), |a, b| a / b, |a, b, result| result == a / b);
        let short: Vec<u32> = long.iter().map(|&value| (value as u32).max(7)).collect();
        check(
            &all_pairs(&short),
            |a, b| a % b + a / 9,
            |a, b, result| result == (a % b).wrapping_add(a / 9),
        );
    });
}
