//! What passes only between lanesolve's own crates. It may change in any release.

pub use crate::builder::hints;
pub use crate::builder::wide::{
    await_copies, has_async_copies, is_aligned, is_null, load_aligned, start_copy, store_aligned,
    store_selected,
};
pub use crate::bundle::targets;
pub use crate::lanes::GroupHandle;
pub use crate::lanes::lockstep::{largest_key, lockstep_group, repeat_in_step, vote};
