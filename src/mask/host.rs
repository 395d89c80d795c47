//! A masked call on the CPU. A vector of scattered systems would keep most of its lanes idle, so the
//! active systems are gathered into a chunk that stays in the cache, and the ordinary kernel runs on
//! that. A long run of active systems is solved where it lies.

use std::ops::Range;
use std::ptr;
use std::sync::OnceLock;

use lanesolve_ops::Role;
use lanesolve_runtime::internals::for_each_piece;
use lanesolve_runtime::{Span, Stream};

use super::copy::{Dealt, copy_systems};
use super::prefetch::prefetcher;
use crate::Result;
use crate::call::Call;
use crate::launch::Launcher;
use crate::operand::{Memory, Operand, Word, words};
use crate::repack::{dense, is_shared};
use crate::scratch::{Pool, Scratch};

/// The mask is read this many systems at a time, as the bits of one word.
const WINDOW: usize = u64::BITS as usize;

/// The most systems in a chunk, and its bytes, unless one vector of systems has more.
const CHUNK_SYSTEMS: usize = 128;
const CHUNK_BYTES: usize = 16 << 10;

/// Copying a run of this many bytes takes longer than a launch of its own.
const RUN_BYTES: usize = 2 << 10;

/// While one active system is gathered, the one so many further on is prefetched.
const AHEAD: usize = 8;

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
    let [chunk, long_run] = [(CHUNK_BYTES, CHUNK_SYSTEMS), (RUN_BYTES, WINDOW)]
        .map(|(bytes, most)| (bytes / call.host_bytes()).clamp(lanes, most) / lanes * lanes);
    let job = Dealt(Job { launcher, stream, call, mask, chunk: chunk.min(active), long_run });

    let failure = OnceLock::new();
    for_each_piece(stream.device(), mask.len(), share, |systems| {
        if let Err(error) = scratch.with(|scratch| { &job }.0.run(systems, scratch)) {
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
    /// The systems in a full chunk.
    chunk: usize,
    /// The fewest neighbours that are solved where they lie.
    long_run: usize,
}

impl<'a> Job<'a> {
    fn run(&self, systems: Range<usize>, scratch: &mut Scratch) -> Result<()> {
        let chunk = self.chunk_in(scratch)?;
        let (mut waiting, mut len) = ([0; CHUNK_SYSTEMS + AHEAD + WINDOW], 0);
        for (first, entries) in
            (systems.start..).step_by(WINDOW).zip(self.mask[systems].chunks(WINDOW))
        {
            let mut bits = active_bits(entries);
            while bits != 0 {
                let skipped = bits.trailing_zeros();
                let (system, run) = (first + skipped as usize, (bits >> skipped).trailing_ones());
                if run as usize >= self.long_run {
                    let run = run - run % self.launcher.block_systems() as u32;
                    self.launch(&self.call, system..system + run as usize)?;
                    bits &= u64::MAX.unbounded_shl(skipped + run);
                } else {
                    (waiting[len], len) = (system, len + 1);
                    bits &= bits - 1;
                }
            }
            while len >= self.chunk + AHEAD {
                self.solve(&waiting[..len], &chunk)?;
                waiting.copy_within(self.chunk..len, 0);
                len -= self.chunk;
            }
        }
        let mut rest = (0..len).step_by(self.chunk);
        rest.try_for_each(|done| self.solve(&waiting[done..len], &chunk))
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

    /// Gathers a chunk of the `waiting` systems, solves them, and scatters their results.
    fn solve(&self, waiting: &[usize], chunk: &Call<'_>) -> Result<()> {
        let (call, systems) = (&self.call, &waiting[..waiting.len().min(self.chunk)]);
        let places = systems.iter().copied().enumerate();
        for role in self.copied().filter(|&role| !call.op.writes(role)) {
            let prefetch = prefetcher(&call[role]);
            let pairs = places.clone().map(move |(place, system)| {
                if let Some((prefetch, &later)) = prefetch.zip(waiting.get(place + AHEAD)) {
                    prefetch(later);
                }
                [system, place]
            });
            // SAFETY: the chunk has room for these systems of each operand, in this thread's scratch.
            unsafe { copy_systems(&call[role], &chunk[role], pairs) };
        }
        self.launch(chunk, 0..systems.len())?;
        for role in self.copied().filter(|&role| call.op.writes(role)) {
            // SAFETY: as above, and no other thread has these systems.
            unsafe { copy_systems(&chunk[role], &call[role], places.clone().map(Into::into)) };
        }
        Ok(())
    }

    #[inline(never)]
    fn launch(&self, call: &Call<'_>, systems: Range<usize>) -> Result<()> {
        debug_assert!(self.launcher.takes_at_once(systems.len()), "a run or a chunk is one launch");
        // SAFETY: the call borrows its operands.
        Ok(unsafe { self.launcher.host_launch_of(call, systems).run(self.stream) }?)
    }
}

/// Bit i is set if entry i is not 0.
#[inline]
fn active_bits(entries: &[i32]) -> u64 {
    let mut flags = [0u8; WINDOW];
    flags.iter_mut().zip(entries).for_each(|(flag, &entry)| *flag = u8::from(entry != 0));
    // The product moves the lowest bit of each of eight bytes into its highest byte.
    let byte =
        |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rfold(0, |bits, eight| bits << 8 | byte(eight))
}
