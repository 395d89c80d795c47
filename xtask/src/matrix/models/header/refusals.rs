//! What the C++ header refuses at compile time, and what it says then.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use lanesolve_abi::{Fault, Refusal};

use crate::headers::messages;
use crate::matrix::Setting;
use crate::matrix::models::clang::{CUDA, HIP};
use crate::matrix::report::{Cell, Row, Stage};
use crate::tool::{self, CLANG, GCC, checkout};

pub(crate) const ROW: &str = "header-refusals";

const DEDUCED: &str = "join<3>(w, 0);";
const ALLOWED: &str = "solve(a, b); solve(join<1>(w, 0), a, b); solve(join<3>(w, 0, [] {}), a, b);";

pub(crate) fn row(setting: &Setting) -> Row {
    let cell = match (CLANG.find(), GCC.find()) {
        (Ok(clang), Ok(gcc)) => check(&setting.folder.join("refused.cpp"), &clang, &gcc).into(),
        (Err(reason), _) | (_, Err(reason)) => Cell::Missing(reason),
    };
    Row::new(ROW, "a header does not have this stage").with(Stage::Ir, cell)
}

fn check(file: &Path, clang: &Path, gcc: &Path) -> Result<Cell> {
    // The statements must give this error and no other, or compile if there is none.
    let expect = |compiler: &Path, flags: &str, statements: &str, message: Option<&str>| {
        let head = "#include <lanesolve/device.hpp>\nusing namespace lanesolve;\n";
        let function = "void f(double *w, double (&a)[3][3], double (&b)[3], const double (&c)[3])";
        fs::write(file, format!("{head}{function} {{ {statements} }}\n"))?;
        let mut command = Command::new(compiler);
        command.args(["-std=c++17", "-fsyntax-only"]).args(flags.split_whitespace());
        let output = tool::output(command.arg("-I").arg(checkout("include")).arg(file))?;
        let said = tool::errors(&output);
        let first = said.lines().find(|line| line.contains("error:"));
        let is_right = match message {
            Some(message) => first.is_some_and(|line| line.contains(message)),
            None => output.status.success(),
        };
        ensure!(is_right, "{flags}: `{statements}` should give {message:?}, and gave: {said}");
        Ok(())
    };

    // No package has AdaptiveCpp or nvc++, so their macros stand in for them. GCC's compiler for
    // nvptx alone defines __nvptx__; its offloading has a row of its own.
    let openmp = "-fopenmp -nogpulib --offload-device-only";
    for (compiler, flags, refusal) in [
        (clang, format!("{CUDA} --offload-arch=sm_61"), Refusal::PRE_VOLTA),
        (clang, format!("{openmp} --offload-arch=sm_60"), Refusal::PRE_VOLTA),
        (clang, format!("{HIP} --offload-arch=amdgcnspirv"), Refusal::SPIRV),
        (clang, "--target=spirv64".into(), Refusal::SPIRV),
        (clang, "-D__ACPP_ENABLE_LLVM_SSCP_TARGET__".into(), Refusal::GENERIC),
        (gcc, "-D__nvptx__".into(), Refusal::GCC_OFFLOAD),
        (gcc, "-D__NVCOMPILER_OPENMP_GPU".into(), Refusal::NVCXX),
    ] {
        let both = format!("{ALLOWED} {DEDUCED}");
        expect(compiler, &flags, &both, Some(&messages::refusal(&refusal)))?;
        expect(compiler, &flags, ALLOWED, None)?;
    }
    for flags in [
        format!("{CUDA} --offload-arch=sm_70"),
        format!("{HIP} --offload-arch=gfx11-generic -mcode-object-version=6"),
        format!("{openmp} --offload-arch=sm_90"),
        "-xhip --cuda-host-only -nogpuinc -nogpulib --offload-arch=amdgcnspirv".into(),
    ] {
        expect(clang, &flags, DEDUCED, None)?;
    }

    let volta = format!("{CUDA} --offload-arch=sm_70");
    expect(clang, &volta, "join<33>(w, 0);", Some("wider than a warp"))?;
    for (statements, message) in [
        ("join<3>(w, 0, NoBarrier{});", Fault::UnsynchronisedGroup.message()),
        ("solve(a, view<2>(b));", "must have n rows"),
        ("solve(w, b);", "give the matrix a size"),
        ("solve(a, c);", "a result must be writable"),
        ("float x[3]; solve(a, x);", "one type of entry"),
        ("int i[1][1], j[1]; solve(i, j);", "must be float or double"),
    ] {
        expect(gcc, "", statements, Some(message))?;
    }
    Ok(Cell::Passed(
        "only the deduced barrier and misuses are refused, each with its reason".into(),
    ))
}
