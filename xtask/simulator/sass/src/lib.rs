//! Interprets SASS, the machine code that ptxas makes for sm_90, and records what each warp executes.
//!
//! ptxas unrolls, merges and predicates code, so only the machine code shows what a kernel costs.
//! NVIDIA does not document it: the meaning of each instruction here is inferred from what ptxas
//! emits. A caller should therefore compare a run's results with those of the kernel's PTX.
//!
//! Nothing here looks for races. An unknown instruction is an error only when it is reached.

mod arithmetic;
mod collective;
mod listing;
mod memory;
mod operand;
mod registers;
mod traffic;
mod warp;

use anyhow::Result;

pub use listing::{Control, Instruction, Kernel};
pub use memory::Launch;
pub use traffic::{Level, Traffic};
pub use warp::Step;

use memory::Memory;
use warp::Warp;

/// The steps of each warp of one block.
pub type Trace = Vec<Vec<Step>>;

/// Runs the blocks one after the other. `global` is the memory at [`Launch::global_address`].
pub fn run(kernel: &Kernel, launch: &Launch, global: &mut [u8]) -> Result<Vec<Trace>> {
    let run_block = |block| {
        let mut memory = Memory::new(launch, global);
        let warps = 0..launch.block_lanes.div_ceil(32);
        let mut warps =
            Vec::from_iter(warps.map(|warp| Warp::new(launch, &kernel.tables, block, warp)));
        while warps.iter().any(Warp::is_live) {
            warps.iter_mut().try_for_each(|warp| warp.run_to_barrier(&kernel.code, &mut memory))?;
        }
        Ok(warps.into_iter().map(|warp| warp.steps).collect())
    };
    (0..launch.blocks).map(run_block).collect()
}
