//! Barriers and collectives. Each vendor supplies a handful of builtins in one file, and everything
//! else is written once in terms of them.

pub mod amdgcn;
mod arg_max;
mod collective;
mod grid;
mod group;
mod handle;
pub(crate) mod lockstep;
pub mod nvptx;
mod operator;
mod range;
mod team;
mod tree;

pub(crate) use amdgcn::Amd;
pub(crate) use grid::initialise_grid_state;
pub use group::{Barrier, LaneGroup, Member};
pub use handle::GroupHandle;
pub(crate) use nvptx::Nvidia;

use crate::Builder;
use crate::builder::Execution;

impl Builder {
    /// Blocks until every lane of the block has arrived. Everything that a lane did before happens
    /// before everything that any lane does after.
    pub fn sync_block(&self) {
        match self.execution {
            Execution::Warps(warp) => {
                self.stops.has_block_barrier.set(true);
                warp.sync_block(self);
            }
            Execution::Team => team::sync_block(self),
            // A vector's lanes run in lockstep.
            Execution::Vector => {}
        }
    }
}
