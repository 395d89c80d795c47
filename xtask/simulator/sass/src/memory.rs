//! The memory that a block sees, and the instructions that load and store it.

use anyhow::{Context, Result, bail, ensure};

use crate::arithmetic::narrow;
use crate::listing::Instruction;
use crate::registers::{Registers, lanes, select};
use crate::traffic::{Caches, Traffic};

pub(crate) const OPCODES: [&str; 7] = ["LDG", "STG", "LDS", "STS", "LDL", "STL", "LDGSTS"];

/// The shared memory that sm_90 keeps for itself, before a block's own.
const RESERVED_SHARED_BYTES: usize = 1024;

/// A launch with one dimension.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    /// Blocks in the grid.
    pub blocks: u32,
    /// Lanes in a block.
    pub block_lanes: u32,
    /// The shared memory of a block.
    pub shared_bytes: u32,
    /// The private memory of a lane.
    pub stack_bytes: u32,
    /// Where global memory starts.
    pub global_address: u64,
    /// The arguments, each aligned to its size.
    pub arguments: Vec<u8>,
}

impl Launch {
    /// Constant bank 0, as the driver fills it for sm_90.
    pub(crate) fn constants(&self) -> Vec<u8> {
        let mut words = [0; 0x210 / 4];
        words[..6].copy_from_slice(&[self.block_lanes, 1, 1, self.blocks, 1, 1]);
        words[0x28 / 4] = self.stack_bytes;
        words.into_iter().flat_map(u32::to_le_bytes).chain(self.arguments.clone()).collect()
    }
}

pub(crate) struct Memory<'a> {
    launch: &'a Launch,
    global: &'a mut [u8],
    shared: Vec<u8>,
    private: Vec<Vec<u8>>,
    caches: Caches,
}

#[derive(Clone, Copy, PartialEq)]
enum Space {
    Global,
    Shared,
    Private,
}

impl<'a> Memory<'a> {
    pub(crate) fn new(launch: &'a Launch, global: &'a mut [u8]) -> Self {
        Self {
            launch,
            global,
            shared: vec![0; RESERVED_SHARED_BYTES + launch.shared_bytes as usize],
            private: vec![vec![0; launch.stack_bytes as usize]; launch.block_lanes as usize],
            caches: Caches::default(),
        }
    }

    /// Runs an instruction of the warp whose lane 0 is the block's `first_thread`.
    pub(crate) fn execute(
        &mut self,
        it: &Instruction,
        registers: &mut Registers,
        (first_thread, active): (usize, u32),
    ) -> Result<Traffic> {
        let widths = [("128", 16), ("64", 8), ("U16", 2), ("S16", 2), ("U8", 1), ("S8", 1)];
        let bytes = widths.iter().find(|width| it.has(width.0)).map_or(4, |width| width.1);
        let addresses = |operand, mask| -> Result<Vec<_>> {
            lanes(mask).map(|lane| Ok((lane, registers.address(lane, operand)?))).collect()
        };
        // An asynchronous copy happens at once. A lane whose last operand is false writes zeros.
        if let ("LDGSTS", [to, from, reads @ ..]) = (&*it.opcode, &it.operands[..]) {
            let reads = |lane| reads.first().map_or(Ok(true), |it| registers.test(lane, it));
            let (to, from) = (addresses(to, active)?, addresses(from, select(active, reads)?)?);
            let mut data = [[0; 16]; 32];
            for &(lane, address) in &from {
                // The low bits of such an address say how many of the last bytes are zeros.
                let zeros = if it.has("ZFILL") { address as usize % bytes } else { 0 };
                let source = self.at(Space::Global, 0, address - zeros as u64, bytes)?;
                data[lane][..bytes - zeros].copy_from_slice(&source[..bytes - zeros]);
            }
            for &(lane, address) in &to {
                self.at(Space::Shared, 0, address, bytes)?.copy_from_slice(&data[lane][..bytes]);
            }
            let (read, write) =
                (self.caches.access(&from, false), Traffic::shared(&to, bytes, true));
            let passes = [0, 1].map(|it| read.passes[it].max(write.passes[it]));
            return Ok(Traffic { passes, ..read });
        }

        let is_store = it.opcode.starts_with("ST");
        let [first, second] = &it.operands[..] else { bail!("unknown instruction") };
        let (address, data) = if is_store { (first, second) } else { (second, first) };
        let space = match &it.opcode[2..] {
            "G" => Space::Global,
            "S" => Space::Shared,
            _ => Space::Private,
        };
        let addresses = addresses(address, active)?;
        for &(lane, address) in &addresses {
            let place = self.at(space, first_thread + lane, address, bytes)?;
            for (part, chunk) in place.chunks_mut(4).enumerate() {
                if is_store {
                    let word = registers.word(lane, data, part)?.to_le_bytes();
                    chunk.copy_from_slice(&word[..chunk.len()]);
                } else {
                    let word = chunk.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte));
                    registers.set(lane, data, part, narrow(it, word));
                }
            }
        }
        Ok(match space {
            Space::Global => self.caches.access(&addresses, is_store),
            Space::Shared => Traffic::shared(&addresses, bytes, is_store),
            Space::Private => Traffic::private(&addresses, bytes),
        })
    }

    fn at(&mut self, space: Space, thread: usize, address: u64, len: usize) -> Result<&mut [u8]> {
        ensure!(address.is_multiple_of(len as u64), "the address {address:#x} is misaligned");
        let (all, start) = match space {
            Space::Global => (&mut *self.global, self.launch.global_address),
            Space::Shared => (&mut self.shared[..], 0),
            Space::Private => (&mut self.private[thread][..], 0),
        };
        let rest = all.get_mut(address.wrapping_sub(start) as usize..);
        let place = rest.and_then(|rest| rest.get_mut(..len));
        place.with_context(|| format!("the address {address:#x} is out of range"))
    }
}
