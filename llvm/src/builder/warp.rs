//! What the builder needs of a GPU. `lanes/nvptx.rs` and `lanes/amdgcn.rs` supply it.

use super::{Builder, Ptr, Value};
use crate::ir::{Function, Ir, Raw};

/// A set of the lanes of a warp or wave, one bit each.
pub(crate) type Mask<'k> = Value<'k, u64>;

/// A GPU's builtins, under the same names for each vendor. AMD calls a warp a wave.
pub(crate) trait Warp: Sync {
    /// Makes `function` an entry point for blocks of `lanes` lanes.
    fn mark_kernel(&self, ir: &Ir, function: Function, lanes: u32);
    /// Lets the target load a kernel's parameters in its own way, by replacing the uses of their
    /// placeholders. Uses that it leaves get the function's parameters.
    fn load_params(&self, _ir: &Ir, _placeholders: &[Raw]) {}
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
    fn match_any<'k>(&self, key: Value<'k, u64>) -> Mask<'k>;
    fn is_private<'k>(&self, pointer: Ptr<'k, u32>) -> Value<'k, bool>;
    /// The lanes of `mask` in which `condition` holds.
    fn ballot<'k>(&self, mask: Mask<'k>, condition: Value<'k, bool>) -> Mask<'k>;
    /// Whether `condition` holds in some lane of `mask`.
    fn any<'k>(&self, mask: Mask<'k>, condition: Value<'k, bool>) -> Value<'k, bool> {
        self.ballot(mask, condition).ne(0)
    }
    /// The `word` of the lane `from`, which is in `mask`.
    fn shuffle<'k>(
        &self,
        mask: Mask<'k>,
        word: Value<'k, u32>,
        from: Value<'k, u32>,
    ) -> Value<'k, u32>;
    /// The largest `word` in the lanes of `mask`, if the target has one instruction for that.
    fn max<'k>(&self, _mask: Mask<'k>, _word: Value<'k, u32>) -> Option<Value<'k, u32>> {
        None
    }

    fn sync(&self, mask: Mask<'_>);
    fn sync_block(&self, k: &Builder);
    /// A release fence for the whole launch.
    fn release_fence(&self, k: &Builder);
    /// Prints a line, if the GPU can without a library of its vendor.
    fn print(&self, _k: &Builder, _line: &str) {}
}
