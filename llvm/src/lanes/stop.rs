//! Stopping lanes that have found a misuse.
//!
//! They write the fault word and leave. If the kernel has a barrier at which other lanes would
//! wait for them, a GPU traps instead, at the price of its context; a CPU team's waiters watch the
//! fault word and leave too.
//!
//! An export has no fault word. It prints the message where the target can, and traps.

use std::cell::{Cell, OnceCell};

use inkwell::module::Linkage;
use lanesolve_abi::{Fault, internals::Arch};

use crate::ir::{Label, Ordering, Raw};
use crate::{Builder, Value, nvptx};

/// What a kernel's lanes need in order to stop.
#[derive(Default)]
pub(crate) struct Stops {
    /// Where stopped lanes go. It is completed last, when the kernel's barriers are known.
    label: OnceCell<Label>,
    others_would_wait: Cell<bool>,
    /// The state of a CPU team's block barrier.
    pub(super) block_barrier: OnceCell<Raw>,
}

impl Stops {
    pub(super) fn others_would_wait(&self) {
        self.others_would_wait.set(true);
    }
}

impl Builder {
    /// Writes the fault word, which the runtime turns into an error that carries the fault's
    /// message, and stops this lane. On the CPU it stops the whole block.
    pub fn fault(&self, fault: Fault) {
        self.report(fault);
        self.stop();
    }

    /// Aborts the launch. On a GPU this ruins the context, and on the CPU it ends the process.
    pub fn trap(&self) {
        self.ir.call("llvm.trap", None, &[]);
    }

    pub(super) fn report(&self, fault: Fault) {
        if self.is_export() {
            return self.print(&format!("lanesolve: {fault}"));
        }
        let (code, word) = (self.constant(fault as u32).raw, self.fault_word().base);
        self.ir.atomic_store(code, word, 4, Ordering::LLVMAtomicOrderingMonotonic, "");
        // The host must see the word even if a trap follows.
        self.ir.fence(Ordering::LLVMAtomicOrderingSequentiallyConsistent, "");
    }

    /// Prints an export's last words.
    fn print(&self, line: &str) {
        let ir = &self.ir;
        match self.target().arch {
            Arch::Nvptx { .. } => nvptx::print(self, line),
            // Printing needs ROCm's libraries.
            Arch::Amdgcn { .. } => {}
            Arch::Cpu { .. } => {
                let count = ir.module.add_global(ir.int_type(32), None, "reports");
                count.set_initializer(&ir.int(32, 0));
                count.set_linkage(Linkage::Private);
                let (count, order) =
                    (count.as_pointer_value().into(), Ordering::LLVMAtomicOrderingMonotonic);
                let earlier =
                    Value::<u32>::new(self, ir.atomic_add(count, ir.int(32, 1), order, ""), true);
                // The first thread speaks and ends the process. The others must not end it sooner.
                self.repeat_while(|| earlier.ne(0), || _ = self.builtin::<i32>("pause", &[]));
                let (standard_error, text) = (ir.int(32, 2), ir.string(&format!("{line}\n"), 0));
                self.builtin::<i64>(
                    "write",
                    &[standard_error, text, ir.int(64, line.len() as u64 + 1)],
                );
            }
        }
    }

    /// Whether any lane of the launch has reported a fault.
    pub(super) fn has_fault(&self) -> Value<'_, bool> {
        if self.is_export() {
            return self.constant(false);
        }
        let (ty, word) = (self.ir.int_type(32), self.fault_word().base);
        let code = self.ir.atomic_load(ty, word, 4, Ordering::LLVMAtomicOrderingMonotonic, "");
        Value::<u32>::new(self, code, false).ne(0)
    }

    pub(super) fn stop(&self) {
        self.ir.jump(*self.stops.label.get_or_init(|| self.ir.label("stop")));
        self.ir.resume(self.ir.label("stopped"));
    }

    pub(crate) fn close_stops(&self, exit: Label) {
        let Some(&label) = self.stops.label.get() else { return };
        self.ir.within(label, || {
            if self.is_export() || self.stops.others_would_wait.get() {
                self.trap();
                self.ir.unreachable();
            } else {
                self.ir.jump(exit);
            }
        });
    }
}
