//! What waits and cache instructions mean for happens-before, after the code sequences in the
//! memory model of LLVM's AMDGPU guide.
//!
//! A wave is one thread: its own accesses are in program order, which is why a wavefront fence
//! emits nothing. Machine code has no orderings. Each atomic access is relaxed, and the fences are
//! read off the instructions around it:
//!
//! - A *release* is a state, since LLVM omits a wait that has nothing to wait for. A wave releases
//!   whenever its earlier accesses have completed; on gfx942, to the device only after `buffer_wbl2`.
//! - An *acquire* is the invalidation of each cache that the scope does not share, once the loads
//!   have returned. A block on one compute unit shares them all.

use lanesolve_sim_core::{self as core, Context, Scope, Space};

use crate::processor::Generation;
use crate::syntax::{Result, Words, argument, integer};

// The kinds of access that complete independently.
const SHARED_LOADS: u8 = 1;
const SHARED_STORES: u8 = 2;
const LOADS: u8 = 4;
const STORES: u8 = 8;
const SHARED: u8 = SHARED_LOADS | SHARED_STORES;
const GLOBAL: u8 = LOADS | STORES;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Ordering {
    /// Completes these kinds of access. A wait that lets some remain completes none.
    Wait(u8),
    WriteBack,
    Invalidate(Scope),
    /// RDNA's second-level cache, and the one of a compute unit that is filled from it.
    InvalidateOuter,
    InvalidateInner,
    /// Signals the block's barrier, waits for it, or both.
    Barrier {
        signals: bool,
        waits: bool,
    },
}

/// Takes the `sc0` and `sc1` bits of gfx942 or the `scope` of gfx12. A wave's own scope is `None`.
pub(crate) fn scope(words: &mut Words, generation: Generation) -> Result<Option<Scope>> {
    if generation == Generation::Gfx94 {
        let (block, device) = (words.flag("sc0"), words.flag("sc1"));
        return Ok(device.then_some(Scope::Device).or(block.then_some(Scope::Block)));
    }
    match words.value("scope") {
        None => Ok(None),
        Some("SCOPE_SE") => Ok(Some(Scope::Block)),
        Some("SCOPE_DEV" | "SCOPE_SYS") => Ok(Some(Scope::Device)),
        Some(other) => Err(format!("unknown scope {other}")),
    }
}

impl Ordering {
    /// Decodes the instruction, if it is one of these.
    pub(crate) fn decode(words: &mut Words, generation: Generation) -> Result<Option<Self>> {
        let nothing = Self::Wait(0);
        let if_zero = |count: i64, kinds| if count == 0 { kinds } else { 0 };
        let mnemonic = words.mnemonic;
        Ok(Some(match mnemonic {
            "s_waitcnt" => {
                let mut counter = |name, kinds| match words.take(|word| argument(word, name)) {
                    Some("0") => kinds,
                    _ => 0,
                };
                let vector = counter("vmcnt", if generation.is_rdna() { LOADS } else { GLOBAL });
                Self::Wait(vector | counter("lgkmcnt", SHARED) | counter("expcnt", 0))
            }
            "s_waitcnt_vscnt" if words.flag("null") => {
                Self::Wait(if_zero(integer(words.operand()?)?, STORES))
            }
            "s_wait_loadcnt" => Self::Wait(if_zero(integer(words.operand()?)?, LOADS)),
            "s_wait_storecnt" => Self::Wait(if_zero(integer(words.operand()?)?, STORES)),
            "s_wait_dscnt" => Self::Wait(if_zero(integer(words.operand()?)?, SHARED)),
            name @ ("s_wait_loadcnt_dscnt" | "s_wait_storecnt_dscnt") => {
                let kind = if name.contains("load") { LOADS } else { STORES };
                let counts = integer(words.operand()?)?;
                Self::Wait(if_zero(counts >> 8, kind) | if_zero(counts & 0xff, SHARED))
            }
            "buffer_wbl2" | "global_wb" => match scope(words, generation)? {
                Some(Scope::Device) => Self::WriteBack,
                _ => nothing,
            },
            "buffer_inv" | "global_inv" => {
                scope(words, generation)?.map_or(nothing, Self::Invalidate)
            }
            "buffer_wbinvl1" | "buffer_wbinvl1_vol" => Self::Invalidate(Scope::Device),
            "buffer_invl2" => nothing,
            "buffer_gl1_inv" => Self::InvalidateOuter,
            "buffer_gl0_inv" => Self::InvalidateInner,
            "s_barrier" => Self::Barrier { signals: true, waits: true },
            "s_barrier_signal" if words.flag("-1") => Self::Barrier { signals: true, waits: false },
            "s_barrier_wait" if words.flag("0xffff") => {
                Self::Barrier { signals: false, waits: true }
            }
            _ => return Ok(None),
        }))
    }
}

