//! The embedded kernels, and which of them can do a task. The generator's `task` module states
//! the tags and parameters that they all share.

use lanesolve_runtime::Device;
use lanesolve_runtime::abi::{Bundle, Image, Kernel};

use crate::Scalar;

/// Every image of this build.
pub static CATALOGUE: &Bundle = lanesolve_runtime::include_bundle!("catalogue");

/// Declares [`Task`] and all that lists its variants.
macro_rules! tasks {
    ($($(#[$doc:meta])* $task:ident,)*) => {
        /// What a kernel can be asked to do.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[allow(missing_docs, reason = "each is the solver's method of that name")]
        pub enum Task {
            $($(#[$doc])* $task,)*
        }

        impl Task {
            pub(crate) const COUNT: usize = [$(Self::$task),*].len();

            /// Every task.
            pub const ALL: [Self; Self::COUNT] = [$(Self::$task),*];

            /// The tag of the kernels that can do it.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$task => stringify!($task),)*
                }
            }
        }
    };
}

tasks! {
    /// `solve`, for one right-hand side.
    SolveOne,
    Solve,
    SolveTransposed,
    Factor,
    /// `substitute`, for one right-hand side.
    SubstituteOne,
    Substitute,
    SubstituteTransposed,
    Inverse,
    Determinant,
    LogDeterminant,
    Rcond,
}

impl Task {
    /// The special case of this task for `nrhs` right-hand sides, or else itself.
    pub(crate) fn narrowed(self, nrhs: usize) -> Self {
        match (self, nrhs) {
            (Self::Solve, 1) => Self::SolveOne,
            (Self::Substitute, 1) => Self::SubstituteOne,
            _ => self,
        }
    }

    /// The task of which this is a special case.
    fn general(self) -> Option<Self> {
        match self {
            Self::SolveOne => Some(Self::Solve),
            Self::SubstituteOne => Some(Self::Substitute),
            _ => None,
        }
    }

    /// Roughly the floating-point operations for one system.
    #[inline]
    pub(crate) fn flops(self, n: usize, nrhs: usize) -> u64 {
        let (n, nrhs) = (n as u64, nrhs as u64);
        let factor = 2 * n * n * n / 3;
        let substitute = nrhs.saturating_mul(2 * n * n);
        match self {
            Self::SubstituteOne | Self::Substitute | Self::SubstituteTransposed => substitute,
            Self::Rcond => 4 * factor,
            _ => substitute.saturating_add(factor),
        }
    }
}

/// The kernels of `image` that can do `task` at order `n` on `device`, best first, each with the
/// value of its `task` parameter. Kernels for any number of right-hand sides follow those for one.
pub(crate) fn fitting<T: Scalar>(
    device: &Device,
    image: &'static Image,
    task: Task,
    n: usize,
) -> impl Iterator<Item = (&'static Kernel, u32)> {
    let facts = device.facts();
    let fits = move |kernel: &Kernel| {
        let orders = kernel.tag("min_n")? as usize..=kernel.tag("max_n")? as usize;
        Some(
            kernel.tag("bytes")? as usize == size_of::<T>()
                && orders.contains(&n)
                && kernel.block_lanes <= facts.max_block_lanes
                && kernel.shared_bytes <= facts.max_shared_bytes,
        )
    };
    let tasks = [Some(task), task.general()];
    tasks.into_iter().flatten().flat_map(move |task| {
        let kernels = image.kernels.iter().filter(move |kernel| fits(kernel) == Some(true));
        kernels.filter_map(move |kernel| Some((kernel, kernel.tag(task.name())?)))
    })
}
