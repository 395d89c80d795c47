//! What each arithmetic instruction computes, under the names of all generations.
//!
//! The parameters are the sources in the order of the assembly text, then the implicit ones.
//! Reciprocals and square roots are correctly rounded, where the hardware only approximates them.

use std::cmp::Ordering;

use crate::float::{double, single};
use crate::function::{Function, function as f};

/// The third source of a comparison: the outcomes, as [`holds`] numbers them, that make it true.
pub(crate) fn predicate(name: &str) -> Option<u64> {
    let outcomes = |name| {
        let names = ["f", "lt", "eq", "le", "gt", "lg", "ge", "o"];
        names.iter().position(|&known| known == name).map(|outcomes| outcomes as u64)
    };
    match name {
        "ne" => outcomes("lg"),
        "u" => Some(8),
        _ => outcomes(name).or_else(|| Some(15 ^ outcomes(name.strip_prefix('n')?)?)),
    }
}

fn holds<T: PartialOrd>(a: T, b: T, outcomes: u32) -> bool {
    let outcome = match a.partial_cmp(&b) {
        Some(Ordering::Less) => 1,
        Some(Ordering::Equal) => 2,
        Some(Ordering::Greater) => 4,
        None => 8,
    };
    outcomes & outcome != 0
}

pub(crate) fn comparison(operands: &str) -> Option<Function> {
    Some(match operands {
        "u16" => f!(|a: u16, b: u16, outcomes: u32| holds(a, b, outcomes)),
        "i16" => f!(|a: i16, b: i16, outcomes: u32| holds(a, b, outcomes)),
        "u32" => f!(|a: u32, b: u32, outcomes: u32| holds(a, b, outcomes)),
        "i32" => f!(|a: i32, b: i32, outcomes: u32| holds(a, b, outcomes)),
        "u64" => f!(|a: u64, b: u64, outcomes: u32| holds(a, b, outcomes)),
        "i64" => f!(|a: i64, b: i64, outcomes: u32| holds(a, b, outcomes)),
        "f32" => f!(|a: f32, b: f32, outcomes: u32| holds(a, b, outcomes)),
        "f64" => f!(|a: f64, b: f64, outcomes: u32| holds(a, b, outcomes)),
        _ => return None,
    })
}

/// A result with the SCC of a logical instruction.
fn nonzero<T: Default + PartialEq>(value: T) -> (T, bool) {
    let nonzero = value != T::default();
    (value, nonzero)
}

/// The position of a bit that was searched for, or all ones if none of `width` bits matched.
fn found(position: u32, width: u32) -> u32 {
    if position < width { position } else { u32::MAX }
}

fn low_bits(count: u32) -> u64 {
    u64::MAX.unbounded_shr(64u32.saturating_sub(count))
}

fn field(value: u64, offset: u32, width: u32) -> u64 {
    value >> offset & low_bits(width)
}

fn signed_field(value: i64, offset: u32, width: u32) -> i64 {
    let spare = 64u32.saturating_sub(width);
    (value >> offset).unbounded_shl(spare).unbounded_shr(spare)
}

fn u24(value: u32) -> u64 {
    field(value.into(), 0, 24)
}

fn i24(value: i32) -> i64 {
    signed_field(value.into(), 0, 24)
}

fn shifted_sum(a: u32, shift: u32, b: u32) -> (u32, bool) {
    let sum = (u64::from(a) << shift) + u64::from(b);
    (sum as u32, sum >> 32 != 0)
}

fn permute_bytes(high: u32, low: u32, selectors: u32) -> u32 {
    let bytes = (u64::from(high) << 32 | u64::from(low)).to_le_bytes();
    u32::from_le_bytes(selectors.to_le_bytes().map(|selector| match usize::from(selector) {
        byte @ 0..8 => bytes[byte],
        sign @ 8..12 => (bytes[2 * (sign - 8) + 1] as i8 >> 7) as u8,
        12 => 0,
        _ => 0xff,
    }))
}

