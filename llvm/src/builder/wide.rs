//! Moving several adjacent elements with one instruction, where each lane is a thread.

use lanesolve_abi::internals::Arch;

use super::scalar::{bytes, llvm_type};
use super::{Builder, Number, Ptr, Value};
use crate::ir::Op;
use crate::lanes::nvptx::{high_word, is_ampere};

/// Whether `pointer` is aligned for a run of `len` elements, which is a power of two.
pub fn is_aligned<T: Number>(pointer: Ptr<'_, T>, len: u32) -> Value<'_, bool> {
    (pointer.address() & u64::from(len * bytes::<T>() - 1)).eq(0)
}

/// Whether a pointer that a launch passed is null.
pub fn is_null<T: Number>(pointer: Ptr<'_, T>) -> Value<'_, bool> {
    Value::<u64>::new(pointer.k, pointer.address().raw, false).eq(0)
}

/// Reads `len` elements through a pointer that [is aligned](is_aligned) for them.
pub fn load_aligned<T: Number>(pointer: Ptr<'_, T>, len: u32) -> Vec<Value<'_, T>> {
    let (k, ir) = (pointer.k, &pointer.k.ir);
    if len == 1 {
        return vec![pointer.load()];
    }
    let run = ir.load(ir.vector_type(llvm_type::<T>(ir), len), pointer.base, len * bytes::<T>());
    (0..len).map(|i| Value::new(k, ir.extract(run, i), true)).collect()
}

/// Writes elements through a pointer that [is aligned](is_aligned) for them.
pub fn store_aligned<'k, T: Number>(pointer: Ptr<'k, T>, values: &[Value<'k, T>]) {
    let (ir, len) = (&pointer.k.ir, values.len() as u32);
    if let &[value] = values {
        return pointer.store(value);
    }
    // Each shuffle puts one more value in its place.
    let run = (1..len).fold(ir.splat(values[0].raw, len), |run, at| {
        let value = ir.splat(values[at as usize].raw, len);
        ir.shuffle(run, value, (0..len).map(|i| if i == at { len } else { i }))
    });
    ir.store(run, pointer.base, len * bytes::<T>());
}

/// Writes the last of the `others` whose condition holds, or else `first`. It selects and writes
/// words, since NVIDIA's assembler copies selected pairs of words before it joins them in one store.
pub fn store_selected<'k, T: Number>(
    pointer: Ptr<'k, T>,
    first: Value<'k, T>,
    others: &[(Value<'k, bool>, Value<'k, T>)],
) {
    let (k, ir, words) = (pointer.k, &pointer.k.ir, T::BITS / 32);
    if others.is_empty() {
        return pointer.store(first);
    }
    for at in 0..words {
        let word = |value: Value<'k, T>| {
            if at == 1 && matches!(k.target().arch, Arch::Nvptx { .. }) {
                return high_word(value);
            }
            let all = ir.cast(Op::BitCast, value.raw, ir.vector_type(ir.int_type(32), words));
            Value::<u32>::new(k, ir.extract(all, at), true)
        };
        let select = |so_far, &(is_chosen, value): &(Value<'k, bool>, _)| {
            is_chosen.select(word(value), so_far)
        };
        pointer.cast::<u32>().at(at).store(others.iter().fold(word(first), select));
    }
}

/// Whether the target can [start a copy](start_copy).
pub fn has_async_copies(k: &Builder) -> bool {
    is_ampere(k)
}

/// Starts to copy `len` elements, of 4, 8 or 16 bytes in all, from global to shared memory without
/// passing them through registers. Both pointers [are aligned](is_aligned) for them. No lane may
/// touch the target until this one has called [`await_copies`].
pub fn start_copy<'k, T: Number>(from: Ptr<'k, T>, to: Ptr<'k, T>, len: u32) {
    let (ir, bytes) = (&from.k.ir, len * bytes::<T>());
    // Only the widest copy can bypass the first cache, which has no use for data that is read once.
    let cache = if bytes == 16 { "cg" } else { "ca" };
    let ends = [(to, 3), (from, 1)]
        .map(|(end, space)| ir.cast(Op::AddrSpaceCast, end.generic(), ir.pointer_type(space)));
    ir.call(&format!("llvm.nvvm.cp.async.{cache}.shared.global.{bytes}"), None, &ends);
}

/// Waits for every copy that this lane has started. Other lanes see the data after a barrier.
pub fn await_copies(k: &Builder) {
    k.ir.call("llvm.nvvm.cp.async.wait.all", None, &[]);
}
