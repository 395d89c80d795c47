//! Compiles two bundles of a user's own kernels.

mod jacobi;
mod newton;

fn main() -> Result<(), lanesolve_llvm::Error> {
    println!("cargo::rerun-if-changed=build");
    lanesolve_llvm::embed("newton", newton::kernels)?;
    jacobi::embed()
}
