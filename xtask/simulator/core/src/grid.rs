//! Runs a launch: blocks start in a seeded order, and the resident warps take seeded turns.

use crate::context::{History, Machine, Turn};
use crate::memory::Store;
use crate::order::{Clocks, WarpId};
use crate::program::unflatten;
use crate::{Context, Finding, Kind, Launch, Pause, Place, Program, Warp};

/// A warp is stuck when it has run this many instructions while memory has not changed.
const STUCK: u64 = 1 << 24;
/// What one fruitless atomic access counts for, so that spin loops are found soon.
const POLL: u64 = STUCK / 4096;

struct Slot<'a> {
    warp: Box<dyn Warp + 'a>,
    private: Store<Vec<u8>>,
    state: Pause,
    /// Its work since the launch's `progress`-th change.
    idle: u64,
    progress: u64,
}

struct Block<'a> {
    index: u32,
    slots: Vec<Slot<'a>>,
    clocks: Vec<Clocks>,
    shared: Store<Vec<u8>>,
    history: History,
}

impl<'a> Block<'a> {
    fn new(program: &'a dyn Program, launch: &'a Launch, index: u32) -> Self {
        let info = program.info();
        let warps = 0..launch.block_lanes().div_ceil(info.warp_lanes);
        let slot = |warp| {
            let first_thread = warp * info.warp_lanes;
            let lanes = u64::MAX >> (64 - info.warp_lanes.min(launch.block_lanes() - first_thread));
            let place = Place { block: unflatten(index, launch.grid), first_thread, lanes };
            let private = Store::small((info.private_bytes * info.warp_lanes) as usize);
            let warp = program.warp(launch, place);
            Slot { warp, private, state: Pause::Yield, idle: 0, progress: 0 }
        };
        let threads = if info.lockstep { 1 } else { info.warp_lanes as usize };
        Self {
            index,
            slots: warps.clone().map(slot).collect(),
            clocks: warps.map(|warp| Clocks::new(WarpId::new(index, warp), threads)).collect(),
            shared: Store::small((info.shared_bytes + launch.dynamic_shared_bytes) as usize),
            history: History::default(),
        }
    }

    fn runnable(&self) -> impl Iterator<Item = usize> {
        (0..self.slots.len()).filter(|&warp| self.slots[warp].state == Pause::Yield)
    }

    fn take_turn(&mut self, warp: usize, machine: &mut Machine<'_>) -> Result<Turn, Finding> {
        let slot = &mut self.slots[warp];
        let turn = Turn { budget: 4 << machine.rng.u32(..12), ..Turn::default() };
        let mut context = Context {
            info: machine.info,
            device: machine.device,
            memory: machine.memory,
            global_history: &mut machine.history,
            rng: &mut machine.rng,
            counters: machine.counters.as_mut(),
            requests: &mut machine.requests,
            shared: &mut self.shared,
            shared_history: &mut self.history,
            private: &mut slot.private,
            clocks: &mut self.clocks[warp],
            turn,
        };
        slot.state = slot.warp.run(&mut context)?;
        let turn = context.turn;
        // As on hardware, a barrier does not wait for warps that have ended.
        if self.runnable().next().is_none() {
            Clocks::block_barrier(&mut self.clocks);
            let waiting = self.slots.iter_mut().filter(|slot| slot.state == Pause::Barrier);
            waiting.for_each(|slot| slot.state = Pause::Yield);
        }
        Ok(turn)
    }
}

/// Runs a launch with at most `capacity` blocks resident, and gives its count of instructions or
/// the report of its finding.
pub(crate) fn run(
    program: &dyn Program,
    launch: &Launch,
    capacity: usize,
    machine: &mut Machine<'_>,
) -> Result<u64, (Kind, String)> {
    let mut waiting: Vec<u32> = (0..launch.blocks() as u32).collect();
    machine.rng.shuffle(&mut waiting);
    let mut resident: Vec<Block<'_>> = Vec::new();
    let (mut instructions, mut progress) = (0, 0);
    loop {
        while resident.len() < capacity
            && let Some(index) = waiting.pop()
        {
            resident.push(Block::new(program, launch, index));
        }
        if resident.is_empty() {
            return Ok(instructions);
        }
        let at = machine.rng.usize(..resident.len());
        let block = &mut resident[at];
        let index = block.index;
        let choice = machine.rng.usize(..block.runnable().count());
        let warp = block.runnable().nth(choice).expect("it was counted");
        let turn = block.take_turn(warp, machine).map_err(|it| report(program, index, warp, it))?;
        instructions += turn.instructions;

        let slot = &mut block.slots[warp];
        progress += u64::from(turn.changed_memory || slot.state == Pause::Exited);
        if std::mem::replace(&mut slot.progress, progress) != progress {
            slot.idle = 0;
        }
        slot.idle += turn.instructions + turn.poll.map_or(0, |_| POLL);
        let stuck = |slot: &Slot<'_>| slot.progress == progress && slot.idle > STUCK;
        let all_stuck = |it: &Block<'_>| it.runnable().all(|warp| stuck(&it.slots[warp]));
        if block.runnable().next().is_none() {
            resident.swap_remove(at);
        } else if stuck(&block.slots[warp]) && resident.iter().all(all_stuck) {
            return Err(endless(program, index, warp, turn.poll, waiting.len()));
        }
    }
}

fn endless(
    program: &dyn Program,
    block: u32,
    warp: usize,
    poll: Option<(usize, u32)>,
    waiting: usize,
) -> (Kind, String) {
    let message = format!(
        "every running warp loops while memory stays the same; {waiting} blocks are not resident"
    );
    match poll {
        Some((lane, site)) => {
            report(program, block, warp, Finding::new(Kind::Deadlock, lane, site, message))
        }
        None => {
            let name = &program.info().name;
            (Kind::Deadlock, format!("kernel {name}, block {block}, warp {warp}: {message}"))
        }
    }
}

fn report(program: &dyn Program, block: u32, warp: usize, finding: Finding) -> (Kind, String) {
    let (name, it) = (&program.info().name, finding.0);
    let mut text = format!(
        "kernel {name}, block {block}, warp {warp}, lane {}: {}\n  at {}",
        it.lane,
        it.message,
        program.describe(it.site)
    );
    if let Some(site) = it.earlier_site {
        text += &format!("\n  after {}", program.describe(site));
    }
    (it.kind, text)
}
