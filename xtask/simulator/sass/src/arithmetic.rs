//! The instructions that one lane computes from its own registers.

use std::cmp::Ordering;

use anyhow::{Context, Result, bail};

use crate::listing::Instruction;
use crate::operand::Operand;
use crate::registers::{Registers, addend};

/// An instruction's results, in the order of its first operands.
enum Results {
    Word(u32),
    Pair(u64),
    /// A sum of this many words. Each predicate that follows the register takes one unit of carry.
    Sum(u128, usize),
    Two(u32, u32),
}

/// Runs an instruction for one lane. The uniform datapath's `UIADD3` is passed as `IADD3`.
pub(crate) fn execute(
    opcode: &str,
    instruction: &Instruction,
    registers: &mut Registers,
    lane: usize,
) -> Result<()> {
    let operands = &instruction.operands[..];
    let outputs = match opcode {
        "ISETP" | "FSETP" | "DSETP" | "PLOP3" => 2,
        "LOP3" if operands.first().is_some_and(Operand::is_predicate) => 2,
        _ => 1 + operands.iter().skip(1).take_while(|it| it.is_predicate()).count(),
    };
    let (outputs, inputs) = operands.split_at_checked(outputs).context("unknown instruction")?;
    if let ("R2P", [bits, mask]) = (opcode, inputs) {
        let bits = registers.integer(lane, bits)? >> (8 * byte(&bits.suffix));
        let (mask, old) = (registers.integer(lane, mask)?, registers.predicate_bits(lane));
        registers.set_predicate_bits(lane, old & !mask | bits & mask);
        return Ok(());
    }
    let source = Source { instruction, registers, lane };
    let results = match opcode.as_bytes()[0] {
        b'D' | b'F' | b'H' if opcode != "FLO" => source.float(opcode, inputs)?,
        _ if ["MUFU", "I2F", "I2FP"].contains(&opcode) => source.float(opcode, inputs)?,
        _ => source.integer(opcode, outputs.len(), inputs)?,
    };
    let mut set = |output, part, value| registers.set(lane, &outputs[output], part, value);
    match results {
        Results::Word(word) => set(0, 0, word),
        Results::Pair(pair) => (0..2).for_each(|part| set(0, part, (pair >> (32 * part)) as u32)),
        Results::Sum(sum, words) => {
            (0..words).for_each(|part| set(0, part, (sum >> (32 * part)) as u32));
            (1..outputs.len())
                .for_each(|it| set(it, 0, (sum >> (32 * words) >= it as u128).into()));
        }
        Results::Two(first, second) => {
            set(0, 0, first);
            set(1, 0, second);
        }
    }
    Ok(())
}

struct Source<'a> {
    instruction: &'a Instruction,
    registers: &'a Registers,
    lane: usize,
}

