//! Instructions in the form that the waves run, decoded once from LLVM's text.

use crate::access::{Access, Extend, width};
use crate::function::Type;
use crate::operation::{Operation, Place, Source};
use crate::ordering::Ordering;
use crate::processor::{EXEC, Generation, NULL, VCC};
use crate::syntax::{Result, Words, argument, integer};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Condition {
    Always,
    Scc(bool),
    /// Whether a mask has any lane set.
    Any(usize, bool),
}

#[derive(Clone, Debug)]
pub(crate) enum Instruction {
    Scalar(Operation),
    Vector(Operation),
    /// Both read their sources before either writes.
    Pair(Box<[Operation; 2]>),
    /// Saves EXEC, then runs an operation on it.
    SaveExec {
        to: usize,
        operation: Operation,
    },
    /// Reads the given lane, or the first active one.
    ReadLane {
        to: usize,
        from: usize,
        lane: Option<Source>,
    },
    WriteLane {
        to: usize,
        value: Source,
        lane: Source,
    },
    /// Each lane reads the lane whose number is its address over four.
    Permute {
        to: usize,
        address: usize,
        from: usize,
        offset: u32,
    },
    Access(Access),
    ScalarLoad(ScalarLoad),
    Ordering(Ordering),
    /// The target is an address until the kernel is linked, then an index.
    Branch {
        condition: Condition,
        target: u64,
    },
    /// Writes the address of the next instruction.
    GetPc {
        to: usize,
        next: u64,
    },
    SetPc {
        from: usize,
    },
    SetDenormals {
        mask: u32,
        value: u32,
    },
    Sleep,
    Trap,
    End,
    /// Affects only timing, or hardware state that the simulator does without.
    Nothing,
}

/// A load into scalar registers, from the sum of a register pair, a register and an offset.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ScalarLoad {
    pub(crate) to: usize,
    pub(crate) base: usize,
    pub(crate) index: usize,
    pub(crate) offset: i64,
    pub(crate) bytes: usize,
    pub(crate) extend: Extend,
}

const TIMING: [&str; 11] = [
    "s_nop",
    "v_nop",
    "s_clause",
    "s_delay_alu",
    "s_wait_alu",
    "s_waitcnt_depctr",
    "s_wait_kmcnt",
    "s_wait_samplecnt",
    "s_wait_bvhcnt",
    "s_inst_prefetch",
    "s_set_inst_prefetch_distance",
];

impl Instruction {
    /// Decodes the instruction that ends at the address `next`.
    pub(crate) fn decode(text: &str, next: u64, generation: Generation) -> Result<Self> {
        if let Some((x, y)) = text.split_once(" :: ") {
            let half = |text| {
                let mut words = Words::new(text);
                let name = words.mnemonic.strip_prefix("v_dual_").ok_or("unknown instruction")?;
                let operation = Operation::vector(name, &mut words, generation)?;
                words.finish().map(|()| operation)
            };
            return Ok(Self::Pair(Box::new([half(x)?, half(y)?])));
        }
        let mut words = Words::new(text);
        let instruction = if TIMING.contains(&words.mnemonic) {
            words.discard();
            Self::Nothing
        } else if let Some(ordering) = Ordering::decode(&mut words, generation)? {
            Self::Ordering(ordering)
        } else {
            match words.mnemonic.split_once('_') {
                Some(("s", name)) => Self::scalar(name, &mut words, next)?,
                Some(("v", name)) => Self::vector(name, &mut words, generation)?,
                Some(("ds", "bpermute_b32")) => Self::Permute {
                    to: words.vector()?.0,
                    address: words.vector()?.0,
                    from: words.vector()?.0,
                    offset: words.number("offset")? as u32,
                },
                _ => Self::Access(Access::decode(&mut words, generation)?),
            }
        };
        words.finish().map(|()| instruction)
    }

