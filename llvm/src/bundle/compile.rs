//! Compiles one kernel: generates its IR, and then verifies, optimises, emits and links it.

use inkwell::context::Context;
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::module::Module;
use lanesolve_abi::{Target, internals::Arch};

use super::Error;
use super::cache::Cache;
use crate::builder::Signature;
use crate::lanes::nvptx::AMPERE_INTRINSICS;
use crate::machine::Machine;
use crate::{Builder, Kernel, code_object, ptx};

/// One kernel for one target.
pub struct Compiled {
    pub(super) target: &'static Target,
    pub(super) kernel: Kernel,
    pub(super) symbol: String,
    pub(super) signature: Signature,
    /// After optimisation.
    pub(crate) bitcode: Vec<u8>,
    code: Vec<u8>,
}

impl Kernel {
    /// Compiles this kernel alone.
    pub fn compile(&self, target: &'static Target) -> Result<Compiled, Error> {
        Compiled::new("kernel", target, self, &Cache::default())
    }
}

impl Compiled {
    pub(super) fn new(
        bundle: &str,
        target: &'static Target,
        kernel: &Kernel,
        cache: &Cache,
    ) -> Result<Self, Error> {
        let symbol = match target.arch {
            Arch::Cpu { .. } => {
                format!("lanesolve_{bundle}_{}_{}", target.name.replace('-', "_"), kernel.name)
            }
            Arch::Nvptx { .. } | Arch::Amdgcn { .. } => kernel.name.clone(),
        };
        let empty = Machine::of(target).module(&symbol);
        let (ir, signature) =
            Builder::generate(empty, target, kernel.block.on(target), &symbol, &*kernel.body);
        let (bitcode, code) = lower(&ir.module, target, &symbol, cache).map_err(|message| {
            Error::Kernel { kernel: kernel.name.clone(), target: target.name, message }
        })?;
        Ok(Self { target, kernel: kernel.clone(), symbol, signature, bitcode, code })
    }

    /// The kernel's name.
    pub fn name(&self) -> &str {
        &self.kernel.name
    }

    /// The target that it was compiled for.
    pub fn target(&self) -> &'static Target {
        self.target
    }

    /// PTX text, a linked AMD code object, or a relocatable CPU object.
    pub fn code(&self) -> &[u8] {
        &self.code
    }

    /// The optimised LLVM IR, as text.
    pub fn ir(&self) -> String {
        parse(&self.bitcode, &self.symbol, &Context::create()).print_to_string().to_string()
    }

    /// The path of the code, or of the IR, below a bundle's folder.
    pub(super) fn file(&self, ir: bool) -> String {
        let extension = match self.target.arch {
            _ if ir => "ll",
            Arch::Nvptx { .. } => "ptx",
            Arch::Amdgcn { .. } => "hsaco",
            Arch::Cpu { .. } => "o",
        };
        format!("{}/{}.{extension}", self.target.name, self.name())
    }
}

/// The optimised bitcode of a module, and its code.
fn lower(
    module: &Module<'_>,
    target: &'static Target,
    symbol: &str,
    cache: &Cache,
) -> Result<(Vec<u8>, Vec<u8>), String> {
    let target = if can_take_sm_70(module, target) {
        Target::named("sm_70").expect("the table has this target")
    } else {
        target
    };
    let optimiser = Machine::optimiser(target);
    let passes = optimiser.passes();
    let optimised = cache.get(&optimiser.identity(&passes), &bitcode(module), || {
        module.verify().map_err(|error| format!("invalid IR: {}", error.to_string()))?;
        optimiser.run(&passes, module).map(|()| bitcode(module))
    })?;

    // gfx950 takes the code of gfx942, which is its optimiser.
    let is_gfx950 = target.name == "gfx950";
    let emitter = if is_gfx950 { optimiser } else { Machine::of(target) };
    let mut code = cache.get(&emitter.identity("emit"), &optimised, || {
        // Reading bitcode reorders LLVM's lists of uses, which can change the code. So it is always
        // read, even by the thread that has just written it.
        let code = emitter.emit(&parse(&optimised, symbol, &Context::create()))?;
        match target.arch {
            Arch::Amdgcn { .. } => code_object::link(&code, symbol),
            _ => Ok(code),
        }
    })?;
    if is_gfx950 {
        code_object::relabel_as_gfx950(&mut code);
    } else if let Arch::Nvptx { .. } = target.arch {
        code = ptx::shift_high_words(&code);
    }
    Ok((optimised, code))
}

/// Whether a kernel for sm_80 uses nothing that sm_70 lacks. Both images are built by default, and
/// the driver makes the same of either's PTX, so such a kernel is compiled only once.
fn can_take_sm_70(module: &Module<'_>, target: &Target) -> bool {
    let is_ampere =
        |name: &[u8]| AMPERE_INTRINSICS.iter().any(|it| name.starts_with(it.as_bytes()));
    target.name == "sm_80" && !module.get_functions().any(|it| is_ampere(it.get_name().to_bytes()))
}

fn parse<'c>(bitcode: &[u8], name: &str, context: &'c Context) -> Module<'c> {
    let buffer = MemoryBuffer::create_from_memory_range(bitcode, name);
    Module::parse_bitcode_from_buffer(&buffer, context).expect("LLVM reads what it wrote")
}

pub(super) fn bitcode(module: &Module<'_>) -> Vec<u8> {
    module.write_bitcode_to_memory().as_slice().to_vec()
}
