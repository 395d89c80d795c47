//! Turns a kernel's instructions into [`Op`]s. Every function here gives `None` for a form that it
//! does not know.

use std::sync::Arc;

use lanesolve_sim_core::{Ordering, Scope, Space};
use rustc_hash::FxHashMap;

use super::op::{Action, Class, Collective, Function, Op, Reference, Shuffle, Type, Update, Value};
use super::symbols::Symbols;
use super::syntax::{Entry, Instruction, Module, Operand};
use super::{Kernel, LineError, alu, layout};

pub(super) fn kernel<'a>(
    module: &'a Module<'a>,
    entry: &'a Entry<'a>,
    source: &Arc<str>,
) -> Result<Kernel, LineError> {
    let mut decoder = Decoder {
        sm: module.sm,
        symbols: Symbols::new(module, entry),
        labels: entry.labels.iter().copied().collect(),
        outputs: Vec::new(),
        inputs: Vec::new(),
    };
    let unknown = |it: &Instruction<'_>| (it.line, "unknown instruction or operand".to_owned());
    let ops = entry.instructions.iter().map(|it| decoder.op(it).ok_or_else(|| unknown(it)));
    let mut ops: Vec<Op> = ops.collect::<Result<_, _>>()?;
    let Symbols { info, data, constants, registers, .. } = decoder.symbols;
    find_used_bytes(&mut ops, registers.len());
    let (ops, registers) = layout::arrange(ops, registers.len());
    Ok(Kernel { info, ops, registers, constants, data, source: Arc::clone(source) })
}

/// LLVM pads a vector load with elements that the program never asked for. They go to registers
/// that nothing reads, so they are neither uninitialised reads nor races.
fn find_used_bytes(ops: &mut [Op], registers: usize) {
    let mut read = vec![false; registers];
    ops.iter().flat_map(Op::reads).for_each(|register| read[register] = true);
    for op in ops {
        let Action::Load(at, runs) = &mut op.action else { continue };
        let size = at.element.bytes();
        for index in (0..op.outputs.len()).filter(|&it| it == 0 || read[op.outputs[it] as usize]) {
            match runs.last_mut() {
                Some(run) if run.end == index * size => run.end += size,
                _ => runs.push(index * size..(index + 1) * size),
            }
        }
    }
}

struct Decoder<'a> {
    /// The compute capability that the module asks for.
    sm: u32,
    symbols: Symbols<'a>,
    labels: FxHashMap<&'a str, usize>,
    /// Those of the instruction in hand.
    outputs: Vec<u32>,
    inputs: Vec<Value>,
}

impl<'a> Decoder<'a> {
    fn op(&mut self, instruction: &Instruction<'a>) -> Option<Op> {
        let guard = match instruction.guard {
            Some((name, wanted)) => Some((self.symbols.register(name)?.0, wanted)),
            None => None,
        };
        let opcode: Vec<&str> = instruction.opcode.split('.').collect();
        let operands = &instruction.operands[..];
        let action = match opcode[0] {
            "ld" | "st" | "atom" | "red" => self.memory(&opcode, operands),
            "bar" | "barrier" | "shfl" | "vote" | "match" | "redux" => {
                self.meeting(&opcode, operands)
            }
            "cp" => self.copy(&opcode, operands),
            _ => self.other(&opcode, operands),
        }?;
        let (outputs, inputs) = (self.outputs.split_off(0), self.inputs.split_off(0));
        Some(Op { line: instruction.line, starts_block: false, guard, outputs, inputs, action })
    }

    fn operands(&mut self, outputs: &[Operand<'a>], inputs: &[Operand<'a>]) -> Option<()> {
        for output in outputs {
            self.outputs.push(self.symbols.output(output)?);
        }
        for input in inputs {
            self.inputs.push(self.symbols.input(input)?.0);
        }
        Some(())
    }

