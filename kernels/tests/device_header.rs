//! The device header, under the macros that each compiler predefines in each of its passes.

use std::io::Write;
use std::process::{Command, Stdio};

use lanesolve_kernels::internals::{DeviceLibrary, Sizes};
use lanesolve_llvm::Refusal;

/// The C compiler's output for the header, or its errors.
fn compile(flags: impl IntoIterator<Item = String>) -> Result<String, String> {
    let mut cc = Command::new("cc");
    cc.args(flags)
        .args(["-xc", "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut cc = cc.spawn().expect("a C compiler");
    let header = DeviceLibrary::new(&Sizes::default()).header();
    cc.stdin.take().unwrap().write_all(header.as_bytes()).unwrap();
    let output = cc.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

/// Preprocesses with these macros in place of the compiler's own.
fn pass(macros: &str) -> Result<String, String> {
    let macros = macros.split_whitespace().map(|name| format!("-D{name}"));
    compile(["-E", "-P", "-undef"].map(String::from).into_iter().chain(macros))
}

#[test]
fn unsupported_passes_get_the_tables_message() {
    for (macros, refusal) in [
        ("__NVCC__ __CUDACC__ __CUDA_ARCH__=610", Refusal::PRE_VOLTA),
        ("__clang__ __NVPTX__ _OPENMP __CUDA_ARCH__=600", Refusal::PRE_VOLTA),
        ("__clang__ __NVPTX__ __SYCL_DEVICE_ONLY__ __SYCL_CUDA_ARCH__=500", Refusal::PRE_VOLTA),
        ("__NVCOMPILER _NVHPC_CUDA __CUDACC__ __NVCOMPILER_CUDA_ARCH__=600", Refusal::PRE_VOLTA),
        ("__clang__ __SYCL_DEVICE_ONLY__ __SPIR__", Refusal::SPIRV),
        ("__clang__ _OPENMP __SPIRV__", Refusal::SPIRV),
        ("__clang__ __HIP__ __AMDGCN__ __SPIRV__", Refusal::SPIRV),
        ("__clang__ __ACPP_ENABLE_LLVM_SSCP_TARGET__", Refusal::GENERIC),
        ("__clang__ __HIPSYCL_ENABLE_LLVM_SSCP_TARGET__", Refusal::GENERIC),
        ("__GNUC__ _OPENMP __nvptx__", Refusal::GCC_OFFLOAD),
        ("__GNUC__ _OPENACC __AMDGCN__", Refusal::GCC_OFFLOAD),
        ("__NVCOMPILER _OPENMP __NVCOMPILER_OPENMP_GPU", Refusal::NVCXX),
        ("__NVCOMPILER _OPENACC __NVCOMPILER_OPENACC_GPU", Refusal::NVCXX),
        ("__NVCOMPILER _NVHPC_CUDA __NVCOMPILER_STDPAR_OPENACC_GPU", Refusal::NVCXX),
    ] {
        let errors = pass(macros).expect_err(macros);
        for known in Refusal::ALL {
            assert_eq!(
                errors.contains(&known.to_string()),
                *known == refusal,
                "{macros}: {errors}"
            );
        }
    }
}

#[test]
fn supported_passes_declare_the_functions_for_their_side() {
    const CLANG: &str = "__attribute__((host, device)) ";
    const NVIDIA: &str = "__host__ __device__ ";
    for (macros, marks) in [
        ("__NVCC__ __CUDACC__ __CUDA_ARCH__=700", NVIDIA),
        ("__NVCC__ __CUDACC__ __GNUC__", NVIDIA),
        (
            "__NVCOMPILER _NVHPC_CUDA __CUDACC__ __NVCOMPILER_OPENMP_GPU __NVCOMPILER_CUDA_ARCH__=800",
            NVIDIA,
        ),
        ("__clang__ __CUDA__ __NVPTX__ __CUDA_ARCH__=1200", CLANG),
        ("__clang__ __HIP__ __AMDGCN__ __HIP_DEVICE_COMPILE__", CLANG),
        (
            "__clang__ __CUDA__ __NVPTX__ __CUDA_ARCH__=800 __ACPP_ENABLE_CUDA_TARGET__ __SYCL_DEVICE_ONLY__",
            CLANG,
        ),
        ("__clang__ __HIP__ __AMDGCN__ __ACPP_ENABLE_HIP_TARGET__ __SYCL_DEVICE_ONLY__", CLANG),
        (
            "__clang__ __NVPTX__ __SYCL_DEVICE_ONLY__ __SYCL_CUDA_ARCH__=800",
            "__attribute__((sycl_device)) ",
        ),
        ("__clang__ __AMDGCN__ __SYCL_DEVICE_ONLY__", "__attribute__((sycl_device)) "),
        ("__clang__ _OPENMP __NVPTX__ __CUDA_ARCH__=700", ""),
        ("__clang__ _OPENMP __AMDGCN__", ""),
        ("__GNUC__ _OPENMP", ""),
        ("__NVCOMPILER _OPENMP", ""),
    ] {
        let text = pass(macros).unwrap_or_else(|errors| panic!("{macros}: {errors}"));
        let declaration = format!("{marks}void lanesolve_sync(");
        assert!(text.lines().any(|line| line.trim().starts_with(&declaration)), "{macros}: {text}");
        assert_eq!(
            text.contains("omp declare target"),
            macros.contains("_OPENMP ") || macros.ends_with("_OPENMP")
        );
    }
}

#[test]
fn it_is_strict_c() {
    compile(
        ["-fsyntax-only", "-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
            .map(String::from),
    )
    .unwrap();
}
