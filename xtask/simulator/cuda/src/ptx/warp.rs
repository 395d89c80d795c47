//! Runs one warp.
//!
//! Each live lane is in one place: a ready path, parked at a collective, or parked at the block's
//! barrier. A collective runs when all the live lanes of its mask are parked at one of its kind
//! with the same mask. Only barriers order memory; shuffles, votes and matches do not.

use lanesolve_sim_core::{Context, Finding, Kind, Launch, Pause, Place, Warp, lanes};

use super::Kernel;
use super::memory::Pending;
use super::op::{Action, Collective, Op, Registers, Row, SPECIALS, Shuffle};
use super::paths::{Path, Paths};

pub(super) struct Lanes<'a> {
    pub kernel: &'a Kernel,
    pub args: &'a [u8],
    pub registers: Registers<'a>,
    pub paths: Paths,
    pub copies: Vec<Pending>,
    /// The path that was running when the warp's turn ended.
    interrupted: Option<Path>,
    live: u32,
    at_collective: u32,
    at_barrier: u32,
    /// Of parked lanes: the instruction, the mask of members, and the value offered to them.
    parked: [usize; 32],
    members: [u32; 32],
    offered: Row,
}

impl Warp for Lanes<'_> {
    fn run(&mut self, context: &mut Context<'_>) -> Result<Pause, Finding> {
        if self.at_barrier == self.live {
            self.paths.loosen(context);
            lanes(self.live).for_each(|lane| self.paths.push(self.parked[lane] + 1, 1 << lane));
            self.at_barrier = 0;
        }
        while let Some(path) = self.interrupted.take().or_else(|| self.paths.pick(context)) {
            if context.should_yield() {
                self.interrupted = Some(path);
                return Ok(Pause::Yield);
            }
            self.follow(path, context)?;
        }
        self.pause()
    }
}

impl<'a> Lanes<'a> {
    pub(super) fn new(kernel: &'a Kernel, launch: &'a Launch, place: Place) -> Self {
        // A register that is read before it is written holds no friendly zero.
        let mut rows = vec![[0xa5a5_a5a5_a5a5_a5a5; 32]; kernel.registers];
        for lane in 0..32 {
            let thread = launch.thread_id(place.first_thread + lane);
            let shape = [thread, launch.block, place.block, launch.grid];
            let (own, below) = (1 << lane, (1 << lane) - 1);
            let position = [lane, own, below, below | own, !(below | own), !below];
            let values = shape.into_iter().flatten().chain(position);
            for (row, value) in rows[..SPECIALS.len()].iter_mut().zip(values) {
                row[lane as usize] = value.into();
            }
        }
        Self {
            kernel,
            args: &launch.args,
            registers: Registers { rows, constants: &kernel.constants },
            paths: Paths::default(),
            copies: Vec::new(),
            interrupted: Some(Path { pc: 0, lanes: place.lanes as u32 }),
            live: place.lanes as u32,
            at_collective: 0,
            at_barrier: 0,
            parked: [0; 32],
            members: [0; 32],
            offered: [0; 32],
        }
    }

