//! The AMD half of the simulator: it computes what the CPU does, and it notices mistakes.

mod api;
mod arithmetic;
mod hip;
mod ordering;

/// A chip of each kind, with the target that is built for it by default.
const CHIPS: [(&str, &str); 6] = [
    ("gfx90a", "gfx90a"),
    ("gfx942", "gfx942"),
    ("gfx950", "gfx950"),
    ("gfx1030", "gfx10-3-generic"),
    ("gfx1100", "gfx11-generic"),
    ("gfx1201", "gfx12-generic"),
];

/// A machine with all those chips, in that order.
fn all_chips() -> lanesolve_sim::Sim {
    lanesolve_sim::Sim::new(&CHIPS.map(|chip| chip.0).join(","))
}

fn compile(kernel: &lanesolve_llvm::Kernel, target: &str) -> Vec<u8> {
    kernel.compile(lanesolve_llvm::Target::named(target).unwrap()).unwrap().code().to_vec()
}
