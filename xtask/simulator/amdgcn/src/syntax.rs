//! The words of one disassembled instruction.
//!
//! A decoder takes the operands from the front and the modifiers by name. Whatever it leaves is an
//! error, so no modifier can be ignored by accident.

use std::collections::VecDeque;

use crate::processor::{ACCUMULATORS, EXEC, FLAT_SCRATCH, M0, NULL, TTMP, VCC};

/// What is wrong with an instruction. The caller adds its text and address.
pub(crate) type Result<T> = std::result::Result<T, String>;

/// Consecutive 32-bit registers: the first, and how many.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Registers {
    Scalar(usize, usize),
    Vector(usize, usize),
}

impl Registers {
    pub(crate) fn parse(word: &str) -> Option<Self> {
        let range = |text: &str| match text.strip_prefix('[') {
            None => Some((text.parse::<usize>().ok()?, 1)),
            Some(text) => {
                let (first, last) = text.strip_suffix(']')?.split_once(':')?;
                let first = first.parse().ok()?;
                Some((first, last.parse::<usize>().ok()?.checked_sub(first)? + 1))
            }
        };
        let named = |name, first| match word.strip_prefix(name)? {
            "" => Some(Self::Scalar(first, 2)),
            "_lo" => Some(Self::Scalar(first, 1)),
            "_hi" => Some(Self::Scalar(first + 1, 1)),
            _ => None,
        };
        let numbered = |prefix, base: usize, file: fn(usize, usize) -> Self| {
            range(word.strip_prefix(prefix)?).map(|(first, count)| file(base + first, count))
        };
        numbered("v", 0, Self::Vector)
            .or_else(|| numbered("s", 0, Self::Scalar))
            .or_else(|| numbered("a", ACCUMULATORS, Self::Vector))
            .or_else(|| numbered("ttmp", TTMP, Self::Scalar))
            .or_else(|| named("vcc", VCC))
            .or_else(|| named("exec", EXEC))
            .or_else(|| named("flat_scratch", FLAT_SCRATCH))
            .or((word == "m0").then_some(Self::Scalar(M0, 1)))
            .or((word == "null").then_some(Self::Scalar(NULL, 1)))
    }
}

/// How many vector registers a wave needs in order to run an instruction.
pub(crate) fn vector_registers(text: &str) -> usize {
    let words = text.split(|letter: char| !letter.is_alphanumeric() && !"[:]_".contains(letter));
    let ends = words.filter_map(|word| match Registers::parse(word)? {
        Registers::Vector(first, count) => Some(first + count),
        Registers::Scalar(..) => None,
    });
    ends.max().unwrap_or(0)
}

pub(crate) fn integer(word: &str) -> Result<i64> {
    let digits = word.strip_prefix('-').unwrap_or(word);
    let magnitude = match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16),
        None => digits.parse(),
    };
    let magnitude = magnitude.map_err(|_| format!("unknown operand {word}"))? as i64;
    Ok(if digits == word { magnitude } else { magnitude.wrapping_neg() })
}

/// The argument, if `word` is `name(argument)`.
pub(crate) fn argument<'a>(word: &'a str, name: &str) -> Option<&'a str> {
    word.strip_prefix(name)?.strip_prefix('(')?.strip_suffix(')')
}

pub(crate) struct Words<'a> {
    pub(crate) mnemonic: &'a str,
    rest: VecDeque<&'a str>,
}

impl<'a> Words<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        let mut depth = 0;
        let words = text.split(|letter| {
            depth +=
                i32::from(matches!(letter, '(' | '[')) - i32::from(matches!(letter, ')' | ']'));
            depth == 0 && matches!(letter, ' ' | ',')
        });
        let mut rest: VecDeque<_> = words.filter(|word| !word.is_empty()).collect();
        Self { mnemonic: rest.pop_front().unwrap_or_default(), rest }
    }

    pub(crate) fn operand(&mut self) -> Result<&'a str> {
        self.rest.pop_front().ok_or_else(|| "an operand is missing".into())
    }

    /// Spells out a first operand that the instruction leaves implicit.
    pub(crate) fn prepend(&mut self, word: &'a str) {
        self.rest.push_front(word);
    }

    /// The first register and the count of a scalar operand.
    pub(crate) fn scalar(&mut self) -> Result<(usize, usize)> {
        let word = self.operand()?;
        match Registers::parse(word) {
            Some(Registers::Scalar(first, count)) => Ok((first, count)),
            _ => Err(format!("{word} is no scalar register")),
        }
    }

    /// The first register and the count of a vector operand.
    pub(crate) fn vector(&mut self) -> Result<(usize, usize)> {
        let word = self.operand()?;
        match Registers::parse(word) {
            Some(Registers::Vector(first, count)) => Ok((first, count)),
            _ => Err(format!("{word} is no vector register")),
        }
    }

    /// Takes the first word that `matches` accepts.
    pub(crate) fn take<T>(&mut self, matches: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let (index, found) =
            self.rest.iter().enumerate().find_map(|(index, word)| Some((index, matches(word)?)))?;
        self.rest.remove(index);
        Some(found)
    }

    /// Takes the modifier `name`.
    pub(crate) fn flag(&mut self, name: &str) -> bool {
        self.take(|word| (word == name).then_some(())).is_some()
    }

    /// Takes the modifier `name:value`.
    pub(crate) fn value(&mut self, name: &str) -> Option<&'a str> {
        self.take(|word| word.strip_prefix(name)?.strip_prefix(':'))
    }

    /// Takes the modifier `name:number`, which defaults to zero.
    pub(crate) fn number(&mut self, name: &str) -> Result<i64> {
        self.value(name).map_or(Ok(0), integer)
    }

    /// Takes the modifier `name:[0,1,...]`, which has an entry per operand.
    pub(crate) fn switches(&mut self, name: &str, default: bool) -> [bool; 4] {
        let mut switches = [default; 4];
        let digits = self.value(name).unwrap_or_default().matches(['0', '1']);
        switches.iter_mut().zip(digits).for_each(|(switch, digit)| *switch = digit == "1");
        switches
    }

    /// Takes everything, for an instruction whose operands only affect timing.
    pub(crate) fn discard(&mut self) {
        self.rest.clear();
    }

    pub(crate) fn finish(self) -> Result<()> {
        self.rest.front().map_or(Ok(()), |word| Err(format!("unknown operand or modifier {word}")))
    }
}
