//! Prepares decoded instructions for running.
//!
//! Blocks are put in an order where a block follows all that lead to it, and a loop precedes its
//! exits, so that running the lanes that are furthest behind makes them reconverge. Then PTX's
//! thousands of virtual registers are folded onto as many rows as are ever live together.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use super::op::{Action, Op, SPECIALS, Value};

/// Gives the instructions in their new order, and the number of rows that they need.
pub(super) fn arrange(mut ops: Vec<Op>, registers: usize) -> (Vec<Op>, usize) {
    ops.push(added(Action::Exit, ops.last().map_or(1, |op| op.line)));
    let mut ops = reorder(ops);
    let rows = fold_registers(&mut ops, registers);
    (ops, rows)
}

fn added(action: Action, line: u32) -> Op {
    Op { line, starts_block: false, guard: None, outputs: Vec::new(), inputs: Vec::new(), action }
}

fn target(op: &Op) -> Option<usize> {
    match op.action {
        Action::Branch(target) | Action::Goto(target) => Some(target),
        _ => None,
    }
}

fn falls_through(op: &Op) -> bool {
    op.guard.is_some() || target(op).is_none() && !matches!(op.action, Action::Exit | Action::Trap)
}

struct Graph {
    blocks: Vec<Range<usize>>,
    successors: Vec<Vec<usize>>,
    predecessors: Vec<Vec<usize>>,
}

impl Graph {
    fn of(ops: &[Op]) -> Self {
        let mut starts = vec![0, ops.len()];
        for (index, op) in ops.iter().enumerate() {
            starts.extend(target(op));
            starts.extend((target(op).is_some() || !falls_through(op)).then_some(index + 1));
        }
        starts.sort_unstable();
        starts.dedup();
        let blocks: Vec<_> = starts.windows(2).map(|pair| pair[0]..pair[1]).collect();
        let after = |block: &Range<usize>| {
            let last = &ops[block.end - 1];
            let next = target(last).into_iter().chain(falls_through(last).then_some(block.end));
            next.map(|op| starts.partition_point(|&start| start < op)).collect()
        };
        let successors: Vec<Vec<usize>> = blocks.iter().map(after).collect();
        let mut predecessors = vec![Vec::new(); blocks.len()];
        for (block, successors) in successors.iter().enumerate() {
            successors.iter().for_each(|&next| predecessors[next].push(block));
        }
        Self { blocks, successors, predecessors }
    }

    /// The reachable blocks in reverse postorder, where earlier successors come later.
    fn order(&self) -> Vec<usize> {
        let mut seen = vec![false; self.blocks.len()];
        let (mut order, mut stack) = (Vec::new(), vec![0]);
        while let Some(&block) = stack.last() {
            seen[block] = true;
            match self.successors[block].iter().find(|&&next| !seen[next]) {
                Some(&next) => stack.push(next),
                None => order.extend(stack.pop()),
            }
        }
        order.reverse();
        order
    }

    /// How many loops hold each block.
    fn depths(&self) -> Vec<u32> {
        let order = self.order();
        let mut rank = vec![None; self.blocks.len()];
        order.iter().enumerate().for_each(|(at, &block)| rank[block] = Some(at));
        let mut depths = vec![0; self.blocks.len()];
        let mut last_header = vec![None; self.blocks.len()];
        for header in order {
            let mut body = self.predecessors[header].clone();
            while let Some(block) = body.pop() {
                if rank[block] >= rank[header] && last_header[block].replace(header) != Some(header)
                {
                    depths[block] += 1;
                    body.extend(&self.predecessors[block]);
                }
            }
        }
        depths
    }
}

fn reorder(ops: Vec<Op>) -> Vec<Op> {
    let mut graph = Graph::of(&ops);
    let depths = graph.depths();
    graph.successors.iter_mut().for_each(|next| next.sort_by_key(|&block| depths[block]));
    let order = graph.order();
    let mut moved = vec![0; ops.len()];
    let mut old: Vec<Option<Op>> = ops.into_iter().map(Some).collect();
    let mut ops: Vec<Op> = Vec::new();
    for (at, &block) in order.iter().enumerate() {
        let (range, start) = (graph.blocks[block].clone(), ops.len());
        moved[range.start] = start;
        ops.extend(old[range.clone()].iter_mut().filter_map(Option::take));
        ops[start].starts_block = true;
        let last = &ops[ops.len() - 1];
        if falls_through(last) && order.get(at + 1) != Some(&(block + 1)) {
            ops.push(added(Action::Goto(range.end), last.line));
        }
    }
    for op in &mut ops {
        if let Action::Branch(target) | Action::Goto(target) = &mut op.action {
            *target = moved[*target];
        }
    }
    ops
}

/// For each register, the span of instructions outside which it is dead.
fn lifetimes(ops: &[Op], registers: usize) -> Vec<Option<(usize, usize)>> {
    let graph = Graph::of(ops);
    let mut spans = vec![None; registers];
    let mut cover = |register: usize, at: usize| {
        let (first, last) = spans[register].unwrap_or((at, at));
        spans[register] = Some((at.min(first), at.max(last)));
    };
    // By register: the blocks that read it before writing it, and those that overwrite it.
    let mut readers = vec![Vec::new(); registers];
    let mut writers = vec![Vec::new(); registers];
    for (block, range) in graph.blocks.iter().enumerate() {
        for (at, op) in range.clone().zip(&ops[range.clone()]) {
            for register in op.reads() {
                cover(register, at);
                if writers[register].last() != Some(&block) {
                    readers[register].push(block);
                }
            }
            for register in op.outputs.iter().map(|&it| it as usize) {
                cover(register, at);
                writers[register].extend(op.guard.is_none().then_some(block));
            }
        }
    }
    let mut visited = vec![0; graph.blocks.len()];
    for (register, mut live) in readers.into_iter().enumerate().skip(SPECIALS.len()) {
        while let Some(block) = live.pop() {
            if std::mem::replace(&mut visited[block], register) == register {
                continue;
            }
            cover(register, graph.blocks[block].start);
            for &earlier in &graph.predecessors[block] {
                cover(register, graph.blocks[earlier].end - 1);
                live.extend(writers[register].binary_search(&earlier).is_err().then_some(earlier));
            }
        }
    }
    spans
}

fn fold_registers(ops: &mut [Op], registers: usize) -> usize {
    let spans = lifetimes(ops, registers).into_iter().enumerate().skip(SPECIALS.len());
    let mut spans: Vec<_> = spans.filter_map(|(register, span)| Some((span?, register))).collect();
    spans.sort_unstable();
    let mut rows: Vec<u32> = (0..registers as u32).collect();
    let mut taken = BinaryHeap::new();
    for ((first, last), register) in spans {
        rows[register] = match taken.peek() {
            Some(&Reverse((until, row))) if until < first => {
                taken.pop();
                row
            }
            _ => (SPECIALS.len() + taken.len()) as u32,
        };
        taken.push(Reverse((last, rows[register])));
    }
    for op in ops {
        let inputs = op.inputs.iter_mut().filter_map(|input| match input {
            Value::Register(register) => Some(register),
            Value::Constant(_) => None,
        });
        let guard = op.guard.iter_mut().map(|guard| &mut guard.0);
        inputs.chain(guard).chain(&mut op.outputs).for_each(|it| *it = rows[*it as usize]);
    }
    SPECIALS.len() + taken.len()
}