    fn scalar(name: &str, words: &mut Words, next: u64) -> Result<Self> {
        let mut branch = |condition| -> Result<Self> {
            let distance = 4 * i64::from(integer(words.operand()?)? as i16);
            Ok(Self::Branch { condition, target: next.wrapping_add_signed(distance) })
        };
        Ok(match name {
            "branch" => branch(Condition::Always)?,
            "cbranch_scc0" | "cbranch_scc1" => branch(Condition::Scc(name.ends_with('1')))?,
            "cbranch_vccz" | "cbranch_vccnz" => branch(Condition::Any(VCC, name.ends_with("nz")))?,
            "cbranch_execz" | "cbranch_execnz" => {
                branch(Condition::Any(EXEC, name.ends_with("nz")))?
            }
            "getpc_b64" => Self::GetPc { to: words.scalar()?.0, next },
            "setpc_b64" => Self::SetPc { from: words.scalar()?.0 },
            "endpgm" => Self::End,
            "sleep" => words.operand().map(|_| Self::Sleep)?,
            "sendmsg" if words.flag("sendmsg(MSG_DEALLOC_VGPRS)") => Self::Nothing,
            // gfx11 follows a trap with code that halts the wave, should the trap be ignored.
            "trap" | "sendmsg" | "sendmsg_rtn_b32" | "sethalt" => {
                words.discard();
                Self::Trap
            }
            "denorm_mode" => {
                Self::SetDenormals { mask: 15, value: integer(words.operand()?)? as u32 }
            }
            "setreg_b32" | "setreg_imm32_b32" => {
                match (argument(words.operand()?, "hwreg"), words.operand()?) {
                    (Some("HW_REG_FLAT_SCR_LO" | "HW_REG_FLAT_SCR_HI"), _) => Self::Nothing,
                    (Some("HW_REG_MODE, 4, 2"), value) => {
                        Self::SetDenormals { mask: 3, value: integer(value)? as u32 }
                    }
                    _ => return Err("unknown hardware register".into()),
                }
            }
            _ if name.starts_with("load_") => Self::scalar_load(&name["load_".len()..], words)?,
            _ if name.contains("_saveexec") => {
                let to = words.scalar()?.0;
                let operation = Operation::on_exec(&name.replace("_saveexec", ""), words)?;
                Self::SaveExec { to, operation }
            }
            _ => Self::Scalar(Operation::scalar(name, words)?),
        })
    }

    fn scalar_load(suffix: &str, words: &mut Words) -> Result<Self> {
        let (bytes, extend) = width(suffix)?;
        let (to, base) = (words.scalar()?.0, words.scalar()?.0);
        let (index, offset) = match Source::parse(words.operand()?, Type::Signed(32))?.place {
            Place::Scalar(index) => (index, words.number("offset")?),
            Place::Constant(offset) => (NULL, offset as i64 + words.number("offset")?),
            _ => return Err("unknown offset".into()),
        };
        Ok(Self::ScalarLoad(ScalarLoad { to, base, index, offset, bytes, extend }))
    }

    fn vector(name: &str, words: &mut Words, generation: Generation) -> Result<Self> {
        let source = |words: &mut Words| Source::parse(words.operand()?, Type::Unsigned(32));
        Ok(match name {
            "readfirstlane_b32" => {
                Self::ReadLane { to: words.scalar()?.0, from: words.vector()?.0, lane: None }
            }
            "readlane_b32" => {
                let (to, from) = (words.scalar()?.0, words.vector()?.0);
                Self::ReadLane { to, from, lane: Some(source(words)?) }
            }
            "writelane_b32" => {
                let to = words.vector()?.0;
                Self::WriteLane { to, value: source(words)?, lane: source(words)? }
            }
            "swap_b32" => {
                let (a, b) = (words.vector()?.0, words.vector()?.0);
                Self::Pair(Box::new([Operation::copy(a, b), Operation::copy(b, a)]))
            }
            // gfx12 computes these for one scalar.
            "s_rcp_f32" | "s_rsq_f32" | "s_sqrt_f32" | "s_log_f32" => {
                Self::Scalar(Operation::vector(&name[2..], words, generation)?)
            }
            _ => match name.strip_prefix("pk_") {
                Some(name) => Self::Pair(Box::new(Operation::packed(name, words)?)),
                None => Self::Vector(Operation::vector(name, words, generation)?),
            },
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_not_known_is_an_error() {
        for (text, why) in [
            ("v_sin_f32_e32 v0, v1", "unknown instruction"),
            ("s_swappc_b64 s[30:31], s[4:5]", "unknown instruction"),
            ("global_atomic_add_f32 v0, v1, s[0:1]", "unknown instruction"),
            ("v_mov_b32_dpp v0, v1 row_shr:1", "unknown instruction"),
            ("v_add_f32_e64 v0, v1, v2 clamp", "unknown instruction"),
            ("v_add_f32_e64 v0, v1, v2 mul:2", "modifier mul:2"),
            ("ds_read_b32 v0, v1 gds", "modifier gds"),
            ("v_add_f64 v[0:1], v2, v[4:5]", "v2 has the wrong width"),
            ("v_mov_b32_e32 v0, src_vccz", "unknown operand src_vccz"),
            ("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), 1", "unknown hardware register"),
        ] {
            let error = Instruction::decode(text, 0, Generation::Gfx94).expect_err(text);
            assert!(error.contains(why), "{text}: {error}");
        }
    }
}
