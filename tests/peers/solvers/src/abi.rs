//! How the benchmark calls a peer. Both sides compile this file, and `cpp/job.h` mirrors it.

#![allow(dead_code, reason = "each side constructs only some of it")]

use std::ffi::c_void;

/// A solver to compare with, or a floor: work that no solver can avoid.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub enum Peer {
    Eigen,
    OpenBlas,
    Nalgebra,
    Faer,
    Textbook,
    MemoryPass,
    FmaPeak,
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub enum Operation {
    /// `x` from `a` and `b`, with one right-hand side.
    Solve,
    /// The same with six.
    SolveSix,
    /// The factors of `a` into `x`, and `pivots` in the peer's own convention.
    Factor,
    /// `x` from such factors in `a`, their `pivots`, and one right-hand side.
    Substitute,
    /// The inverse of `a` into `x`.
    Inverse,
}

/// Packed systems. The textbook loop reads them by rows, and the libraries by columns.
#[repr(C)]
pub struct Job {
    pub n: usize,
    pub systems: usize,
    pub a: *const c_void,
    pub b: *const c_void,
    pub x: *mut c_void,
    pub pivots: *mut i32,
}

/// Does one operation for a job whose arrays have that operation's sizes. Inputs are preserved.
pub type Routine = unsafe extern "C" fn(&Job);

/// The export `peer_routine`: a peer's routine for scalars of `bytes` at order `n`, if it has one.
pub type Find = extern "C" fn(Peer, Operation, bytes: usize, n: usize) -> Option<Routine>;
