//! The instructions in which a warp's lanes exchange values.

use anyhow::{Context, Result, bail};

use crate::listing::Instruction;
use crate::operand::Operand;
use crate::registers::{Registers, lanes, select};

pub(crate) const OPCODES: [&str; 6] = ["SHFL", "VOTE", "VOTEU", "MATCH", "REDUX", "R2UR"];

pub(crate) fn execute(it: &Instruction, registers: &mut Registers, active: u32) -> Result<()> {
    let mut results = Vec::new();
    for lane in lanes(active) {
        results.push((lane, results_of(it, registers, active, lane)?));
    }
    for (lane, outputs) in results {
        outputs.into_iter().for_each(|(output, value)| registers.set(lane, output, 0, value));
    }
    Ok(())
}

/// Each output of one lane, with its value.
fn results_of<'a>(
    it: &'a Instruction,
    registers: &Registers,
    active: u32,
    lane: usize,
) -> Result<Vec<(&'a Operand, u32)>> {
    let int = |lane, operand| registers.integer(lane, operand);
    Ok(match (&*it.opcode, &it.operands[..]) {
        ("SHFL", [is_valid, output, value, by, bounds]) => {
            let (own, by, bounds) = (lane as i32, int(lane, by)? as i32 & 31, int(lane, bounds)?);
            let segment = (bounds >> 8 & 31) as i32;
            let limit = own & segment | bounds as i32 & 31 & !segment;
            let source = match it.modifiers.first().map(String::as_str) {
                Some("UP") => own - by,
                Some("DOWN") => own + by,
                Some("BFLY") => own ^ by,
                _ => own & segment | by & !segment,
            };
            let valid = if it.has("UP") { source >= limit } else { source <= limit };
            let source = if valid { source as usize } else { lane };
            vec![(is_valid, valid.into()), (output, int(source, value)?)]
        }
        ("VOTE" | "VOTEU", [ballots @ .., verdict, vote]) => {
            let ballot = select(active, |other| registers.test(other, vote))?;
            let (any, all) = (ballot != 0, ballot == active);
            let holds = if it.has("ANY") { any } else { all || it.has("EQ") && !any };
            ballots.iter().map(|output| (output, ballot)).chain([(verdict, holds.into())]).collect()
        }
        ("MATCH", [output, value]) if it.has("ANY") => {
            let key = |lane| match it.has("U64") {
                true => registers.pair(lane, value),
                false => Ok(int(lane, value)?.into()),
            };
            vec![(output, select(active, |other| Ok(key(other)? == key(lane)?))?)]
        }
        ("REDUX", [output, value]) => {
            let flip = u32::from(it.has("S32")) << 31;
            let join = |a: u32, b: u32| match it.modifiers.first().map(String::as_str) {
                Some("OR") => a | b,
                Some("XOR") => a ^ b,
                Some("SUM") => a.wrapping_add(b),
                Some("MIN") => (a ^ flip).min(b ^ flip) ^ flip,
                Some("MAX") => (a ^ flip).max(b ^ flip) ^ flip,
                _ => a & b,
            };
            let values: Vec<_> = lanes(active).map(|it| int(it, value)).collect::<Result<_>>()?;
            vec![(output, values.into_iter().reduce(join).context("no lane is active")?)]
        }
        // The predicate says whether the lane's value differs from the one that was taken.
        ("R2UR", [differs @ .., output, value]) => {
            let taken = int(active.trailing_zeros() as usize, value)?;
            let is_other = u32::from(int(lane, value)? != taken);
            differs.iter().map(|it| (it, is_other)).chain([(output, taken)]).collect()
        }
        _ => bail!("unknown instruction"),
    })
}
