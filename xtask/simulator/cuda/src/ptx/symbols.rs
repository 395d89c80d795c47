//! What the names in a kernel stand for: registers, and the addresses of variables.

use lanesolve_sim_core::{Gpu, KernelInfo, Param};
use rustc_hash::FxHashMap;

use super::memory::DATA;
use super::op::{Row, SPECIALS, Type, Value};
use super::syntax::{Entry, Module, Operand, Variable};

#[derive(Default)]
pub(super) struct Symbols<'a> {
    pub info: KernelInfo,
    pub data: Vec<u8>,
    pub constants: Vec<Row>,
    constant_numbers: FxHashMap<u64, u32>,
    addresses: FxHashMap<&'a str, u64>,
    /// Registers, and the parameters of calls, which serve as registers too.
    declared: Vec<&'a Variable<'a>>,
    pub registers: FxHashMap<&'a str, (u32, Type)>,
}

/// Takes room for a variable at the end of a space, and gives its offset.
fn place(variable: &Variable<'_>, end: &mut usize) -> usize {
    let offset = end.next_multiple_of(variable.align);
    *end = offset + variable.bytes;
    offset
}

impl<'a> Symbols<'a> {
    pub(super) fn new(module: &'a Module<'a>, entry: &'a Entry<'a>) -> Self {
        let mut symbols = Self::default();
        symbols.registers.extend(SPECIALS.into_iter().zip((0..).map(|at| (at, Type::B64))));
        let (mut args, mut shared, mut private, mut data) = (0, 0, 0, 0);
        let mut params = Vec::new();
        for param in &entry.params {
            let offset = place(param, &mut args);
            params.push(Param { offset, size: param.bytes });
            symbols.addresses.insert(param.name, offset as u64);
        }
        let operands = || entry.instructions.iter().flat_map(|it| &it.operands);
        let used = module.variables.iter().filter(|it| operands().any(|op| op.mentions(it.name)));
        let mut variables: Vec<_> = used.chain(&entry.variables).collect();
        // Dynamic shared memory has no size, and follows the rest.
        variables.sort_by_key(|variable| variable.bytes == 0);
        for variable in variables {
            let address = match variable.space {
                ".shared" => place(variable, &mut shared) as u64,
                ".local" => place(variable, &mut private) as u64,
                ".global" | ".const" => {
                    let offset = place(variable, &mut data);
                    symbols.data.resize(offset, 0);
                    symbols.data.extend(&variable.initial);
                    symbols.data.resize(data, 0);
                    DATA + offset as u64
                }
                _ => {
                    symbols.declared.push(variable);
                    continue;
                }
            };
            symbols.addresses.insert(variable.name, address);
        }
        symbols.info = KernelInfo {
            name: entry.name.to_owned(),
            params,
            warp_lanes: 32,
            lockstep: false,
            shared_bytes: shared as u32,
            private_bytes: private as u32,
            max_block_lanes: entry.max_threads.unwrap_or(Gpu::MAX_BLOCK_LANES),
        };
        symbols
    }

    /// The number and type of a declared register. `_` discards what is written to it.
    pub(super) fn register(&mut self, name: &'a str) -> Option<(u32, Type)> {
        if let Some(&known) = self.registers.get(name) {
            return Some(known);
        }
        let declares = |it: &&&Variable<'_>| match (it.family, name.strip_prefix(it.name)) {
            (Some(count), Some(number)) => number.parse().is_ok_and(|number: u64| number < count),
            (None, rest) => rest == Some(""),
            _ => false,
        };
        let ty = if name == "_" { Type::B64 } else { self.declared.iter().find(declares)?.ty };
        let register = (self.registers.len() as u32, ty);
        self.registers.insert(name, register);
        Some(register)
    }

    pub(super) fn output(&mut self, operand: &Operand<'a>) -> Option<u32> {
        let Operand::Name(name) = operand else { return None };
        self.register(name).map(|it| it.0).filter(|&number| number as usize >= SPECIALS.len())
    }

    pub(super) fn input(&mut self, operand: &Operand<'a>) -> Option<(Value, Type)> {
        let number = match *operand {
            Operand::Number(number) => number,
            Operand::Name("WARP_SZ") => 32,
            Operand::Name(name) => match self.addresses.get(name) {
                Some(&address) => address,
                None => return self.register(name).map(|(at, ty)| (Value::Register(at), ty)),
            },
            _ => return None,
        };
        let index = self.constant_numbers.entry(number).or_insert_with(|| {
            self.constants.push([number; 32]);
            self.constants.len() as u32 - 1
        });
        Some((Value::Constant(*index), Type::B64))
    }

    /// Whether this is the name of an argument or result of a call.
    pub(super) fn is_call_param(&self, operand: &Operand<'_>) -> bool {
        self.declared.iter().any(|it| it.space == ".param" && operand.mentions(it.name))
    }
}
