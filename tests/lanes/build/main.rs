//! The kernels under test. Each module's tests have its name.

mod collectives;
mod control;
mod grid;
mod lu;
mod math;
mod misuse;
mod reducer;

use lanesolve_llvm::{Arch, Kernel, Target};

/// The images that the simulated GPUs take.
const GPUS: [&str; 4] = ["sm_70", "gfx942", "gfx11-generic", "gfx12-generic"];

fn main() -> Result<(), lanesolve_llvm::Error> {
    println!("cargo::rerun-if-changed=build");
    cc::Build::new().file("build/reference.c").compile("reference");
    lanesolve_llvm::embed("lanes", kernels)
}

fn kernels(target: &'static Target) -> Vec<Kernel> {
    let is_cpu = matches!(target.arch, Arch::Cpu { .. });
    if !is_cpu && !GPUS.contains(&target.name) {
        return Vec::new();
    }
    let mut kernels = vec![control::kernel(), grid::kernel()];
    kernels.extend(math::kernels());
    if is_cpu {
        kernels.push(lu::reference());
        kernels.extend(lu::masked(target));
    }
    kernels.extend(
        [collectives::kernels(), lu::kernels(), misuse::kernels(), reducer::kernels()].concat(),
    );
    kernels
}
