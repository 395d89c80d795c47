//! Vector memory instructions in the form that the waves run, and their decoding.

use lanesolve_sim_core::{Scope, Space};

use crate::function::Type;
use crate::operation::{Field, Place, Rest, Source};
use crate::ordering;
use crate::processor::{Generation, NULL};
use crate::syntax::{Registers, Result, Words};

/// A new value from the old one, the operand and the value to compare with, all of 64 bits.
pub(crate) type Change = fn(old: u64, operand: u64, expected: u64) -> u64;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Action {
    Load,
    Store,
    Atomic { change: Change, signed: bool, expected: Option<usize>, result: Option<usize> },
}

/// How a load fills a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extend {
    Whole,
    Narrow { bytes: usize, signed: bool },
}

/// Whether an access is atomic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Atomicity {
    Plain,
    Atomic(Scope),
    /// A store on a processor that encodes atomic stores as plain ones.
    Unknown,
}

/// One of the at most two places that an instruction touches in each lane.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Part {
    pub(crate) offset: i64,
    /// The first vector register of its data.
    pub(crate) register: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Access {
    pub(crate) action: Action,
    /// `None` for a flat address.
    pub(crate) space: Option<Space>,
    /// The address is the sum of these and a part's offset.
    pub(crate) vector: Source,
    pub(crate) scalar: Source,
    /// A scalar register that counts the private bytes of the whole wave.
    pub(crate) wave_offset: usize,
    pub(crate) parts: Box<[Part]>,
    pub(crate) bytes: usize,
    pub(crate) extend: Extend,
    /// The half of the register that a `d16` access uses.
    pub(crate) half: Option<Field>,
    pub(crate) atomicity: Atomicity,
}

/// The bytes that a suffix such as `dwordx2`, `b64` or `sbyte` moves.
pub(crate) fn width(suffix: &str) -> Result<(usize, Extend)> {
    let narrow = |bytes, signed| (bytes, Extend::Narrow { bytes, signed });
    Ok(match suffix {
        "byte" | "ubyte" | "b8" | "u8" => narrow(1, false),
        "sbyte" | "i8" => narrow(1, true),
        "short" | "ushort" | "b16" | "u16" => narrow(2, false),
        "sshort" | "i16" => narrow(2, true),
        "dword" | "b32" => (4, Extend::Whole),
        "dwordx2" | "b64" => (8, Extend::Whole),
        "dwordx3" | "b96" => (12, Extend::Whole),
        "dwordx4" | "b128" => (16, Extend::Whole),
        "dwordx8" | "b256" => (32, Extend::Whole),
        "dwordx16" | "b512" => (64, Extend::Whole),
        _ => return Err("unknown instruction".into()),
    })
}

/// The change, whether it is signed, and the bytes of a name such as `umax_x2` or `max_u64`.
fn atomic(name: &str) -> Result<(Change, bool, usize)> {
    let (operation, suffix) = name.split_once('_').unwrap_or((name, ""));
    let known = ["", "x2", "b32", "b64", "u32", "u64", "i32", "i64"].contains(&suffix);
    let signed = suffix.starts_with('i') || matches!(operation, "smin" | "smax");
    let change: Change = match operation {
        _ if !known => return Err("unknown instruction".into()),
        "add" => |old, new, _| old.wrapping_add(new),
        "sub" => |old, new, _| old.wrapping_sub(new),
        "and" => |old, new, _| old & new,
        "or" => |old, new, _| old | new,
        "xor" => |old, new, _| old ^ new,
        "swap" | "wrxchg" | "storexchg" => |_, new, _| new,
        "cmpswap" => |old, new, expected| if old == expected { new } else { old },
        "min" | "smin" if signed => |old, new, _| (old as i64).min(new as i64) as u64,
        "max" | "smax" if signed => |old, new, _| (old as i64).max(new as i64) as u64,
        "min" | "umin" => |old, new, _| old.min(new),
        "max" | "umax" => |old, new, _| old.max(new),
        _ => return Err("unknown instruction".into()),
    };
    Ok((change, signed, if suffix == "x2" || suffix.ends_with("64") { 8 } else { 4 }))
}

const NO_TERM: Source = Source::new(Place::Constant(0), Type::Unsigned(32));

/// Takes a term of an address.
fn term(words: &mut Words) -> Result<Source> {
    let word = words.operand()?;
    match Registers::parse(word) {
        Some(Registers::Scalar(_, count) | Registers::Vector(_, count)) => {
            Source::parse(word, Type::Unsigned(32 * count as u32))
        }
        None if word == "off" => Ok(NO_TERM),
        None => Err(format!("unknown address {word}")),
    }
}

