//! Building against the device library, with the commands that docs/device-library.md gives.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use lanesolve_llvm::{Refusal, Target};
use tempfile::TempDir;

use super::cases::{IN_REGISTERS, SOLVING};
use super::{Model, Program};
use crate::device_library::{self, HEADER};
use crate::matrix::report::Cell;
use crate::tool;

/// The oldest compiler that the library's IR is promised to.
pub(super) const CLANG: &str = "clang-19";

pub(super) const CUDA: &str = "-xcuda --cuda-device-only -nocudainc -nocudalib";
pub(super) const HIP: &str = "-xhip --cuda-device-only --no-gpu-bundle-output -nogpuinc -nogpulib";
const OPENMP: &str = "-xc -fopenmp -nogpulib";

struct Vendor {
    gpu: &'static str,
    triple: &'static str,
    /// The stem of its file in the device library.
    library: &'static str,
    /// One that only the inlined solver uses.
    builtin: &'static str,
}

const NVIDIA: Vendor = Vendor {
    gpu: "sm_90",
    triple: "nvptx64-nvidia-cuda",
    library: "nvptx",
    builtin: "llvm.nvvm.match.any.sync",
};
const AMD: Vendor = Vendor {
    gpu: "gfx942",
    triple: "amdgcn-amd-amdhsa",
    library: "amdgcn",
    builtin: "llvm.amdgcn.ds.bpermute",
};

/// A temporary folder with the device library in it.
pub(super) struct Workshop(TempDir);

