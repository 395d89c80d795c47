//! Stops lanes that have found a misuse.
//!
//! They write the launch's fault word and leave the kernel. But if the kernel has a block barrier,
//! the other lanes would wait there for ever. A GPU then traps instead, which ruins its context. On
//! the CPU, waiting threads watch the fault word and leave too.
//!
//! An export has no fault word. It prints the message where the target can, and traps.

use std::cell::{Cell, OnceCell};

use inkwell::module::Linkage;
use lanesolve_abi::Fault;

use super::{Builder, Value};
use crate::ir::{Label, Ordering};

/// What a kernel's lanes need in order to stop.
#[derive(Default)]
pub(crate) struct Stops {
    /// Where stopped lanes go. It is completed last, when the kernel's barriers are known.
    label: OnceCell<Label>,
    pub(crate) has_block_barrier: Cell<bool>,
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

    pub(crate) fn report(&self, fault: Fault) {
        if self.is_export() {
            return self.print(&format!("lanesolve: {fault}"));
        }
        let (code, word) = (self.constant(fault as u32).raw, self.fault_word().base);
        self.ir.atomic_store(code, word, Ordering::LLVMAtomicOrderingMonotonic);
        // The host must see the word even if a trap follows.
        self.ir.fence(Ordering::LLVMAtomicOrderingSequentiallyConsistent, "");
    }

    /// Prints a line just before a trap.
    fn print(&self, line: &str) {
        if let Some(warp) = self.warp() {
            return warp.print(self, line);
        }
        // Only the first thread prints. The others sleep, since their trap would end the process.
        let earlier = self.increment_global("reports", Linkage::Private);
        self.repeat_while(|| earlier.ne(0), || _ = self.builtin::<i32>("pause", &[]));
        self.write_to_stderr(&format!("{line}\n"));
    }

    /// On the CPU, increments the global counter `name`, and gives its earlier value.
    pub(crate) fn increment_global(&self, name: &str, linkage: Linkage) -> Value<'_, u64> {
        let ir = &self.ir;
        let count = ir.module.get_global(name).unwrap_or_else(|| {
            let count = ir.module.add_global(ir.int_type(64), None, name);
            count.set_initializer(&ir.int(64, 0));
            count.set_linkage(linkage);
            count
        });
        let order = Ordering::LLVMAtomicOrderingMonotonic;
        let earlier = ir.atomic_add(count.as_pointer_value().into(), ir.int(64, 1), order, "");
        Value::new(self, earlier, false)
    }

    pub(crate) fn write_to_stderr(&self, text: &str) {
        let (ir, len) = (&self.ir, text.len() as u64);
        self.builtin::<i64>("write", &[ir.int(32, 2), ir.string(text, 0), ir.int(64, len)]);
    }

    /// Whether any lane of the launch has reported a fault.
    pub(crate) fn has_fault(&self) -> Value<'_, bool> {
        if self.is_export() {
            return self.constant(false);
        }
        let word = self.fault_word().base;
        let code = self.ir.atomic_load(32, word, Ordering::LLVMAtomicOrderingMonotonic, "");
        Value::<u32>::new(self, code, false).ne(0)
    }

    pub(crate) fn stop(&self) {
        self.ir.jump(*self.stops.label.get_or_init(|| self.ir.label("stop")));
        self.ir.resume(self.ir.label("stopped"));
    }

    pub(super) fn close_stops(&self) {
        let Some(&label) = self.stops.label.get() else { return };
        self.ir.within(label, || {
            if self.is_export() || self.stops.has_block_barrier.get() {
                self.trap();
                self.ir.unreachable();
            } else {
                self.ir.jump(self.frame.exit);
            }
        });
    }
}
