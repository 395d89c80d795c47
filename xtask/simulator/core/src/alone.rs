//! One launch, without a driver.

use crate::context::{History, Machine};
use crate::memory::{Memory, Staged};
use crate::{Launch, Program, Residence, Vendor, grid};

/// Runs a program on a copy of `data`, and gives that back as the launch left it, or else the
/// report of a finding. `launch` is given the copy's address.
pub fn run_alone(
    program: &dyn Program,
    data: &[u8],
    launch: impl FnOnce(u64) -> Launch,
) -> Result<Vec<u8>, String> {
    let mut memory = Memory::new(Vendor::Nvidia);
    let address = memory.allocate(0, data.len(), Residence::Device).ok_or("out of memory")?;
    memory.allocations[0].store.write(0, &Staged { bytes: data.to_vec(), holes: Vec::new() });
    let mut machine = Machine {
        info: program.info(),
        device: 0,
        memory: &mut memory,
        history: History::default(),
        rng: fastrand::Rng::with_seed(0),
        counters: None,
        requests: Vec::new(),
    };
    grid::run(program, &launch(address), usize::MAX, &mut machine).map_err(|finding| finding.1)?;
    Ok(memory.allocations[0].read(0, data.len()).bytes)
}
