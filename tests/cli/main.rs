//! The command line, run as users run it.

mod accuracy;
mod commands;
mod faults;
mod gpus;
mod harness;
mod market;
mod methods;
mod npy;
mod rectangular;
mod skipped;
mod spectral;
mod text;
