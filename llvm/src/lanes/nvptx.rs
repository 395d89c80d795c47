//! NVIDIA's lane builtins, from Volta on. Each panics when the target is another.
//!
//! Prefer [`LaneGroup`](crate::LaneGroup), which is built on them and runs everywhere.

use lanesolve_abi::internals::Arch;

use crate::builder::{Mask, Warp};
use crate::ir::{Function, Ir, Ordering, Raw};
use crate::{Builder, Number, Ptr, Value};

const KERNEL_CONVENTION: u32 = 71;

/// The starts of the names of the intrinsics that the builder uses, and sm_70 lacks.
pub(crate) const AMPERE_INTRINSICS: [&str; 2] = ["llvm.nvvm.cp.async.", "llvm.nvvm.redux."];

/// The lanes of the warp that are running together. Reliable only before lanes diverge.
#[track_caller]
pub fn active_mask(k: &Builder) -> Value<'_, u32> {
    checked(k).builtin("llvm.nvvm.activemask", &[])
}

/// The lanes of `mask` whose `key` equals this lane's.
#[track_caller]
pub fn match_any<'k>(mask: Value<'k, u32>, key: Value<'k, u64>) -> Value<'k, u32> {
    checked(mask.k).builtin("llvm.nvvm.match.any.sync.i64", &[mask.raw, key.raw])
}

/// Whether `pointer` is to memory of which each lane has its own copy.
#[track_caller]
pub fn isspacep_local<T: Number>(pointer: Ptr<'_, T>) -> Value<'_, bool> {
    checked(pointer.k).builtin("llvm.nvvm.isspacep.local", &[pointer.generic()])
}

/// The lanes of `mask` in which `condition` holds.
#[track_caller]
pub fn ballot<'k>(mask: Value<'k, u32>, condition: Value<'k, bool>) -> Value<'k, u32> {
    checked(mask.k).builtin("llvm.nvvm.vote.ballot.sync", &[mask.raw, condition.raw])
}

/// The `word` of the lane `from`, which is in `mask`. It orders no memory access.
#[track_caller]
pub fn shuffle<'k>(
    mask: Value<'k, u32>,
    word: Value<'k, u32>,
    from: Value<'k, u32>,
) -> Value<'k, u32> {
    let whole_warp = mask.k.ir.int(32, 31);
    checked(mask.k)
        .builtin("llvm.nvvm.shfl.sync.idx.i32", &[mask.raw, word.raw, from.raw, whole_warp])
}

/// A barrier for the lanes of `mask`.
#[track_caller]
pub fn warp_barrier(mask: Value<'_, u32>) {
    checked(mask.k).ir.call("llvm.nvvm.bar.warp.sync", None, &[mask.raw]);
}

/// Prints a line. It takes no arguments, so it needs no stack frame.
#[track_caller]
pub fn print(k: &Builder, line: &str) {
    let ir = &checked(k).ir;
    let format = Ptr::<u32>::new(k, ir.string(&(line.replace('%', "%%") + "\n"), 1)).generic();
    let no_arguments: Raw = ir.pointer_type(0).const_zero();
    ir.call("vprintf", Some(ir.int_type(32)), &[format, no_arguments]);
}

/// The high word of an `f64`, by unpacking it. With the shift that [`crate::ptx`] would make of
/// this, ptxas copies a value that a loop carries.
pub(crate) fn high_word<T: Number>(value: Value<'_, T>) -> Value<'_, u32> {
    let (k, unpack) = (checked(value.k), "{ .reg .b32 low; mov.b64 {low, $0}, $1; }");
    let bits = value.bit_cast::<u64>().raw;
    Value::new(k, k.ir.apply_assembly((unpack, "=r,l"), bits, k.ir.int_type(32), false), true)
}

/// Whether the target is sm_80 or later, and so has the [`AMPERE_INTRINSICS`].
pub(crate) fn is_ampere(k: &Builder) -> bool {
    matches!(k.target().arch, Arch::Nvptx { sm: 80.., .. })
}

#[track_caller]
fn checked(k: &Builder) -> &Builder {
    assert!(
        matches!(k.target().arch, Arch::Nvptx { .. }),
        "an NVPTX builtin in a kernel for {}",
        k.target().name
    );
    k
}

pub(crate) struct Nvidia;

impl Warp for Nvidia {
    fn mark_kernel(&self, ir: &Ir, function: Function, lanes: u32) {
        // A jump through a table waits for a load, which a few comparisons do not.
        ir.add_string_attribute(function, "no-jump-tables", "true");
        function.set_call_conventions(KERNEL_CONVENTION);
        ir.add_string_attribute(function, "nvvm.maxntid", &lanes.to_string());
        // Otherwise ptxas spills a few registers to fit one more block on a multiprocessor.
        ir.add_string_attribute(function, "nvvm.minctasm", "1");
    }

    fn shared_limit(&self) -> u32 {
        48 << 10
    }

    fn private_limit(&self) -> u32 {
        512 << 10
    }

    fn device_scope(&self) -> &'static str {
        "device"
    }

    fn block<'k>(&self, k: &'k Builder) -> Value<'k, i32> {
        k.builtin("llvm.nvvm.read.ptx.sreg.ctaid.x", &[])
    }

    fn thread<'k>(&self, k: &'k Builder) -> Value<'k, i32> {
        k.builtin("llvm.nvvm.read.ptx.sreg.tid.x", &[])
    }

    fn lane_in_warp<'k>(&self, k: &'k Builder) -> Value<'k, u32> {
        k.builtin("llvm.nvvm.read.ptx.sreg.laneid", &[])
    }

    fn match_any<'k>(&self, key: Value<'k, u64>) -> Mask<'k> {
        match_any(active_mask(key.k), key).cast()
    }

    fn is_private<'k>(&self, pointer: Ptr<'k, u32>) -> Value<'k, bool> {
        isspacep_local(pointer)
    }

    fn ballot<'k>(&self, mask: Mask<'k>, condition: Value<'k, bool>) -> Mask<'k> {
        ballot(mask.cast(), condition).cast()
    }

    fn any<'k>(&self, mask: Mask<'k>, condition: Value<'k, bool>) -> Value<'k, bool> {
        mask.k.builtin("llvm.nvvm.vote.any.sync", &[mask.cast::<u32>().raw, condition.raw])
    }

    fn shuffle<'k>(
        &self,
        mask: Mask<'k>,
        word: Value<'k, u32>,
        from: Value<'k, u32>,
    ) -> Value<'k, u32> {
        shuffle(mask.cast(), word, from)
    }

    fn max<'k>(&self, mask: Mask<'k>, word: Value<'k, u32>) -> Option<Value<'k, u32>> {
        is_ampere(word.k).then(|| {
            word.k.builtin("llvm.nvvm.redux.sync.umax", &[word.raw, mask.cast::<u32>().raw])
        })
    }

    fn sync(&self, mask: Mask<'_>) {
        warp_barrier(mask.cast());
    }

    fn sync_block(&self, k: &Builder) {
        // Not the `aligned` form, which the lanes of a warp may only reach together.
        k.ir.call("llvm.nvvm.barrier.cta.sync.all", None, &[k.ir.int(32, 0)]);
    }

    fn release_fence(&self, k: &Builder) {
        k.ir.fence(Ordering::LLVMAtomicOrderingRelease, self.device_scope());
    }

    fn print(&self, k: &Builder, line: &str) {
        print(k, line);
    }
}