    /// Runs a path until the next point at which others may run.
    fn follow(&mut self, path: Path, context: &mut Context<'_>) -> Result<(), Finding> {
        let Path { mut pc, lanes: all } = path;
        let mut result = [0; 32];
        loop {
            let op = &self.kernel.ops[pc];
            let active = match op.guard {
                None => all,
                Some((guard, wanted)) => {
                    let set =
                        (0..).zip(&self.registers[guard]).map(|(at, &it)| (it as u32 & 1) << at);
                    let set = set.fold(0, |mask, bit| mask | bit);
                    all & if wanted { set } else { !set }
                }
            };
            match &op.action {
                Action::Compute(compute) => {
                    compute([0, 1, 2, 3].map(|at| &self.registers[op.inputs[at]]), &mut result);
                    self.write(op.outputs[0], active, &result);
                }
                Action::Unpack(bits) => {
                    let whole = self.registers[op.inputs[0]];
                    for (index, &output) in (0..).zip(&op.outputs) {
                        self.write(output, active, &whole.map(|it| it >> (index * bits)));
                    }
                }
                Action::ActiveMask => self.write(op.outputs[0], active, &[active.into(); 32]),
                Action::LoadParam(at) => self.load_param(op, at, active)?,
                Action::Load(at, used) => self.load(op, (at, used), active, context)?,
                Action::Store(at) => self.store(op, at, active, context)?,
                Action::Atomic(at, update) => self.atomic(op, (at, update), active, context)?,
                Action::Copy(ends, len) => self.copy(op, (ends, *len), active, context)?,
                Action::AwaitCopies => self.await_copies(active, context)?,
                &Action::Fence(ordering, scope) => {
                    lanes(active).for_each(|lane| context.fence(lane, ordering, scope));
                }
                Action::Print => self.print(op, active)?,
                &Action::Goto(target) => {
                    self.paths.push(target, all);
                    return Ok(());
                }
                _ => {
                    context.retire();
                    if active != all && active != 0 {
                        self.paths.loosen(context);
                    }
                    self.paths.push(pc + 1, all & !active);
                    return self.leave(Path { pc, lanes: active }, context);
                }
            }
            context.retire();
            pc += 1;
            if self.kernel.ops[pc].starts_block && !self.paths.is_empty() {
                self.paths.push(pc, all);
                return Ok(());
            }
            if context.should_yield() {
                self.interrupted = Some(Path { pc, lanes: all });
                return Ok(());
            }
        }
    }

    #[inline]
    fn write(&mut self, register: u32, active: u32, values: &Row) {
        let row = &mut self.registers[register];
        // Lanes that have ended never look at their registers again.
        if active == self.live {
            *row = *values;
        } else {
            lanes(active).for_each(|lane| row[lane] = values[lane]);
        }
    }

    /// Runs an instruction after which lanes do not simply go on to the next.
    fn leave(&mut self, path: Path, context: &mut Context<'_>) -> Result<(), Finding> {
        let Path { pc, lanes: active } = path;
        let op = &self.kernel.ops[pc];
        let Some(first) = lanes(active).next() else { return Ok(()) };
        match op.action {
            Action::Branch(target) => {
                self.paths.push(target, active);
                return Ok(());
            }
            Action::Trap => {
                return Err(Finding::new(Kind::Trap, first, op.line, "the kernel trapped"));
            }
            Action::Exit => self.live &= !active,
            Action::BlockBarrier { .. } => {
                self.at_barrier |= active;
                lanes(active).for_each(|lane| self.parked[lane] = pc);
            }
            _ => {
                self.at_collective |= active;
                let masks = &self.registers[op.inputs[op.inputs.len() - 1]];
                let values = &self.registers[op.inputs[0]];
                for lane in lanes(active) {
                    let mask = masks[lane] as u32;
                    if mask >> lane & 1 == 0 {
                        let message = format!("the lane is not in its own mask {mask:#010x}");
                        return Err(Finding::new(Kind::BadMask, lane, op.line, message));
                    }
                    (self.parked[lane], self.members[lane]) = (pc, mask);
                    self.offered[lane] = values[lane];
                }
            }
        }
        self.meet(context)
    }

