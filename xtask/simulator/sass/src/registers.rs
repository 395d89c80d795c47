//! A warp's registers, and the values of operands in one of its lanes.

use anyhow::{Context, Result, bail};

use crate::operand::{Kind, Operand, Register, TRUE, ZERO};

/// Uniform registers are kept as those of one more lane.
const UNIFORM: usize = 32;

pub(crate) struct Registers {
    words: Vec<[u32; UNIFORM + 1]>,
    predicates: [[bool; UNIFORM + 1]; TRUE + 1],
    /// The constant banks.
    constants: Vec<Vec<u8>>,
}

/// The lanes of a mask, rising.
pub(crate) fn lanes(mask: u32) -> impl Iterator<Item = usize> + Clone {
    (0..32).filter(move |lane| mask >> lane & 1 != 0)
}

/// The lanes of a mask that pass a test.
pub(crate) fn select(mask: u32, mut test: impl FnMut(usize) -> Result<bool>) -> Result<u32> {
    lanes(mask).try_fold(0, |chosen, lane| Ok(chosen | u32::from(test(lane)?) << lane))
}

fn column(register: Register, lane: usize) -> usize {
    if register.is_uniform { UNIFORM } else { lane }
}

impl Registers {
    pub(crate) fn new(constants: Vec<Vec<u8>>) -> Self {
        let mut predicates = [[false; UNIFORM + 1]; TRUE + 1];
        predicates[TRUE].fill(true);
        Self { words: vec![[0; UNIFORM + 1]; ZERO + 1], predicates, constants }
    }

    /// The `part`-th word of an operand, without its sign or inversion.
    pub(crate) fn word(&self, lane: usize, operand: &Operand, part: usize) -> Result<u32> {
        Ok(match &operand.kind {
            &Kind::Register(it) => self.words[(it.number + part).min(ZERO)][column(it, lane)],
            Kind::Integer(value) => (value >> (32 * part)) as u32,
            Kind::Float(bits) => *bits,
            &Kind::Constant(bank, _) => {
                let at = self.address(lane, operand)? as usize + 4 * part;
                let bytes = self.constants.get(bank).and_then(|bank| bank.get(at..)?.first_chunk());
                u32::from_le_bytes(*bytes.context("the constant is unknown")?)
            }
            other => bail!("{other:?} has no known value"),
        })
    }

    /// Two words, without their sign or inversion.
    pub(crate) fn pair(&self, lane: usize, operand: &Operand) -> Result<u64> {
        let low = if let Kind::Float(_) = operand.kind { 0 } else { self.word(lane, operand, 0)? };
        Ok(u64::from(self.word(lane, operand, 1)?) << 32 | u64::from(low))
    }

    pub(crate) fn integer(&self, lane: usize, operand: &Operand) -> Result<u32> {
        Ok(addend(operand, self.word(lane, operand, 0)?.into(), 32) as u32)
    }

    pub(crate) fn single(&self, lane: usize, operand: &Operand) -> Result<f32> {
        let value = f32::from_bits(self.word(lane, operand, 0)?);
        let value = if operand.is_absolute { value.abs() } else { value };
        Ok(if operand.is_negated { -value } else { value })
    }

    pub(crate) fn double(&self, lane: usize, operand: &Operand) -> Result<f64> {
        let value = f64::from_bits(self.pair(lane, operand)?);
        let value = if operand.is_absolute { value.abs() } else { value };
        Ok(if operand.is_negated { -value } else { value })
    }

    pub(crate) fn test(&self, lane: usize, operand: &Operand) -> Result<bool> {
        let value = match operand.kind {
            Kind::Predicate(it) => self.predicates[it.number][column(it, lane)],
            _ if operand.suffix == "SIGN" => self.word(lane, operand, 0)? >> 31 != 0,
            _ => bail!("{operand:?} is no predicate"),
        };
        Ok(value != operand.is_inverted)
    }

    pub(crate) fn address(&self, lane: usize, operand: &Operand) -> Result<u64> {
        let (Kind::Address(terms) | Kind::Constant(_, terms)) = &operand.kind else {
            bail!("{operand:?} is no address")
        };
        let is_wide = terms.iter().any(|term| term.suffix == "64");
        let mut sum = 0u64;
        for term in terms {
            sum = sum.wrapping_add(match (&term.kind, &*term.suffix) {
                (Kind::Integer(_), _) | (_, "64") => self.pair(lane, term)?,
                (_, "") => self.word(lane, term, 0)?.into(),
                (_, other) => bail!("the address has the unknown suffix {other}"),
            });
        }
        // Shared and private addresses have 24 bits.
        Ok(if is_wide { sum } else { sum & 0xff_ffff })
    }

    /// Writes the `part`-th word of a register, or a predicate.
    pub(crate) fn set(&mut self, lane: usize, operand: &Operand, part: usize, value: u32) {
        match operand.kind {
            Kind::Register(it) if it.number + part < ZERO => {
                self.words[it.number + part][column(it, lane)] = value;
            }
            Kind::Predicate(it) if it.number < TRUE => {
                self.predicates[it.number][column(it, lane)] = value != 0;
            }
            _ => {}
        }
    }

    /// A bit for each of a lane's predicates.
    pub(crate) fn predicate_bits(&self, lane: usize) -> u32 {
        (0..TRUE).map(|it| u32::from(self.predicates[it][lane]) << it).sum()
    }

    pub(crate) fn set_predicate_bits(&mut self, lane: usize, bits: u32) {
        (0..TRUE).for_each(|it| self.predicates[it][lane] = bits >> it & 1 != 0);
    }
}

/// What an adder of this many bits takes for a value with the sign or inversion of `operand`. It
/// negates by inverting and adding one, so the negation of zero carries.
pub(crate) fn addend(operand: &Operand, value: u64, bits: u32) -> u128 {
    let flips = operand.is_negated || operand.is_inverted;
    let value = if flips { !value } else { value } & u64::MAX >> (64 - bits);
    u128::from(value) + u128::from(operand.is_negated)
}
