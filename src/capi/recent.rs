//! The last few calls that a thread has run on the CPU, each with the launch that it came to.
//!
//! A simulation makes the same small call again and again, with other addresses. Checking its views
//! and packing its launch would take longer than solving a small system, and nearly all of that
//! depends only on the shapes. So a call like a recent one checks only its addresses. If those leave
//! any doubt it takes the full checks, which make every refusal.

use std::cell::RefCell;

use lanesolve_ops::{Access, Op, Param, Role};
use lanesolve_runtime::Stream;

use super::failure::Outcome;
use super::options::RawOptions;
use super::view::RawView;
use crate::call::Call;
use crate::launch::{HostLaunch, Launcher};
use crate::operand::{Word, words};

/// Enough for a loop that factors and substitutes at two orders.
const KEPT: usize = 4;

/// The most views of a call that is kept. An operation with more is too long to notice the checks.
const VIEWS: usize = 5;

/// What decides a call's launch, besides its views and its options.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Key {
    /// A [`Solvers::serial`](super::device::Solvers::serial).
    pub(super) solvers: u64,
    pub(super) op: Op,
}

/// A call that has passed every check.
#[derive(Clone, Copy)]
struct Checked {
    key: Key,
    /// They have no mask.
    options: Option<RawOptions>,
    /// Those after its last view mean nothing.
    views: [Shape; VIEWS],
    launch: HostLaunch,
}

/// A checked view, and what another address for it must satisfy.
#[derive(Clone, Copy)]
struct Shape {
    view: RawView,
    /// The addresses that are not null, and from which its entries stay within the address space.
    addresses: Interval,
    /// The bits that are zero in an aligned address.
    low_bits: usize,
    /// For each earlier view that it must not overlap: the distances from it at which their bounds meet.
    meets: [Interval; VIEWS - 1],
    /// The earlier view that it may be, to work in place.
    replaces: Option<usize>,
    /// The argument that takes its address.
    slot: usize,
}

/// So many consecutive numbers, which may wrap around.
#[derive(Clone, Copy, Default)]
struct Interval {
    first: usize,
    len: usize,
}

impl Interval {
    #[inline(always)]
    fn contains(self, number: usize) -> bool {
        number.wrapping_sub(self.first) < self.len
    }
}

struct Recent {
    calls: [Option<Checked>; KEPT],
    /// The one to replace next.
    oldest: usize,
}

thread_local! {
    // It has no destructor, which would keep the library from being unloaded.
    static RECENT: RefCell<Recent> = const { RefCell::new(Recent { calls: [None; _], oldest: 0 }) };
}

/// Keeps the `call` that these `views` came to, which is one launch of `launcher` on the host.
#[inline(never)]
pub(super) fn remember(
    (key, options): (Key, Option<&RawOptions>),
    views: &[Option<&RawView>],
    launcher: &Launcher,
    call: &Call<'_>,
) {
    let views = views.iter().flatten().copied();
    RECENT.with(|recent| {
        let mut recent = recent.try_borrow_mut().ok()?;
        let is_alike = |it: &Checked| {
            it.is_for(key, options)
                && views.clone().zip(&it.views).all(|(view, it)| it.view.differences(view) == 0)
        };
        if key.op.operands().len() > VIEWS || recent.calls.iter().flatten().any(is_alike) {
            return None;
        }
        let mut shapes = [Shape::new(key.op, 0, views.clone().next()?, call)?; _];
        for (at, view) in views.enumerate().skip(1) {
            shapes[at] = Shape::new(key.op, at, view, call)?;
        }
        let (place, launch) = (recent.oldest, launcher.host_launch(call));
        recent.calls[place] =
            Some(Checked { key, options: options.copied(), views: shapes, launch });
        recent.oldest = (place + 1) % KEPT;
        Some(())
    });
}

