//! The PTX front end: the part of the instruction set that LLVM emits for straightforward kernels.
//!
//! A module is parsed (`syntax`), each kernel decoded (`decode`, `alu`) and laid out (`layout`),
//! all when it is loaded. Whatever is not understood, down to a modifier, is an error then.

mod alu;
mod decode;
mod float;
mod layout;
mod lex;
mod memory;
mod op;
mod paths;
mod symbols;
mod syntax;
mod warp;

use std::sync::Arc;

use lanesolve_sim_core::{KernelInfo, Launch, Place, Program, Warp};

/// A decoded module.
pub struct Module {
    /// Its ISA version: 63 is 6.3.
    pub version: u32,
    /// The least compute capability that it runs on: 70 is 7.0.
    pub sm: u32,
    /// Its kernels.
    pub kernels: Vec<Arc<dyn Program>>,
}

impl Module {
    /// Decodes PTX, or says which line is not understood.
    pub fn decode(text: &str) -> Result<Self, String> {
        let source: Arc<str> = text.into();
        let locate = |(line, error)| format!("{error}\n  at {}", quote(text, line));
        let module = syntax::parse(text).map_err(locate)?;
        let mut kernels: Vec<Arc<dyn Program>> = Vec::new();
        for entry in &module.entries {
            kernels.push(Arc::new(decode::kernel(&module, entry, &source).map_err(locate)?));
        }
        Ok(Self { version: module.version, sm: module.sm, kernels })
    }
}

/// A line's number, and what is wrong with it.
type LineError = (u32, String);

struct Kernel {
    info: KernelInfo,
    ops: Vec<op::Op>,
    registers: usize,
    constants: Vec<op::Row>,
    /// The module's variables, which are read-only, at [`memory::DATA`].
    data: Vec<u8>,
    source: Arc<str>,
}

impl Program for Kernel {
    fn info(&self) -> &KernelInfo {
        &self.info
    }

    fn warp<'a>(&'a self, launch: &'a Launch, place: Place) -> Box<dyn Warp + 'a> {
        Box::new(warp::Lanes::new(self, launch, place))
    }

    fn describe(&self, site: u32) -> String {
        quote(&self.source, site)
    }
}

fn quote(text: &str, line: u32) -> String {
    let words = text.lines().nth(line as usize - 1).unwrap_or_default().split_whitespace();
    format!("line {line}: {}", words.collect::<Vec<_>>().join(" ").escape_debug())
}
