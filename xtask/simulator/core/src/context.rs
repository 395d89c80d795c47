//! What a running warp can do beyond its own registers. Every access is checked here.

use rustc_hash::FxHashMap;

use crate::counters::Request;
use crate::memory::{Memory, Space, Store};
use crate::order::{Channel, Clocks};
use crate::shadow::{Rival, Shadow, Touch};
use crate::{Counters, Finding, KernelInfo, Kind, Ordering, Scope};

/// How an instruction touches memory. One access moves at most 64 bytes.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    /// Where.
    pub space: Space,
    /// The power of two that the address must be a multiple of.
    pub align: u32,
    /// The ordering and scope of an atomic access.
    pub atomic: Option<(Ordering, Scope)>,
    /// The instruction.
    pub site: u32,
}

/// The accesses to a space that several lanes can reach.
#[derive(Default)]
pub(crate) struct History {
    pub shadow: Shadow,
    channels: FxHashMap<u64, Channel>,
}

/// What all warps of a launch share.
pub(crate) struct Machine<'a> {
    pub info: &'a KernelInfo,
    pub device: usize,
    pub memory: &'a mut Memory,
    pub history: History,
    pub rng: fastrand::Rng,
    pub counters: Option<Counters>,
    pub requests: Vec<Request>,
}

/// One turn of a warp, and what it did with it.
#[derive(Default)]
pub(crate) struct Turn {
    pub budget: u64,
    pub instructions: u64,
    /// The lane and site of an atomic access that changed nothing: perhaps a spin loop.
    pub poll: Option<(usize, u32)>,
    pub changed_memory: bool,
}

/// A warp's access to memory and to the scheduler.
pub struct Context<'a> {
    pub(crate) info: &'a KernelInfo,
    pub(crate) device: usize,
    pub(crate) memory: &'a mut Memory,
    pub(crate) global_history: &'a mut History,
    pub(crate) rng: &'a mut fastrand::Rng,
    pub(crate) counters: Option<&'a mut Counters>,
    pub(crate) requests: &'a mut Vec<Request>,
    pub(crate) shared: &'a mut Store<Vec<u8>>,
    pub(crate) shared_history: &'a mut History,
    pub(crate) private: &'a mut Store<Vec<u8>>,
    pub(crate) clocks: &'a mut Clocks,
    pub(crate) turn: Turn,
}

