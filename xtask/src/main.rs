//! The project's development commands: `cargo xtask --help`.

mod bench;
mod bindgen;
mod build_targets;
mod compat;
mod device_library;
mod distribution;
mod headers;
mod kit;
mod matrix;
mod model;
mod nvidia;
mod sim;
mod tool;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "Builds, tests and measures lanesolve")]
enum Command {
    /// Compiles the kernels for each target, into IR, code and a manifest
    BuildTargets(build_targets::Args),
    /// Takes every architecture through every stage that this machine can run
    TestMatrix(matrix::Args),
    /// Runs a program against simulated GPUs
    Sim(sim::Args),
    /// Counts the machine instructions of GPU kernels, and models their speed on an H100
    Model(model::Args),
    /// Measures the CPU path against Eigen, OpenBLAS, nalgebra, faer and a textbook loop, or
    /// against an earlier build
    Bench(bench::Options),
    /// Writes a folder whose one script checks and measures lanesolve on a machine with a GPU
    GpuKit(kit::Args),
    /// Regenerates the HIP bindings from ROCm's header
    Bindgen(bindgen::Args),
    /// Regenerates the C header and the Fortran module from src/capi, and the C++ header's messages
    Headers(headers::Args),
    /// Installs the program, the C libraries, their headers, and pkg-config and CMake files
    Install(distribution::install::Args),
    /// Builds and runs C, CMake, Fortran and MPI clients against an installed tree
    CheckClients(distribution::clients::Args),
    /// Builds from git, from the package archives and as a dependency, outside the checkout
    CheckPackages,
    /// Checks that programs written against each release still build and give the same results
    CheckCompat(compat::Args),
}

fn main() -> anyhow::Result<()> {
    match Command::parse() {
        Command::BuildTargets(args) => build_targets::run(&args),
        Command::TestMatrix(args) => matrix::main(&args),
        Command::Sim(args) => sim::main(&args),
        Command::Model(args) => model::main(&args),
        Command::Bench(options) => bench::main(&options),
        Command::GpuKit(args) => kit::main(&args),
        Command::Bindgen(args) => bindgen::run(&args),
        Command::Headers(args) => headers::main(&args),
        Command::Install(args) => distribution::install::main(&args),
        Command::CheckClients(args) => distribution::clients::main(&args),
        Command::CheckPackages => distribution::packages::main(),
        Command::CheckCompat(args) => compat::main(&args),
    }
}
