//! LLVM's view of a row of the target table: triple, features, optimisation and code emission.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::CStr;
use std::rc::Rc;
use std::sync::Once;

use inkwell::OptimizationLevel;
use inkwell::llvm_sys::support::LLVMParseCommandLineOptions;
use inkwell::module::{FlagBehavior, Module};
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{self, CodeModel, FileType, RelocMode, TargetMachine, TargetTriple};
use inkwell::values::CallSiteValue;
use lanesolve_abi::{Target, internals::Arch};

use crate::ir::Ir;

/// The passes of `default<O2>` that improve a kernel, in its order but without most of its
/// repeats. A kernel needs no others, since it is one function and says itself what is unrolled and
/// what is a vector. `globalopt` deletes the shared arrays that are never read.
const PASSES: &str = "\
    function(lower-expect,simplifycfg,sroa,early-cse,infer-address-spaces,\
        instcombine<no-verify-fixpoint>,simplifycfg<switch-range-to-icmp>,sroa,\
        early-cse<memssa>,jump-threading,correlated-propagation),\
    globalopt,\
    function(aggressive-instcombine,simplifycfg<switch-range-to-icmp>,reassociate,\
        loop-mssa(loop-rotate,licm,simple-loop-unswitch),simplifycfg<switch-range-to-icmp>,\
        instcombine<no-verify-fixpoint>,loop(indvars),vector-combine,early-cse<memssa>,\
        sccp,bdce,jump-threading,adce,dse,infer-alignment,\
        simplifycfg<switch-range-to-icmp;no-keep-loops;hoist-common-insts;sink-common-insts>)";
const LAST_PASSES: &str =
    "function(instcombine<no-verify-fixpoint>,loop-mssa(licm),loop-sink,div-rem-pairs,simplifycfg)";

/// LLVM's command line, which it holds for the whole process.
const OPTIONS: [&CStr; 3] = [
    c"lanesolve",
    // CodeGenPrepare then revisits only the blocks that it has changed, not the whole function.
    c"-cgpp-huge-func=0",
    // These passes take a twentieth of the time for AMD, and save under 1% of the instructions.
    c"-amdgpu-scalar-ir-passes=0",
];

/// A code generator for one target.
pub(crate) struct Machine {
    target: &'static Target,
    llvm: TargetMachine,
}

