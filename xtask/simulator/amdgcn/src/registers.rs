//! The registers of a wave, and arithmetic on them.

use lanesolve_sim_core::lanes;

use crate::float::{double, single};
use crate::function::{Lanes, Type};
use crate::operation::{Operation, Place, Source};
use crate::processor::{EXEC, NULL};
use crate::syntax::Registers;

/// What a register holds before it is written: a NaN, and no plausible index or address.
pub(crate) const JUNK: u32 = 0xfff7_dead;

/// Four bits of the MODE register: whether subnormal sources and results are kept, for `f32` and
/// then for `f64`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Denormals(pub(crate) u32);

impl Denormals {
    const SOURCES: u32 = 1;
    const RESULTS: u32 = 2;

    fn apply(self, side: u32, kind: Type, values: &mut [u64]) {
        match kind {
            Type::Float(32) if self.0 & side == 0 => values.iter_mut().for_each(|bits| {
                *bits = single::flush(f32::from_bits(*bits as u32)).to_bits().into();
            }),
            Type::Float(64) if self.0 >> 2 & side == 0 => values.iter_mut().for_each(|bits| {
                *bits = double::flush(f64::from_bits(*bits)).to_bits();
            }),
            _ => {}
        }
    }
}

/// Room for the operands of one instruction, or of a pair.
pub(crate) struct Operands {
    sources: [Lanes; 4],
    values: [Lanes; 2],
}

impl Default for Operands {
    fn default() -> Self {
        Self { sources: [[0; 64]; 4], values: [[0; 64]; 2] }
    }
}

pub(crate) struct RegisterFile {
    pub(crate) lanes: usize,
    pub(crate) scalars: [u32; 128],
    pub(crate) vectors: Vec<[u32; 64]>,
    pub(crate) scc: bool,
    pub(crate) denormals: Denormals,
}

impl RegisterFile {
    pub(crate) fn new(lanes: usize, vectors: usize, denormals: Denormals) -> Self {
        let mut scalars = [JUNK; 128];
        scalars[NULL] = 0;
        Self { lanes, scalars, vectors: vec![[JUNK; 64]; vectors], scc: false, denormals }
    }

    /// One scalar register, or a pair.
    pub(crate) fn scalar(&self, first: usize, wide: bool) -> u64 {
        let high = if wide && first != NULL { self.scalars[first + 1] } else { 0 };
        u64::from(high) << 32 | u64::from(self.scalars[first])
    }

    pub(crate) fn set_scalar(&mut self, first: usize, wide: bool, value: u64) {
        if first != NULL {
            self.scalars[first] = value as u32;
            if wide {
                self.scalars[first + 1] = (value >> 32) as u32;
            }
        }
    }

    /// A scalar register with a bit per lane.
    pub(crate) fn mask(&self, first: usize) -> u64 {
        self.scalar(first, self.lanes == 64)
    }

    pub(crate) fn set_mask(&mut self, first: usize, mask: u64) {
        self.set_scalar(first, self.lanes == 64, mask);
    }

    /// Reads a source for as many lanes as `values` has.
    pub(crate) fn read(&self, source: &Source, values: &mut [u64]) {
        let wide = source.kind.bits() == 64;
        match source.place {
            Place::Vector(first) if wide => {
                let halves = self.vectors[first].iter().zip(&self.vectors[first + 1]);
                for (value, (&low, &high)) in values.iter_mut().zip(halves) {
                    *value = u64::from(high) << 32 | u64::from(low);
                }
            }
            Place::Vector(first) => {
                values.iter_mut().zip(&self.vectors[first]).for_each(|(to, &low)| *to = low.into());
            }
            Place::Scalar(first) => values.fill(self.scalar(first, wide)),
            Place::Mask(first) => {
                let mask = self.mask(first);
                values.iter_mut().zip(0..).for_each(|(to, lane)| *to = mask >> lane & 1);
            }
            Place::Constant(value) => values.fill(value),
            Place::Scc => values.fill(self.scc.into()),
            Place::Lane => values.iter_mut().zip(0..).for_each(|(to, lane)| *to = lane),
        }
        if let Some(field) = source.field {
            values.iter_mut().for_each(|value| *value = field.extract(*value as u32).into());
        }
        if source.absolute || source.negate {
            let sign = |on: bool| u64::from(on) << (source.kind.bits() - 1);
            let (clear, flip) = (sign(source.absolute), sign(source.negate));
            values.iter_mut().for_each(|value| *value = *value & !clear ^ flip);
        }
    }

    /// A 32-bit source that is the same in every lane.
    pub(crate) fn uniform(&self, source: &Source) -> u32 {
        let mut value = [0];
        self.read(source, &mut value);
        value[0] as u32
    }

    /// Computes `lanes` values into `slot`, and returns their flags.
    fn compute(
        &self,
        operation: &Operation,
        lanes: usize,
        room: &mut Operands,
        slot: usize,
    ) -> u64 {
        for (source, values) in operation.sources.iter().zip(&mut room.sources) {
            self.read(source, &mut values[..lanes]);
            if !operation.keeps_subnormals {
                self.denormals.apply(Denormals::SOURCES, source.kind, &mut values[..lanes]);
            }
        }
        let flags = (operation.function.call)(&room.sources, &mut room.values[slot], lanes);
        if let Some(value) = operation.value {
            self.denormals.apply(Denormals::RESULTS, value.kind, &mut room.values[slot][..lanes]);
        }
        flags
    }