    fn parked_at(&self, lane: usize) -> &'a Op {
        &self.kernel.ops[self.parked[lane]]
    }

    fn collective(&self, lane: usize) -> Collective {
        match self.parked_at(lane).action {
            Action::Collective(collective) => collective,
            _ => unreachable!("the lane is parked at a collective"),
        }
    }

    fn agree(&self, a: usize, b: usize) -> bool {
        self.members[a] == self.members[b]
            && (self.parked[a] == self.parked[b] || self.collective(a) == self.collective(b))
    }

    /// Runs the collectives whose members have all arrived.
    fn meet(&mut self, context: &mut Context<'_>) -> Result<(), Finding> {
        let mut unseen = self.at_collective;
        while let Some(first) = lanes(unseen).next() {
            let group = self.members[first] & self.live;
            if group & !self.at_collective != 0 || !lanes(group).all(|it| self.agree(first, it)) {
                unseen &= unseen - 1;
                continue;
            }
            self.exchange(self.collective(first), group, context)?;
            unseen &= !group;
            self.at_collective &= !group;
            let pc = self.parked[first];
            let together = select(group, |lane| self.parked[lane] == pc);
            self.paths.push(pc + 1, together);
            lanes(group & !together).for_each(|it| self.paths.push(self.parked[it] + 1, 1 << it));
        }
        Ok(())
    }

    fn exchange(
        &mut self,
        collective: Collective,
        group: u32,
        context: &mut Context<'_>,
    ) -> Result<(), Finding> {
        if collective == Collective::Barrier {
            self.paths.loosen(context);
            context.warp_barrier(group);
            return Ok(());
        }
        let ballot = select(group, |lane| self.offered[lane] & 1 != 0);
        for lane in lanes(group) {
            let op = self.parked_at(lane);
            self.registers[op.outputs[0]][lane] = match collective {
                Collective::Shuffle(mode) => self.shuffle(mode, op, group, lane)?,
                Collective::Match(ty) => {
                    let key = |lane: usize| ty.extend(self.offered[lane]);
                    select(group, |other| key(other) == key(lane)).into()
                }
                Collective::Max(ty) => {
                    let values = lanes(group).map(|it| self.offered[it]);
                    values.max_by_key(|&it| ty.rank(it)).expect("the lane is a member")
                }
                Collective::All => (ballot == group).into(),
                Collective::Any => (ballot != 0).into(),
                _ => ballot.into(),
            };
        }
        Ok(())
    }

    fn shuffle(&mut self, mode: Shuffle, op: &Op, group: u32, lane: usize) -> Result<u64, Finding> {
        let [b, c] = [1, 2].map(|input| self.registers[op.inputs[input]][lane] as i32);
        let (own, b, segment) = (lane as i32, b & 31, c >> 8 & 31);
        let bound = own & segment | c & 31 & !segment;
        let source = match mode {
            Shuffle::Up => own - b,
            Shuffle::Down => own + b,
            Shuffle::Butterfly => own ^ b,
            Shuffle::Index => own & segment | b & !segment,
        };
        let valid = if mode == Shuffle::Up { source >= bound } else { source <= bound };
        let source = if valid { source as usize } else { lane };
        if group >> source & 1 == 0 {
            let message = format!("it reads lane {source}, but only lanes {group:#010x} take part");
            return Err(Finding::new(Kind::BadMask, lane, op.line, message));
        }
        if let Some(&predicate) = op.outputs.get(1) {
            self.registers[predicate][lane] = valid.into();
        }
        Ok(self.offered[source])
    }

    /// Why no lane can run.
    fn pause(&self) -> Result<Pause, Finding> {
        if let Some(lane) = lanes(self.at_collective).next() {
            let mask = self.members[lane];
            let arrived = |&it: &usize| self.at_collective >> it & 1 != 0 && self.agree(lane, it);
            let absent = lanes(mask & self.live).find(|it| !arrived(it)).expect("else it had run");
            let (line, own) = (self.parked_at(absent).line, self.members[absent]);
            let (kind, with) = match self.at_collective >> absent & 1 != 0 && own != mask {
                true => (Kind::BadMask, format!(" with mask {own:#010x}")),
                false => (Kind::Deadlock, String::new()),
            };
            let message = format!(
                "its mask {mask:#010x} has lane {absent}, which waits at line {line}{with}"
            );
            return Err(Finding::new(kind, lane, self.parked_at(lane).line, message));
        }
        let is_aligned = |&it: &usize| {
            matches!(self.parked_at(it).action, Action::BlockBarrier { aligned: true })
        };
        if let Some(lane) = lanes(self.live).find(is_aligned)
            && let Some(other) = lanes(self.live).find(|&it| self.parked[it] != self.parked[lane])
        {
            let line = self.parked_at(other).line;
            let message = format!("the barrier is aligned, but lane {other} is at line {line}");
            return Err(Finding::new(Kind::BadMask, lane, self.parked_at(lane).line, message));
        }
        Ok(if self.live == 0 { Pause::Exited } else { Pause::Barrier })
    }
}

/// The lanes of a mask that pass a test.
#[inline]
fn select(mask: u32, test: impl Fn(usize) -> bool) -> u32 {
    lanes(mask).fold(0, |selected, lane| selected | u32::from(test(lane)) << lane)
}
