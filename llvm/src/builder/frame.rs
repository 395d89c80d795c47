//! The function around a kernel's body: its parameters and each target's calling convention.
//!
//! ```text
//! GPU      kernel(params..., hidden...)           prologue; body; exit
//! CPU      entry(args, first, end, rank, shared)  prologue; for block in first..end { body }; exit
//! export   result name(params...)                 prologue; body; exit
//! ```

use std::cell::RefCell;

use inkwell::attributes::AttributeLoc;
use inkwell::values::BasicValue;
use lanesolve_abi::internals::{HIDDEN_PARAMS, ParamKind};

use super::scalar::llvm_type;
use super::{Builder, Number, Ptr, Value};
use crate::ir::{Function, Ir, Label, Raw, Type};

const GLOBAL_SPACE: u16 = 1;

/// Who calls the function.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Caller {
    /// The runtime, through a GPU's driver.
    Driver,
    /// The runtime, on the CPU.
    Host,
    /// Code in another language. It passes none of a launch's hidden parameters.
    Foreign,
}

pub(crate) struct Frame {
    caller: Caller,
    draft: Function,
    /// Holds allocas and parameters. It stays open until the body is complete.
    prologue: Label,
    body: Label,
    pub(super) exit: Label,
    /// The caller's parameters, with their placeholders.
    params: RefCell<Vec<(String, ParamKind, Raw)>>,
    /// Placeholders of [`HIDDEN_PARAMS`].
    hidden: [Raw; 3],
    /// Placeholders of a `HostEntry`'s parameters.
    host: [Raw; 5],
}

impl Frame {
    pub(super) fn open(ir: &Ir, caller: Caller) -> Self {
        let draft = ir.module.add_function("draft.", ir.function_type(None, &[]), None);
        let [prologue, body, exit] =
            ["prologue", "start", "exit"].map(|name| ir.context.append_basic_block(draft, name));
        ir.resume(prologue);
        let (word, pointer) = (ir.int_type(32), ir.pointer_type(0));
        let global = caller.pointer_type(ir);
        let hidden = [global, global, word].map(|ty| ir.placeholder(ty));
        let host = [pointer, word, word, word, pointer].map(|ty| ir.placeholder(ty));
        ir.resume(body);
        Self { caller, draft, prologue, body, exit, params: RefCell::default(), hidden, host }
    }

    pub(super) fn host_blocks(&self) -> [Raw; 2] {
        [self.host[1], self.host[2]]
    }

    pub(super) fn host_rank(&self) -> Raw {
        self.host[3]
    }

    pub(super) fn host_shared(&self) -> Raw {
        self.host[4]
    }
}

impl Caller {
    fn pointer_type(self, ir: &Ir) -> Type {
        ir.pointer_type(if self == Self::Driver { GLOBAL_SPACE } else { 0 })
    }
}

