//! The builder that a kernel's body writes to, and the indices of a lane and its block.

mod call;
mod control;
mod frame;
pub mod hints;
mod math;
mod memory;
mod scalar;
mod stop;
mod value;
mod vector;
mod warp;
pub(crate) mod wide;

use std::cell::{Cell, OnceCell};

pub use call::{Argument, Callback};
pub use control::Var;
use frame::Caller;
use lanesolve_abi::{Target, internals::ParamKind};
pub use memory::Ptr;
pub(crate) use scalar::{Class, bytes};
pub use scalar::{Int, Number, Real, Scalar};
use stop::Stops;
pub use value::{Operand, Value};
pub(crate) use warp::{Mask, Warp};

use crate::ir::{Ir, Raw};

/// What a lane is.
#[derive(Clone, Copy)]
pub(crate) enum Execution {
    /// A GPU thread.
    Warps(&'static dyn Warp),
    /// An element of a CPU vector.
    Vector,
    /// A thread of a CPU team.
    Team,
}

/// Writes one kernel for one target.
pub struct Builder {
    target: &'static Target,
    pub(crate) execution: Execution,
    block_lanes: u32,
    frame: frame::Frame,
    /// The number of the block.
    block: Cell<Option<Raw>>,
    /// The active lanes of a CPU vector, unless all are.
    mask: Cell<Option<Raw>>,
    shared_bytes: Cell<u32>,
    private_bytes: Cell<u32>,
    /// See [`hints::limit_registers`].
    register_limit: Cell<Option<u32>>,
    /// Whether the blocks meet at grid barriers.
    pub(crate) cooperative: Cell<bool>,
    pub(crate) stops: Stops,
    /// The state of a CPU team's block barrier.
    pub(crate) team_barrier: OnceCell<Raw>,
    // Last, since the handles above belong to it.
    pub(crate) ir: Ir,
}

/// What a launch must know of a kernel. Generating the kernel finds it out.
#[derive(Clone, Debug)]
pub(crate) struct Signature {
    pub(crate) params: Vec<(String, ParamKind)>,
    pub(crate) block_lanes: u32,
    pub(crate) shared_bytes: u32,
    pub(crate) is_team: bool,
    pub(crate) cooperative: bool,
}

impl Builder {
    /// Starts a function in the module.
    fn open(
        ir: Ir,
        target: &'static Target,
        (execution, block_lanes): (Execution, u32),
        caller: Caller,
    ) -> Self {
        Self {
            target,
            execution,
            block_lanes,
            frame: frame::Frame::open(&ir, caller),
            block: Cell::new(None),
            mask: Cell::new(None),
            shared_bytes: Cell::new(0),
            private_bytes: Cell::new(0),
            register_limit: Cell::new(None),
            cooperative: Cell::new(false),
            stops: Stops::default(),
            team_barrier: OnceCell::new(),
            ir,
        }
    }

    /// Adds to an empty module the entry point `symbol`, which runs `body` in every lane.
    pub(crate) fn generate(
        ir: Ir,
        target: &'static Target,
        (execution, block_lanes): (Execution, u32),
        symbol: &str,
        body: &dyn Fn(&Self),
    ) -> (Ir, Signature) {
        let is_gpu = matches!(execution, Execution::Warps(_));
        let caller = if is_gpu { Caller::Driver } else { Caller::Host };
        let k = Self::open(ir, target, (execution, block_lanes), caller);
        let run = |block: Value<'_, i32>| {
            k.block.set(Some(block.raw));
            body(&k);
        };
        match k.warp() {
            Some(warp) => run(warp.block(&k)),
            None => {
                let [first, end] = k.frame.host_blocks().map(|raw| Value::new(&k, raw, false));
                k.repeat(first, end, 1, run);
            }
        }
        k.close_stops();
        let signature = Signature {
            params: k.close_frame(symbol),
            block_lanes,
            shared_bytes: k.shared_bytes.get(),
            is_team: matches!(execution, Execution::Team),
            cooperative: k.cooperative.get(),
        };
        (k.ir, signature)
    }

    /// Adds to the module a C function, `symbol`, which returns what `body` gives.
    pub(crate) fn generate_export(
        ir: Ir,
        target: &'static Target,
        execution: Execution,
        symbol: &str,
        body: &dyn Fn(&Self) -> Option<Raw>,
    ) -> Ir {
        assert!(ir.module.get_function(symbol).is_none(), "two functions are named {symbol}");
        let k = Self::open(ir, target, (execution, 1), Caller::Foreign);
        let result = body(&k);
        k.close_stops();
        k.close_export(symbol, result);
        k.ir
    }

    /// The target that the kernel is being generated for.
    pub fn target(&self) -> &'static Target {
        self.target
    }

    /// The number of lanes in a block.
    #[track_caller]
    pub fn block_lanes(&self) -> u32 {
        assert!(!self.is_export(), "an export does not know its caller's block");
        self.block_lanes
    }

    /// [`block_lanes`](Self::block_lanes), if the lanes are the elements of a CPU vector.
    pub fn vector_lanes(&self) -> Option<u32> {
        matches!(self.execution, Execution::Vector).then_some(self.block_lanes)
    }

    /// The number of this lane's block in the launch.
    #[track_caller]
    pub fn block(&self) -> Value<'_, i32> {
        Value::new(
            self,
            self.block.get().expect("an export does not know its caller's block"),
            false,
        )
    }

    /// The number of this lane in its block.
    pub fn lane(&self) -> Value<'_, i32> {
        match self.execution {
            Execution::Warps(warp) => warp.thread(self),
            Execution::Vector => Value::new(self, self.ir.ints(32, 0..self.block_lanes), true),
            Execution::Team => Value::new(self, self.frame.host_rank(), true),
        }
    }

    /// The number of this lane in the launch.
    #[track_caller]
    pub fn grid_lane(&self) -> Value<'_, i64> {
        self.block().cast::<i64>() * i64::from(self.block_lanes) + self.lane().cast::<i64>()
    }

    /// The vendor's builtins, on a GPU.
    pub(crate) fn warp(&self) -> Option<&'static dyn Warp> {
        match self.execution {
            Execution::Warps(warp) => Some(warp),
            Execution::Vector | Execution::Team => None,
        }
    }

    /// Calls a target's intrinsic that has a result in each lane.
    pub(crate) fn builtin<T: Scalar>(&self, name: &str, args: &[Raw]) -> Value<'_, T> {
        let result = self.ir.call(name, Some(self.type_of::<T>(false)), args);
        Value::new(self, result.expect("it has a result"), true)
    }
}
