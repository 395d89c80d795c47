//! Exports, compiled together for other compilers to link.

use inkwell::attributes::AttributeLoc;
use lanesolve_abi::{Target, internals::Arch};

use super::Error;
use super::cache::Cache;
use super::compile::bitcode;
use crate::Export;
use crate::ir::Ir;
use crate::machine::Machine;

/// Shortens portable IR. Unlike the full optimiser, these passes add no flag or attribute that an
/// older LLVM cannot read, and assume nothing of the chip.
const PORTABLE_PASSES: &str = "function(mem2reg,early-cse,simplifycfg,adce)";

/// Exports call each other, so they need inlining and the rest of the full optimiser.
const PASSES: &str = "default<O2>";

/// A set of [`Export`]s for one target.
///
/// ```
/// use lanesolve_llvm::{Export, Library, Target};
///
/// let norm = Export::returning("norm", |k| {
///     let (x, y) = (k.param::<f64>("x"), k.param::<f64>("y"));
///     x.fma(x, y * y).sqrt()
/// });
/// let library = Library::compile("geometry", Target::named("sm_70")?, &[norm])?;
/// assert!(library.portable_ir().unwrap().contains("define double @norm(double %x, double %y)"));
/// assert!(String::from_utf8_lossy(library.code().unwrap()).contains("sqrt.rn.f64"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Library {
    portable_ir: Option<String>,
    code: Option<Vec<u8>>,
}

impl Library {
    /// Compiles the exports into one module. `name` is for messages.
    pub fn compile(name: &str, target: &'static Target, exports: &[Export]) -> Result<Self, Error> {
        let machine = Machine::of(target);
        let ir =
            exports.iter().fold(machine.module(name), |ir, export| export.generate(ir, target));
        let compile = || {
            ir.module.verify().map_err(|error| format!("invalid IR: {}", error.to_string()))?;
            machine.run(PORTABLE_PASSES, &ir.module)?;
            let emit = || {
                let module = ir.module.clone();
                machine.run(PASSES, &module)?;
                machine.emit(&module)
            };
            let code = match target.arch {
                Arch::Amdgcn { .. } => None,
                _ => Some(Cache::default().get(
                    &machine.identity(PASSES),
                    &bitcode(&ir.module),
                    emit,
                )?),
            };
            let is_ptx = matches!(target.arch, Arch::Nvptx { .. });
            let code = code.map(|it| if is_ptx { crate::ptx::shift_high_words(&it) } else { it });
            Ok(Self { code, portable_ir: target.warp_lanes().map(|_| portable(&ir)) })
        };
        compile().map_err(|message| Error::Kernel {
            kernel: name.to_owned(),
            target: target.name,
            message,
        })
    }

    /// For a GPU: IR text that LLVM 19 and later read, whose functions are always inlined. It names
    /// no chip. Compiled for a wave of 64 lanes, it serves waves of 32 too.
    pub fn portable_ir(&self) -> Option<&str> {
        self.portable_ir.as_deref()
    }

    /// PTX text, or a relocatable CPU object. AMD's compilers all take the IR instead.
    pub fn code(&self) -> Option<&[u8]> {
        self.code.as_deref()
    }
}

/// The module's text without the parts that differ between versions of LLVM, which the compiler
/// that reads it supplies itself: the data layout, the module's flags, and the declarations of
/// intrinsics with their attributes.
fn portable(ir: &Ir) -> String {
    for function in ir.module.get_functions().filter(|it| it.count_basic_blocks() > 0) {
        ir.add_attribute(function, AttributeLoc::Function, "alwaysinline");
    }
    let text = ir.module.print_to_string().to_string();
    let is_versioned = |line: &str| {
        ["target datalayout", "!", ";"].iter().any(|start| line.starts_with(start))
            || (line.starts_with("declare") && line.contains(" @llvm."))
    };
    let (groups, lines): (Vec<_>, Vec<_>) = (text.lines())
        .filter(|line| !is_versioned(line))
        .partition(|line| line.starts_with("attributes #"));
    let words = lines.iter().flat_map(|line| line.rsplit(' ').take(2));
    let used: std::collections::HashSet<_> = words.filter(|word| word.starts_with('#')).collect();
    let groups = groups.iter().filter(|line| line.split(' ').any(|word| used.contains(word)));
    lines.iter().chain(groups).flat_map(|line| [line, "\n"]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compile(exports: &[Export]) {
        Library::compile("test", Target::named("x86-64").unwrap(), exports).unwrap();
    }

    #[test]
    #[should_panic(expected = "which only a kernel has")]
    fn an_export_has_no_shared_memory() {
        compile(&[Export::new("f", |k| k.shared::<f32>(1).store(0.0))]);
    }

    #[test]
    #[should_panic(expected = "no earlier export is named f and has these types")]
    fn a_call_is_checked() {
        let caller = Export::returning("g", |k| k.call::<i32>("f", &[k.constant(1.0f32).into()]));
        compile(&[Export::returning("f", |k| k.param::<i32>("x")), caller]);
    }
}