impl Access {
    pub(crate) fn decode(words: &mut Words, generation: Generation) -> Result<Self> {
        let (unit, name) = words.mnemonic.split_once('_').ok_or("unknown instruction")?;
        let space = match unit {
            "ds" => Some(Space::Shared),
            "global" => Some(Space::Global),
            "scratch" | "buffer" => Some(Space::Private),
            "flat" => None,
            _ => return Err("unknown instruction".into()),
        };
        let (verb, suffix) = name.split_once('_').ok_or("unknown instruction")?;
        let mut access = Self {
            action: Action::Load,
            space,
            vector: NO_TERM,
            scalar: NO_TERM,
            wave_offset: NULL,
            parts: Box::default(),
            bytes: 0,
            extend: Extend::Whole,
            half: None,
            atomicity: Atomicity::Plain,
        };
        if ["load", "read", "store", "write"].iter().any(|known| verb.starts_with(known))
            && verb != "storexchg"
        {
            access.take_transfer(name, unit, words)?;
            access.take_coherence(words, generation)?;
        } else {
            access.take_atomic(if verb == "atomic" { suffix } else { name }, words, generation)?;
        }
        match unit {
            "global" | "scratch" => access.scalar = term(words)?,
            // Only scratch memory is reached through a buffer, so its descriptor says nothing new.
            "buffer" => {
                words.scalar()?;
                access.wave_offset = if words.flag("0") { NULL } else { words.scalar()?.0 };
                words.flag("offen");
            }
            _ => {}
        }
        Ok(access)
    }

    fn take_transfer(&mut self, name: &str, unit: &str, words: &mut Words) -> Result<()> {
        let loads = name.starts_with("load") || name.starts_with("read");
        let (mut count, mut stride, mut suffix) = (1, 1, "");
        for piece in name.split('_') {
            match piece {
                "load" | "read" | "store" | "write" => {}
                "read2" | "write2" | "2addr" => count = 2,
                "read2st64" | "write2st64" | "stride64" => (count, stride) = (2, 64),
                "d16" | "hi" => self.half = Some(Field::half(piece == "hi", Rest::Preserve)),
                _ if suffix.is_empty() => suffix = piece,
                _ => return Err("unknown instruction".into()),
            }
        }
        (self.bytes, self.extend) = width(suffix)?;
        self.action = if loads { Action::Load } else { Action::Store };
        let leading = if loads || unit == "buffer" { Some(words.vector()?.0) } else { None };
        self.vector = term(words)?;
        let parts = (0..count).map(|index| {
            let register = match leading {
                Some(first) => first + index * self.bytes / 4,
                None => words.vector()?.0,
            };
            let offset = match count {
                1 => words.number("offset")?,
                _ => words.number(&format!("offset{index}"))? * stride * self.bytes as i64,
            };
            Ok(Part { offset, register })
        });
        self.parts = parts.collect::<Result<_>>()?;
        Ok(())
    }

    /// Takes the bits that say which caches a load or a store passes.
    fn take_coherence(&mut self, words: &mut Words, generation: Generation) -> Result<()> {
        let loads = matches!(self.action, Action::Load);
        // Whether the data will be used again changes no value.
        words.flag("nt");
        words.take(|word| {
            ["th:TH_LOAD_LU", "th:TH_LOAD_NT", "th:TH_STORE_NT"].contains(&word).then_some(())
        });
        let scope = if matches!(generation, Generation::Gfx94 | Generation::Gfx12) {
            ordering::scope(words, generation)?
        } else {
            let (coherent, streaming, outer) =
                (words.flag("glc"), words.flag("slc"), words.flag("dlc"));
            if !loads && self.bytes <= 8 && !streaming && self.space != Some(Space::Shared) {
                self.atomicity = Atomicity::Unknown;
            }
            let block = generation == Generation::Gfx10 && !outer;
            (loads && coherent && !streaming).then_some(if block {
                Scope::Block
            } else {
                Scope::Device
            })
        };
        self.atomicity = scope.map_or(self.atomicity, Atomicity::Atomic);
        Ok(())
    }

    fn take_atomic(&mut self, name: &str, words: &mut Words, generation: Generation) -> Result<()> {
        let (change, signed, bytes) = atomic(&name.replace("_rtn", ""))?;
        let returns = name.contains("_rtn")
            || words.flag(match generation {
                Generation::Gfx94 => "sc0",
                Generation::Gfx12 => "th:TH_ATOMIC_RETURN",
                _ => "glc",
            });
        let result = if returns { Some(words.vector()?.0) } else { None };
        self.vector = term(words)?;
        let register = words.vector()?.0;
        let expected = name.starts_with("cmpswap").then_some(register + bytes / 4);
        // Before gfx12, every scope up to the device's has the same encoding.
        let scope = ordering::scope(words, generation)?;
        let narrow = generation == Generation::Gfx12 && scope != Some(Scope::Device);
        self.atomicity = Atomicity::Atomic(if narrow { Scope::Block } else { Scope::Device });
        self.parts = Box::new([Part { offset: words.number("offset")?, register }]);
        (self.action, self.bytes) = (Action::Atomic { change, signed, expected, result }, bytes);
        Ok(())
    }
}