impl Machine {
    /// This thread's code generator for `target`. It is kept, since making one takes milliseconds.
    pub(crate) fn of(target: &'static Target) -> Rc<Self> {
        thread_local!(static KEPT: RefCell<HashMap<&'static str, Rc<Machine>>> = RefCell::default());
        let make = || Rc::new(Self::new(target, ""));
        KEPT.with_borrow_mut(|kept| kept.entry(target.name).or_insert_with(make).clone())
    }

    /// The machine that optimises for `target`. Targets for which LLVM's optimiser decides alike
    /// have the same one, so that the IR which they share is optimised once.
    pub(crate) fn optimiser(target: &'static Target) -> Rc<Self> {
        let name = match target.name {
            "gfx90a" | "gfx950" => "gfx942",
            "gfx11-generic" | "gfx12-generic" => "gfx10-3-generic",
            name => name,
        };
        Self::of(Target::named(name).expect("the table has this target"))
    }

    /// `amd_features` are switched on or off after those of an AMD chip.
    pub(crate) fn new(target: &'static Target, amd_features: &str) -> Self {
        static BACK_ENDS: Once = Once::new();
        BACK_ENDS.call_once(|| {
            let all = targets::InitializationConfig::default();
            targets::Target::initialize_aarch64(&all);
            targets::Target::initialize_amd_gpu(&all);
            targets::Target::initialize_nvptx(&all);
            targets::Target::initialize_x86(&all);
            let (count, options) = (OPTIONS.len() as _, OPTIONS.map(CStr::as_ptr));
            // SAFETY: the strings are static, and no other thread is compiling yet.
            unsafe { LLVMParseCommandLineOptions(count, options.as_ptr(), c"".as_ptr()) };
        });
        let (triple, cpu, features) = match target.arch {
            Arch::Nvptx { ptx, .. } => {
                ("nvptx64-nvidia-cuda".into(), target.name, format!("+ptx{ptx}"))
            }
            Arch::Amdgcn { .. } => ("amdgcn-amd-amdhsa".into(), target.name, amd_features.into()),
            // The features are listed, not implied by a CPU's name, so that the code needs exactly
            // what the runtime checks.
            Arch::Cpu { machine, features, .. } => {
                let features: Vec<_> = features.iter().map(|name| llvm_feature(name)).collect();
                let cpu = if machine == "x86_64" { "x86-64" } else { "generic" };
                (format!("{machine}-unknown-linux-gnu"), cpu, features.join(","))
            }
        };
        let triple = TargetTriple::create(&triple);
        let back_end = targets::Target::from_triple(&triple).expect("LLVM has the four back ends");
        let (level, model) = (OptimizationLevel::Default, CodeModel::Default);
        let llvm =
            back_end.create_target_machine(&triple, cpu, &features, level, RelocMode::PIC, model);
        Self { target, llvm: llvm.expect("the target table names processors that LLVM knows") }
    }

    /// Everything besides the module that decides the result of a `step`, as a key for the cache.
    pub(crate) fn identity(&self, step: &str) -> String {
        format!("{:?} {OPTIONS:?} {:?} {step}", inkwell::support::get_llvm_version(), self.target)
    }

    /// An empty module with this target's triple, layout and flags.
    pub(crate) fn module(&self, name: &str) -> Ir {
        let ir = Ir::new(name);
        let module = &ir.module;
        module.set_triple(&self.llvm.get_triple());
        module.set_data_layout(&self.llvm.get_target_data().get_data_layout());
        if let Arch::Amdgcn { code_object, .. } = self.target.arch {
            let version =
                module.get_context().i32_type().const_int((100 * code_object).into(), false);
            module.add_basic_value_flag("amdhsa_code_object_version", FlagBehavior::Error, version);
        }
        ir
    }

    /// The passes that optimise a kernel.
    pub(crate) fn passes(&self) -> String {
        match (self.target.arch, self.target.name) {
            // These chips do two operations on `f32` in one instruction, if LLVM pairs them.
            (_, "gfx942") => {
                format!("{PASSES},function(slp-vectorizer),{LAST_PASSES},amdgpu-attributor")
            }
            // The attributor finds which of its implicit inputs an AMD kernel does not use.
            (Arch::Amdgcn { .. }, _) => format!("{PASSES},{LAST_PASSES},amdgpu-attributor"),
            _ => format!("{PASSES},{LAST_PASSES}"),
        }
    }

    pub(crate) fn run(&self, passes: &str, module: &Module<'_>) -> Result<(), String> {
        let options = PassBuilderOptions::create();
        options.set_loop_unrolling(false);
        options.set_loop_interleaving(false);
        options.set_loop_vectorization(false);
        options.set_loop_slp_vectorization(false);
        module.run_passes(passes, &self.llvm, options).map_err(|error| error.to_string())
    }

    /// PTX text, or a relocatable object.
    pub(crate) fn emit(&self, module: &Module<'_>) -> Result<Vec<u8>, String> {
        pad_traps(self.target, module);
        let is_text = matches!(self.target.arch, Arch::Nvptx { .. });
        let kind = if is_text { FileType::Assembly } else { FileType::Object };
        let buffer =
            self.llvm.write_to_memory_buffer(module, kind).map_err(|error| error.to_string())?;
        Ok(buffer.as_slice().to_vec())
    }
}

/// Works round a bug of LLVM 22 (its pull request 174774): on gfx11, if a trap is the last
/// instruction of its block, the function's other pseudo-instructions are left unexpanded. So an
/// empty instruction follows each trap. It is added after the optimiser, which would delete it.
fn pad_traps(target: &Target, module: &Module<'_>) {
    let trap = module.get_function("llvm.trap").filter(|_| target.name.starts_with("gfx11"));
    let Some(trap) = trap else { return };
    let context = module.get_context();
    let (builder, ty) = (context.create_builder(), context.void_type().fn_type(&[], false));
    let pad = context.create_inline_asm(ty, String::new(), String::new(), true, false, None, false);
    let blocks = module.get_functions().flat_map(|function| function.get_basic_blocks());
    for end in blocks.filter_map(|block| block.get_terminator()) {
        let call = end.get_previous_instruction().and_then(|it| CallSiteValue::try_from(it).ok());
        if call.and_then(|call| call.get_called_fn_value()) == Some(trap) {
            builder.position_before(&end);
            builder.build_indirect_call(ty, pad, &[], "").expect("the builder is in a block");
        }
    }
}

pub(crate) fn llvm_feature(rust_name: &str) -> String {
    format!("+{}", if rust_name == "bmi1" { "bmi" } else { rust_name })
}
