//! Instructions that compute one register from others: moves, logic and integer arithmetic.
//!
//! Each is computed for all 32 lanes, active or not, so none may panic on any input.

use super::float;
use super::memory::{PRIVATE, SHARED, WINDOW};
use super::op::{Class, Function, Type, lift};

/// The meaning of an opcode, split at its dots.
pub(super) fn function(opcode: &[&str]) -> Option<Function> {
    let (ty, name) = opcode.split_last()?;
    let ty = Type::named(ty)?;
    Some(match *name {
        ["mov"] | ["cvta", "global" | "const"] | ["cvta", "to", "global" | "const"] => {
            lift(|[a]| a)
        }
        ["cvta", space] => window(space).map(|base| lift(move |[a]| a.wrapping_add(base)))?,
        ["cvta", "to", space] => window(space).map(|base| lift(move |[a]| a.wrapping_sub(base)))?,
        ["selp"] => lift(|[a, b, c]| if c & 1 != 0 { a } else { b }),
        ["cvt", ref modes @ .., to] => return convert(modes, Type::named(to)?, ty),
        _ if ty.class == Class::Float => return float::function(name, ty),
        ["setp", comparison] => return compare(comparison, ty),
        _ => return arithmetic(name, ty).or_else(|| bitwise(name, ty)),
    })
}

fn window(space: &str) -> Option<u64> {
    match space {
        "shared" => Some(SHARED),
        "local" => Some(PRIVATE),
        _ => None,
    }
}

pub(super) fn is_space(space: &str) -> Option<Function> {
    let within = |address: u64, base: u64| address.wrapping_sub(base) < WINDOW;
    match space {
        "global" => Some(lift(move |[a]| u64::from(!within(a, SHARED) && !within(a, PRIVATE)))),
        _ => window(space).map(|base| lift(move |[a]| within(a, base).into())),
    }
}

/// Joins `count` pieces, lowest first.
pub(super) fn pack(ty: Type, count: usize) -> Option<Function> {
    let bits = ty.bits / count.max(1) as u32;
    let piece = move |value: u64, index: u32| (value & ((1 << bits) - 1)) << (index * bits);
    match count {
        2 => Some(lift(move |[a, b]| piece(a, 0) | piece(b, 1))),
        4 => Some(lift(move |[a, b, c, d]| piece(a, 0) | piece(b, 1) | piece(c, 2) | piece(d, 3))),
        _ => None,
    }
}

fn convert(modes: &[&str], to: Type, from: Type) -> Option<Function> {
    if to.class == Class::Float || from.class == Class::Float {
        return float::convert(modes, to, from);
    }
    modes.is_empty().then(|| lift(move |[a]| to.extend(from.extend(a))))
}

fn compare(comparison: &str, ty: Type) -> Option<Function> {
    Some(match comparison {
        "eq" => lift(move |[a, b]| u64::from((a ^ b) & ty.mask() == 0)),
        "ne" => lift(move |[a, b]| u64::from((a ^ b) & ty.mask() != 0)),
        "lt" | "lo" => lift(move |[a, b]| u64::from(ty.rank(a) < ty.rank(b))),
        "le" | "ls" => lift(move |[a, b]| u64::from(ty.rank(a) <= ty.rank(b))),
        "gt" | "hi" => lift(move |[a, b]| u64::from(ty.rank(a) > ty.rank(b))),
        "ge" | "hs" => lift(move |[a, b]| u64::from(ty.rank(a) >= ty.rank(b))),
        _ => return None,
    })
}

