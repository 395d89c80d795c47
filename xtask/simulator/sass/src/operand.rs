//! The operands of an instruction, as nvdisasm prints them.

use std::collections::HashMap;

/// The number of `RZ`, which reads as zero. `URZ` is given the same number.
pub(crate) const ZERO: usize = 255;
/// The number of `PT` and `UPT`, which read as true.
pub(crate) const TRUE: usize = 7;

/// A lane's own register or predicate, or a *uniform* one, which its warp shares.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Register {
    pub number: usize,
    pub is_uniform: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Kind {
    Register(Register),
    Predicate(Register),
    Integer(i64),
    /// The bits of an `f32`, or the high word of an `f64`.
    Float(u32),
    /// The terms of a sum, as in `[R2.64+0x10]`.
    Address(Vec<Operand>),
    /// A constant bank, and the terms of an address in it, as in `c[0x0][R4+0x210]`.
    Constant(usize, Vec<Operand>),
    /// The index of an instruction.
    Label(usize),
    /// Anything else, such as `SR_TID.X` or `B0`.
    Name(String),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Operand {
    pub kind: Kind,
    /// `-x`
    pub is_negated: bool,
    /// `~x` or `!x`
    pub is_inverted: bool,
    /// `|x|`
    pub is_absolute: bool,
    /// What follows a register's name, such as the `64` of `R2.64`.
    pub suffix: String,
}

impl Operand {
    /// `immediate` is that field of the instruction's encoding. It has a float's exact bits, which
    /// the text of a NaN does not.
    pub(crate) fn parse(text: &str, immediate: u32, labels: &HashMap<&str, usize>) -> Self {
        let text = text.trim().trim_end_matches(".reuse");
        let bare = text.trim_start_matches(['-', '+', '~', '!']).trim_matches('|');
        let (name, suffix) = bare.split_once('.').unwrap_or((bare, ""));
        let is_negative = text.starts_with('-');
        let kind = if let Some(&index) = labels.get(text.trim_matches(['`', '(', ')'])) {
            Kind::Label(index)
        } else if let Some((space, terms)) =
            bare.strip_suffix(']').and_then(|it| it.rsplit_once('['))
        {
            let terms = terms.split('+').map(|it| Self::parse(it, 0, labels)).collect();
            match space.strip_prefix("c[0x").map(|it| it.trim_end_matches(']').parse()) {
                Some(Ok(bank)) => Kind::Constant(bank, terms),
                _ => Kind::Address(terms),
            }
        } else if let Some(Ok(size)) = bare.strip_prefix("0x").map(|it| i64::from_str_radix(it, 16))
        {
            Kind::Integer(if is_negative { -size } else { size })
        } else if bare.parse::<f64>().is_ok() || bare.ends_with("NAN") {
            Kind::Float(immediate)
        } else if let Some(register) = register(name, 'R', ("Z", ZERO)) {
            Kind::Register(register)
        } else if let Some(register) = register(name, 'P', ("T", TRUE)) {
            Kind::Predicate(register)
        } else {
            Kind::Name(bare.to_owned())
        };
        Self {
            is_negated: is_negative && !matches!(kind, Kind::Integer(_) | Kind::Float(_)),
            is_inverted: text.starts_with(['~', '!']),
            is_absolute: text.ends_with('|'),
            suffix: suffix.to_owned(),
            kind,
        }
    }

    pub(crate) fn is_predicate(&self) -> bool {
        matches!(self.kind, Kind::Predicate(_))
    }

    /// The number in a name such as `B2` or `SB0`.
    pub(crate) fn number(&self) -> Option<usize> {
        let Kind::Name(name) = &self.kind else { return None };
        name.trim_start_matches(char::is_alphabetic).parse().ok()
    }
}

fn register(name: &str, letter: char, (fixed, its_number): (&str, usize)) -> Option<Register> {
    let rest = name.strip_prefix('U').unwrap_or(name).strip_prefix(letter)?;
    let number = if rest == fixed { its_number } else { rest.parse().ok()? };
    (number <= its_number).then_some(Register { number, is_uniform: name.starts_with('U') })
}
