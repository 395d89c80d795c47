//! Reads what `nvdisasm --print-instruction-encoding` prints.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};

use crate::operand::{Kind, Operand};

/// One instruction. Each takes 16 bytes, and the first is at address 0.
#[derive(Clone, Debug)]
pub struct Instruction {
    /// The labels before it.
    pub labels: Vec<String>,
    /// As nvdisasm prints it.
    pub text: String,
    /// Such as `LDS`, for `LDS.128`.
    pub opcode: String,
    /// Such as `128`.
    pub modifiers: Vec<String>,
    /// How it is scheduled.
    pub control: Control,
    pub(crate) guard: Option<Operand>,
    pub(crate) operands: Vec<Operand>,
}

/// The schedule that ptxas encodes in each instruction.
///
/// A result that takes a fixed time is covered by `stall`. For any other, the instruction raises one
/// of the warp's six *scoreboards*, and the instruction that needs the result waits for that.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Control {
    /// The cycles until the warp may issue its next instruction.
    pub stall: u32,
    /// The scoreboard that is raised until the result is written.
    pub writes: Option<usize>,
    /// The scoreboard that is raised until the sources have been read.
    pub reads: Option<usize>,
    /// A bit for each scoreboard that must be down before the instruction issues.
    pub waits: u32,
}

impl Control {
    fn decode(high_word: u64) -> Self {
        let field = |at: u32, bits: u32| (high_word >> at) as u32 & ((1 << bits) - 1);
        let scoreboard = |at| Some(field(at, 3) as usize).filter(|&it| it < 6);
        Self {
            stall: field(41, 4),
            writes: scoreboard(46),
            reads: scoreboard(49),
            waits: field(52, 6),
        }
    }
}

impl Instruction {
    /// Whether it has this modifier.
    pub fn has(&self, modifier: &str) -> bool {
        self.modifiers.iter().any(|it| it == modifier)
    }

    /// For `DEPBAR.LE`: a scoreboard, and how many of its latest operations may stay unfinished.
    pub fn partial_wait(&self) -> Option<(usize, usize)> {
        match (&*self.opcode, &self.operands[..]) {
            ("DEPBAR", [scoreboard, Operand { kind: Kind::Integer(left), .. }, ..]) => {
                Some((scoreboard.number()?, *left as usize))
            }
            _ => None,
        }
    }

    fn parse(text: &str, encoding: [u64; 2], labels: &HashMap<&str, usize>) -> Self {
        let operand = |text| Operand::parse(text, (encoding[0] >> 32) as u32, labels);
        let (guard, rest) = match text.strip_prefix('@').and_then(|it| it.split_once(' ')) {
            Some((guard, rest)) => (Some(operand(guard)), rest),
            None => (None, text),
        };
        let (name, operands) = rest.split_once(' ').unwrap_or((rest, ""));
        let mut parts = name.split('.').map(str::to_owned);
        Self {
            labels: Vec::new(),
            text: text.to_owned(),
            opcode: parts.next().unwrap_or_default(),
            modifiers: parts.collect(),
            control: Control::decode(encoding[1]),
            guard,
            operands: operands.split([',', ' ']).filter(|it| !it.is_empty()).map(operand).collect(),
        }
    }
}

/// The machine code of one kernel.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// Its instructions, with those of the routines that it calls.
    pub code: Vec<Instruction>,
    /// Constant bank 2, in which ptxas keeps jump tables and some numbers.
    pub(crate) tables: Vec<u8>,
}

impl Kernel {
    /// Reads the listing of a cubin that has one kernel.
    pub fn parse(listing: &str) -> Result<Self> {
        let sections = |name| listing.split(".section\t").filter(move |it| it.starts_with(name));
        let [text] = Vec::from_iter(sections(".text."))[..] else {
            bail!("the listing must have exactly one kernel");
        };
        let rows = sections(".nv.constant2").flat_map(str::lines);
        let bytes = rows.filter_map(|row| row.split_once(".byte")).flat_map(|it| it.1.split(','));
        let byte = |text: &str| u8::from_str_radix(text.trim().trim_start_matches("0x"), 16);
        let tables = bytes.map(byte).collect::<Result<_, _>>().context("a constant is no byte")?;
        Ok(Self { code: instructions(text)?, tables })
    }
}

fn instructions(section: &str) -> Result<Vec<Instruction>> {
    let (mut labels, mut found) = (Vec::new(), Vec::new());
    let mut lines = section.lines().map(str::trim);
    while let Some(line) = lines.next() {
        if let Some(label) = line.strip_suffix(':') {
            labels.push((label, found.len()));
        } else if let Some((address, rest)) =
            line.strip_prefix("/*").and_then(|it| it.split_once("*/"))
        {
            let is_next = usize::from_str_radix(address, 16) == Ok(16 * found.len());
            ensure!(is_next, "the listing has a gap before: {line}");
            let (text, low) = rest.split_once(';').unwrap_or_default();
            let encoding = word(low).zip(lines.next().and_then(word));
            let (low, high) = encoding.with_context(|| format!("no encoding follows: {line}"))?;
            found.push((text.trim(), [low, high]));
        }
    }
    let places = HashMap::from_iter(labels.iter().copied());
    let parse = |(text, encoding)| Instruction::parse(text, encoding, &places);
    let mut code = Vec::from_iter(found.into_iter().map(parse));
    for (label, index) in labels {
        if let Some(instruction) = code.get_mut(index) {
            instruction.labels.push(label.to_owned());
        }
    }
    Ok(code)
}

fn word(comment: &str) -> Option<u64> {
    u64::from_str_radix(comment.trim().strip_prefix("/* 0x")?.strip_suffix(" */")?, 16).ok()
}