    fn write(&mut self, operation: &Operation, active: u64, values: &Lanes) {
        let Some(destination) = operation.value else { return };
        match (destination.registers, destination.field) {
            (Registers::Scalar(first, count), _) => self.set_scalar(first, count == 2, values[0]),
            (Registers::Vector(first, _), Some(field)) => {
                for lane in lanes(active) {
                    let register = &mut self.vectors[first][lane];
                    *register = field.insert(*register, values[lane] as u32);
                }
            }
            (Registers::Vector(first, count), None) => {
                // Lanes mostly come in a few long runs, which copy as vectors.
                let mut rest = active;
                while rest != 0 {
                    let start = rest.trailing_zeros() as usize;
                    let end = start + (rest >> start).trailing_ones() as usize;
                    for (register, shift) in self.vectors[first..][..count].iter_mut().zip([0, 32])
                    {
                        for (to, from) in register[start..end].iter_mut().zip(&values[start..end]) {
                            *to = (from >> shift) as u32;
                        }
                    }
                    rest &= u64::MAX.unbounded_shl(end as u32);
                }
            }
        }
    }

    pub(crate) fn run_scalar(&mut self, operation: &Operation, room: &mut Operands) {
        let flags = self.compute(operation, 1, room, 0);
        self.write(operation, 1, &room.values[0]);
        if operation.function.flag {
            self.scc = flags != 0;
        }
    }

    /// Runs one vector operation, or two that both read before either writes.
    pub(crate) fn run_vector(&mut self, operations: &[Operation], room: &mut Operands) {
        let active = self.mask(EXEC);
        let lanes = (u64::BITS - active.leading_zeros()) as usize;
        for (slot, operation) in operations.iter().enumerate() {
            let flags = self.compute(operation, lanes, room, slot) & active;
            self.set_mask(operation.flags, flags);
            if operation.sets_exec {
                self.set_mask(EXEC, flags);
            }
        }
        for (operation, values) in operations.iter().zip(&room.values) {
            self.write(operation, active, values);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::instruction::Instruction;
    use crate::processor::Generation::{self, Gfx11, Gfx94};

    /// `v0` and `v1` of a lane after one instruction, from `v0` to `v3` before it.
    fn run(text: &str, generation: Generation, mode: u32, before: [u32; 4]) -> [u32; 2] {
        let mut registers = RegisterFile::new(generation.wave_lanes(), 4, Denormals(mode));
        registers.set_mask(EXEC, 0b10);
        registers.vectors.iter_mut().zip(before).for_each(|(register, value)| register.fill(value));
        let operations = match Instruction::decode(text, 0, generation).unwrap() {
            Instruction::Vector(operation) => vec![operation],
            Instruction::Pair(operations) => operations.to_vec(),
            other => panic!("{other:?}"),
        };
        registers.run_vector(&operations, &mut Operands::default());
        assert_eq!([registers.vectors[0][0], registers.vectors[0][2]], [before[0]; 2], "{text}");
        [registers.vectors[0][1], registers.vectors[1][1]]
    }

    #[test]
    fn the_mode_flushes_sources_and_results_of_each_type_separately() {
        let (normal, half) = (0x0080_0000, 0x0040_0000);
        for mode in 0..16 {
            let if_kept = |bit: u32, value| if mode >> bit & 1 == 1 { value } else { 0 };
            let results = [
                run("v_mul_f32_e32 v0, 2.0, v2", Gfx94, mode, [9, 9, half, 0])[0],
                run("v_mul_f32_e32 v0, 0.5, v2", Gfx94, mode, [9, 9, normal, 0])[0],
                run("v_mul_f64 v[0:1], v[2:3], 2.0", Gfx94, mode, [9, 9, 0, half >> 3])[1],
                run("v_mul_f64 v[0:1], v[2:3], 0.5", Gfx94, mode, [9, 9, 0, normal >> 3])[1],
            ];
            let expected = [
                if_kept(0, normal),
                if_kept(1, half),
                if_kept(2, normal >> 3),
                if_kept(3, half >> 3),
            ];
            assert_eq!(results, expected, "mode {mode:#06b}");
        }
    }

    #[test]
    fn parts_of_registers_and_pairs_are_read_before_they_are_written() {
        let before = [0x1111_2222, 0x0000_80ff, 1f32.to_bits(), 2f32.to_bits()];
        let sdwa = "v_add_u32_sdwa v0, sext(v1), v0 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE \
                    src0_sel:BYTE_0 src1_sel:WORD_1";
        let packed =
            "v_pk_add_f32 v[0:1], v[2:3], v[2:3] op_sel:[1,0] op_sel_hi:[0,1] neg_hi:[0,1]";
        for (text, generation, after) in [
            (sdwa, Gfx94, [0x1110_2222, before[1]]),
            (packed, Gfx94, [3f32.to_bits(), (-1f32).to_bits()]),
            ("v_add_u16_e32 v0, 1, v0", Gfx94, [0x2223, before[1]]),
            ("v_add_nc_u16 v0, 1, v0", Gfx11, [0x1111_2223, before[1]]),
            ("v_mov_b16_e32 v0.h, v1.l", Gfx11, [0x80ff_2222, before[1]]),
            ("v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v1, v0", Gfx11, [before[1], before[0]]),
            ("v_add_f64 v[0:1], 0x40080000, -1.0", Gfx11, [0, 0x4000_0000]),
        ] {
            assert_eq!(run(text, generation, 15, before), after, "{text}");
        }
    }
}