    fn compute(
        &mut self,
        (arity, compute): Function,
        output: &Operand<'a>,
        inputs: &[Operand<'a>],
    ) -> Option<Action> {
        self.operands(std::slice::from_ref(output), inputs)?;
        self.inputs.resize(4, Value::Register(0));
        (inputs.len() == arity).then_some(Action::Compute(compute))
    }

    fn other(&mut self, opcode: &[&str], operands: &[Operand<'a>]) -> Option<Action> {
        use Operand::{List, Name};
        match (opcode, operands) {
            (["bra"] | ["bra", "uni"], [Name(label)]) => {
                self.labels.get(label).copied().map(Action::Branch)
            }
            (["ret" | "exit"], []) => Some(Action::Exit),
            (["trap"], []) => Some(Action::Trap),
            (["membar", "gl"], []) => Some(Action::Fence(Ordering::AcqRel, Scope::Device)),
            (["membar" | "fence", level] | ["fence", "sc" | "acq_rel", level], []) => {
                fence(Ordering::AcqRel, level)
            }
            (["fence", "acquire", level], []) => fence(Ordering::Acquire, level),
            (["fence", "release", level], []) => fence(Ordering::Release, level),
            (["activemask", "b32"], [_]) => {
                self.operands(operands, &[]).map(|()| Action::ActiveMask)
            }
            (["call"] | ["call", "uni"], [List(result), Name("vprintf"), List(args)])
                if result.len() == 1 && args.len() == 2 =>
            {
                self.operands(result, args).map(|()| Action::Print)
            }
            (["mov", ty], [List(pieces), _]) if matches!(pieces.len(), 2 | 4) => {
                self.operands(pieces, &operands[1..])?;
                Some(Action::Unpack(Type::named(ty)?.bits / pieces.len() as u32))
            }
            (["mov", ty], [output, List(pieces)]) => {
                self.compute(alu::pack(Type::named(ty)?, pieces.len())?, output, pieces)
            }
            (["isspacep", space], [output, inputs @ ..]) => {
                self.compute(alu::is_space(space)?, output, inputs)
            }
            (_, [output, inputs @ ..]) => self.compute(alu::function(opcode)?, output, inputs),
            _ => None,
        }
    }

    fn meeting(&mut self, opcode: &[&str], operands: &[Operand<'a>]) -> Option<Action> {
        let collective = match (opcode, operands) {
            (["bar" | "barrier", rest @ ..], [Operand::Number(0)])
                if rest.first() != Some(&"warp") =>
            {
                return match rest.strip_prefix(&["cta"]).unwrap_or(rest) {
                    ["sync"] => Some(Action::BlockBarrier { aligned: opcode[0] == "bar" }),
                    ["sync", "aligned"] => Some(Action::BlockBarrier { aligned: true }),
                    _ => None,
                };
            }
            (["bar", "warp", "sync"], [_]) => {
                self.operands(&[], operands)?;
                return Some(Action::Collective(Collective::Barrier));
            }
            (["shfl", "sync", mode, "b32"], [_, _, _, _, _]) => Collective::Shuffle(match *mode {
                "idx" => Shuffle::Index,
                "up" => Shuffle::Up,
                "down" => Shuffle::Down,
                "bfly" => Shuffle::Butterfly,
                _ => return None,
            }),
            (["vote", "sync", "ballot", "b32"], [_, _, _]) => Collective::Ballot,
            (["vote", "sync", "all", "pred"], [_, _, _]) => Collective::All,
            (["vote", "sync", "any", "pred"], [_, _, _]) => Collective::Any,
            (["match", "any", "sync", ty], [_, _, _]) => Collective::Match(Type::named(ty)?),
            (["redux", "sync", "max", ty @ ("u32" | "s32")], [_, _, _]) if self.sm >= 80 => {
                Collective::Max(Type::named(ty)?)
            }
            _ => return None,
        };
        self.operands(operands[0].elements(), &operands[1..])?;
        (!self.outputs.is_empty()).then_some(Action::Collective(collective))
    }

    fn copy(&mut self, opcode: &[&str], operands: &[Operand<'a>]) -> Option<Action> {
        match (opcode, operands) {
            _ if self.sm < 80 => None,
            (["cp", "async", "wait_all"], []) => Some(Action::AwaitCopies),
            (["cp", "async", cache, "shared", "global"], [to, from, Operand::Number(bytes)])
                if matches!((*cache, bytes), ("ca", 4 | 8 | 16) | ("cg", 16)) =>
            {
                let ends = [self.end(to, Space::Shared)?, self.end(from, Space::Global)?];
                Some(Action::Copy(ends, *bytes as usize))
            }
            _ => None,
        }
    }

    /// One end of a copy.
    fn end(&mut self, address: &Operand<'a>, space: Space) -> Option<Reference> {
        let &Operand::Address(ref base, offset) = address else { return None };
        let (pointer, base) = self.symbols.input(base)?;
        self.inputs.push(pointer);
        let (space, element) = (Some(space), Type::B64);
        Some(Reference { space, base, offset, element, atomic: None, incoherent: false })
    }

    fn memory(&mut self, opcode: &[&str], operands: &[Operand<'a>]) -> Option<Action> {
        let [name, modifiers @ .., ty] = opcode else { return None };
        let element = Type::named(ty)?;
        let Modifiers { space, param, atomic, width, operation } = Modifiers::of(name, modifiers)?;
        let (outputs, address, values) = match (*name, operands) {
            ("ld", [outputs, address]) => (outputs.elements(), address, &[][..]),
            ("st" | "red", [address, values]) => (&[][..], address, values.elements()),
            ("atom", [output, address, values @ ..]) => (output.elements(), address, values),
            _ => return None,
        };
        let Operand::Address(base, offset) = address else { return None };
        if param && self.symbols.is_call_param(base) {
            let (copy, base) = (alu::function(&["mov", ty])?, std::slice::from_ref(&**base));
            return match (outputs, offset) {
                ([output], 0) => self.compute(copy, output, base),
                ([], 0) => self.compute(copy, &base[0], values),
                _ => None,
            };
        }
        let (pointer, base) = self.symbols.input(base)?;
        self.inputs.push(pointer);
        self.operands(outputs, values)?;
        let incoherent = modifiers.contains(&"nc");
        let reference = Reference { space, base, offset: *offset, element, atomic, incoherent };
        match (*name, operation, param) {
            ("ld", None, true) if outputs.len() == width => Some(Action::LoadParam(reference)),
            ("ld", None, false) if outputs.len() == width => {
                Some(Action::Load(reference, Vec::new()))
            }
            ("st", None, false) if values.len() == width => Some(Action::Store(reference)),
            ("atom" | "red", Some(operation), false)
                if width == 1 && values.len() == 1 + usize::from(operation == "cas") =>
            {
                self.inputs.resize(3, pointer);
                Some(Action::Atomic(reference, update(operation, element)?))
            }
            _ => None,
        }
    }
}

struct Modifiers<'a> {
    space: Option<Space>,
    param: bool,
    atomic: Option<(Ordering, Scope)>,
    /// Elements in a vector.
    width: usize,
    operation: Option<&'a str>,
}

impl<'a> Modifiers<'a> {
    fn of(name: &str, words: &[&'a str]) -> Option<Self> {
        let mut it = Self { space: None, param: false, atomic: None, width: 1, operation: None };
        let mut ordering = matches!(name, "atom" | "red").then_some(Ordering::Relaxed);
        let mut reach = Scope::Device;
        for &word in words {
            match word {
                "global" | "const" => it.space = Some(Space::Global),
                "shared" => it.space = Some(Space::Shared),
                "local" => it.space = Some(Space::Private),
                "param" => it.param = true,
                "v2" => it.width = 2,
                "v4" => it.width = 4,
                "v8" => it.width = 8,
                "relaxed" | "volatile" => ordering = Some(Ordering::Relaxed),
                "acquire" => ordering = Some(Ordering::Acquire),
                "release" => ordering = Some(Ordering::Release),
                "acq_rel" => ordering = Some(Ordering::AcqRel),
                "cta" | "gpu" | "sys" => reach = scope(word)?,
                // Hints for the caches.
                "weak" | "nc" | "ca" | "cg" | "cs" | "lu" | "wb" => {}
                _ if it.operation.is_none() => it.operation = Some(word),
                _ => return None,
            }
        }
        Some(Self { atomic: ordering.map(|ordering| (ordering, reach)), ..it })
    }
}

fn scope(level: &str) -> Option<Scope> {
    match level {
        "cta" => Some(Scope::Block),
        "gpu" | "sys" => Some(Scope::Device),
        _ => None,
    }
}

fn fence(ordering: Ordering, level: &str) -> Option<Action> {
    scope(level).map(|scope| Action::Fence(ordering, scope))
}

fn update(operation: &str, ty: Type) -> Option<Update> {
    Some(match operation {
        "add" if ty.class == Class::Float && ty.bits == 64 => {
            Box::new(|old, b, _| (f64::from_bits(old) + f64::from_bits(b)).to_bits())
        }
        // In single precision, an atomic sum flushes subnormals.
        _ if ty.class == Class::Float => return None,
        "add" => Box::new(|old, b, _| old.wrapping_add(b)),
        "and" => Box::new(|old, b, _| old & b),
        "or" => Box::new(|old, b, _| old | b),
        "xor" => Box::new(|old, b, _| old ^ b),
        "exch" => Box::new(|_, b, _| b),
        "cas" => Box::new(move |old, b, c| if old == b & ty.mask() { c } else { old }),
        "min" => Box::new(move |old, b, _| if ty.rank(b) < ty.rank(old) { b } else { old }),
        "max" => Box::new(move |old, b, _| if ty.rank(b) > ty.rank(old) { b } else { old }),
        "inc" => Box::new(move |old, b, _| if old >= ty.rank(b) { 0 } else { old + 1 }),
        _ => return None,
    })
}
