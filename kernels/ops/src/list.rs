//! The list of active systems, through which a GPU's kernels obey a mask.
//!
//! A small kernel, [`KERNEL`], turns the mask into a *record* for each block of the batch kernel's
//! launch. A record is `1 + Key::systems` words: the number of systems that the block works on, and
//! then how far each lies from the block's usual first system. The active systems of a [`WINDOW`]
//! fill the window's first blocks, and its other blocks have nothing to do.

/// The name of the kernel that makes the list. Each of its blocks takes one window.
///
/// | Parameter | Type | Meaning |
/// |---|---|---|
/// | `mask` | `*i32` | from the launch's first system on |
/// | `systems` | `u32` | the systems of the launch |
/// | `block_systems` | `u32` | the batch kernel's [`Key::systems`](crate::Key::systems) |
/// | `list` | `*i32` | receives the records |
pub const KERNEL: &str = "list_active";

/// A window has as many whole blocks as this many systems allow.
pub const WINDOW: u32 = 4096;
