//! AMD's lane builtins, for waves of 32 and of 64. Each panics when the target is another.
//!
//! Prefer [`LaneGroup`](crate::LaneGroup), which is built on them and runs everywhere.

use lanesolve_abi::internals::Arch;

use crate::builder::{Mask, Warp};
use crate::ir::{Function, Ir, Ordering, Raw};
use crate::{Builder, Number, Ptr, Value};

const KERNEL_CONVENTION: u32 = 91;
const CONSTANT_SPACE: u16 = 4;

// LLVM's names for the scopes.
const WAVE: &str = "wavefront";
const BLOCK: &str = "workgroup";
const DEVICE: &str = "agent";

/// The active lanes in which `condition` holds.
#[track_caller]
pub fn ballot(condition: Value<'_, bool>) -> Value<'_, u64> {
    checked(condition.k).builtin("llvm.amdgcn.ballot.i64", &[condition.raw])
}

/// The `value` of the first active lane.
#[track_caller]
pub fn readfirstlane(value: Value<'_, u64>) -> Value<'_, u64> {
    checked(value.k).builtin("llvm.amdgcn.readfirstlane.i64", &[value.raw])
}

/// The active lanes whose `key` equals this lane's.
#[track_caller]
pub fn match_any(key: Value<'_, u64>) -> Value<'_, u64> {
    let k = checked(key.k);
    let (searching, peers) = (k.var(true), k.var(0u64));
    // The whole wave stays in the loop. If lanes broke out as they matched, LLVM could sink their
    // ballot to after the wave reconverges, where it sees every lane.
    k.repeat_while(
        || ballot(searching.get()).ne(0),
        || {
            k.when(searching.get(), || {
                let found = readfirstlane(key).eq(key);
                peers.set(ballot(found));
                searching.set(!found);
            });
        },
    );
    peers.get()
}

/// Whether `pointer` is to memory of which each lane has its own copy.
#[track_caller]
pub fn is_private<T: Number>(pointer: Ptr<'_, T>) -> Value<'_, bool> {
    checked(pointer.k).builtin("llvm.amdgcn.is.private", &[pointer.generic()])
}

/// The `word` of the active lane `from`. It orders no memory access.
#[track_caller]
pub fn permute<'k>(word: Value<'k, u32>, from: Value<'k, u32>) -> Value<'k, u32> {
    checked(word.k).builtin("llvm.amdgcn.ds.bpermute", &[(from * 4).raw, word.raw])
}

/// A barrier for the active lanes. They run in step, so it only keeps the compiler from
/// reordering their accesses.
#[track_caller]
pub fn wave_barrier(k: &Builder) {
    fenced(checked(k), "llvm.amdgcn.wave.barrier", WAVE);
}

fn fenced(k: &Builder, barrier: &str, scope: &str) {
    release(k, scope);
    k.ir.call(barrier, None, &[]);
    k.ir.fence(Ordering::LLVMAtomicOrderingAcquire, scope);
}

/// A release fence, followed by explicit wait instructions. LLVM 22 drops a fence's own waits if it
/// believes that no access is pending, and believes so wrongly at the head of a loop and after a
/// cache write-back (its pull requests 220357 and 178316).
fn release(k: &Builder, scope: &str) {
    k.ir.fence(Ordering::LLVMAtomicOrderingRelease, scope);
    let is = |family: &str| k.target().name.starts_with(family);
    k.ir.assembly(match scope {
        WAVE => return,
        // A block's global accesses pass through one cache, in order.
        BLOCK if is("gfx9") => "s_waitcnt lgkmcnt(0)",
        _ if is("gfx9") => "s_waitcnt vmcnt(0) lgkmcnt(0)",
        _ if is("gfx12") => "s_wait_storecnt 0\ns_wait_loadcnt_dscnt 0",
        _ => "s_waitcnt vmcnt(0) lgkmcnt(0)\ns_waitcnt_vscnt null, 0",
    });
}

#[track_caller]
fn checked(k: &Builder) -> &Builder {
    assert!(
        matches!(k.target().arch, Arch::Amdgcn { .. }),
        "an AMDGCN builtin in a kernel for {}",
        k.target().name
    );
    k
}

pub(crate) struct Amd;

impl Warp for Amd {
    fn mark_kernel(&self, ir: &Ir, function: Function, lanes: u32) {
        function.set_call_conventions(KERNEL_CONVENTION);
        ir.add_string_attribute(
            function,
            "amdgpu-flat-work-group-size",
            &format!("{lanes},{lanes}"),
        );
        ir.add_string_attribute(function, "uniform-work-group-size", "true");
    }

    /// Loads each parameter where it is used. LLVM would load them all at the entry, and thirty
    /// parameters with a few lane masks overflow the scalar registers.
    fn load_params(&self, ir: &Ir, placeholders: &[Raw]) {
        let (words, mut end) = ([ir.int_type(32), ir.context.f32_type().into()], 0u32);
        for &placeholder in placeholders {
            let ty = placeholder.get_type();
            let bytes = if words.contains(&ty) { 4 } else { 8 };
            let offset = end.next_multiple_of(bytes);
            end = offset + bytes;
            ir.rebuild_at_uses(placeholder, || {
                let pointer = Some(ir.pointer_type(CONSTANT_SPACE));
                let segment = ir.call("llvm.amdgcn.kernarg.segment.ptr", pointer, &[]);
                let (segment, offset) =
                    (segment.expect("it has a result"), ir.int(64, offset.into()));
                ir.load(ty, ir.offset(ir.int_type(8), segment, offset), bytes)
            });
        }
    }

    fn shared_limit(&self) -> u32 {
        64 << 10
    }

    fn private_limit(&self) -> u32 {
        // gfx9 counts a wave's scratch in 13 bits of KiB, for 64 lanes.
        (8191 << 10) / 64
    }

    fn device_scope(&self) -> &'static str {
        DEVICE
    }

    fn block<'k>(&self, k: &'k Builder) -> Value<'k, i32> {
        k.builtin("llvm.amdgcn.workgroup.id.x", &[])
    }

    fn thread<'k>(&self, k: &'k Builder) -> Value<'k, i32> {
        k.builtin("llvm.amdgcn.workitem.id.x", &[])
    }

    fn lane_in_warp<'k>(&self, k: &'k Builder) -> Value<'k, u32> {
        let all = k.constant(u32::MAX).raw;
        let low = k.builtin::<u32>("llvm.amdgcn.mbcnt.lo", &[all, k.constant(0u32).raw]);
        k.builtin("llvm.amdgcn.mbcnt.hi", &[all, low.raw])
    }

    fn match_any<'k>(&self, key: Value<'k, u64>) -> Mask<'k> {
        match_any(key)
    }

    fn is_private<'k>(&self, pointer: Ptr<'k, u32>) -> Value<'k, bool> {
        is_private(pointer)
    }

    fn ballot<'k>(&self, mask: Mask<'k>, condition: Value<'k, bool>) -> Mask<'k> {
        ballot(condition) & mask
    }

    fn shuffle<'k>(
        &self,
        _: Mask<'k>,
        word: Value<'k, u32>,
        from: Value<'k, u32>,
    ) -> Value<'k, u32> {
        permute(word, from)
    }

    fn sync(&self, mask: Mask<'_>) {
        wave_barrier(mask.k);
    }

    fn sync_block(&self, k: &Builder) {
        fenced(k, "llvm.amdgcn.s.barrier", BLOCK);
    }

    fn release_fence(&self, k: &Builder) {
        release(k, DEVICE);
    }
}
