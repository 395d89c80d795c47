//! A running wave. All its lanes follow one program counter, under the EXEC mask.

use lanesolve_sim_core::{Context, Finding, Kind, Pause, Warp, lanes};

use crate::instruction::{Condition, Instruction};
use crate::kernel::{IMAGE, Kernel};
use crate::ordering::{Ordering, Outstanding};
use crate::processor::EXEC;
use crate::registers::{Denormals, Operands, RegisterFile};

pub(crate) struct Wave<'a> {
    pub(crate) kernel: &'a Kernel,
    pub(crate) registers: RegisterFile,
    pub(crate) arguments: Vec<u8>,
    pub(crate) dispatch: [u8; 64],
    pub(crate) outstanding: Outstanding,
    operands: Operands,
    /// The index of the next instruction.
    next: usize,
    /// Whether it is the only wave of its block.
    alone: bool,
    started: bool,
}

impl Warp for Wave<'_> {
    fn run(&mut self, context: &mut Context<'_>) -> Result<Pause, Finding> {
        if !std::mem::replace(&mut self.started, true) {
            self.fill_private(context)?;
        }
        while !context.should_yield() {
            let pause = self.step(context)?;
            context.retire();
            if let Some(pause) = pause {
                return Ok(pause);
            }
        }
        Ok(Pause::Yield)
    }
}

impl<'a> Wave<'a> {
    pub(crate) fn new(
        kernel: &'a Kernel,
        registers: RegisterFile,
        arguments: Vec<u8>,
        dispatch: [u8; 64],
        alone: bool,
    ) -> Self {
        let outstanding = Outstanding::new(kernel.generation, kernel.descriptor.spans_two_units);
        let operands = Operands::default();
        Self {
            kernel,
            registers,
            arguments,
            dispatch,
            outstanding,
            operands,
            next: 0,
            alone,
            started: false,
        }
    }

    /// The instruction that is running.
    pub(crate) fn site(&self) -> u32 {
        self.next as u32 - 1
    }

    pub(crate) fn finding(&self, kind: Kind, lane: usize, message: impl Into<String>) -> Finding {
        Finding::new(kind, lane, self.site(), message)
    }

    fn step(&mut self, context: &mut Context<'_>) -> Result<Option<Pause>, Finding> {
        let registers = &mut self.registers;
        let active = registers.mask(EXEC);
        let first_active = lanes(active).next().unwrap_or(0);
        self.next += 1;
        let Some(instruction) = self.kernel.code.get(self.next - 1) else {
            return Err(self.finding(
                Kind::OutOfRange,
                first_active,
                "the wave ran out of its kernel",
            ));
        };
        match instruction {
            Instruction::Scalar(operation) => registers.run_scalar(operation, &mut self.operands),
            Instruction::Vector(operation) => {
                registers.run_vector(std::slice::from_ref(operation), &mut self.operands);
            }
            Instruction::Pair(operations) => {
                registers.run_vector(&**operations, &mut self.operands)
            }
            Instruction::SaveExec { to, operation } => {
                registers.run_scalar(operation, &mut self.operands);
                registers.set_mask(*to, active);
            }
            Instruction::ReadLane { to, from, lane } => {
                let lane = lane.map_or(first_active, |lane| registers.uniform(&lane) as usize);
                let value = registers.vectors[*from][lane % registers.lanes];
                registers.set_scalar(*to, false, value.into());
            }
            Instruction::WriteLane { to, value, lane } => {
                let lane = registers.uniform(lane) as usize % registers.lanes;
                registers.vectors[*to][lane] = registers.uniform(value);
            }
            &Instruction::Permute { to, address, from, offset } => {
                self.permute(to, address, from, offset)?
            }
            Instruction::Access(access) => self.access(access, context)?,
            Instruction::ScalarLoad(load) => self.scalar_load(load, context)?,
            &Instruction::Ordering(ordering) => {
                self.outstanding.apply(ordering, context);
                if let Ordering::Barrier { signals, waits } = ordering {
                    if signals && !self.alone && self.outstanding.hides_stores() {
                        let message =
                            "a barrier without a release fence: stores are still in flight";
                        return Err(self.finding(Kind::Race, first_active, message));
                    }
                    return Ok(waits.then_some(Pause::Barrier));
                }
            }
            &Instruction::Branch { condition, target } => {
                let taken = match condition {
                    Condition::Always => true,
                    Condition::Scc(set) => registers.scc == set,
                    Condition::Any(mask, set) => (registers.mask(mask) != 0) == set,
                };
                if taken {
                    self.next = target as usize;
                }
            }
            Instruction::GetPc { to, next } => registers.set_scalar(*to, true, IMAGE + next),
            Instruction::SetPc { from } => {
                let target = self.kernel.index_of(registers.scalar(*from, true));
                let outside =
                    || self.finding(Kind::Unsupported, first_active, "a jump out of the kernel");
                self.next = target.ok_or_else(outside)?;
            }
            Instruction::SetDenormals { mask, value } => {
                registers.denormals = Denormals(registers.denormals.0 & !mask | value & mask);
            }
            Instruction::Sleep => return Ok(Some(Pause::Yield)),
            Instruction::Trap => {
                return Err(self.finding(Kind::Trap, first_active, "the kernel trapped"));
            }
            Instruction::End => return Ok(Some(Pause::Exited)),
            Instruction::Nothing => {}
        }
        Ok(None)
    }

    /// The hardware gives zero for a lane that is not active. That is nobody's value, so here it
    /// is a finding.
    fn permute(
        &mut self,
        to: usize,
        address: usize,
        from: usize,
        offset: u32,
    ) -> Result<(), Finding> {
        let (active, values) = (self.registers.mask(EXEC), self.registers.vectors[from]);
        for lane in lanes(active) {
            let address = self.registers.vectors[address][lane].wrapping_add(offset);
            let source = address as usize / 4 % self.registers.lanes;
            if active >> source & 1 == 0 {
                let message =
                    format!("it reads lane {source}, which is not among the active {active:#x}");
                return Err(self.finding(Kind::BadMask, lane, message));
            }
            self.registers.vectors[to][lane] = values[source];
        }
        Ok(())
    }
}
