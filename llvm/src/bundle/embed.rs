//! A bundle as part of a Rust program: descriptors as statics, GPU code compressed, CPU code in a
//! static library.

use std::env;
use std::path::{Path, PathBuf};

use lanesolve_abi::Target;
use lanesolve_abi::internals::{Arch, ParamKind};
use rayon::prelude::*;

use super::{Bundle, Compiled, Error, targets, write};
use crate::Kernel;

const TARGETS: &str = "LANESOLVE_TARGETS";

/// From a build script, compiles the `kernels` of each target into a bundle that the crate takes
/// with `lanesolve_runtime::include_bundle!(name)`.
///
/// The targets are those that `LANESOLVE_TARGETS` lists, or else the default ones. In the list,
/// `native` stands for the targets of the machine that builds. The CPU's baseline is always built,
/// so that the program runs on any machine.
pub fn embed(name: &str, kernels: impl Fn(&'static Target) -> Vec<Kernel>) -> Result<(), Error> {
    println!("cargo::rerun-if-env-changed={TARGETS}");
    let cargo = |name| {
        env::var(name).map_err(|_| Error::Setting(format!("{name} is not set; run under Cargo")))
    };
    let (machine, system) = (cargo("CARGO_CFG_TARGET_ARCH")?, cargo("CARGO_CFG_TARGET_OS")?);
    let list = env::var_os(TARGETS).filter(|list| !list.is_empty()).unwrap_or("default".into());
    let targets = linkable(&list.to_string_lossy(), &machine, &system)?;
    let jobs: Vec<_> = targets
        .into_iter()
        .flat_map(|target| kernels(target).into_iter().map(move |kernel| (target, kernel)))
        .collect();
    Bundle::compile(name, &jobs, |_| {})?.embed(Path::new(&cargo("OUT_DIR")?))
}

fn linkable(list: &str, machine: &str, system: &str) -> Result<Vec<&'static Target>, Error> {
    let is_baseline = |target: &&Target| matches!(target.arch, Arch::Cpu { features: [], .. });
    let baseline = Target::defaults(machine).find(is_baseline).filter(|_| system == "linux");
    let baseline = baseline.ok_or_else(|| {
        Error::Setting(format!(
            "lanesolve runs on Linux on x86_64 and aarch64, not on {system} on {machine}"
        ))
    })?;
    let targets = targets(&format!("{list},{}", baseline.name), machine)?;
    match targets.iter().find(|target| !target.links_into(machine)) {
        Some(Target { name, .. }) => Err(Error::Setting(format!(
            "{TARGETS} names {name}, which cannot be linked into a program for {machine}; remove it, or \
             build for that machine with --target"
        ))),
        None => Ok(targets),
    }
}

impl Bundle {
    fn embed(&self, out: &Path) -> Result<(), Error> {
        let path = |kernel: &Compiled| out.join(&self.name).join(kernel.file(false));
        let is_cpu = |kernel: &&Compiled| matches!(kernel.target.arch, Arch::Cpu { .. });
        self.kernels.par_iter().try_for_each(|kernel| match is_cpu(&kernel) {
            true => write(&path(kernel), kernel.code()),
            false => {
                write(&path(kernel), miniz_oxide::deflate::compress_to_vec_zlib(kernel.code(), 6))
            }
        })?;
        let objects: Vec<PathBuf> = self.kernels.iter().filter(is_cpu).map(path).collect();
        if !objects.is_empty() {
            let archived =
                cc::Build::new().objects(objects).try_compile(&format!("lanesolve_{}", self.name));
            archived.map_err(|error| {
                Error::Setting(format!("cannot archive the CPU kernels: {error}"))
            })?;
        }

        let entry = |kernel: &Compiled| {
            format!("fn {}(_: *const u64, _: u32, _: u32, _: u32, _: *mut u8);\n", kernel.symbol)
        };
        let entries: String = self.kernels.iter().filter(is_cpu).map(entry).collect();
        let mut signatures = Vec::new();
        let images: String =
            self.images().iter().map(|image| self.image(image, &mut signatures)).collect();
        let signatures: String = signatures
            .iter()
            .enumerate()
            .map(|(i, params)| format!("static PARAMS_{i}: &[Param] = &[{params}];\n"))
            .collect();
        let source = format!(
            "{{\n#[allow(unused_imports)]\nuse abi::internals::*;\n\
             unsafe extern \"C\" {{\n{entries}}}\n{signatures}\
             static BUNDLE: abi::Bundle = abi::Bundle {{ images: &[\n{images}] }};\n&BUNDLE\n}}\n"
        );
        write(&out.join(format!("{}.rs", self.name)), source)
    }

    /// The Rust expression of an image. Its kernels share the lists of parameters in `signatures`.
    fn image(
        &self,
        (target, kernels): &(&Target, Vec<&Compiled>),
        signatures: &mut Vec<String>,
    ) -> String {
        let row =
            Target::ALL.iter().position(|row| row == *target).expect("targets come from the table");
        let kernels: String =
            kernels.iter().map(|kernel| self.descriptor(kernel, row, signatures)).collect();
        format!("abi::Image {{ target: &abi::Target::ALL[{row}], kernels: &[\n{kernels}] }},\n")
    }

    fn descriptor(&self, compiled: &Compiled, row: usize, signatures: &mut Vec<String>) -> String {
        let Compiled { kernel: Kernel { name, tags, .. }, signature, symbol, .. } = compiled;
        let param = |(name, kind): &(String, ParamKind)| {
            let kind = format!("{kind:?}").replace('(', "(ScalarKind::");
            format!("Param {{ name: {name:?}, kind: ParamKind::{kind} }},")
        };
        let params: String = signature.params.iter().map(param).collect();
        let index = signatures.iter().position(|known| *known == params).unwrap_or_else(|| {
            signatures.push(params);
            signatures.len() - 1
        });
        let code = match compiled.target.arch {
            Arch::Cpu { .. } if signature.is_team => format!("Team({symbol})"),
            Arch::Cpu { .. } => format!("Vector({symbol})"),
            _ => format!("Module(include_bytes!(\"{}/{}\"))", self.name, compiled.file(false)),
        };
        format!(
            "abi::Kernel {{ name: {name:?}, block_lanes: {}, shared_bytes: {}, cooperative: {}, \
             tags: &{tags:?},\n// SAFETY: the descriptor was generated together with the code.\n\
             binary: unsafe {{ Binary::new(&abi::Target::ALL[{row}], PARAMS_{index}, Code::{code}) }} }},\n",
            signature.block_lanes, signature.shared_bytes, signature.cooperative,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::linkable;

    #[test]
    fn the_baseline_is_always_built() {
        let names: Vec<_> =
            linkable("sm_90", "x86_64", "linux").unwrap().iter().map(|row| row.name).collect();
        assert_eq!(names, ["sm_90", "x86-64"]);
    }

    #[test]
    fn what_cannot_be_linked_is_refused() {
        let message =
            |list, machine, system| linkable(list, machine, system).unwrap_err().to_string();
        assert!(message("aarch64", "x86_64", "linux").contains("--target"));
        assert!(message("default", "riscv64", "linux").contains("not on linux on riscv64"));
        assert!(message("sm_61", "x86_64", "linux").contains("before Volta"));
    }
}
