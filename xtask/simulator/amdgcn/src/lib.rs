//! The simulator's front end for linked AMD code objects, from gfx9 to gfx12.
//!
//! [`CodeObject::parse`] has LLVM disassemble each kernel, and [`CodeObject::load`] decodes that
//! text once into the form that waves run. An instruction or a modifier that is not known here
//! fails the load, whether or not it would be reached.

mod access;
mod arithmetic;
mod disassembler;
mod float;
mod function;
mod instruction;
mod kernel;
mod object;
mod operation;
mod ordering;
mod processor;
mod program;
mod registers;
mod syntax;
mod transfer;
mod wave;

pub use disassembler::Line;
pub use object::{CodeObject, Listing};
pub use processor::{Generation, runs_on};
