//! Floating-point instructions, correctly rounded to nearest, with subnormals.
//!
//! Approximate, flushing and directed forms are unknown: the numerical contract allows none.

use std::cmp::Ordering::{Equal, Greater, Less};
use std::ops::{Add, Div, Mul, Sub};

use super::op::{Class, Function, Row, Type, each_lane, lift};

trait Float:
    Copy
    + PartialOrd
    + From<u8>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + 'static
{
    const SIGN: u64;
    fn read(bits: u64) -> Self;
    fn write(self) -> u64;
    fn fma(self, b: Self, c: Self) -> Self;
    fn root(self) -> Self;
}

impl Float for f32 {
    const SIGN: u64 = 1 << 31;

    fn read(bits: u64) -> Self {
        Self::from_bits(bits as u32)
    }

    /// Single precision has one NaN, which is not the CPU's.
    fn write(self) -> u64 {
        if self.is_nan() { 0x7fff_ffff } else { self.to_bits().into() }
    }

    #[inline(always)]
    fn fma(self, b: Self, c: Self) -> Self {
        self.mul_add(b, c)
    }

    fn root(self) -> Self {
        self.sqrt()
    }
}

impl Float for f64 {
    const SIGN: u64 = 1 << 63;

    fn read(bits: u64) -> Self {
        Self::from_bits(bits)
    }

    fn write(self) -> u64 {
        self.to_bits()
    }

    #[inline(always)]
    fn fma(self, b: Self, c: Self) -> Self {
        self.mul_add(b, c)
    }

    fn root(self) -> Self {
        self.sqrt()
    }
}

pub(super) fn function(name: &[&str], ty: Type) -> Option<Function> {
    if ty.bits == 32 { typed::<f32>(name) } else { typed::<f64>(name) }
}

fn binary<T: Float>(f: impl Fn(T, T) -> T + Send + Sync + 'static) -> Function {
    lift(move |[a, b]| f(T::read(a), T::read(b)).write())
}

fn typed<T: Float>(name: &[&str]) -> Option<Function> {
    Some(match *name {
        ["add"] | ["add", "rn"] => binary(T::add),
        ["sub"] | ["sub", "rn"] => binary(T::sub),
        ["mul"] | ["mul", "rn"] => binary(T::mul),
        ["div", "rn"] => binary(T::div),
        ["rcp", "rn"] => lift(|[a]| (T::from(1) / T::read(a)).write()),
        ["sqrt", "rn"] => lift(|[a]| T::read(a).root().write()),
        ["fma" | "mad", "rn"] => (3, Box::new(fma::<T>)),
        ["neg"] => lift(|[a]| T::read(a ^ T::SIGN).write()),
        ["abs"] => lift(|[a]| T::read(a & !T::SIGN).write()),
        ["copysign"] => lift(|[sign, b]| sign & T::SIGN | b & !T::SIGN),
        ["min"] => lift(|[a, b]| extreme::<T>(a, b, Less, a | b)),
        ["max"] => lift(|[a, b]| extreme::<T>(a, b, Greater, a & b)),
        ["setp", comparison] => {
            let [less, equal, greater, unordered] = outcomes(comparison)?;
            lift(move |[a, b]| {
                let (a, b) = (T::read(a), T::read(b));
                let ordered = less & (a < b) | equal & (a == b) | greater & (a > b);
                u64::from(ordered | unordered & a.partial_cmp(&b).is_none())
            })
        }
        _ => return None,
    })
}

/// A NaN loses to a number. `tie` settles zeros of both signs.
fn extreme<T: Float>(a: u64, b: u64, wanted: std::cmp::Ordering, tie: u64) -> u64 {
    let (a, b) = (T::read(a), T::read(b));
    match a.partial_cmp(&b) {
        Some(Equal) => tie,
        Some(order) if order == wanted => a.write(),
        None if a.partial_cmp(&a).is_some() => a.write(),
        _ => b.write(),
    }
}

/// Whether a comparison holds for less, equal, greater and unordered operands.
fn outcomes(comparison: &str) -> Option<[bool; 4]> {
    let (ordered, unordered) =
        comparison.strip_suffix('u').map_or((comparison, false), |it| (it, true));
    Some(match ordered {
        "lt" => [true, false, false, unordered],
        "le" => [true, true, false, unordered],
        "eq" => [false, true, false, unordered],
        "ne" => [true, false, true, unordered],
        "ge" => [false, true, true, unordered],
        "gt" => [false, false, true, unordered],
        "num" => [true, true, true, false],
        "nan" => [false, false, false, true],
        _ => return None,
    })
}

fn fma<T: Float>(inputs: [&Row; 4], out: &mut Row) {
    #[inline(always)]
    fn portable<T: Float>(inputs: [&Row; 4], out: &mut Row) {
        each_lane(inputs, out, &|[a, b, c, _]| T::read(a).fma(T::read(b), T::read(c)).write());
    }

    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("fma") {
        #[target_feature(enable = "fma")]
        fn hardware<T: Float>(inputs: [&Row; 4], out: &mut Row) {
            portable::<T>(inputs, out);
        }
        // SAFETY: this CPU has the feature.
        return unsafe { hardware::<T>(inputs, out) };
    }
    portable::<T>(inputs, out);
}

/// A conversion from or to a float.
pub(super) fn convert(modes: &[&str], to: Type, from: Type) -> Option<Function> {
    let read = move |a| if from.bits == 32 { f32::read(a).into() } else { f64::read(a) };
    let write = move |a: f64| if to.bits == 32 { (a as f32).write() } else { a.write() };
    if from.class != Class::Float {
        return (modes == ["rn"]).then(|| match to.bits {
            32 => lift(move |[a]| (from.integer(a) as f32).write()),
            _ => lift(move |[a]| (from.integer(a) as f64).write()),
        });
    }
    let round: fn(f64) -> f64 = match modes {
        [] | ["rn"] if to.class == Class::Float => |a| a,
        ["rni"] => f64::round_ties_even,
        ["rzi"] => f64::trunc,
        ["rmi"] => f64::floor,
        ["rpi"] => f64::ceil,
        _ => return None,
    };
    if to.class == Class::Float {
        return Some(lift(move |[a]| write(round(read(a)))));
    }
    let least = -i128::from(to.rank(0));
    let nan = if from.bits == 64 || to.bits == 64 { to.extend(1 << (to.bits - 1)) } else { 0 };
    Some(lift(move |[a]| match round(read(a)) {
        a if a.is_nan() => nan,
        a => (a as i128).clamp(least, least + i128::from(to.mask())) as u64,
    }))
}