/// Any function of three bits, given by its truth table.
fn look_up_bits(a: u32, b: u32, c: u32, table: u32) -> u32 {
    let literal = |value: u32, positive: u32| if positive != 0 { value } else { !value };
    let rows = (0..8).filter(|row| table >> row & 1 != 0);
    rows.fold(0, |sum, row| sum | literal(a, row & 4) & literal(b, row & 2) & literal(c, row & 1))
}

/// Instructions that the scalar and the vector unit compute alike.
fn common(name: &str) -> Option<Function> {
    Some(match name {
        "mov_b32" | "accvgpr_read_b32" | "accvgpr_write_b32" | "accvgpr_mov_b32" => f!(|a: u32| a),
        "getreg_b32" => f!(|a: u32| a),
        "mov_b64" => f!(|a: u64| a),
        "mul_i32" | "mul_lo_u32" => f!(|a: u32, b: u32| a.wrapping_mul(b)),
        "mul_hi_u32" => f!(|a: u32, b: u32| a.carrying_mul(b, 0).1),
        "mul_hi_i32" => f!(|a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32),
        "brev_b32" | "bfrev_b32" => f!(|a: u32| a.reverse_bits()),
        "bfm_b32" => f!(|width: u32, at: u32| (low_bits(width & 31) << (at & 31)) as u32),
        "ff1_i32_b32" | "ffbl_b32" | "ctz_i32_b32" => f!(|a: u32| found(a.trailing_zeros(), 32)),
        "flbit_i32_b32" | "ffbh_u32" | "clz_i32_u32" => f!(|a: u32| found(a.leading_zeros(), 32)),
        "flbit_i32" | "ffbh_i32" | "cls_i32" => {
            f!(|a: i32| found((a ^ a >> 31).leading_zeros(), 32))
        }

        "add_f32" => f!(|a: f32, b: f32| a + b),
        "sub_f32" => f!(|a: f32, b: f32| a - b),
        "mul_f32" => f!(|a: f32, b: f32| a * b),
        "fma_f32" | "fmac_f32" | "fmamk_f32" | "fmaak_f32" => {
            f!(|a: f32, b: f32, c: f32| a.mul_add(b, c))
        }
        "min_f32" => f!(|a: f32, b: f32| single::extreme(a, b, false)),
        "max_f32" => f!(|a: f32, b: f32| single::extreme(a, b, true)),
        "min_num_f32" => f!(|a: f32, b: f32| single::extreme_number(a, b, false)),
        "max_num_f32" => f!(|a: f32, b: f32| single::extreme_number(a, b, true)),
        "trunc_f32" => f!(|a: f32| a.trunc()),
        "floor_f32" => f!(|a: f32| a.floor()),
        "rndne_f32" => f!(|a: f32| a.round_ties_even()),
        "cvt_f32_u32" => f!(|a: u32| a as f32),
        "cvt_f32_i32" => f!(|a: i32| a as f32),
        "cvt_u32_f32" => f!(|a: f32| a as u32),
        "cvt_i32_f32" => f!(|a: f32| a as i32),
        _ => return None,
    })
}

