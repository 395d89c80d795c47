//! The refusal table, which the build, the runtime and the device header all read.

use std::fmt;

/// A kind of target that cannot run lane groups safely.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Refusal {
    /// The kind of target.
    pub what: &'static str,
    /// The names that select it. Every `sm_` below 70 selects [`Refusal::PRE_VOLTA`].
    pub names: &'static [&'static str],
    /// Why it cannot work.
    pub reason: &'static str,
    /// What works instead.
    pub remedy: &'static str,
}

impl Refusal {
    /// NVIDIA GPUs below sm_70.
    pub const PRE_VOLTA: Self = Self {
        what: "NVIDIA before Volta",
        names: &["sm_35", "sm_52", "sm_61"],
        reason: "it has no match instruction, so a lane group cannot find its lanes",
        remedy: "use sm_70 or later, or the CPU",
    };

    /// SPIR-V and the runtimes that take it.
    pub const SPIRV: Self = Self {
        what: "SPIR-V",
        names: &["spirv", "spirv64", "spir64", "amdgcnspirv", "level_zero", "opencl"],
        reason: "it has no standard way to stop a kernel whose lane group is incomplete",
        remedy: "use an NVIDIA target (sm_70 or later), an AMD target (such as gfx942) or the CPU",
    };

    /// Compilation for a device that is chosen later.
    pub const GENERIC: Self = Self {
        what: "generic mode",
        names: &["generic", "acpp-generic", "sscp"],
        reason: "the target is unknown when the code is generated, so no lane instruction can be \
                 chosen",
        remedy: "name the architecture (such as sm_80 or gfx942), as AdaptiveCpp's cuda and hip \
                 modes do",
    };

    /// GCC's OpenMP and OpenACC offloading.
    pub const GCC_OFFLOAD: Self = Self {
        what: "GCC offloading",
        names: &["nvptx-none", "gcc-offload"],
        reason: "it has no lane primitives",
        remedy: "offload with clang, CUDA or HIP, for sm_70 or later or an AMD target",
    };

    /// nvc++ without its CUDA mode. It applies only to the device header.
    pub const NVCXX: Self = Self {
        what: "nvc++ OpenMP or OpenACC without -cuda",
        names: &[],
        reason: "it has no lane primitives, and nor have its OpenACC parallel algorithms",
        remedy: "add -cuda, and use -stdpar=gpu without acc",
    };

    /// Every refusal.
    pub const ALL: &'static [Self] =
        &[Self::PRE_VOLTA, Self::SPIRV, Self::GENERIC, Self::GCC_OFFLOAD, Self::NVCXX];

    /// The refusal that applies to a target's or selector's name, if any.
    pub fn of(name: &str) -> Option<&'static Self> {
        let name = name.to_ascii_lowercase();
        let sm = name.strip_prefix("sm_").and_then(|number| number.parse::<u32>().ok());
        if sm.is_some_and(|sm| sm < 70) {
            return Some(&Self::PRE_VOLTA);
        }
        Self::ALL.iter().find(|refusal| refusal.names.contains(&name.as_str()))
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is not supported: {}; {}", self.what, self.reason, self.remedy)
    }
}

/// Why a name gives no target.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TargetError {
    /// The target is known, and cannot be supported.
    Refused {
        /// What was asked for.
        name: String,
        /// The reason and the remedy.
        refusal: &'static Refusal,
    },
    /// No target has this name.
    Unknown {
        /// What was asked for.
        name: String,
        /// The most similar name in the table.
        nearest: &'static str,
    },
}

impl fmt::Display for TargetError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused { name, refusal } => write!(f, "target {name:?} is refused: {refusal}"),
            Self::Unknown { name, nearest } => {
                write!(f, "unknown target {name:?}; the nearest known one is {nearest}")
            }
        }
    }
}

impl std::error::Error for TargetError {}
