//! What a launch would cost on hardware, counted instruction by instruction.

use serde::{Deserialize, Serialize};

use crate::memory::Memory;
use crate::{Space, banks};

const SECTOR: u64 = 32;

/// The costs of one launch.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Counters {
    /// The kernel's name.
    pub kernel: String,
    /// The device's architecture.
    pub gpu: String,
    /// Blocks in the grid.
    pub blocks: u64,
    /// Lanes in a block.
    pub block_lanes: u32,
    /// The bits of each argument; of a longer one, its first eight bytes.
    pub arguments: Vec<u64>,
    /// Instructions, each counted once for its warp.
    pub instructions: u64,
    /// The 32-byte sectors of global memory that each instruction touched, summed.
    pub sectors: u64,
    /// The bytes of those sectors that the instruction used.
    pub sector_bytes_used: u64,
    /// Instructions that touched shared memory.
    pub shared_instructions: u64,
    /// The worst bank conflict: 1 for none, 2 for two-way, 0 without shared memory.
    pub worst_bank_conflict: u32,
    /// Passes over shared memory that conflicts added.
    pub bank_conflicts: u64,
    /// Instructions that touched private memory.
    pub private_instructions: u64,
    /// The allocations that the launch touched, by ascending address.
    pub allocations: Vec<AllocationTraffic>,
}

/// One launch's use of one allocation. Lanes that share bytes in one instruction count them once.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct AllocationTraffic {
    /// Its address.
    pub address: u64,
    /// Its size.
    pub bytes: u64,
    /// The positions of the kernel's arguments that point into it.
    pub params: Vec<usize>,
    /// Sectors requested from it.
    pub sectors: u64,
    /// Bytes loaded.
    pub bytes_read: u64,
    /// Bytes stored, or changed atomically.
    pub bytes_written: u64,
}

/// One lane's part in the current instruction.
pub(crate) struct Request {
    pub space: Space,
    pub lane: usize,
    pub address: u64,
    pub len: usize,
    pub writes: bool,
}

impl Counters {
    /// Adds the requests of one instruction.
    pub(crate) fn add(&mut self, requests: &[Request], memory: &Memory) {
        let within = |space| requests.iter().filter(move |request| request.space == space);
        self.private_instructions += u64::from(within(Space::Private).next().is_some());

        // An instruction with two addresses in each lane makes two rounds of requests.
        let mut rounds = [0; 64];
        let mut shared: Vec<_> = within(Space::Shared)
            .map(|request| {
                rounds[request.lane] += 1;
                (rounds[request.lane], (request.lane, request.address, request.len))
            })
            .collect();
        shared.sort_by_key(|request| request.0);
        self.shared_instructions += u64::from(!shared.is_empty());
        for round in shared.chunk_by(|a, b| a.0 == b.0) {
            let (worst, extra) = banks::conflicts(round.iter().map(|request| request.1));
            self.worst_bank_conflict = self.worst_bank_conflict.max(worst);
            self.bank_conflicts += u64::from(extra);
        }

        let mut bytes: Vec<(u64, bool)> = within(Space::Global)
            .flat_map(|it| (it.address..it.address + it.len as u64).map(|byte| (byte, it.writes)))
            .collect();
        bytes.sort();
        bytes.dedup();
        for sector in bytes.chunk_by(|a, b| a.0 / SECTOR == b.0 / SECTOR) {
            let ((address, writes), used) = (sector[0], sector.len() as u64);
            self.sectors += 1;
            self.sector_bytes_used += used;
            let traffic = self.traffic(address, memory);
            traffic.sectors += 1;
            *if writes { &mut traffic.bytes_written } else { &mut traffic.bytes_read } += used;
        }
    }

    fn traffic(&mut self, address: u64, memory: &Memory) -> &mut AllocationTraffic {
        let (index, _) = memory.find(address, 1).expect("the access was checked");
        let (address, bytes) = (memory.allocations[index].base, memory.allocations[index].len());
        let at = self.allocations.binary_search_by_key(&address, |it| it.address);
        if let Err(at) = at {
            self.allocations.insert(at, AllocationTraffic { address, bytes, ..Default::default() });
        }
        &mut self.allocations[at.unwrap_or_else(|at| at)]
    }
}
