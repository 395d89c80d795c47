//! What passes only between lanesolve's own crates. It may change in any release.

pub use crate::bundle::targets;
