//! Calls in which only some systems are active. Nothing here knows an operation or its operands.
//!
//! | Where the data is | How the mask is obeyed |
//! |---|---|
//! | on the host, for the CPU | `host` gathers the active systems into the cache, and scatters the results |
//! | on a GPU | `list` has a kernel list the active systems, and the batch kernel follows that list |
//! | on the host, for a GPU | the pipeline copies only a `selection` of each chunk |

mod copy;
pub(crate) mod host;
pub(crate) mod list;
mod prefetch;
pub(crate) mod selection;
