//! Arithmetic instructions in the form that the waves run, and their decoding.
//!
//! SDWA selectors, `op_sel` and the `.l` and `.h` halves all become a [`Field`]. A packed
//! instruction becomes two operations.

use crate::arithmetic;
use crate::function::{Function, Type, function};
use crate::processor::{EXEC, Generation, NULL, PRIVATE_APERTURE, SHARED_APERTURE, VCC};
use crate::syntax::{Registers, Result, Words, argument, integer};

/// Where a source is read from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Vector(usize),
    Scalar(usize),
    /// Each lane's bit of the mask in a scalar register.
    Mask(usize),
    Constant(u64),
    Scc,
    /// The lane's number.
    Lane,
}

/// Some bits of a 32-bit register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Field {
    pub(crate) shift: u8,
    pub(crate) bits: u8,
    pub(crate) rest: Rest,
}

/// What becomes of the bits outside a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rest {
    Zero,
    Sign,
    Preserve,
}

impl Field {
    pub(crate) fn half(high: bool, rest: Rest) -> Self {
        Self { shift: 16 * u8::from(high), bits: 16, rest }
    }

    fn selected(selector: &str, rest: Rest) -> Result<Option<Self>> {
        let (bits, index) = match selector.split_once('_') {
            None if selector == "DWORD" => return Ok(None),
            Some(("BYTE", index)) => (8, index),
            Some(("WORD", index)) => (16, index),
            _ => return Err(format!("unknown selector {selector}")),
        };
        Ok(Some(Self { shift: bits * integer(index)? as u8, bits, rest }))
    }

    /// The field of `register`, extended to 32 bits.
    pub(crate) fn extract(self, register: u32) -> u32 {
        let (top, spare) = (register << (32 - self.bits - self.shift), 32 - self.bits);
        if self.rest == Rest::Sign { (top as i32 >> spare) as u32 } else { top >> spare }
    }

