//! Runs one warp. Its lanes part at a branch, and meet again only where the code makes them wait.

use anyhow::{Context, Result, bail, ensure};

use crate::listing::Instruction;
use crate::memory::{self, Launch, Memory};
use crate::operand::{Kind, Operand};
use crate::registers::{Registers, lanes, select};
use crate::traffic::Traffic;
use crate::{arithmetic, collective};

/// A warp that takes more steps is taken to be stuck.
const MOST_STEPS: usize = 1 << 25;

/// Instructions that only affect timing or ordering.
const WITHOUT_EFFECT: [&str; 9] = [
    "NOP",
    "YIELD",
    "DEPBAR",
    "LDGDEPBAR",
    "MEMBAR",
    "ERRBAR",
    "CGAERRBAR",
    "CCTL",
    "ENDCOLLECTIVE",
];

/// One instruction that a warp issued.
#[derive(Clone, Copy, Debug, Default)]
pub struct Step {
    /// Its index in the code.
    pub index: u32,
    /// The lanes that executed it. It takes its turn even if its guard holds in none.
    pub lanes: u32,
    /// Whether some lanes went elsewhere than to the next instruction.
    pub jumps: bool,
    /// What it asked of memory.
    pub traffic: Traffic,
}

/// Lanes that run together.
#[derive(Clone, Copy)]
struct Path {
    index: usize,
    lanes: u32,
}

pub(crate) struct Warp {
    block: u32,
    first_thread: usize,
    registers: Registers,
    /// Every lane that has not ended is on one of them.
    paths: Vec<Path>,
    /// The lanes that each convergence barrier, `B0` to `B15`, waits for.
    members: [u32; 16],
    pub steps: Vec<Step>,
}

impl Warp {
    pub(crate) fn new(launch: &Launch, tables: &[u8], block: u32, warp: u32) -> Self {
        let lanes = !u32::MAX.unbounded_shl(launch.block_lanes - 32 * warp);
        Self {
            block,
            first_thread: 32 * warp as usize,
            registers: Registers::new(vec![launch.constants(), Vec::new(), tables.to_vec()]),
            paths: vec![Path { index: 0, lanes }],
            members: [0; 16],
            steps: Vec::new(),
        }
    }

    pub(crate) fn is_live(&self) -> bool {
        !self.paths.is_empty()
    }

    /// Runs until the warp has ended, or has arrived at the block's barrier.
    pub(crate) fn run_to_barrier(
        &mut self,
        code: &[Instruction],
        memory: &mut Memory,
    ) -> Result<()> {
        while self.is_live() {
            ensure!(self.steps.len() < MOST_STEPS, "a warp does not end");
            let path = self.next_path(code)?;
            let it = &code[path.index];
            let place = || format!("at {:#06x}: {}", 16 * path.index, it.text);
            self.step(it, path, memory).with_context(place)?;
            if it.opcode == "BAR" {
                break;
            }
        }
        Ok(())
    }

    /// Takes the latest lanes that wait for no others. Those that wait in one place become one path.
    fn next_path(&mut self, code: &[Instruction]) -> Result<Path> {
        for at in (0..self.paths.len()).rev() {
            let Path { index, lanes: own } = self.paths[at];
            let it = code.get(index).context("a warp ran beyond the code")?;
            let awaited = match (&*it.opcode, it.operands.first()) {
                ("BSYNC", Some(barrier)) => self.members[number(barrier)?] | own,
                // Lanes with different masks pass it one group after the other.
                ("WARPSYNC", Some(mask)) if !it.has("ALL") => {
                    let first = own.trailing_zeros();
                    self.registers.integer(first as usize, mask)? | 1 << first
                }
                ("WARPSYNC" | "BAR", _) => u32::MAX,
                _ => return Ok(self.paths.remove(at)),
            };
            if self.paths.iter().all(|path| path.index == index || path.lanes & awaited == 0) {
                let lanes = self.paths.iter().map(|path| path.lanes & awaited).sum();
                self.paths.iter_mut().for_each(|path| path.lanes &= !awaited);
                self.paths.retain(|path| path.lanes != 0);
                return Ok(Path { index, lanes });
            }
        }
        bail!("a warp's lanes wait for each other, some at {:#06x}", 16 * self.paths[0].index)
    }

