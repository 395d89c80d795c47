//! The compilers that the C++ header is built with, and their commands.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use lanesolve_abi::Refusal;

use crate::matrix::models::Model;
use crate::matrix::models::clang::{CUDA, HIP};
use crate::tool::{self, CLANG, DPCXX, GCC, HIPCC, KOKKOS, NVCC_12, NVCC_13, Tool, checkout};

/// One row of the matrix.
pub(crate) struct Compiler {
    pub(crate) row: &'static str,
    pub(super) tool: Tool,
    /// Whether only `--full` runs it, unless the row is named.
    pub(super) is_heavy: bool,
    /// Where its code runs.
    pub(super) model: Model,
    /// The program in tests/embed/header.
    pub(super) source: &'static str,
    /// Groups of flags. `{root}` is the folder above the tool's `bin`.
    flags: &'static [&'static str],
    /// Why it cannot deduce a barrier.
    pub(super) refusal: Option<&'static Refusal>,
}

const STRICT: &str = "-O2 -Wall -Wextra -Wpedantic -Wshadow -Werror";
const THREADS: &str = "-pthread -Wl,--wrap=fma";
const NVCC: &str = "-ptx -Werror=all-warnings -Wno-deprecated-gpu-targets";
const SM_90: Model = Model::Cuda("sm_90");

const fn light(
    row: &'static str,
    tool: Tool,
    model: Model,
    flags: &'static [&'static str],
) -> Compiler {
    let source = if matches!(model, Model::Host) { "threads.cpp" } else { "kernels.cu" };
    Compiler { row, tool, is_heavy: false, model, source, flags, refusal: None }
}

const fn heavy(
    row: &'static str,
    tool: Tool,
    model: Model,
    flags: &'static [&'static str],
) -> Compiler {
    Compiler { is_heavy: true, ..light(row, tool, model, flags) }
}

/// No row has a floating-point option that the manual does not name.
pub(crate) const COMPILERS: &[Compiler] = &[
    light("header-g++", GCC, Model::Host, &[STRICT, THREADS]),
    heavy("header-native", GCC, Model::Host, &[STRICT, THREADS, "-O3 -march=native"]),
    heavy("header-clang", CLANG, Model::Host, &[STRICT, THREADS]),
    heavy("header-tsan", GCC, Model::Host, &[STRICT, "-O0 -fsanitize=thread,undefined"]),
    light("header-cuda", CLANG, SM_90, &[STRICT, CUDA, "--offload-arch=sm_90 -S"]),
    light("header-hip", CLANG, Model::Hip("gfx942"), &[STRICT, HIP, "--offload-arch=gfx942 -c"]),
    heavy(
        "header-hip-rdna",
        CLANG,
        Model::Hip("gfx1100"),
        &[STRICT, HIP, "--offload-arch=gfx1100 -c"],
    ),
    heavy(
        "header-hipcc",
        HIPCC,
        Model::Hip("gfx90a"),
        &[
            "-Wall -Wextra -Werror -Wno-unused-command-line-argument",
            "--offload-arch=gfx90a --cuda-device-only --no-gpu-bundle-output -c",
        ],
    ),
    heavy("header-nvcc-12", NVCC_12, SM_90, &[NVCC, "-arch=sm_90"]),
    heavy("header-nvcc-13", NVCC_13, SM_90, &[NVCC, "-arch=sm_90"]),
    Compiler {
        refusal: Some(&Refusal::PRE_VOLTA),
        ..heavy("header-pascal", NVCC_12, Model::Cuda("sm_70"), &[NVCC, "-arch=sm_61"])
    },
    heavy(NVRTC, NVCC_12, SM_90, &["-arch=compute_90 -default-device"]),
    Compiler {
        source: "openmp.cpp",
        ..heavy(
            "header-openmp",
            CLANG,
            Model::Host,
            &[
                STRICT,
                "-fopenmp -nogpulib --offload-arch=gfx942 -lomptarget.devicertl",
                "-Wl,-rpath,{root}/lib",
            ],
        )
    },
    Compiler {
        source: "openmp.cpp",
        refusal: Some(&Refusal::GCC_OFFLOAD),
        ..heavy(
            "header-gcc-offload",
            GCC,
            Model::Host,
            &[STRICT, "-fopenmp -foffload=nvptx-none -fcf-protection=none"],
        )
    },
    Compiler {
        source: "sycl.cpp",
        refusal: Some(&Refusal::SPIRV),
        ..heavy(
            "header-sycl",
            DPCXX,
            Model::Host,
            &["-O2 -Wall -Wextra -Werror -fsycl -fp-model=precise"],
        )
    },
    Compiler { source: "kokkos.cpp", ..heavy("header-kokkos", KOKKOS, Model::Host, &["-O2"]) },
];
/// The row whose compiler is a library beside nvcc.
const NVRTC: &str = "header-nvrtc";

/// The folder above the `bin` that really holds a program.
pub(super) fn root(program: &Path) -> Result<PathBuf> {
    let real = program.canonicalize().with_context(|| format!("no {}", program.display()))?;
    Ok(real.ancestors().nth(2).context("a compiler lies in a folder `bin`")?.to_owned())
}

impl Compiler {
    /// Whether it is one of NVIDIA's, with a ptxas of its own beside it.
    pub(super) fn is_nvidia(&self) -> bool {
        [NVCC_12, NVCC_13].contains(&self.tool)
    }

    /// Compiles a `source` of tests/embed/header in `folder`, to a program, PTX or a code object.
    pub(super) fn compile(&self, program: &Path, folder: &Path, source: &str) -> Result<PathBuf> {
        let (sources, output) =
            (checkout("tests/embed/header"), folder.join(source).with_extension(""));
        let (is_nvrtc, root) = (self.row == NVRTC, root(program)?.display().to_string());
        let driver = folder.join("nvrtc");
        if is_nvrtc && !driver.exists() {
            let mut build = Command::new(program);
            build.args(["-lnvrtc", "-cudart=none", &format!("-Xlinker=-rpath={root}/lib"), "-o"]);
            tool::succeed(build.arg(&driver).arg(sources.join("nvrtc.cpp")))?;
        }
        let mut command = Command::new(if is_nvrtc { &driver } else { program });
        let flags = self.flags.iter().flat_map(|group| group.split(' '));
        command.arg("-std=c++17").args(flags.map(|flag| flag.replace("{root}", &root)));
        command.args([folder, &checkout("include")].map(|it| format!("-I{}", it.display())));
        command.arg(sources.join(source)).current_dir(folder);
        if is_nvrtc {
            std::fs::write(&output, tool::succeed(&mut command)?.stdout)?;
        } else {
            tool::succeed(command.arg("-o").arg(&output))?;
        }
        Ok(output)
    }
}
