//! What the simulator can find wrong with a kernel.

use std::fmt;

/// A mistake that ends a launch and poisons its device.
#[derive(Debug)]
pub struct Finding(pub(crate) Box<Details>);

#[derive(Debug)]
pub(crate) struct Details {
    pub kind: Kind,
    pub lane: usize,
    pub site: u32,
    pub message: String,
    /// The other instruction of a race.
    pub earlier_site: Option<u32>,
}

impl Finding {
    /// A finding in `lane` of the running warp, at the instruction `site`.
    #[cold]
    pub fn new(kind: Kind, lane: usize, site: u32, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, lane, site, message: message.into(), earlier_site: None }))
    }
}

/// The kinds of finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Two conflicting accesses, neither of which happens before the other.
    Race,
    /// An access outside every allocation.
    OutOfRange,
    /// An address that is no multiple of the access's alignment.
    Misaligned,
    /// A read of something that was never written.
    Uninitialised,
    /// A lane instruction or barrier with the wrong members.
    BadMask,
    /// Lanes that wait, or spin, for ever.
    Deadlock,
    /// The kernel's own trap.
    Trap,
    /// An instruction that the front end does not know.
    Unsupported,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Race => "data race",
            Self::OutOfRange => "out-of-range access",
            Self::Misaligned => "misaligned access",
            Self::Uninitialised => "uninitialised read",
            Self::BadMask => "bad mask",
            Self::Deadlock => "deadlock",
            Self::Trap => "trap",
            Self::Unsupported => "unknown instruction",
        })
    }
}