/// The instruction `s_{name}`.
pub(crate) fn scalar(name: &str) -> Option<Function> {
    Some(match name {
        "movk_i32" | "sext_i32_i16" => f!(|a: i16| i32::from(a)),
        "sext_i32_i8" => f!(|a: u32| i32::from(a as i8)),
        "cselect_b32" => f!(|a: u32, b: u32, scc: bool| if scc { a } else { b }),
        "cselect_b64" => f!(|a: u64, b: u64, scc: bool| if scc { a } else { b }),
        "pack_ll_b32_b16" => f!(|a: u32, b: u32| a & 0xffff | b << 16),

        "add_u32" | "add_co_u32" => f!(|a: u32, b: u32| a.overflowing_add(b)),
        "sub_u32" | "sub_co_u32" => f!(|a: u32, b: u32| a.overflowing_sub(b)),
        "add_i32" | "add_co_i32" => f!(|a: i32, b: i32| a.overflowing_add(b)),
        "sub_i32" | "sub_co_i32" => f!(|a: i32, b: i32| a.overflowing_sub(b)),
        "addc_u32" | "add_co_ci_u32" => f!(|a: u32, b: u32, scc: bool| a.carrying_add(b, scc)),
        "subb_u32" | "sub_co_ci_u32" => f!(|a: u32, b: u32, scc: bool| a.borrowing_sub(b, scc)),
        "addk_i32" | "addk_co_i32" => f!(|k: i16, old: i32| old.overflowing_add(k.into())),
        "mulk_i32" => f!(|k: i16, old: i32| old.wrapping_mul(k.into())),
        "add_nc_u64" => f!(|a: u64, b: u64| a.wrapping_add(b)),
        "sub_nc_u64" => f!(|a: u64, b: u64| a.wrapping_sub(b)),
        "mul_u64" => f!(|a: u64, b: u64| a.wrapping_mul(b)),
        "lshl1_add_u32" => f!(|a: u32, b: u32| shifted_sum(a, 1, b)),
        "lshl2_add_u32" => f!(|a: u32, b: u32| shifted_sum(a, 2, b)),
        "lshl3_add_u32" => f!(|a: u32, b: u32| shifted_sum(a, 3, b)),
        "lshl4_add_u32" => f!(|a: u32, b: u32| shifted_sum(a, 4, b)),
        "abs_i32" => f!(|a: i32| nonzero(a.wrapping_abs())),
        "min_u32" => f!(|a: u32, b: u32| (a.min(b), a < b)),
        "min_i32" => f!(|a: i32, b: i32| (a.min(b), a < b)),
        "max_u32" => f!(|a: u32, b: u32| (a.max(b), a > b)),
        "max_i32" => f!(|a: i32, b: i32| (a.max(b), a > b)),

        "not_b32" => f!(|a: u32| nonzero(!a)),
        "not_b64" => f!(|a: u64| nonzero(!a)),
        "and_b32" => f!(|a: u32, b: u32| nonzero(a & b)),
        "and_b64" => f!(|a: u64, b: u64| nonzero(a & b)),
        "or_b32" => f!(|a: u32, b: u32| nonzero(a | b)),
        "or_b64" => f!(|a: u64, b: u64| nonzero(a | b)),
        "xor_b32" => f!(|a: u32, b: u32| nonzero(a ^ b)),
        "xor_b64" => f!(|a: u64, b: u64| nonzero(a ^ b)),
        "nand_b32" => f!(|a: u32, b: u32| nonzero(!(a & b))),
        "nand_b64" => f!(|a: u64, b: u64| nonzero(!(a & b))),
        "nor_b32" => f!(|a: u32, b: u32| nonzero(!(a | b))),
        "nor_b64" => f!(|a: u64, b: u64| nonzero(!(a | b))),
        "xnor_b32" => f!(|a: u32, b: u32| nonzero(!(a ^ b))),
        "xnor_b64" => f!(|a: u64, b: u64| nonzero(!(a ^ b))),
        "andn2_b32" | "and_not1_b32" => f!(|a: u32, b: u32| nonzero(a & !b)),
        "andn2_b64" | "and_not1_b64" => f!(|a: u64, b: u64| nonzero(a & !b)),
        "orn2_b32" | "or_not1_b32" => f!(|a: u32, b: u32| nonzero(a | !b)),
        "orn2_b64" | "or_not1_b64" => f!(|a: u64, b: u64| nonzero(a | !b)),

        "lshl_b32" => f!(|a: u32, by: u32| nonzero(a.wrapping_shl(by))),
        "lshl_b64" => f!(|a: u64, by: u32| nonzero(a.wrapping_shl(by))),
        "lshr_b32" => f!(|a: u32, by: u32| nonzero(a.wrapping_shr(by))),
        "lshr_b64" => f!(|a: u64, by: u32| nonzero(a.wrapping_shr(by))),
        "ashr_i32" => f!(|a: i32, by: u32| nonzero(a.wrapping_shr(by))),
        "ashr_i64" => f!(|a: i64, by: u32| nonzero(a.wrapping_shr(by))),
        "bfe_u32" => f!(|a: u32, b: u32| nonzero(field(a.into(), b & 31, b >> 16 & 127) as u32)),
        "bfe_u64" => f!(|a: u64, b: u32| nonzero(field(a, b & 63, b >> 16 & 127))),
        "bfe_i32" => {
            f!(|a: i32, b: u32| nonzero(signed_field(a.into(), b & 31, b >> 16 & 127) as i32))
        }
        "bfe_i64" => f!(|a: i64, b: u32| nonzero(signed_field(a, b & 63, b >> 16 & 127))),
        "bfm_b64" => f!(|width: u32, at: u32| low_bits(width & 63).wrapping_shl(at)),
        "bitset0_b32" => f!(|bit: u32, old: u32| old & !1u32.wrapping_shl(bit)),
        "bitset1_b32" => f!(|bit: u32, old: u32| old | 1u32.wrapping_shl(bit)),
        "bitset0_b64" => f!(|bit: u32, old: u64| old & !1u64.wrapping_shl(bit)),
        "bitset1_b64" => f!(|bit: u32, old: u64| old | 1u64.wrapping_shl(bit)),
        "bitcmp0_b32" => f!(|a: u32, bit: u32| a.wrapping_shr(bit) & 1 == 0),
        "bitcmp1_b32" => f!(|a: u32, bit: u32| a.wrapping_shr(bit) & 1 == 1),
        "bitcmp0_b64" => f!(|a: u64, bit: u32| a.wrapping_shr(bit) & 1 == 0),
        "bitcmp1_b64" => f!(|a: u64, bit: u32| a.wrapping_shr(bit) & 1 == 1),
        "bcnt1_i32_b32" => f!(|a: u32| nonzero(a.count_ones())),
        "bcnt1_i32_b64" => f!(|a: u64| nonzero(a.count_ones())),
        "brev_b64" => f!(|a: u64| a.reverse_bits()),
        "ff1_i32_b64" | "ctz_i32_b64" => f!(|a: u64| found(a.trailing_zeros(), 64)),
        "flbit_i32_b64" | "clz_i32_u64" => f!(|a: u64| found(a.leading_zeros(), 64)),
        _ => return common(name),
    })
}

