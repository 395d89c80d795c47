//! One kernel's way from its definition to code: generate, verify, optimise, emit, link.

use inkwell::memory_buffer::MemoryBuffer;
use inkwell::module::Module;
use lanesolve_abi::{Target, internals::Arch};

use super::{Error, cache, link};
use crate::builder::Signature;
use crate::machine::Machine;
use crate::{Builder, Kernel};

/// One kernel for one target.
pub struct Compiled {
    pub(super) target: &'static Target,
    pub(super) kernel: Kernel,
    pub(super) symbol: String,
    pub(super) signature: Signature,
    /// After optimisation.
    bitcode: Vec<u8>,
    code: Vec<u8>,
}

impl Kernel {
    /// Compiles this kernel alone.
    pub fn compile(&self, target: &'static Target) -> Result<Compiled, Error> {
        Compiled::new("kernel", target, self)
    }
}

impl Compiled {
    pub(super) fn new(
        bundle: &str,
        target: &'static Target,
        kernel: &Kernel,
    ) -> Result<Self, Error> {
        let symbol = match target.arch {
            Arch::Cpu { .. } => {
                format!("lanesolve_{bundle}_{}_{}", target.name.replace('-', "_"), kernel.name)
            }
            Arch::Nvptx { .. } | Arch::Amdgcn { .. } => kernel.name.clone(),
        };
        let machine = Machine::new(target);
        let (ir, signature) =
            Builder::generate(&machine, target, kernel.block.on(target), &symbol, &*kernel.body);
        let lower = || {
            ir.module.verify().map_err(|error| format!("invalid IR: {}", error.to_string()))?;
            machine.optimise(&ir.module)?;
            let (bitcode, code) = (bitcode(&ir.module), machine.emit(&ir.module)?);
            let is_amd = matches!(target.arch, Arch::Amdgcn { .. });
            Ok([bitcode, if is_amd { link::code_object(&code, &symbol)? } else { code }])
        };
        let key = || [machine.identity().into_bytes(), bitcode(&ir.module)].concat();
        let [bitcode, code] = cache::cached(key, lower).map_err(|message| Error::Kernel {
            kernel: kernel.name.clone(),
            target: target.name,
            message,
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
        let context = inkwell::context::Context::create();
        let buffer = MemoryBuffer::create_from_memory_range(&self.bitcode, &self.symbol);
        let module =
            Module::parse_bitcode_from_buffer(&buffer, &context).expect("LLVM reads what it wrote");
        module.print_to_string().to_string()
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

pub(super) fn bitcode(module: &Module<'_>) -> Vec<u8> {
    module.write_bitcode_to_memory().as_slice().to_vec()
}
