//! What passes between lanesolve's own crates: a kernel's machine code and its calling convention.
//! It may change in any release, as may the fields `Kernel::binary` and `Target::arch`.

pub use crate::target::Arch;
use crate::{Reduction, Target};

/// The part of a [`Kernel`](crate::Kernel) that the runtime trusts. Safe code can neither make nor
/// copy one, so it cannot forge a kernel or alter a real one.
#[derive(Debug)]
#[non_exhaustive]
pub struct Binary {
    /// What it was compiled for.
    pub target: &'static Target,
    /// The caller's parameters. [`HIDDEN_PARAMS`] follow them.
    pub params: &'static [Param],
    /// The machine code.
    pub code: Code,
}

impl Binary {
    /// Vouches for machine code.
    ///
    /// # Safety
    ///
    /// `code` must be valid for `target`, take `params`, and suit every field of the kernel that
    /// holds it. If that kernel is named [`GRID_STATE_INIT`], safe functions launch it: it may then
    /// touch only the first [`GRID_STATE_BYTES`] of the grid's state.
    #[expect(unsafe_code, reason = "it states a promise, and does nothing unsafe")]
    pub const unsafe fn new(target: &'static Target, params: &'static [Param], code: Code) -> Self {
        Self { target, params, code }
    }
}

/// The code of one kernel.
#[derive(Clone, Copy, Debug)]
pub enum Code {
    /// A module for a GPU driver, in zlib format: PTX text without a final NUL, or a linked AMD
    /// code object.
    Module(&'static [u8]),
    /// CPU code in which one thread runs whole blocks, a lane in each vector element. `rank` is 0,
    /// and shared memory may hold anything.
    Vector(HostEntry),
    /// CPU code in which each lane is a thread. The `block_lanes` threads of a team must call it
    /// concurrently, for one block, with the same zeroed shared memory.
    Team(HostEntry),
}

/// Runs blocks `first_block..end_block` of a launch on the calling thread.
///
/// `args` has one slot per parameter, hidden ones included, with the value in its low bytes.
/// `rank` is the thread's lane in its team. `shared` has the kernel's `shared_bytes`, aligned
/// to [`HOST_SHARED_ALIGN`].
pub type HostEntry = unsafe extern "C" fn(
    args: *const u64,
    first_block: u32,
    end_block: u32,
    rank: u32,
    shared: *mut u8,
);

/// The alignment of the shared memory that a [`HostEntry`] is given.
pub const HOST_SHARED_ALIGN: usize = 64;

/// A kernel parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Param {
    /// For messages.
    pub name: &'static str,
    /// What an argument must be.
    pub kind: ParamKind,
}

/// The type of a kernel parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParamKind {
    /// A number, by value.
    Value(ScalarKind),
    /// The 64-bit address of numbers in global memory.
    Pointer(ScalarKind),
}

/// The types of numbers that cross a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum ScalarKind {
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
    /// A pair of `f32`. Buffers hold complex numbers, but no parameter has their type.
    C32,
    /// A pair of `f64`.
    C64,
}

/// What the runtime appends to the arguments of every launch:
///
/// - `fault`: a host-visible word, zero unless a kernel stores a [`Fault`](crate::Fault) in it;
/// - `grid`: the state of the grid barrier for a cooperative kernel, otherwise null;
/// - `blocks`: the size of the grid.
pub const HIDDEN_PARAMS: [Param; 3] = [
    Param { name: "fault", kind: ParamKind::Pointer(ScalarKind::U32) },
    Param { name: "grid", kind: ParamKind::Pointer(ScalarKind::U32) },
    Param { name: "blocks", kind: ParamKind::Value(ScalarKind::U32) },
];

/// The one-thread kernel, without parameters of its own, that initialises the state at `grid`.
/// Every image with a cooperative kernel has it, and no user's kernel may take its name.
pub const GRID_STATE_INIT: &str = "lanesolve_grid_init";

/// The part of a grid's state that [`GRID_STATE_INIT`] writes.
pub const GRID_STATE_BYTES: usize = 64;

/// The size of a grid's state: the barrier, then two 16-byte slots per block for collectives.
pub const fn grid_state_bytes(blocks: u32) -> usize {
    GRID_STATE_BYTES + 32 * blocks as usize
}

/// The name of the last parameter of a kernel that reduces a range for the runtime's reducer.
///
/// Such a kernel ends with five parameters that the reducer supplies:
///
/// | Parameter | Type | Meaning |
/// |---|---|---|
/// | `len` | `i64` | the number of terms |
/// | `span` | `i64` | a power of two: block b takes the terms from `b * span` on, and has one at least |
/// | `is_final` | `u32` | whether the terms are read from `partials` instead of being computed |
/// | `partials` | `*T` | the results of an earlier launch's blocks |
/// | this name | `*T` | receives each block's result |
pub const fn result_param(reduction: Reduction) -> &'static str {
    match reduction {
        Reduction::Sum => "sum",
        Reduction::Min => "min",
        Reduction::Max => "max",
    }
}
