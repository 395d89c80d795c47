//! Hints that steer LLVM's choice of code. None changes a result, and each does nothing on the
//! targets that it does not name.

use lanesolve_abi::internals::Arch;

use super::memory::Addressing;
use super::{Builder, Class, Int, Number, Ptr, Value};
use crate::ir::Op;

/// On a CPU vector, keeps LLVM from hoisting what is computed from `value` above this point. It
/// would otherwise move the arithmetic of a rare path into the common one.
pub fn no_hoisting_on_cpu<T: Int>(value: Value<'_, T>) -> Value<'_, T> {
    let Value { k, raw, varying, .. } = value;
    if k.vector_lanes().is_none() || value.known().is_some() {
        return value;
    }
    let pinned = |raw| Value::<T>::new(k, k.ir.opaque_here(raw, "r"), false);
    if varying { value + pinned(k.ir.int(T::BITS, 0)) } else { pinned(raw) }
}

/// On an AMD GPU, keeps LLVM from hoisting what is computed from `value` above this point. It would
/// otherwise move comparisons out of loops, and their results would fill the scalar registers.
pub fn no_hoisting_on_amd<T: Int>(value: Value<'_, T>) -> Value<'_, T> {
    let Value { k, raw, varying, .. } = value;
    let applies = matches!(k.target().arch, Arch::Amdgcn { .. });
    if applies { Value::new(k, k.ir.opaque_here(raw, "v"), varying) } else { value }
}

/// On a CPU vector, hides from LLVM that a 64-bit `value` was widened. It would otherwise compare
/// the narrow values, and then have to widen the mask of each comparison.
pub fn no_narrowing<T: Int>(value: Value<'_, T>) -> Value<'_, T> {
    let k = value.k;
    if k.vector_lanes().is_none() || T::BITS < 64 {
        return value;
    }
    value + Value::<T>::new(k, k.ir.opaque(k.ir.int(64, 0)), false)
}

/// `pointer.at(index * stride)`. A CPU vector multiplies in its scalar registers, lane by lane.
pub fn at_scaled_index<'k, T: Number, I: Int>(
    pointer: Ptr<'k, T>,
    index: Value<'k, I>,
    stride: Value<'k, i32>,
) -> Ptr<'k, T> {
    let is_uniform = matches!(pointer.mode, Addressing::Uniform) && !stride.varying;
    let is_vector = index.varying && pointer.k.vector_lanes().is_some();
    if is_uniform && is_vector && I::CLASS == Class::Signed {
        return Ptr { mode: Addressing::Scattered(index.raw, stride.cast()), ..pointer };
    }
    pointer.at(index * stride.cast::<I>())
}

/// On a CPU vector, keeps `pointer` in a base register, so that accesses near it have short
/// displacements. LLVM would otherwise address each from the stack pointer, in longer instructions.
pub fn in_base_register<T: Number>(pointer: Ptr<'_, T>) -> Ptr<'_, T> {
    let Ptr { k, base, .. } = pointer;
    Ptr { base: k.vector_lanes().map_or(base, |_| k.ir.opaque(base)), ..pointer }
}

/// On a CPU vector, gives `pointer` an address dependency on the last lane of `index`.
///
/// Use it after a store at `index`. The CPU would otherwise run later loads speculatively, before
/// it knows that store's address, and it can track only a few such loads.
pub fn dependent_on<'k, T: Number, I: Int>(pointer: Ptr<'k, T>, index: Value<'k, I>) -> Ptr<'k, T> {
    let (k, ir) = (pointer.k, &pointer.k.ir);
    // Under a mask, the last lane's index may be poison.
    let Some(lanes) = k.vector_lanes().filter(|_| k.mask().is_none()) else { return pointer };
    let last = ir.cast(Op::SExt, ir.extract(index.broadcast_if(true), lanes - 1), ir.int_type(64));
    let zero = ir.binary(Op::And, last, ir.opaque(ir.int(64, 0)));
    Ptr { base: ir.offset(ir.int_type(8), pointer.base, zero), ..pointer }
}

/// On a GPU, keeps LLVM from merging one arm of a branch with a like arm beside it. The merged code
/// would select each address at run time, where each arm knows its own.
pub fn no_merging(k: &Builder, arm: impl FnOnce()) {
    arm();
    if k.warp().is_some() {
        k.ir.assembly("");
    }
}

/// On an NVIDIA GPU, limits a kernel to `count` registers for each lane, so that more warps fit.
pub fn limit_registers(k: &Builder, count: u32) {
    k.register_limit.set(matches!(k.target().arch, Arch::Nvptx { .. }).then_some(count));
}
