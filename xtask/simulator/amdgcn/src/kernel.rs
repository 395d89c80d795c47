//! A decoded kernel, and the state in which the hardware and the driver start its waves.

use std::sync::Arc;

use lanesolve_sim_core::{KernelInfo, Launch, Param, Place, lanes};

use crate::disassembler::Line;
use crate::instruction::Instruction;
use crate::object::{Descriptor, KernelMetadata, Listing};
use crate::processor::{EXEC, Generation, TTMP};
use crate::registers::RegisterFile;
use crate::syntax::{Result, vector_registers};

// Where kernels see the read-only memory that the driver sets up. No allocation lies this high.
pub(crate) const ARGUMENTS: u64 = 0x0103 << 48;
pub(crate) const DISPATCH: u64 = 0x0104 << 48;
pub(crate) const IMAGE: u64 = 0x0105 << 48;

/// LLVM relies on this alignment of the argument segment to load beyond the last argument.
const ARGUMENT_PADDING: usize = 64;

pub(crate) struct Kernel {
    pub(crate) code: Vec<Instruction>,
    pub(crate) descriptor: Descriptor,
    pub(crate) generation: Generation,
    pub(crate) image: Arc<[u8]>,
    pub(crate) info: KernelInfo,
    pub(crate) lines: Vec<Line>,
    metadata: KernelMetadata,
    vector_registers: usize,
    /// Whether `v0` holds x, y and z of the lane, rather than `v0` to `v2` one each.
    packs_ids: bool,
}

fn index_of(lines: &[Line], address: u64) -> Option<usize> {
    lines.binary_search_by_key(&address, |line| line.address).ok()
}

pub(crate) fn describe(line: &Line) -> String {
    format!("{:#x}: {}", line.address, line.text)
}

impl Kernel {
    pub(crate) fn new(
        listing: Listing,
        generation: Generation,
        image: Arc<[u8]>,
        packs_ids: bool,
    ) -> Result<Self> {
        let Listing { lines, metadata, descriptor } = listing;
        let decode = |line: &Line| {
            let mut instruction =
                Instruction::decode(&line.text, line.address + line.bytes, generation)?;
            if let Instruction::Branch { target, .. } = &mut instruction {
                *target = index_of(&lines, *target).ok_or("its target is no instruction")? as u64;
            }
            Ok(instruction)
        };
        let code = lines.iter().map(|line| {
            decode(line).map_err(|why: String| {
                format!("kernel {}: {why}\n  at {}", metadata.name, describe(line))
            })
        });
        let code = code.collect::<Result<_>>()?;
        let mut arguments = metadata.arguments.iter();
        if arguments.any(|it| it.offset.saturating_add(it.bytes) > metadata.argument_bytes) {
            return Err(format!("kernel {}: an argument lies outside its segment", metadata.name));
        }
        let explicit = metadata.arguments.iter().filter(|it| !it.kind.starts_with("hidden_"));
        let info = KernelInfo {
            name: metadata.name.clone(),
            params: explicit.map(|it| Param { offset: it.offset, size: it.bytes }).collect(),
            warp_lanes: generation.wave_lanes() as u32,
            lockstep: true,
            shared_bytes: descriptor.shared_bytes,
            private_bytes: descriptor.private_bytes,
            max_block_lanes: metadata.max_block_lanes,
        };
        let vector_registers =
            lines.iter().map(|line| vector_registers(&line.text)).fold(3, usize::max);
        Ok(Self {
            code,
            descriptor,
            generation,
            image,
            info,
            lines,
            metadata,
            vector_registers,
            packs_ids,
        })
    }

    /// The instruction at an address that the kernel computed.
    pub(crate) fn index_of(&self, address: u64) -> Option<usize> {
        index_of(&self.lines, address.wrapping_sub(IMAGE))
    }

    /// The caller's arguments, then the hidden ones. Those that name a service are null.
    pub(crate) fn arguments(&self, launch: &Launch) -> Vec<u8> {
        let mut bytes = launch.args.clone();
        bytes.resize(self.metadata.argument_bytes.next_multiple_of(ARGUMENT_PADDING), 0);
        for argument in &self.metadata.arguments {
            let axis = |name: &str| ["x", "y", "z"].iter().position(|&axis| axis == name);
            let value = match argument.kind.rsplit_once('_') {
                Some(("hidden_block_count", name)) => axis(name).map(|axis| launch.grid[axis]),
                Some(("hidden_group_size", name)) => axis(name).map(|axis| launch.block[axis]),
                Some(("hidden_grid", "dims")) => Some(3),
                Some(("hidden_dynamic_lds", "size")) => Some(launch.dynamic_shared_bytes),
                _ => None,
            };
            let place = bytes[argument.offset..][..argument.bytes].iter_mut();
            place
                .zip(value.into_iter().flat_map(u32::to_le_bytes))
                .for_each(|(to, byte)| *to = byte);
        }
        bytes
    }

    /// HSA's dispatch packet, as far as it describes the launch.
    pub(crate) fn dispatch_packet(&self, launch: &Launch) -> [u8; 64] {
        let ([x, y, z], grid) = (launch.block, launch.grid);
        let shared = self.descriptor.shared_bytes + launch.dynamic_shared_bytes;
        let lanes = [0, 1, 2].map(|axis| grid[axis].wrapping_mul(launch.block[axis]));
        let words = [
            3 << 16,
            x | y << 16,
            z,
            lanes[0],
            lanes[1],
            lanes[2],
            self.descriptor.private_bytes,
            shared,
        ];
        let mut packet = [0; 64];
        packet[..32].copy_from_slice(words.map(u32::to_le_bytes).as_flattened());
        packet
    }

    pub(crate) fn registers(&self, launch: &Launch, place: Place) -> RegisterFile {
        let descriptor = &self.descriptor;
        let mut registers = RegisterFile::new(
            self.generation.wave_lanes(),
            self.vector_registers,
            descriptor.denormals,
        );
        registers.set_mask(EXEC, place.lanes);
        for (first, address) in
            [(descriptor.dispatch_pointer, DISPATCH), (descriptor.argument_pointer, ARGUMENTS)]
        {
            first.into_iter().for_each(|first| registers.set_scalar(first, true, address));
        }
        if self.generation == Generation::Gfx12 {
            let [x, y, z] = place.block;
            (registers.scalars[TTMP + 9], registers.scalars[TTMP + 7]) = (x, y | z << 16);
        } else {
            for (register, index) in descriptor.block_index.into_iter().zip(place.block) {
                register.into_iter().for_each(|register| registers.scalars[register] = index);
            }
        }
        for lane in lanes(place.lanes) {
            let id @ [x, y, z] = launch.thread_id(place.first_thread + lane as u32);
            if self.packs_ids {
                registers.vectors[0][lane] = x | y << 10 | z << 20;
            } else {
                registers.vectors.iter_mut().zip(id).for_each(|(register, id)| register[lane] = id);
            }
        }
        registers
    }
}