impl Context<'_> {
    /// Ends one instruction of the warp. Its accesses are counted together.
    #[inline]
    pub fn retire(&mut self) {
        self.turn.instructions += 1;
        if let Some(counters) = &mut self.counters
            && !self.requests.is_empty()
        {
            counters.add(self.requests, self.memory);
            self.requests.clear();
        }
    }

    /// Whether the warp's turn is over.
    #[inline]
    pub fn should_yield(&self) -> bool {
        self.turn.instructions >= self.turn.budget
    }

    /// Whether costs are being counted, so that lanes should stay together as on hardware.
    pub fn is_counting(&self) -> bool {
        self.counters.is_some()
    }

    /// Seeded random bits.
    pub fn random(&mut self) -> u64 {
        self.rng.u64(..)
    }

    /// Reads memory for one lane.
    #[inline]
    pub fn load(
        &mut self,
        access: Access,
        lane: usize,
        address: u64,
        data: &mut [u8],
    ) -> Result<(), Finding> {
        let len = data.len();
        self.access::<true, false>(access, lane, address, len, |bytes| {
            data.copy_from_slice(bytes);
            false
        })
    }

    /// Writes memory for one lane.
    #[inline]
    pub fn store(
        &mut self,
        access: Access,
        lane: usize,
        address: u64,
        data: &[u8],
    ) -> Result<(), Finding> {
        self.access::<false, true>(access, lane, address, data.len(), |bytes| {
            let changed = bytes != data;
            bytes.copy_from_slice(data);
            changed
        })
    }

    /// Starts one lane's asynchronous write to shared memory. The bytes count as never written until
    /// [`finish_store`](Self::finish_store), so that a read before then is a finding.
    pub fn start_store(
        &mut self,
        access: Access,
        lane: usize,
        address: u64,
        data: &[u8],
    ) -> Result<(), Finding> {
        self.store(access, lane, address, data)?;
        self.shared.mark(address as usize, data.len(), false);
        Ok(())
    }

    /// Ends a write that [`start_store`](Self::start_store) began, and whose cost it has counted.
    pub fn finish_store(
        &mut self,
        access: Access,
        lane: usize,
        address: u64,
        data: &[u8],
    ) -> Result<(), Finding> {
        self.store(access, lane, address, data)?;
        self.requests.clear();
        Ok(())
    }

    /// Replaces an integer of at most 8 bytes in one step, and gives its old value.
    pub fn update(
        &mut self,
        access: Access,
        lane: usize,
        address: u64,
        len: usize,
        change: impl FnOnce(u64) -> u64,
    ) -> Result<u64, Finding> {
        let mut old = [0; 8];
        self.access::<true, true>(access, lane, address, len, |bytes| {
            old[..len].copy_from_slice(bytes);
            bytes.copy_from_slice(&change(u64::from_le_bytes(old)).to_le_bytes()[..len]);
            *bytes != old[..len]
        })?;
        Ok(u64::from_le_bytes(old))
    }

    /// Whether this launch has written a byte of global memory, for caches that no fence updates.
    pub fn launch_wrote(&self, address: u64) -> bool {
        self.global_history.shadow.has_write(address)
    }

    /// A fence in one lane. It orders memory only together with atomic accesses.
    pub fn fence(&mut self, lane: usize, ordering: Ordering, scope: Scope) {
        self.clocks.fence(self.thread(lane), ordering, scope);
    }

    /// Orders memory among these lanes, which have all arrived. A warp in lockstep needs none.
    pub fn warp_barrier(&mut self, lanes: u32) {
        self.clocks.warp_barrier(lanes);
    }

    /// The thread of the memory model that a lane belongs to.
    #[inline]
    fn thread(&self, lane: usize) -> usize {
        if self.info.lockstep { 0 } else { lane }
    }

    /// `apply` moves the bytes, and says whether it changed memory.
    #[inline(always)]
    fn access<const READS: bool, const WRITES: bool>(
        &mut self,
        access: Access,
        lane: usize,
        address: u64,
        len: usize,
        apply: impl FnOnce(&mut [u8]) -> bool,
    ) -> Result<(), Finding> {
        let Access { space, align, atomic, site } = access;
        let touch = Touch::new(site, WRITES, atomic.map(|how| how.1));
        let request = Request { space, lane, address, len, writes: WRITES };
        let thread = self.thread(lane);
        if address & u64::from(align - 1) != 0 {
            return Err(self.finding(Kind::Misaligned, &request, touch, None));
        }
        let fits = |size: usize| address.saturating_add(len as u64) <= size as u64;
        let private = self.info.private_bytes as usize;
        let found = match space {
            Space::Global => self.memory.find(address, len).and_then(|(index, offset)| {
                let it = &mut self.memory.allocations[index];
                let tracked = it.is_tracked();
                (!tracked || it.device == self.device).then(|| (it.store.view(), offset, tracked))
            }),
            Space::Shared => {
                fits(self.shared.bytes.len()).then(|| (self.shared.view(), address as usize, true))
            }
            Space::Private => fits(private)
                .then(|| (self.private.view(), lane * private + address as usize, true)),
        };
        let Some((mut store, offset, tracked)) = found else {
            return Err(self.finding(Kind::OutOfRange, &request, touch, None));
        };
        if READS && tracked && !store.is_written(offset, len) {
            return Err(self.finding(Kind::Uninitialised, &request, touch, None));
        }
        let changed = apply(&mut store.bytes[offset..][..len]);
        self.turn.changed_memory |= changed;
        if WRITES {
            store.mark(offset, len, true);
        }

        if space != Space::Private {
            let History { shadow, channels } = match space {
                Space::Shared => &mut *self.shared_history,
                _ => &mut *self.global_history,
            };
            if READS && let Some(how) = atomic {
                self.clocks.atomic_read(thread, channels.entry(address).or_default(), how);
                if !changed {
                    (self.turn.poll, self.turn.budget) = (Some((lane, site)), 0);
                }
            }
            let bytes = address..address + len as u64;
            if let Err(rival) = shadow.access(self.clocks, thread, bytes, touch) {
                return Err(self.finding(Kind::Race, &request, touch, Some(rival)));
            }
            if WRITES && let Some(how) = atomic {
                // Only a read-modify-write continues a release sequence.
                if !READS {
                    channels.remove(&address);
                }
                self.clocks.atomic_write(thread, channels.entry(address).or_default(), how);
            }
        }
        if self.counters.is_some() {
            self.requests.push(request);
        }
        Ok(())
    }

    #[cold]
    fn finding(&self, kind: Kind, at: &Request, touch: Touch, rival: Option<Rival>) -> Finding {
        let address = at.address as i64;
        let place = match at.space {
            Space::Global => self.memory.describe(at.address),
            Space::Shared => {
                format!("offset {address} of {} bytes of shared memory", self.shared.bytes.len())
            }
            Space::Private => {
                format!("offset {address} of {} bytes of private memory", self.info.private_bytes)
            }
        };
        let mut message = format!("{} of {} bytes at {place}", touch.noun(), at.len);
        if let Some(Rival { warp, lane, touch }) = &rival {
            let lane = if self.info.lockstep { String::new() } else { format!(", lane {lane}") };
            let (noun, block, warp) = (touch.noun(), warp.block(), warp.index());
            message += &format!(", unordered with the {noun} by block {block}, warp {warp}{lane}");
        }
        let mut finding = Finding::new(kind, at.lane, touch.site(), message);
        finding.0.earlier_site = rival.map(|rival| rival.touch.site());
        finding
    }
}