impl Source<'_> {
    fn integer(&self, opcode: &str, outputs: usize, inputs: &[Operand]) -> Result<Results> {
        let &Self { instruction, registers, lane } = self;
        let has = |modifier| instruction.has(modifier);
        let int = |operand| registers.integer(lane, operand);
        let test = |operand| registers.test(lane, operand);
        // The value of a word, which is signed unless the instruction says otherwise.
        let widen = |word: u32| if has("U32") { word.into() } else { i64::from(word as i32) };
        let term = |it| anyhow::Ok(addend(it, registers.word(lane, it, 0)?.into(), 32));
        let carries = || -> Result<u128> {
            inputs.iter().filter(|it| it.is_predicate()).map(|it| Ok(test(it)? as u128)).sum()
        };
        let extreme = |a, b, least| -> Result<u32> {
            Ok(if (widen(a) < widen(b)) == test(least)? { a } else { b })
        };
        Ok(Results::Word(match (opcode, inputs) {
            ("MOV", [a]) => int(a)?,
            ("CS2R", [_]) if instruction.text.ends_with("SRZ") => {
                return Ok(if has("32") { Results::Word(0) } else { Results::Pair(0) });
            }
            ("LDC", [a]) if has("64") => return Ok(Results::Pair(registers.pair(lane, a)?)),
            ("LDC", [a]) => narrow(instruction, int(a)?),
            ("SEL", [a, b, choice]) => int(if test(choice)? { a } else { b })?,
            ("VIADD", [a, b]) => int(a)?.wrapping_add(int(b)?),
            ("IADD3", [a, b, c, ..]) => {
                return Ok(Results::Sum(term(a)? + term(b)? + term(c)? + carries()?, 1));
            }
            ("IMAD", [a, b, c, ..]) => {
                let product = widen(int(a)?).wrapping_mul(widen(int(b)?)) as u64;
                if !has("WIDE") && !has("HI") {
                    return Ok(Results::Sum(u128::from(product as u32) + term(c)? + carries()?, 1));
                }
                let sum =
                    u128::from(product) + addend(c, registers.pair(lane, c)?, 64) + carries()?;
                return Ok(if has("HI") {
                    Results::Sum(sum >> 32, 1)
                } else {
                    Results::Sum(sum, 2)
                });
            }
            ("LEA", [a, b, rest @ ..]) => {
                let low = registers.word(lane, a, 0)?;
                let (high, shift) = match rest {
                    [high, shift, ..] if !shift.is_predicate() => (int(high)?, shift),
                    [shift, ..] => ((low as i32 >> 31) as u32, shift),
                    [] => bail!("unknown instruction"),
                };
                let shifted = join(high, low) << int(shift)? >> if has("HI") { 32 } else { 0 };
                return Ok(Results::Sum(addend(a, shifted, 32) + term(b)? + carries()?, 1));
            }
            ("IABS", [a]) => (int(a)? as i32).unsigned_abs(),
            ("VIMNMX" | "IMNMX", [a, b, least]) => extreme(int(a)?, int(b)?, least)?,
            ("VIMNMX3", [a, b, c, least]) => {
                extreme(extreme(int(a)?, int(b)?, least)?, int(c)?, least)?
            }
            ("VIADDMNMX", [a, b, c, least]) => {
                extreme(int(a)?.wrapping_add(int(b)?), int(c)?, least)?
            }
            ("ISETP", [a, b, other, low_words @ ..]) => {
                let order = widen(int(a)?).cmp(&widen(int(b)?));
                let holds = match low_words {
                    [verdict] if order.is_eq() => test(verdict)?,
                    _ => self.compare(Some(order))?,
                };
                return self.combine(holds, !holds, other);
            }
            ("LOP3", [a, b, c, table, other]) => {
                let word = look_up(int(table)?, [int(a)?, int(b)?, int(c)?]);
                let (any, other) = (word != 0, test(other)?);
                let flag = if has("PAND") { any && other } else { any || other };
                if outputs == 2 {
                    return Ok(Results::Two(flag.into(), word));
                }
                word
            }
            ("PLOP3", [a, b, c, first, second]) => {
                let bits = [test(a)?, test(b)?, test(c)?].map(u32::from);
                let [first, second] = [int(first)?, int(second)?].map(|it| look_up(it, bits) & 1);
                return Ok(Results::Two(first, second));
            }
            ("SHF", [low, shift, high]) => {
                let (whole, shift) = (join(int(high)?, int(low)?), int(shift)?);
                let width = if has("U64") || has("S64") { 64 } else { 32 };
                let shift = if has("W") { shift % width } else { shift.min(width) };
                let shifted = match (has("L"), has("S32") || has("S64")) {
                    (true, _) => whole.unbounded_shl(shift),
                    (false, true) => (whole as i64).unbounded_shr(shift) as u64,
                    (false, false) => whole.unbounded_shr(shift),
                };
                (shifted >> if has("HI") { 32 } else { 0 }) as u32
            }
            ("PRMT", [low, choices, high]) if instruction.modifiers.is_empty() => {
                let (bytes, choices) = (join(int(high)?, int(low)?).to_le_bytes(), int(choices)?);
                u32::from_le_bytes([0, 4, 8, 12].map(|at| {
                    let byte = bytes[(choices >> at & 7) as usize];
                    if choices >> at & 8 == 0 { byte } else { (byte as i8 >> 7) as u8 }
                }))
            }
            ("SGXT", [a, bits]) => {
                let spare = 32 - int(bits)?.min(32);
                (widen(int(a)?.unbounded_shl(spare)) >> spare) as u32
            }
            ("BMSK", [at, bits]) => (!u32::MAX.unbounded_shl(int(bits)?)).unbounded_shl(int(at)?),
            ("POPC", [a]) => int(a)?.count_ones(),
            ("BREV", [a]) => int(a)?.reverse_bits(),
            ("FLO", [a]) if has("U32") && outputs == 1 => match int(a)?.checked_ilog2() {
                Some(bit) if has("SH") => 31 - bit,
                bit => bit.unwrap_or(u32::MAX),
            },
            ("P2R", [_, rest, mask]) => {
                let shift = 8 * instruction.modifiers.first().map_or(0, |it| byte(it));
                let mask = int(mask)? << shift;
                int(rest)? & !mask | registers.predicate_bits(lane) << shift & mask
            }
            _ => bail!("unknown instruction"),
        }))
    }

    /// Every result is rounded to nearest. The hardware's reciprocals are rougher, but ptxas
    /// refines them to the same bits.
    fn float(&self, opcode: &str, inputs: &[Operand]) -> Result<Results> {
        let &Self { instruction, registers, lane } = self;
        let has = |modifier| instruction.has(modifier);
        let (single, double) = (|it| registers.single(lane, it), |it| registers.double(lane, it));
        let word = |value: f32| Results::Word(value.to_bits());
        let pair = |value: f64| Results::Pair(value.to_bits());
        let is_unsigned = has("U32") || has("U64") || has("U16");
        Ok(match (opcode, inputs) {
            ("DADD", [a, b]) => pair(double(a)? + double(b)?),
            ("DMUL", [a, b]) => pair(double(a)? * double(b)?),
            ("DFMA", [a, b, c]) => pair(double(a)?.mul_add(double(b)?, double(c)?)),
            ("FADD", [a, b]) => word(single(a)? + single(b)?),
            ("FMUL", [a, b]) => word(single(a)? * single(b)?),
            ("FFMA", [a, b, c]) => word(single(a)?.mul_add(single(b)?, single(c)?)),
            ("FSEL", [a, b, it]) => word(single(if registers.test(lane, it)? { a } else { b })?),
            ("FMNMX", [a, b, least]) => {
                let (a, b) = (single(a)?, single(b)?);
                let extreme = if registers.test(lane, least)? { a.min(b) } else { a.max(b) };
                word(if has("NAN") && (a.is_nan() || b.is_nan()) { f32::NAN } else { extreme })
            }
            ("FSETP" | "DSETP", [a, b, other]) => {
                let value =
                    |it| if opcode == "DSETP" { double(it) } else { Ok(single(it)?.into()) };
                let (a, b) = (value(a)?, value(b)?);
                if has("MAX") || has("MIN") {
                    let takes_a = b.is_nan() || if has("MAX") { a >= b } else { a <= b };
                    return self.combine(takes_a, a.is_nan() && b.is_nan(), other);
                }
                let holds = self.compare(a.partial_cmp(&b))?;
                return self.combine(holds, !holds, other);
            }
            // Whether a division needs its slow path.
            ("FCHK", [a, b]) => {
                let is_plain = |it: f32| (1e-18..1e18).contains(&it.abs());
                Results::Word((!is_plain(single(a)?) || !is_plain(single(b)?)).into())
            }
            ("MUFU", [a]) if has("RCP") => word(single(a)?.recip()),
            ("MUFU", [a]) if has("RSQ") => word(f64::from(single(a)?).sqrt().recip() as f32),
            ("MUFU", [a]) if has("RCP64H") || has("RSQ64H") => {
                let value = f64::from_bits(join(single(a)?.to_bits(), 0));
                let value = if has("RSQ64H") { value.sqrt() } else { value };
                Results::Word((value.recip().to_bits() >> 32) as u32)
            }
            // ptxas moves a constant this way, as -0 * 0 + c, when the integer pipes are busy.
            ("HFMA2", [_, _, constant, _]) if instruction.text.contains("-RZ, RZ") => {
                Results::Word(registers.word(lane, constant, 0)?)
            }
            ("I2F" | "I2FP", [a]) => {
                let value = match (has("U64") || has("S64"), is_unsigned) {
                    (true, true) => registers.pair(lane, a)? as f64,
                    (true, false) => registers.pair(lane, a)? as i64 as f64,
                    (false, true) => narrow(instruction, registers.integer(lane, a)?).into(),
                    (false, false) => {
                        (narrow(instruction, registers.integer(lane, a)?) as i32).into()
                    }
                };
                if has("F64") { pair(value) } else { word(value as f32) }
            }
            ("F2I", [a]) if has("TRUNC") => {
                let value = if has("F64") { double(a)? } else { single(a)?.into() };
                match (has("U64") || has("S64"), is_unsigned) {
                    (true, true) => Results::Pair(value as u64),
                    (true, false) => Results::Pair(value as i64 as u64),
                    (false, true) => Results::Word(value as u32),
                    (false, false) => Results::Word(value as i32 as u32),
                }
            }
            ("F2F", [a]) if instruction.modifiers == ["F64", "F32"] => pair(single(a)?.into()),
            ("F2F", [a]) if instruction.modifiers == ["F32", "F64"] => word(double(a)? as f32),
            _ => bail!("unknown instruction"),
        })
    }

    /// Whether the instruction's comparison holds for two numbers in this order.
    fn compare(&self, order: Option<Ordering>) -> Result<bool> {
        let name = self.instruction.modifiers.first().context("it names no comparison")?;
        let Some(order) = order else { return Ok(name.ends_with('U') || name == "NAN") };
        Ok(match name.trim_end_matches('U') {
            "EQ" => order.is_eq(),
            "NE" => order.is_ne(),
            "LT" => order.is_lt(),
            "LE" => order.is_le(),
            "GT" => order.is_gt(),
            "GE" => order.is_ge(),
            "NUM" => true,
            "NAN" => false,
            _ => bail!("unknown comparison"),
        })
    }

    /// Joins both results of a comparison with another predicate.
    fn combine(&self, first: bool, second: bool, other: &Operand) -> Result<Results> {
        let other = self.registers.test(self.lane, other)?;
        let join = |it: bool| match (self.instruction.has("OR"), self.instruction.has("XOR")) {
            (true, _) => it | other,
            (_, true) => it ^ other,
            _ => it & other,
        };
        Ok(Results::Two(join(first).into(), join(second).into()))
    }
}

/// Extends the low byte or half of a word, if the instruction's type is that narrow.
pub(crate) fn narrow(instruction: &Instruction, word: u32) -> u32 {
    instruction.modifiers.iter().fold(word, |word, modifier| match &**modifier {
        "U8" => word & 0xff,
        "U16" => word & 0xffff,
        "S8" => word as i8 as u32,
        "S16" => word as i16 as u32,
        _ => word,
    })
}

fn join(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

/// The number in `B1`, or 0.
fn byte(name: &str) -> u32 {
    name.strip_prefix('B').and_then(|it| it.parse().ok()).unwrap_or(0)
}

/// Applies a truth table of three inputs to each bit.
fn look_up(table: u32, [a, b, c]: [u32; 3]) -> u32 {
    let pick = |word: u32, bit: u32| if bit == 0 { !word } else { word };
    let rows = (0..8).filter(|row| table >> row & 1 != 0);
    rows.fold(0, |result, row| result | pick(a, row & 4) & pick(b, row & 2) & pick(c, row & 1))
}
