//! A code object's kernels as programs that the core can run.

use std::sync::Arc;

use lanesolve_sim_core::{KernelInfo, Launch, Place, Program, Warp};

use crate::kernel::{Kernel, describe};
use crate::object::CodeObject;
use crate::processor::Generation;
use crate::syntax::Result;
use crate::wave::Wave;

impl CodeObject {
    /// Decodes all the kernels, or names the first instruction that is not known.
    pub fn load(self) -> Result<Vec<Arc<dyn Program>>> {
        let image = Arc::from(self.image);
        let packs_ids = self.processor == "gfx90a"
            || !matches!(self.generation, Generation::Gfx9 | Generation::Gfx10);
        let load = |listing| -> Result<Arc<dyn Program>> {
            Ok(Arc::new(Kernel::new(listing, self.generation, Arc::clone(&image), packs_ids)?))
        };
        self.kernels.into_iter().map(load).collect()
    }
}

impl Program for Kernel {
    fn info(&self) -> &KernelInfo {
        &self.info
    }

    fn warp<'a>(&'a self, launch: &'a Launch, place: Place) -> Box<dyn Warp + 'a> {
        let alone = launch.block_lanes() <= self.info.warp_lanes;
        let registers = self.registers(launch, place);
        Box::new(Wave::new(
            self,
            registers,
            self.arguments(launch),
            self.dispatch_packet(launch),
            alone,
        ))
    }

    fn describe(&self, site: u32) -> String {
        self.lines.get(site as usize).map_or_else(|| "the end of the code".into(), describe)
    }
}