/// The instruction `v_{name}`.
pub(crate) fn vector(name: &str) -> Option<Function> {
    vector_integer(name).or_else(|| vector_float(name)).or_else(|| common(name))
}

fn vector_integer(name: &str) -> Option<Function> {
    Some(match name {
        "cndmask_b32" => f!(|a: u32, b: u32, mask: bool| if mask { b } else { a }),
        "add_u32" | "add_nc_u32" => f!(|a: u32, b: u32| a.wrapping_add(b)),
        "sub_u32" | "sub_nc_u32" => f!(|a: u32, b: u32| a.wrapping_sub(b)),
        "add_u32 clamp" | "add_nc_u32 clamp" => f!(|a: u32, b: u32| a.saturating_add(b)),
        "sub_u32 clamp" | "sub_nc_u32 clamp" => f!(|a: u32, b: u32| a.saturating_sub(b)),
        "add_co_u32" => return scalar("add_u32"),
        "sub_co_u32" => return scalar("sub_u32"),
        "addc_co_u32" | "add_co_ci_u32" => return scalar("addc_u32"),
        "subb_co_u32" | "sub_co_ci_u32" => return scalar("subb_u32"),
        "add3_u32" => f!(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_add(c)),
        "xad_u32" => f!(|a: u32, b: u32, c: u32| (a ^ b).wrapping_add(c)),
        "add_lshl_u32" => f!(|a: u32, b: u32, by: u32| a.wrapping_add(b).wrapping_shl(by)),
        "lshl_add_u32" => f!(|a: u32, by: u32, c: u32| a.wrapping_shl(by).wrapping_add(c)),
        "lshl_add_u64" => f!(|a: u64, by: u32, c: u64| (a << (by & 7)).wrapping_add(c)),
        "mul_u32_u24" => f!(|a: u32, b: u32| (u24(a) * u24(b)) as u32),
        "mul_i32_i24" => f!(|a: i32, b: i32| (i24(a) * i24(b)) as i32),
        "mul_hi_u32_u24" => f!(|a: u32, b: u32| ((u24(a) * u24(b)) >> 32) as u32),
        "mul_hi_i32_i24" => f!(|a: i32, b: i32| ((i24(a) * i24(b)) >> 32) as i32),
        "mad_u32_u24" => f!(|a: u32, b: u32, c: u32| (u24(a) * u24(b) + u64::from(c)) as u32),
        "mad_i32_i24" => f!(|a: i32, b: i32, c: i32| (i24(a) * i24(b) + i64::from(c)) as i32),
        "mad_u64_u32" | "mad_co_u64_u32" => {
            f!(|a: u32, b: u32, c: u64| (u64::from(a) * u64::from(b)).overflowing_add(c))
        }
        "mad_i64_i32" | "mad_co_i64_i32" => f!(|a: i32, b: i32, c: i64| {
            let sum = i128::from(a) * i128::from(b) + i128::from(c);
            (sum as i64, sum < 0)
        }),
        "min_u32" => f!(|a: u32, b: u32| a.min(b)),
        "min_i32" => f!(|a: i32, b: i32| a.min(b)),
        "max_u32" => f!(|a: u32, b: u32| a.max(b)),
        "max_i32" => f!(|a: i32, b: i32| a.max(b)),
        "min3_u32" => f!(|a: u32, b: u32, c: u32| a.min(b).min(c)),
        "min3_i32" => f!(|a: i32, b: i32, c: i32| a.min(b).min(c)),
        "max3_u32" => f!(|a: u32, b: u32, c: u32| a.max(b).max(c)),
        "max3_i32" => f!(|a: i32, b: i32, c: i32| a.max(b).max(c)),
        "minmax_u32" => f!(|a: u32, b: u32, c: u32| a.min(b).max(c)),
        "minmax_i32" => f!(|a: i32, b: i32, c: i32| a.min(b).max(c)),
        "maxmin_u32" => f!(|a: u32, b: u32, c: u32| a.max(b).min(c)),
        "maxmin_i32" => f!(|a: i32, b: i32, c: i32| a.max(b).min(c)),
        "med3_u32" => f!(|a: u32, b: u32, c: u32| c.clamp(a.min(b), a.max(b))),
        "med3_i32" => f!(|a: i32, b: i32, c: i32| c.clamp(a.min(b), a.max(b))),

        "not_b32" => f!(|a: u32| !a),
        "and_b32" => f!(|a: u32, b: u32| a & b),
        "or_b32" => f!(|a: u32, b: u32| a | b),
        "xor_b32" => f!(|a: u32, b: u32| a ^ b),
        "xnor_b32" => f!(|a: u32, b: u32| !(a ^ b)),
        "or3_b32" => f!(|a: u32, b: u32, c: u32| a | b | c),
        "xor3_b32" => f!(|a: u32, b: u32, c: u32| a ^ b ^ c),
        "and_or_b32" => f!(|a: u32, b: u32, c: u32| a & b | c),
        "bfi_b32" => f!(|mask: u32, a: u32, b: u32| mask & a | !mask & b),
        "bitop3_b32" => f!(|a: u32, b: u32, c: u32, table: u32| look_up_bits(a, b, c, table)),
        "lshl_or_b32" => f!(|a: u32, by: u32, c: u32| a.wrapping_shl(by) | c),
        "lshlrev_b32" => f!(|by: u32, a: u32| a.wrapping_shl(by)),
        "lshlrev_b64" => f!(|by: u32, a: u64| a.wrapping_shl(by)),
        "lshrrev_b32" => f!(|by: u32, a: u32| a.wrapping_shr(by)),
        "lshrrev_b64" => f!(|by: u32, a: u64| a.wrapping_shr(by)),
        "ashrrev_i32" => f!(|by: u32, a: i32| a.wrapping_shr(by)),
        "ashrrev_i64" => f!(|by: u32, a: i64| a.wrapping_shr(by)),
        "bfe_u32" => f!(|a: u32, at: u32, width: u32| field(a.into(), at & 31, width & 31) as u32),
        "bfe_i32" => {
            f!(|a: i32, at: u32, width: u32| signed_field(a.into(), at & 31, width & 31) as i32)
        }
        "alignbit_b32" => f!(|high: u32, low: u32, by: u32| {
            ((u64::from(high) << 32 | u64::from(low)) >> (by & 31)) as u32
        }),
        "perm_b32" => f!(|a: u32, b: u32, selectors: u32| permute_bytes(a, b, selectors)),
        "bcnt_u32_b32" => f!(|a: u32, b: u32| a.count_ones().wrapping_add(b)),
        "mbcnt_lo_u32_b32" => f!(|mask: u32, b: u32, lane: u32| {
            (u64::from(mask) & low_bits(lane)).count_ones().wrapping_add(b)
        }),
        "mbcnt_hi_u32_b32" => f!(|mask: u32, b: u32, lane: u32| {
            (u64::from(mask) << 32 & low_bits(lane)).count_ones().wrapping_add(b)
        }),

        "mov_b16" => f!(|a: u16| a),
        "cndmask_b16" => f!(|a: u16, b: u16, mask: bool| if mask { b } else { a }),
        "add_u16" | "add_nc_u16" => f!(|a: u16, b: u16| a.wrapping_add(b)),
        "sub_u16" | "sub_nc_u16" => f!(|a: u16, b: u16| a.wrapping_sub(b)),
        "mul_lo_u16" => f!(|a: u16, b: u16| a.wrapping_mul(b)),
        "mad_u16" | "mad_legacy_u16" => {
            f!(|a: u16, b: u16, c: u16| a.wrapping_mul(b).wrapping_add(c))
        }
        "mad_u32_u16" => f!(|a: u16, b: u16, c: u32| (u32::from(a) * u32::from(b)).wrapping_add(c)),
        "min_u16" => f!(|a: u16, b: u16| a.min(b)),
        "max_u16" => f!(|a: u16, b: u16| a.max(b)),
        "not_b16" => f!(|a: u16| !a),
        "and_b16" => f!(|a: u16, b: u16| a & b),
        "or_b16" => f!(|a: u16, b: u16| a | b),
        "xor_b16" => f!(|a: u16, b: u16| a ^ b),
        "bitop3_b16" => f!(|a: u16, b: u16, c: u16, table: u32| {
            look_up_bits(a.into(), b.into(), c.into(), table) as u16
        }),
        "lshlrev_b16" => f!(|by: u16, a: u16| a.wrapping_shl(by.into())),
        "lshrrev_b16" => f!(|by: u16, a: u16| a.wrapping_shr(by.into())),
        "ashrrev_i16" => f!(|by: u16, a: i16| a.wrapping_shr(by.into())),
        _ => return None,
    })
}

