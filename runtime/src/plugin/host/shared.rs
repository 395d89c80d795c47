//! The memory that the lanes of a block share on the CPU.

use std::cell::Cell;
use std::ptr::NonNull;

use crate::abi::internals::HOST_SHARED_ALIGN;
use crate::plugin::interface::{Failure, Outcome};

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Line(#[expect(dead_code, reason = "only kernels read it")] [u8; HOST_SHARED_ALIGN]);

const _: () = assert!(align_of::<Line>() == HOST_SHARED_ALIGN);

/// Aligned bytes that grow on demand. They are left unset, so that a page which no kernel touches
/// takes no memory: a kernel reserves room for its largest system.
#[derive(Default)]
pub(super) struct Shared(Vec<Line>);

impl Shared {
    /// The address of at least `bytes` bytes, valid until the next call.
    #[inline]
    pub(super) fn reserve(&mut self, bytes: u32) -> Outcome<*mut u8> {
        let lines = (bytes as usize).div_ceil(HOST_SHARED_ALIGN);
        if self.0.capacity() < lines {
            std::hint::cold_path();
            self.0 = Vec::new();
            self.0.try_reserve_exact(lines).map_err(|_| Failure::no_memory(bytes as usize))?;
        }
        Ok(self.0.as_mut_ptr().cast())
    }
}

thread_local! {
    static KEPT: Cell<Shared> = const { Cell::new(Shared(Vec::new())) };
}

/// Lends `bytes` bytes with any contents, which the thread keeps for its next launch.
#[inline(always)]
pub(super) fn with_thread_local(bytes: u32, run: impl FnOnce(*mut u8)) -> Outcome {
    if bytes == 0 {
        run(NonNull::<Line>::dangling().as_ptr().cast());
        return Ok(());
    }
    // A launch from a destructor may come after the thread's own memory is gone.
    let mut shared = KEPT.try_with(Cell::take).unwrap_or_default();
    run(shared.reserve(bytes)?);
    let _ = KEPT.try_with(|kept| kept.set(shared));
    Ok(())
}