    /// `register` once `value` is written to the field.
    pub(crate) fn insert(self, register: u32, value: u32) -> u32 {
        let mask = ((1 << self.bits) - 1) << self.shift;
        let kept = if self.rest == Rest::Preserve { register & !mask } else { 0 };
        kept | Self { shift: 0, ..self }.extract(value) << self.shift
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Source {
    pub(crate) place: Place,
    pub(crate) kind: Type,
    pub(crate) field: Option<Field>,
    pub(crate) absolute: bool,
    pub(crate) negate: bool,
}

impl Source {
    pub(crate) const fn new(place: Place, kind: Type) -> Self {
        Self { place, kind, field: None, absolute: false, negate: false }
    }

    pub(crate) fn parse(word: &str, kind: Type) -> Result<Self> {
        let is_number = |text: &str| text.starts_with(|first: char| first.is_ascii_digit());
        let negated = word.strip_prefix('-').filter(|rest| !is_number(rest));
        if let Some(inner) = negated.or(argument(word, "neg")) {
            return Ok(Self { negate: true, ..Self::parse(inner, kind)? });
        } else if let Some(inner) = word.strip_prefix('|').and_then(|rest| rest.strip_suffix('|')) {
            return Ok(Self { absolute: true, ..Self::parse(inner, kind)? });
        }
        let (name, field) = split_half(word);
        let place = match (Registers::parse(name), kind) {
            (Some(Registers::Scalar(NULL, _)), _) => Place::Constant(0),
            (Some(Registers::Scalar(first, _)), Type::Flag) => Place::Mask(first),
            (Some(Registers::Scalar(first, count)), _) if fits(count, kind) => Place::Scalar(first),
            (Some(Registers::Vector(first, count)), _) if fits(count, kind) => Place::Vector(first),
            (Some(_), _) => return Err(format!("{word} has the wrong width")),
            (None, _) if word == "src_scc" => Place::Scc,
            (None, _) => Place::Constant(constant(word, kind)?),
        };
        Ok(Self { field, ..Self::new(place, kind) })
    }
}

fn fits(registers: usize, kind: Type) -> bool {
    registers == kind.bits().div_ceil(32) as usize
}

fn split_half(word: &str) -> (&str, Option<Field>) {
    match word.split_once('.') {
        Some((name, half @ ("l" | "h"))) => (name, Some(Field::half(half == "h", Rest::Preserve))),
        _ => (word, None),
    }
}

fn constant(word: &str, kind: Type) -> Result<u64> {
    let unknown = || format!("unknown operand {word}");
    match (word, kind.bits()) {
        ("src_shared_base", 64) => return Ok(SHARED_APERTURE),
        ("src_private_base", 64) => return Ok(PRIVATE_APERTURE),
        // clang 15 reads the top of each of those two from a hardware register.
        ("hwreg(HW_REG_SH_MEM_BASES, 16, 16)", 32) => return Ok(SHARED_APERTURE >> 48),
        ("hwreg(HW_REG_SH_MEM_BASES, 0, 16)", 32) => return Ok(PRIVATE_APERTURE >> 48),
        (_, 1) => return Err(unknown()),
        (_, 32) if word.contains('.') => {
            return word.parse::<f32>().map(|x| x.to_bits().into()).map_err(|_| unknown());
        }
        (_, 64) if word.contains('.') => {
            return word.parse::<f64>().map(f64::to_bits).map_err(|_| unknown());
        }
        _ => {}
    }
    // A literal, printed in hexadecimal, has 32 bits. An inline constant has the operand's width.
    let value = integer(word)? as u64;
    Ok(match (u32::try_from(value).ok().filter(|_| word.starts_with("0x")), kind) {
        (Some(_), Type::Float(64)) => value << 32,
        (Some(literal), Type::Signed(64)) => literal as i32 as u64,
        _ => value,
    })
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Destination {
    pub(crate) registers: Registers,
    pub(crate) kind: Type,
    pub(crate) field: Option<Field>,
}

#[derive(Clone, Debug)]
pub(crate) struct Operation {
    pub(crate) function: Function,
    pub(crate) sources: Box<[Source]>,
    pub(crate) value: Option<Destination>,
    /// The scalar register for the flags of a vector instruction.
    pub(crate) flags: usize,
    /// Whether the flags also become the mask of active lanes.
    pub(crate) sets_exec: bool,
    /// Whether subnormal sources are kept whatever the mode is.
    pub(crate) keeps_subnormals: bool,
}

/// Instructions whose last source is the old value of their destination.
const ACCUMULATING: [&str; 5] = ["fmac_", "mac_", "addk_", "mulk_", "bitset"];

/// The function and the predicate of `cmp_{predicate}_{type}`, or of `cmpk` or `cmpx`.
fn comparison(name: &str) -> Option<(Function, u64)> {
    let (predicate, operands) = name.strip_prefix("cmp")?.split_once('_')?.1.split_once('_')?;
    Some((arithmetic::comparison(operands)?, arithmetic::predicate(predicate)?))
}

impl Operation {
    /// Takes the destinations and the sources, of which `implicit` is the last.
    fn take(
        function: Function,
        words: &mut Words,
        implicit: Option<Place>,
        accumulates: bool,
    ) -> Result<Self> {
        let value = function.value.map(|kind| {
            let (name, field) = split_half(words.operand()?);
            match Registers::parse(name) {
                Some(registers @ (Registers::Scalar(_, count) | Registers::Vector(_, count)))
                    if fits(count, kind) || name == "null" =>
                {
                    Ok(Destination { registers, kind, field })
                }
                _ => Err(format!("{name} is no destination of {} bits", kind.bits())),
            }
        });
        let value = value.transpose()?;
        let has_flags = function.flag && words.mnemonic.starts_with("v_");
        let flags = if has_flags { words.scalar()?.0 } else { NULL };
        let implicit = implicit.or(value.filter(|_| accumulates).map(|old| match old.registers {
            Registers::Scalar(first, _) => Place::Scalar(first),
            Registers::Vector(first, _) => Place::Vector(first),
        }));
        let sources = function.sources.iter().enumerate().map(|(index, &kind)| match implicit {
            Some(place) if index + 1 == function.sources.len() => Ok(Source::new(place, kind)),
            _ => {
                let word = words.operand()?;
                let extended = argument(word, "sext");
                let source = Source::parse(extended.unwrap_or(word), kind)?;
                let sign = Field { shift: 0, bits: 32, rest: Rest::Sign };
                Ok(Source { field: source.field.or(extended.map(|_| sign)), ..source })
            }
        });
        let sources = sources.collect::<Result<_>>()?;
        Ok(Self { function, sources, value, flags, sets_exec: false, keeps_subnormals: false })
    }

    fn accumulates(name: &str) -> bool {
        ACCUMULATING.iter().any(|prefix| name.starts_with(prefix))
    }

    /// Decodes `s_{name}`.
    pub(crate) fn scalar(name: &str, words: &mut Words) -> Result<Self> {
        if let Some((function, predicate)) = comparison(name) {
            let mut operation =
                Self::take(function, words, Some(Place::Constant(predicate)), false)?;
            if name.starts_with("cmpk") && name.ends_with("i32") {
                operation.sources[1].field = Some(Field::half(false, Rest::Sign));
            }
            return Ok(operation);
        }
        let function = arithmetic::scalar(name).ok_or("unknown instruction")?;
        let implicit = function.sources.contains(&Type::Flag).then_some(Place::Scc);
        Self::take(function, words, implicit, Self::accumulates(name))
    }

    /// Decodes the logical instruction `s_{name}` with EXEC as its second source and destination.
    pub(crate) fn on_exec(name: &str, words: &mut Words) -> Result<Self> {
        let function = arithmetic::scalar(name).ok_or("unknown instruction")?;
        words.prepend(if name.ends_with("64") { "exec" } else { "exec_lo" });
        Self::take(function, words, Some(Place::Scalar(EXEC)), false)
    }

    /// Decodes `v_{name}`.
    pub(crate) fn vector(name: &str, words: &mut Words, generation: Generation) -> Result<Self> {
        let suffixes = ["_e32", "_e64", "_sdwa"];
        let name = suffixes.iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name);
        let sets_exec = name.starts_with("cmpx_");
        if sets_exec && generation.is_rdna() {
            words.prepend("null");
        }
        let mut canonical = name.replace("rev_", "_").replace("cmpx_", "cmp_");
        let reversed = name.starts_with("sub") && canonical != name;
        if !reversed && !sets_exec {
            canonical = name.to_owned();
        }
        if words.flag("clamp") {
            canonical += " clamp";
        }
        let (function, implicit) = match comparison(&canonical) {
            Some((function, predicate)) => (function, Some(Place::Constant(predicate))),
            None => {
                let implicit = match name {
                    "div_fmas_f32" | "div_fmas_f64" => Some(Place::Mask(VCC)),
                    "cndmask_b32" if words.mnemonic.starts_with("v_dual") => Some(Place::Mask(VCC)),
                    "mbcnt_lo_u32_b32" | "mbcnt_hi_u32_b32" => Some(Place::Lane),
                    "bitop3_b32" | "bitop3_b16" => {
                        Some(Place::Constant(words.number("bitop3")? as u64))
                    }
                    _ => None,
                };
                (arithmetic::vector(&canonical).ok_or("unknown instruction")?, implicit)
            }
        };
        let mut operation = Self::take(function, words, implicit, Self::accumulates(name))?;
        operation.select_fields(words, generation)?;
        if reversed {
            operation.sources.swap(0, 1);
        }
        let keeps_subnormals = name.contains("_class_") || name.starts_with("div_fmas");
        Ok(Self { sets_exec, keeps_subnormals, ..operation })
    }

    fn select_fields(&mut self, words: &mut Words, generation: Generation) -> Result<()> {
        let sdwa = words.mnemonic.ends_with("_sdwa");
        let is_half = |kind: Type| kind.bits() == 16;
        let has_halves = self.sources.iter().any(|source| is_half(source.kind));
        let high = if has_halves { words.switches("op_sel", false) } else { [false; 4] };
        for (index, source) in self.sources.iter_mut().enumerate() {
            if let Some(selector) = words.value(&format!("src{index}_sel")) {
                let rest = source.field.map_or(Rest::Zero, |field| field.rest);
                source.field = Field::selected(selector, rest)?;
            } else if high[index] {
                source.field = Some(Field::half(true, Rest::Zero));
            }
        }
        let Some(value) = &mut self.value else { return Ok(()) };
        if sdwa {
            let rest = match words.value("dst_unused") {
                Some("UNUSED_PAD") => Rest::Zero,
                Some("UNUSED_SEXT") => Rest::Sign,
                _ => Rest::Preserve,
            };
            value.field = Field::selected(words.value("dst_sel").unwrap_or("DWORD"), rest)?;
        } else if is_half(value.kind) && value.field.is_none() {
            // Before RDNA only the instructions that can select a half keep the other one.
            let operands = self.sources.len().min(3);
            if generation.is_rdna() || matches!(words.mnemonic, "v_mad_u16" | "v_bitop3_b16") {
                value.field = Some(Field::half(high[operands], Rest::Preserve));
            }
        }
        Ok(())
    }

    /// Decodes `v_pk_{name}` on pairs of registers, as its low and its high half.
    pub(crate) fn packed(name: &str, words: &mut Words) -> Result<[Self; 2]> {
        let known = ["mov_b32", "add_f32", "mul_f32", "fma_f32"].contains(&name);
        let function = arithmetic::vector(name).filter(|_| known).ok_or("unknown instruction")?;
        let moves = name == "mov_b32";
        let first = words.vector()?.0;
        let count = if moves { 2 } else { function.sources.len() };
        let operands = (0..count).map(|_| words.operand()).collect::<Result<Vec<_>>>()?;
        let select = [words.switches("op_sel", false), words.switches("op_sel_hi", true)];
        let negate = [words.switches("neg_lo", false), words.switches("neg_hi", false)];
        let kind = function.sources[0];
        let source = |index: usize, high: bool, negate: bool| {
            let place = match Registers::parse(operands[index]) {
                Some(Registers::Vector(first, 2)) => Place::Vector(first + usize::from(high)),
                Some(Registers::Scalar(first, 2)) => Place::Scalar(first + usize::from(high)),
                _ if high && operands[index] != "0" => {
                    return Err(format!("the high half of {} is unknown", operands[index]));
                }
                _ => Place::Constant(constant(operands[index], kind)?),
            };
            Ok(Source { negate, ..Source::new(place, kind) })
        };
        let half = |half: usize| -> Result<Self> {
            let sources = if moves {
                Box::from([source(half, select[0][half], false)?])
            } else {
                let sources = (0..count).map(|i| source(i, select[half][i], negate[half][i]));
                sources.collect::<Result<_>>()?
            };
            Ok(Self::writing(first + half, function, sources))
        };
        Ok([half(0)?, half(1)?])
    }

    /// Copies one vector register to another.
    pub(crate) fn copy(to: usize, from: usize) -> Self {
        let source = Source::new(Place::Vector(from), Type::Unsigned(32));
        Self::writing(to, function!(|a: u32| a), Box::from([source]))
    }

    fn writing(register: usize, function: Function, sources: Box<[Source]>) -> Self {
        let registers = Registers::Vector(register, 1);
        let value = function.value.map(|kind| Destination { registers, kind, field: None });
        Self { function, sources, value, flags: NULL, sets_exec: false, keeps_subnormals: false }
    }
}
