//! Moving several adjacent elements with one instruction, where each lane is a thread.

use super::scalar::{bytes, llvm_type};
use super::{Number, Ptr, Value};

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