    fn step(&mut self, it: &Instruction, path: Path, memory: &mut Memory) -> Result<()> {
        let holds = |mask, predicate| select(mask, |lane| self.registers.test(lane, predicate));
        let mut active = it.guard.iter().try_fold(path.lanes, holds)?;
        if ["BRA", "BREAK", "EXIT"].contains(&&*it.opcode) {
            active = it.operands.iter().filter(|it| it.is_predicate()).try_fold(active, holds)?;
        }
        let mut step = Step { index: path.index as u32, lanes: active, ..Step::default() };
        let first = active.trailing_zeros() as usize;
        let (mut ended, mut jump) = (0, Path { index: 0, lanes: 0 });
        match (&*it.opcode, &it.operands[..]) {
            // `BRA.DIV` moves the whole path, unless every live lane of its mask is active.
            ("BRA", [masks @ .., label]) if it.has("DIV") || it.has("CONV") => {
                let any = path.lanes.trailing_zeros() as usize;
                let mask =
                    masks.last().map_or(Ok(u32::MAX), |it| self.registers.integer(any, it))?;
                let live = self.paths.iter().fold(path.lanes, |live, it| live | it.lanes);
                if (mask & live & !active != 0) == it.has("DIV") {
                    jump = Path { index: target(label)?, lanes: path.lanes };
                }
            }
            _ if active == 0 => {}
            ("EXIT", _) => ended = active,
            ("BRA" | "CALL", [.., label]) => jump = Path { index: target(label)?, lanes: active },
            ("RET", [offset, label]) => {
                let offset = self.registers.integer(first, offset)? as usize;
                jump = Path { index: target(label)? + offset / 16, lanes: active };
            }
            ("BRX", [address, offset, ..]) => {
                let destination = |lane| {
                    let [address, offset] =
                        [address, offset].map(|it| self.registers.integer(lane, it));
                    anyhow::Ok(address?.wrapping_add(offset?).wrapping_add(16 * (step.index + 1)))
                };
                let address = destination(first)?;
                let agreeing = select(active, |lane| Ok(destination(lane)? == address))?;
                ensure!(agreeing == active, "a table that parts a warp is not simulated");
                jump = Path { index: address as usize / 16, lanes: active };
            }
            ("BSSY", [barrier, _]) => self.members[number(barrier)?] = active,
            ("BREAK", [.., barrier]) => self.members[number(barrier)?] &= !active,
            ("BSYNC" | "WARPSYNC", _) => {}
            ("BAR", _) if it.has("SYNC") => {}
            (opcode, _) if WITHOUT_EFFECT.contains(&opcode) => {}
            ("S2R" | "S2UR", [output, Operand { kind: Kind::Name(name), .. }]) => {
                for lane in lanes(active) {
                    self.registers.set(lane, output, 0, self.special(name, lane)?);
                }
            }
            (opcode, _) if memory::OPCODES.contains(&opcode) => {
                let lanes = (self.first_thread, active);
                step.traffic = memory.execute(it, &mut self.registers, lanes)?;
            }
            (opcode, _) if collective::OPCODES.contains(&opcode) => {
                collective::execute(it, &mut self.registers, active)?;
            }
            (opcode, _) => match opcode.strip_prefix('U') {
                Some(opcode) => arithmetic::execute(opcode, it, &mut self.registers, first)?,
                None => lanes(active).try_for_each(|lane| {
                    arithmetic::execute(opcode, it, &mut self.registers, lane)
                })?,
            },
        }
        let next = Path { index: path.index + 1, lanes: path.lanes & !ended & !jump.lanes };
        self.paths.extend([jump, next].into_iter().filter(|path| path.lanes != 0));
        self.steps.push(Step { jumps: jump.lanes != 0, ..step });
        Ok(())
    }

    fn special(&self, name: &str, lane: usize) -> Result<u32> {
        let (own, below) = (1 << lane, (1 << lane) - 1);
        Ok(match name {
            "SR_TID.X" => (self.first_thread + lane) as u32,
            "SR_CTAID.X" => self.block,
            "SR_LANEID" => lane as u32,
            "SR_EQMASK" => own,
            "SR_LTMASK" => below,
            "SR_LEMASK" => below | own,
            "SR_GTMASK" => !(below | own),
            "SR_GEMASK" => !below,
            // The block's place in its cluster, which has no other block.
            "SR_CgaCtaId" => 0,
            // Where shared memory lies among generic addresses, which only `LD` and `ST` would use.
            "SR_SWINHI" | "SR_SWINLO" => 0,
            _ => bail!("unknown special register"),
        })
    }
}

fn number(barrier: &Operand) -> Result<usize> {
    barrier.number().filter(|&it| it < 16).context("unknown barrier")
}

fn target(label: &Operand) -> Result<usize> {
    let Kind::Label(index) = label.kind else { bail!("the target is unknown") };
    Ok(index)
}
