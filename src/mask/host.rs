//! A masked call on the CPU. A vector of scattered systems would keep most of its lanes idle, so the
//! active systems are gathered into a chunk that stays in the cache, and the ordinary kernel runs on
//! that. A window of the batch that is active throughout is solved where it lies.

use std::ops::Range;
use std::ptr;
use std::sync::OnceLock;

use lanesolve_ops::Role;
use lanesolve_runtime::internals::for_each_piece;
use lanesolve_runtime::{Span, Stream};

use super::copy::{Dealt, copy_systems};
use crate::Result;
use crate::call::Call;
use crate::launch::Launcher;
use crate::operand::{Memory, Operand, Word, words};
use crate::repack::{dense, is_shared};
use crate::scratch::{Pool, Scratch};

/// The most systems in a window, and in a chunk.
const WINDOW: usize = 128;

/// The bytes in a chunk, unless one vector of systems has more.
const CHUNK_BYTES: usize = 8 << 10;

/// Each operand of a chunk starts on a cache line.
const LINE_WORDS: usize = 64 / size_of::<Word>();

/// Runs `call` to its end, on the systems whose entry of `mask` is not 0.
pub(crate) fn run(
    launcher: &Launcher,
    stream: &Stream,
    call: &Call<'_>,
    mask: &[i32],
    scratch: &Pool<Scratch>,
) -> Result<()> {
    let call = Call { mask: None, ..*call };
    let active = mask.iter().filter(|&&entry| entry != 0).count();
    if active == mask.len() {
        return launcher.launch(stream, &call, &mut Scratch::default());
    } else if active == 0 {
        return Ok(());
    }
    // A thread takes enough of the batch to find its usual share of work there.
    let lanes = launcher.block_systems();
    let share = launcher.grain(call.op, call.dims()).max(1) * lanes * (mask.len() / active);
    let window = share.next_power_of_two().min(WINDOW);
    let chunk = (CHUNK_BYTES / call.host_bytes()).min(WINDOW).max(lanes) / lanes * lanes;
    let job = Dealt(Job { launcher, stream, call, mask, window, chunk: chunk.min(active) });

    let failure = OnceLock::new();
    for_each_piece(stream.device(), mask.len().div_ceil(window), share.div_ceil(window), |part| {
        if let Err(error) = scratch.with(|scratch| { &job }.0.run(part, scratch)) {
            failure.get_or_init(|| error);
        }
    })?;
    failure.into_inner().map_or(Ok(()), Err)
}

struct Job<'a> {
    launcher: &'a Launcher,
    stream: &'a Stream,
    call: Call<'a>,
    mask: &'a [i32],
    /// The systems in a window, which is a power of two, and in a full chunk.
    window: usize,
    chunk: usize,
}

impl<'a> Job<'a> {
    fn run(&self, windows: Range<usize>, scratch: &mut Scratch) -> Result<()> {
        let mut chunk = self.chunk_in(scratch)?;
        let (mut waiting, mut len) = ([0; 2 * WINDOW], 0);
        for index in windows {
            let systems = index * self.window..self.mask.len().min((index + 1) * self.window);
            let entries = &self.mask[systems.clone()];
            if !entries.contains(&0) {
                self.launch(&self.call.piece(index, self.window))?;
                continue;
            }
            // A branch here would be mispredicted for most active systems.
            for (system, &entry) in systems.zip(entries) {
                waiting[len % waiting.len()] = system;
                len += usize::from(entry != 0);
            }
            let full = len / self.chunk * self.chunk;
            waiting[..full].chunks(self.chunk).try_for_each(|it| self.solve(it, &mut chunk))?;
            waiting.copy_within(full..len, 0);
            len -= full;
        }
        if len == 0 { Ok(()) } else { self.solve(&waiting[..len], &mut chunk) }
    }

    /// The same call on a chunk that lies in `scratch`. An input that all systems share stays put.
    fn chunk_in(&self, scratch: &mut Scratch) -> Result<Call<'a>> {
        let (mut chunk, mut starts, mut len) = (self.call, [0; Role::ALL.len()], 0usize);
        for role in self.copied() {
            let geometry = &mut chunk[role].geometry;
            geometry.shape[0] = self.chunk;
            let elements;
            (*geometry, elements) = dense(geometry)?;
            starts[role as usize] = len;
            len += (elements * words(chunk[role].element)).next_multiple_of(LINE_WORDS);
        }
        let buffer = scratch.at_least(self.stream.device(), len.next_power_of_two())?;
        let memory =
            ptr::with_exposed_provenance_mut::<Word>(Span::from(buffer).address() as usize);
        for role in self.copied() {
            chunk[role].memory = Memory::Host(memory.wrapping_add(starts[role as usize]));
        }
        Ok(chunk)
    }

    /// The roles of the operands that pass through a chunk.
    fn copied(&self) -> impl Iterator<Item = Role> {
        let has_own = |it: &Operand<'_>| it.on_host().is_some() && !is_shared(&it.geometry);
        Role::ALL.into_iter().filter(move |&role| has_own(&self.call[role]))
    }

    /// Gathers these systems, solves them, and scatters their results.
    fn solve(&self, systems: &[usize], chunk: &mut Call<'_>) -> Result<()> {
        let (call, places) = (&self.call, systems.iter().copied().enumerate());
        chunk[Role::Status].geometry.shape[0] = systems.len();
        for role in self.copied().filter(|&role| !call.op.writes(role)) {
            let pairs = places.clone().map(|(place, system)| [system, place]);
            // SAFETY: the chunk has room for these systems of each operand, in this thread's scratch.
            unsafe { copy_systems(&call[role], &chunk[role], pairs) };
        }
        self.launch(chunk)?;
        for role in self.copied().filter(|&role| call.op.writes(role)) {
            // SAFETY: as above, and no other thread has these systems.
            unsafe { copy_systems(&chunk[role], &call[role], places.clone().map(Into::into)) };
        }
        Ok(())
    }

    #[inline(never)]
    fn launch(&self, call: &Call<'_>) -> Result<()> {
        debug_assert!(self.launcher.takes_at_once(call.systems()), "a window is one launch");
        // SAFETY: the call borrows its operands.
        Ok(unsafe { self.launcher.host_launch(call).run(self.stream) }?)
    }
}