impl Workshop {
    pub(super) fn new(targets: &[&'static Target], sizes: &str) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        device_library::write(targets, &sizes.parse()?, folder.path())?;
        Ok(Self(folder))
    }

    /// With what the model needs of the library, and its IR as clang's bitcode too.
    pub(super) fn for_model(model: Model, sizes: &str) -> Result<Self> {
        let (vendors, host) = match model {
            Model::Cuda(_) => (&[NVIDIA][..], None),
            Model::Hip(_) => (&[AMD][..], None),
            Model::Host => (&[NVIDIA, AMD][..], Some(device_library::baseline()?)),
        };
        let gpus = vendors.iter().map(|vendor| Target::named(vendor.gpu));
        let workshop = Self::new(&gpus.chain(host.map(Ok)).collect::<Result<Vec<_>, _>>()?, sizes)?;
        for Vendor { triple, library, .. } in vendors {
            let flags = "-nogpulib -c -emit-llvm -Xclang -disable-llvm-passes";
            workshop
                .clang(&format!("--target={triple} {flags} {library}.ll -o {library}.bc"), None)?;
        }
        Ok(workshop)
    }

    /// Compiles and links the model's kernels, and checks that the solver was inlined.
    pub(super) fn build(&self, model: Model) -> Result<Program> {
        let cases = SOLVING.iter().chain(model.misuses().iter().map(|(case, _)| case));
        let lines: String = cases.map(|case| case.line(model.is_team())).collect();
        fs::write(self.path("cases.inc"), lines)?;

        if model.is_team() {
            return self.build_openmp();
        }
        self.compile_kernels(model, "-I.", "kernels.cu")?;
        let code = String::from_utf8_lossy(&fs::read(self.path("image"))?).into_owned();
        ensure!(!code.contains("lanesolve_"), "a function of the library was not inlined");
        if let Model::Cuda(_) = model {
            let kernel = code.split(".entry ").find(|it| it.starts_with(&IN_REGISTERS.name()));
            let kernel = kernel.context("the PTX lacks a kernel")?;
            ensure!(
                kernel.contains("vprintf") && !kernel.contains("__local_depot"),
                "a group in registers must print its faults without a stack frame"
            );
        }
        self.clang("-o launch", Some("launch.c"))?;
        Ok(Program {
            model,
            executable: self.path("launch"),
            image: Some(self.path("image")),
            variables: Vec::new(),
        })
    }

    /// Compiles CUDA or HIP with the library inlined, and gives the PTX or the code object.
    pub(super) fn compile_kernels(
        &self,
        model: Model,
        flags: &str,
        source: &str,
    ) -> Result<PathBuf> {
        let (pass, Vendor { library, .. }) = match model {
            Model::Cuda(gpu) => (format!("{CUDA} --offload-arch={gpu} -S"), NVIDIA),
            Model::Hip(gpu) => (format!("{HIP} --offload-arch={gpu} -c"), AMD),
            Model::Host => bail!("the host has no kernels"),
        };
        let link = format!("-Xclang -mlink-builtin-bitcode -Xclang {library}.bc");
        self.clang(&format!("-O2 {flags} {pass} {link} -o image"), Some(source))?;
        Ok(self.path("image"))
    }

    /// NVIDIA's side stops before the link, which needs the CUDA toolkit.
    fn build_openmp(&self) -> Result<Program> {
        let flags = |Vendor { gpu, triple, library, .. }: &Vendor| {
            let pass = format!("-Xopenmp-target={triple} -Xclang=");
            format!(
                "-O2 -I. {OPENMP} --offload-arch={gpu} {pass}-mlink-builtin-bitcode {pass}{library}.bc"
            )
        };
        for vendor in [NVIDIA, AMD] {
            let emit = "--offload-device-only -S -emit-llvm -o -";
            let ir = self.clang(&format!("{} {emit}", flags(&vendor)), Some("openmp.c"))?;
            ensure!(
                ir.contains(vendor.builtin) && !ir.contains("@lanesolve_"),
                "the solver was not inlined for {}",
                vendor.gpu
            );
        }
        let (host, resources) =
            (device_library::baseline()?.name, self.clang("-print-resource-dir", None)?);
        let link =
            format!("-Wl,{host}.o,-rpath,{}/../.. -lm -lomptarget.devicertl", resources.trim());
        self.clang(&format!("{} {link} -o program", flags(&AMD)), Some("openmp.c"))?;
        Ok(Program {
            model: Model::Host,
            executable: self.path("program"),
            image: None,
            variables: Vec::new(),
        })
    }

    /// Shows the header to each kind of pass that clang can make.
    pub(super) fn check_passes(&self) -> Result<Cell> {
        let openmp = format!("{OPENMP} --offload-device-only");
        for (flags, refusal) in [
            (format!("{CUDA} --offload-arch=sm_61"), Some(Refusal::PRE_VOLTA)),
            (format!("{openmp} --offload-arch=sm_60"), Some(Refusal::PRE_VOLTA)),
            (format!("{HIP} --offload-arch=amdgcnspirv"), Some(Refusal::SPIRV)),
            ("-xc++ --target=spirv64".to_owned(), Some(Refusal::SPIRV)),
            ("-xc++ --target=spir64".to_owned(), Some(Refusal::SPIRV)),
            (format!("{CUDA} --offload-arch=sm_70"), None),
            (format!("{HIP} --offload-arch=gfx11-generic -mcode-object-version=6"), None),
            ("-xcuda --cuda-host-only -nocudainc -nocudalib".to_owned(), None),
        ] {
            let result = self.clang(&format!("{flags} -fsyntax-only {HEADER}"), None);
            match (result, refusal) {
                (Err(error), Some(refusal)) if error.to_string().contains(&refusal.to_string()) => {
                }
                (Ok(_), Some(_)) => bail!("the header accepts {flags}"),
                (result, _) => drop(result?),
            }
        }
        Ok(Cell::Passed(
            "unsupported passes get the table's message, and the others compile".into(),
        ))
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Runs clang in the folder, on a `source` of the checkout if any, and gives its standard output.
    fn clang(&self, args: &str, source: Option<&str>) -> Result<String> {
        let sources = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("tests/embed/device");
        let mut clang = Command::new(CLANG);
        clang
            .args(args.split(' '))
            .args(source.map(|name| sources.join(name)))
            .current_dir(&self.0);
        let output = tool::succeed(&mut clang)?;
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}