/// A wave's accesses in flight, and the cache instructions that have yet to take effect.
pub(crate) struct Outstanding {
    kinds: u8,
    /// The kinds that must complete before the rest of the block can see them.
    block_kinds: u8,
    needs_write_back: bool,
    written_back: bool,
    outer_invalidated: bool,
}

impl Outstanding {
    pub(crate) fn new(generation: Generation, spans_two_units: bool) -> Self {
        Self {
            kinds: 0,
            block_kinds: if spans_two_units { SHARED | GLOBAL } else { SHARED },
            needs_write_back: generation == Generation::Gfx94,
            written_back: false,
            outer_invalidated: false,
        }
    }

    /// Releases as widely as the state allows. It precedes each access and each barrier.
    pub(crate) fn release(&mut self, context: &mut Context<'_>) {
        if self.kinds & GLOBAL == 0 && (self.written_back || !self.needs_write_back) {
            self.written_back = false;
            context.fence(0, core::Ordering::Release, Scope::Device);
        } else if self.kinds & self.block_kinds == 0 {
            context.fence(0, core::Ordering::Release, Scope::Block);
        }
    }

    /// Notes an access, which is waited for as a load if it gives a result.
    pub(crate) fn issue(&mut self, space: Space, gives_result: bool) {
        self.kinds |= match (space, gives_result) {
            (Space::Global, true) => LOADS,
            (Space::Global, false) => STORES,
            (Space::Shared, true) => SHARED_LOADS,
            (Space::Shared, false) => SHARED_STORES,
            (Space::Private, _) => 0,
        };
        if space == Space::Global {
            self.outer_invalidated = false;
            self.written_back &= gives_result;
        }
    }

    /// Follows an atomic read.
    pub(crate) fn observed(&self, context: &mut Context<'_>) {
        if self.block_kinds == SHARED {
            context.fence(0, core::Ordering::Acquire, Scope::Block);
        }
    }

    /// Whether the rest of the block may not see all the wave's stores yet.
    pub(crate) fn hides_stores(&self) -> bool {
        self.kinds & self.block_kinds & (SHARED_STORES | STORES) != 0
    }

    pub(crate) fn apply(&mut self, ordering: Ordering, context: &mut Context<'_>) {
        let mut acquire = |scope| {
            // A load in flight may return an old value after the caches have been emptied.
            let scope = if self.kinds & LOADS == 0 { scope } else { Scope::Block };
            context.fence(0, core::Ordering::Acquire, scope);
        };
        match ordering {
            Ordering::Wait(kinds) => self.kinds &= !kinds,
            Ordering::WriteBack => self.written_back = true,
            Ordering::InvalidateOuter => self.outer_invalidated = true,
            Ordering::InvalidateInner if self.outer_invalidated => acquire(Scope::Device),
            Ordering::InvalidateInner => acquire(Scope::Block),
            Ordering::Invalidate(scope) => acquire(scope),
            Ordering::Barrier { .. } => self.release(context),
        }
    }
}
