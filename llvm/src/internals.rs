//! What passes only between lanesolve's own crates. It may change in any release.

pub use crate::builder::hints;
pub use crate::bundle::targets;
pub use crate::lanes::GroupHandle;