fn arithmetic(name: &[&str], ty: Type) -> Option<Function> {
    let wide = move |a, b| ty.extend(a).wrapping_mul(ty.extend(b));
    let high = move |a, b| (ty.integer(a).wrapping_mul(ty.integer(b)) >> ty.bits) as u64;
    // PTX leaves the result of a division by zero unspecified.
    let divide = |f: fn(i128, i128) -> Option<i128>| {
        lift(move |[a, b]| f(ty.integer(a), ty.integer(b)).unwrap_or(-1) as u64)
    };
    Some(match name {
        ["add"] => lift(|[a, b]| a.wrapping_add(b)),
        ["sub"] => lift(|[a, b]| a.wrapping_sub(b)),
        ["neg"] => lift(|[a]| a.wrapping_neg()),
        ["abs"] => lift(move |[a]| ty.integer(a).unsigned_abs() as u64),
        ["mul", "lo"] => lift(|[a, b]| a.wrapping_mul(b)),
        ["mul", "wide"] => lift(move |[a, b]| wide(a, b)),
        ["mul", "hi"] => lift(move |[a, b]| high(a, b)),
        ["mad", "lo"] => lift(|[a, b, c]| a.wrapping_mul(b).wrapping_add(c)),
        ["mad", "wide"] => lift(move |[a, b, c]| wide(a, b).wrapping_add(c)),
        ["div"] => divide(i128::checked_div),
        ["rem"] => divide(i128::checked_rem),
        ["min"] => lift(move |[a, b]| if ty.rank(a) < ty.rank(b) { a } else { b }),
        ["max"] => lift(move |[a, b]| if ty.rank(a) > ty.rank(b) { a } else { b }),
        _ => return None,
    })
}

fn bitwise(name: &[&str], ty: Type) -> Option<Function> {
    let bits = ty.bits;
    Some(match *name {
        ["and"] => lift(|[a, b]| a & b),
        ["or"] => lift(|[a, b]| a | b),
        ["xor"] => lift(|[a, b]| a ^ b),
        ["not"] => lift(|[a]| !a),
        ["shl"] => lift(|[a, b]| a.unbounded_shl(b as u32)),
        ["shr"] if ty.class == Class::Signed => {
            lift(move |[a, b]| (ty.extend(a) as i64).unbounded_shr(b as u32) as u64)
        }
        ["shr"] => lift(move |[a, b]| ty.extend(a).unbounded_shr(b as u32)),
        ["shf", direction @ ("l" | "r"), mode @ ("wrap" | "clamp")] => {
            let (left, wraps) = (direction == "l", mode == "wrap");
            lift(move |[a, b, c]| {
                let shift = if wraps { c as u32 % 32 } else { (c as u32).min(32) };
                pair(a, b) >> if left { 32 - shift } else { shift }
            })
        }
        ["popc"] => lift(move |[a]| ty.extend(a).count_ones().into()),
        ["clz"] => lift(move |[a]| (ty.extend(a).leading_zeros() + bits - 64).into()),
        ["brev"] => lift(move |[a]| a.reverse_bits() >> (64 - bits)),
        ["bfind"] => lift(move |[a]| top_bit(ty, a).unwrap_or(u32::MAX).into()),
        ["bfind", "shiftamt"] => {
            lift(move |[a]| top_bit(ty, a).map_or(u32::MAX, |bit| bits - 1 - bit).into())
        }
        ["bfe"] => lift(move |[a, start, len]| {
            let field = ty.integer(a) >> (start as u8).min(64);
            match u32::from(len as u8) {
                0 => 0,
                len => Type { bits: len.min(64), ..ty }.extend(field as u64),
            }
        }),
        ["bfi"] => lift(|[a, b, start, len]| {
            let (start, len) = (u32::from(start as u8), u32::from(len as u8));
            let field = (!u64::MAX.unbounded_shl(len)).unbounded_shl(start);
            b & !field | a.unbounded_shl(start) & field
        }),
        ["prmt"] => lift(|[a, b, selectors]| {
            let byte = |index: usize| {
                let selector = selectors >> (4 * index);
                let byte = pair(a, b).to_le_bytes()[selector as usize % 8];
                if selector & 8 != 0 { (byte as i8 >> 7) as u8 } else { byte }
            };
            u32::from_le_bytes(std::array::from_fn(byte)).into()
        }),
        _ => return None,
    })
}

fn pair(low: u64, high: u64) -> u64 {
    high << 32 | u64::from(low as u32)
}

/// The highest bit that differs from the sign.
fn top_bit(ty: Type, value: u64) -> Option<u32> {
    let value = ty.integer(value);
    value.max(!value).checked_ilog2()
}
