//! LLVM's view of a row of the target table: triple, features, optimisation and code emission.

use std::sync::Once;

use inkwell::OptimizationLevel;
use inkwell::module::{FlagBehavior, Module};
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{self, CodeModel, FileType, RelocMode, TargetMachine, TargetTriple};
use lanesolve_abi::{Target, internals::Arch};

/// The passes that run before code generation. Kernels say themselves what is unrolled and what is
/// a vector, so [`Machine::run`] turns those passes off.
const PASSES: &str = "default<O2>";

/// A code generator for one target.
pub(crate) struct Machine {
    target: &'static Target,
    llvm: TargetMachine,
}

impl Machine {
    pub(crate) fn new(target: &'static Target) -> Self {
        static BACK_ENDS: Once = Once::new();
        BACK_ENDS.call_once(|| {
            let all = targets::InitializationConfig::default();
            targets::Target::initialize_aarch64(&all);
            targets::Target::initialize_amd_gpu(&all);
            targets::Target::initialize_nvptx(&all);
            targets::Target::initialize_x86(&all);
        });
        let (triple, cpu, features) = match target.arch {
            Arch::Nvptx { ptx, .. } => {
                ("nvptx64-nvidia-cuda".into(), target.name, format!("+ptx{ptx}"))
            }
            Arch::Amdgcn { .. } => ("amdgcn-amd-amdhsa".into(), target.name, String::new()),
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

    /// Everything besides the module that decides the code.
    pub(crate) fn identity(&self) -> String {
        format!("{:?} {:?} {PASSES}", inkwell::support::get_llvm_version(), self.target)
    }

    /// Gives an empty module this target's triple, layout and flags.
    pub(crate) fn adopt(&self, module: &Module<'_>) {
        module.set_triple(&self.llvm.get_triple());
        module.set_data_layout(&self.llvm.get_target_data().get_data_layout());
        if let Arch::Amdgcn { code_object, .. } = self.target.arch {
            let version =
                module.get_context().i32_type().const_int((100 * code_object).into(), false);
            module.add_basic_value_flag("amdhsa_code_object_version", FlagBehavior::Error, version);
        }
    }

    pub(crate) fn optimise(&self, module: &Module<'_>) -> Result<(), String> {
        self.run(PASSES, module)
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
        crate::amdgcn::pad_traps(self.target, module);
        let is_text = matches!(self.target.arch, Arch::Nvptx { .. });
        let kind = if is_text { FileType::Assembly } else { FileType::Object };
        let buffer =
            self.llvm.write_to_memory_buffer(module, kind).map_err(|error| error.to_string())?;
        Ok(buffer.as_slice().to_vec())
    }
}

fn llvm_feature(rust_name: &str) -> String {
    format!("+{}", if rust_name == "bmi1" { "bmi" } else { rust_name })
}