/// Runs a call on a `stream` of the host, if it is like a recent one and sure to pass the checks.
/// Says whether it did.
///
/// # Safety
/// The header's conditions on views.
#[inline(always)]
pub(super) unsafe fn repeat(
    (key, options): (Key, Option<&RawOptions>),
    views: &[Option<&RawView>],
    stream: &Stream,
) -> Outcome<bool> {
    // SAFETY: passed on from the caller.
    unsafe {
        // With their number as a constant, the loops over the views unroll.
        match *views {
            [Some(a), Some(b), Some(c)] => repeat_with(key, options, [a, b, c], stream),
            [Some(a), Some(b), Some(c), Some(d)] => repeat_with(key, options, [a, b, c, d], stream),
            [Some(a), Some(b), Some(c), Some(d), Some(e)] => {
                repeat_with(key, options, [a, b, c, d, e], stream)
            }
            _ => Ok(false),
        }
    }
}

/// Safety: as for [`repeat`].
#[inline(always)]
unsafe fn repeat_with<const N: usize>(
    key: Key,
    options: Option<&RawOptions>,
    views: [&RawView; N],
    stream: &Stream,
) -> Outcome<bool> {
    // SAFETY: it has no destructor, so it lasts as long as this thread.
    let recent = unsafe { &*RECENT.with(std::ptr::from_ref) };
    // While a call waits for a pool of threads, its own thread may start another.
    let Ok(mut recent) = recent.try_borrow_mut() else { return Ok(false) };
    for checked in &mut recent.calls {
        if let Some(checked) = checked
            && checked.is_for(key, options)
            && checked.move_to(&views)
        {
            // SAFETY: the full checks would have come to this very launch.
            unsafe { checked.launch.run(stream) }?;
            return Ok(true);
        }
    }
    Ok(false)
}

impl Shape {
    /// That of `view`, which is operand `at` of `op`. None if a view has no entries.
    fn new(op: Op, at: usize, view: &RawView, call: &Call<'_>) -> Option<Self> {
        // The bytes that an operand reaches below its address, and from there on.
        let reach = |role: Role| {
            let reach = call[role].geometry.reach().ok().filter(|it| !it.is_empty())?;
            let bytes = words(call[role].element) * size_of::<Word>();
            Some([reach.start, reach.end].map(|it| it.unsigned_abs() * bytes))
        };
        let (own, earlier) = (&op.operands()[at], &op.operands()[..at]);
        let ([below, above], mut meets) = (reach(own.role)?, [Interval::default(); _]);
        for (meets, other) in meets.iter_mut().zip(earlier) {
            if own.is_output() || other.is_output() {
                let [its_below, its_above] = reach(other.role)?;
                let (back, forward) = (its_below + above - 1, its_above + below);
                *meets = Interval { first: back.wrapping_neg(), len: back + forward };
            }
        }
        let (first, is_x) = (below.max(1), own.role == Role::X);
        Some(Self {
            view: *view,
            addresses: Interval { first, len: usize::MAX - above - first + 1 },
            low_bits: view.alignment() - 1,
            meets,
            replaces: earlier.iter().position(|it| is_x && it.access == Access::Replaceable),
            slot: Param::Data(own.role).place(),
        })
    }
}

impl Checked {
    #[inline(always)]
    fn is_for(&self, key: Key, options: Option<&RawOptions>) -> bool {
        self.key == key && self.options.as_ref() == options
    }

    /// Gives the launch the addresses of `views`. It fails if one has another shape or a bad address,
    /// or if the bounds of an output meet those of a view that it does not replace.
    #[inline(never)]
    fn move_to<const N: usize>(&mut self, views: &[&RawView; N]) -> bool {
        // Most calls with other shapes end here.
        if self.views[0].view.row_stride != views[0].row_stride {
            return false;
        }
        let (origins, mut faults) = (views.map(|view| view.data.expose_provenance()), 0);
        for at in 0..N {
            let shape = &self.views[at];
            faults |= shape.view.differences(views[at]) | origins[at] & shape.low_bits;
            if !shape.addresses.contains(origins[at]) {
                return false;
            }
            for before in 0..at {
                if shape.meets[before].contains(origins[at].wrapping_sub(origins[before]))
                    && !(shape.replaces == Some(before) && is_same(views[before], views[at]))
                {
                    return false;
                }
            }
            self.launch.slots[shape.slot] = origins[at] as u64;
        }
        faults == 0
    }
}

#[cold]
fn is_same(one: &RawView, other: &RawView) -> bool {
    one == other
}