fn vector_float(name: &str) -> Option<Function> {
    use single::flush;
    Some(match name {
        // These flush subnormals whatever the mode is.
        "mad_f32" | "mac_f32" | "madmk_f32" | "madak_f32" => {
            f!(|a: f32, b: f32, c: f32| flush(flush(flush(a) * flush(b)) + flush(c)))
        }
        "rcp_f32" | "rcp_iflag_f32" => f!(|a: f32| flush(1.0 / flush(a))),
        "sqrt_f32" => f!(|a: f32| flush(a).sqrt()),
        "rsq_f32" => f!(|a: f32| (1.0 / f64::from(flush(a)).sqrt()) as f32),
        "log_f32" => f!(|a: f32| f64::from(flush(a)).log2() as f32),

        "cmp_class_f32" => f!(|a: f32, mask: u32| single::class(a) & mask != 0),
        "div_scale_f32" => f!(|x: f32, b: f32, a: f32| single::div_scale(x, b, a)),
        "div_fmas_f32" => f!(|a: f32, b: f32, c: f32, vcc: bool| single::div_fmas(a, b, c, vcc)),
        "div_fixup_f32" => f!(|q: f32, b: f32, a: f32| single::div_fixup(q, b, a)),
        "ldexp_f32" => f!(|a: f32, power: i32| libm::ldexpf(a, power)),
        "frexp_mant_f32" => f!(|a: f32| libm::frexpf(a).0),
        "frexp_exp_i32_f32" => f!(|a: f32| libm::frexpf(a).1),
        "max3_f32" => {
            f!(|a: f32, b: f32, c: f32| single::extreme(single::extreme(a, b, true), c, true))
        }
        "max3_num_f32" => f!(|a: f32, b: f32, c: f32| {
            single::extreme_number(single::extreme_number(a, b, true), c, true)
        }),
        "cvt_f32_ubyte0" => f!(|a: u32| f32::from(a as u8)),
        "cvt_f32_ubyte1" => f!(|a: u32| f32::from((a >> 8) as u8)),
        "cvt_f32_ubyte2" => f!(|a: u32| f32::from((a >> 16) as u8)),
        "cvt_f32_ubyte3" => f!(|a: u32| f32::from((a >> 24) as u8)),

        "add_f64" => f!(|a: f64, b: f64| a + b),
        "mul_f64" => f!(|a: f64, b: f64| a * b),
        "fma_f64" | "fmac_f64" => f!(|a: f64, b: f64, c: f64| a.mul_add(b, c)),
        "rcp_f64" => f!(|a: f64| 1.0 / a),
        "rsq_f64" => f!(|a: f64| 1.0 / a.sqrt()),
        "min_f64" => f!(|a: f64, b: f64| double::extreme(a, b, false)),
        "max_f64" => f!(|a: f64, b: f64| double::extreme(a, b, true)),
        "min_num_f64" => f!(|a: f64, b: f64| double::extreme_number(a, b, false)),
        "max_num_f64" => f!(|a: f64, b: f64| double::extreme_number(a, b, true)),
        "cmp_class_f64" => f!(|a: f64, mask: u32| double::class(a) & mask != 0),
        "div_scale_f64" => f!(|x: f64, b: f64, a: f64| double::div_scale(x, b, a)),
        "div_fmas_f64" => f!(|a: f64, b: f64, c: f64, vcc: bool| double::div_fmas(a, b, c, vcc)),
        "div_fixup_f64" => f!(|q: f64, b: f64, a: f64| double::div_fixup(q, b, a)),
        "ldexp_f64" => f!(|a: f64, power: i32| libm::ldexp(a, power)),
        "frexp_mant_f64" => f!(|a: f64| libm::frexp(a).0),
        "frexp_exp_i32_f64" => f!(|a: f64| libm::frexp(a).1),
        "trunc_f64" => f!(|a: f64| a.trunc()),
        "floor_f64" => f!(|a: f64| a.floor()),
        "rndne_f64" => f!(|a: f64| a.round_ties_even()),
        "cvt_f64_f32" => f!(|a: f32| f64::from(a)),
        "cvt_f32_f64" => f!(|a: f64| a as f32),
        "cvt_f64_u32" => f!(|a: u32| f64::from(a)),
        "cvt_f64_i32" => f!(|a: i32| f64::from(a)),
        "cvt_u32_f64" => f!(|a: f64| a as u32),
        "cvt_i32_f64" => f!(|a: f64| a as i32),
        _ => return None,
    })
}