impl Builder {
    /// Declares the kernel's next parameter, a number.
    pub fn param<T: Number>(&self, name: &str) -> Value<'_, T> {
        Value::new(
            self,
            self.declare(name, ParamKind::Value(T::KIND), llvm_type::<T>(&self.ir)),
            false,
        )
    }

    /// Declares the kernel's next parameter, a pointer to global memory. An
    /// [`Export`](crate::Export)'s may point to any memory.
    pub fn pointer<T: Number>(&self, name: &str) -> Ptr<'_, T> {
        let ty = self.frame.caller.pointer_type(&self.ir);
        Ptr::new(self, self.declare(name, ParamKind::Pointer(T::KIND), ty))
    }

    /// The number of blocks in the launch.
    pub fn blocks(&self) -> Value<'_, i32> {
        Value::new(self, self.frame.hidden[2], false)
    }

    pub(crate) fn is_export(&self) -> bool {
        self.frame.caller == Caller::Foreign
    }

    pub(crate) fn fault_word(&self) -> Ptr<'_, u32> {
        Ptr::new(self, self.frame.hidden[0])
    }

    pub(crate) fn grid_state(&self) -> Ptr<'_, u32> {
        Ptr::new(self, self.frame.hidden[1])
    }

    /// Ends the kernel in this lane, even if other lanes will wait for it at a barrier.
    pub(crate) fn exit(&self) {
        self.ir.jump(self.frame.exit);
        self.ir.resume(self.ir.label("quit"));
    }

    pub(crate) fn in_prologue<R>(&self, build: impl FnOnce() -> R) -> R {
        self.ir.within(self.frame.prologue, build)
    }

    fn declare(&self, name: &str, kind: ParamKind, ty: Type) -> Raw {
        let placeholder = self.in_prologue(|| self.ir.placeholder(ty));
        self.frame.params.borrow_mut().push((name.to_owned(), kind, placeholder));
        placeholder
    }

    /// Completes the function under the name `symbol`, and returns the caller's parameters.
    pub(super) fn close_frame(&self, symbol: &str) -> Vec<(String, ParamKind)> {
        let (ir, frame) = (&self.ir, &self.frame);
        self.leave(None);

        let params = frame.params.take();
        let own = params.iter().map(|(name, _, placeholder)| (name.as_str(), *placeholder));
        let hidden = HIDDEN_PARAMS.iter().map(|param| param.name).zip(frame.hidden);
        let slots: Vec<_> = own.chain(hidden).collect();
        let formals = match self.warp() {
            Some(warp) => {
                warp.load_params(ir, &Vec::from_iter(slots.iter().map(|slot| slot.1)));
                slots
            }
            None => {
                for (slot, (_, placeholder)) in (0..).zip(slots) {
                    let address = ir.offset(ir.int_type(64), frame.host[0], ir.int(64, slot));
                    ir.resolve(placeholder, ir.load(placeholder.get_type(), address, 8));
                }
                ["args", "first_block", "end_block", "rank", "shared"]
                    .into_iter()
                    .zip(frame.host)
                    .collect()
            }
        };
        let function = self.define(symbol, formals, None);
        if let Some(warp) = self.warp() {
            warp.mark_kernel(ir, function, self.block_lanes());
        }
        if let Some(limit) = self.register_limit.get() {
            ir.add_string_attribute(function, "nvvm.maxnreg", &limit.to_string());
        }
        params.into_iter().map(|(name, kind, _)| (name, kind)).collect()
    }

    /// Completes the function as a C function of the caller's parameters alone.
    pub(super) fn close_export(&self, symbol: &str, result: Option<Raw>) {
        let (ir, frame) = (&self.ir, &self.frame);
        self.leave(result);
        for placeholder in frame.hidden.into_iter().chain(frame.host) {
            assert!(
                placeholder.get_first_use().is_none(),
                "the export {symbol} asks for a block's or a launch's state, which only a kernel has"
            );
            ir.resolve(placeholder, placeholder.get_type().const_zero());
        }
        let params = frame.params.take();
        let formals = params.iter().map(|(name, _, placeholder)| (name.as_str(), *placeholder));
        self.define(symbol, formals.collect(), result.map(|result| result.get_type()));
    }

    /// Ends the body, and goes back to the prologue.
    fn leave(&self, result: Option<Raw>) {
        self.ir.jump(self.frame.exit);
        self.ir.resume(self.frame.exit);
        self.ir.ret(result);
        self.ir.resume(self.frame.prologue);
    }

    /// Ends the prologue, and turns the draft into a function of these placeholders.
    fn define(&self, symbol: &str, formals: Vec<(&str, Raw)>, result: Option<Type>) -> Function {
        let ir = &self.ir;
        ir.jump(self.frame.body);
        let types: Vec<_> = formals.iter().map(|(_, placeholder)| placeholder.get_type()).collect();
        // LLVM would rename the function instead of an array or a message that has its name.
        if let Some(namesake) = ir.module.get_global(symbol) {
            namesake.set_name(&format!("{symbol}."));
        }
        let function = ir.module.add_function(symbol, ir.function_type(result, &types), None);
        ir.move_body(self.frame.draft, function);
        for ((name, placeholder), formal) in formals.into_iter().zip(function.get_param_iter()) {
            formal.set_name(name);
            ir.resolve(placeholder, formal);
        }
        ir.add_attribute(function, AttributeLoc::Function, "nounwind");
        match self.warp() {
            // LLVM does not infer it, and without it may move a lane builtin across a branch.
            Some(_) => ir.add_attribute(function, AttributeLoc::Function, "convergent"),
            None => self.mark_host_entry(function),
        }
        function
    }

    fn mark_host_entry(&self, function: Function) {
        // Its speed then does not depend on where in a cache line the linker puts it.
        function.as_global_value().set_alignment(64);
        self.ir.add_string_attribute(function, "probe-stack", "inline-asm");
        // Otherwise LLVM's x86 back end splits 512-bit vectors in two.
        self.ir.add_string_attribute(function, "min-legal-vector-width", "512");
        self.ir.add_string_attribute(function, "no-builtins", "");
        if self.vector_lanes().is_some() {
            self.ir.add_attribute(function, AttributeLoc::Param(4), "noalias");
        }
    }
}
