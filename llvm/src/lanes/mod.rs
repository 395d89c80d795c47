//! How lanes meet. Each vendor supplies a handful of builtins in one file; everything else is
//! derived from them once.

pub mod amdgcn;
mod arg_max;
mod collective;
mod grid;
mod group;
mod handle;
mod merge;
pub mod nvptx;
mod range;
mod stop;
mod team;
mod tree;

pub(crate) use amdgcn::Amd;
pub(crate) use grid::grid_state_init;
pub use group::{Barrier, LaneGroup, Member};
pub use handle::GroupHandle;
pub(crate) use nvptx::Nvidia;
pub(crate) use stop::Stops;

use crate::builder::Execution;
use crate::ir::{Function, Ir, Raw};
use crate::{Builder, Ptr, Value};

/// A set of the lanes of a warp or wave, one bit each.
type Mask<'k> = Value<'k, u64>;

/// A GPU's builtins, in a neutral vocabulary.
pub(crate) trait Warp: Sync {
    /// Makes `function` an entry point for blocks of `lanes` lanes.
    fn mark_kernel(&self, ir: &Ir, function: Function, lanes: u32);
    /// May serve the uses of these placeholders, one for each of a kernel's parameters in their
    /// order, in a better way than the function's own parameters would.
    fn receive_params(&self, _ir: &Ir, _placeholders: &[Raw]) {}
    /// The bytes of shared memory that a module may declare.
    fn shared_limit(&self) -> u32;
    /// The bytes of private memory that a lane has on every chip.
    fn private_limit(&self) -> u32;
    /// LLVM's name for the scope that holds a whole launch.
    fn device_scope(&self) -> &'static str;

    fn block<'k>(&self, k: &'k Builder) -> Value<'k, i32>;
    fn thread<'k>(&self, k: &'k Builder) -> Value<'k, i32>;
    fn lane_in_warp<'k>(&self, k: &'k Builder) -> Value<'k, u32>;

    /// The lanes that are running together with this one and hold the same key.
    fn peers<'k>(&self, key: Value<'k, u64>) -> Mask<'k>;
    fn is_private<'k>(&self, pointer: Ptr<'k, u32>) -> Value<'k, bool>;
    /// The lanes of `mask` in which `condition` holds.
    fn ballot<'k>(&self, mask: Mask<'k>, condition: Value<'k, bool>) -> Mask<'k>;
    /// The `word` of the lane `from`, which is in `mask`.
    fn shuffle<'k>(
        &self,
        mask: Mask<'k>,
        word: Value<'k, u32>,
        from: Value<'k, u32>,
    ) -> Value<'k, u32>;

    fn sync(&self, mask: Mask<'_>);
    fn sync_block(&self, k: &Builder);
    /// A release fence for the whole launch.
    fn publish(&self, k: &Builder);
}

impl Builder {
    /// Blocks until every lane of the block has arrived. Everything that a lane did before happens
    /// before everything that any lane does after.
    pub fn sync_block(&self) {
        match self.execution {
            Execution::Warps(warp) => {
                self.stops.others_would_wait();
                warp.sync_block(self);
            }
            Execution::Team => team::sync_block(self),
            // A vector's lanes take every statement together.
            Execution::Vector => {}
        }
    }
}
