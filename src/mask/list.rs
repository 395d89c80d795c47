//! Has a GPU [list the active systems](lanesolve_ops::list) of a launch. Their number stays on the
//! GPU, so a masked call neither waits nor prevents the capture of a graph.

use std::ops::Range;
use std::sync::OnceLock;

use lanesolve_ops::list::{KERNEL, WINDOW};
use lanesolve_runtime::internals::check_not_capturing;
use lanesolve_runtime::{Arg, Function, Grid, Stream};

use crate::Result;
use crate::catalogue::{CATALOGUE, UNPREPARED};
use crate::operand::Operand;

/// A masked launch has at most this many systems, which bounds the memory of its list.
const MOST_SYSTEMS: usize = 1 << 22;

/// Makes the lists for one batch kernel.
#[derive(Debug)]
pub(crate) struct Lister {
    block_systems: u32,
    function: OnceLock<Function>,
}

impl Lister {
    pub(crate) fn new(block_systems: u32) -> Self {
        Self { block_systems, function: OnceLock::new() }
    }

    /// The most blocks that one list serves.
    pub(crate) fn max_blocks(&self) -> usize {
        MOST_SYSTEMS / self.block_systems as usize
    }

    /// The words in the record of one block.
    pub(crate) fn record_len(&self) -> usize {
        self.block_systems as usize + 1
    }

    /// Its kernel, which is loaded on first use.
    pub(crate) fn load(&self, stream: &Stream) -> Result<&Function> {
        if let Some(function) = self.function.get() {
            return Ok(function);
        }
        check_not_capturing(stream, UNPREPARED)?;
        let function = stream.device().function_named(CATALOGUE, KERNEL)?;
        Ok(self.function.get_or_init(|| function))
    }

    /// Enqueues the making of the list for these `systems` of `mask`.
    ///
    /// # Safety
    /// The stream's GPU can reach the mask, and `list` has room for the record of each block.
    pub(crate) unsafe fn launch(
        &self,
        stream: &Stream,
        mask: &Operand<'_>,
        systems: Range<usize>,
        list: Arg<'_>,
    ) -> Result<()> {
        let mask = Operand { memory: mask.memory.moved(systems.start as isize), ..*mask };
        let (len, block_systems) = (systems.len() as u32, self.block_systems);
        let grid = Grid::new(len.div_ceil(WINDOW / block_systems * block_systems));
        let args = [mask.pointer(false)?, Arg::value(len), Arg::value(block_systems), list];
        // SAFETY: the kernel reads those entries of the mask, and writes those records.
        Ok(unsafe { stream.launch(self.load(stream)?, grid, &args) }?)
    }
}
