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
use super::request::MOST_VIEWS;
use super::view::RawView;
use crate::call::Call;
use crate::launch::{HostLaunch, Launcher};
use crate::operand::{Word, words};

/// Enough for a loop that factors and substitutes at two orders.
const KEPT: usize = 4;

/// What decides a call's launch, besides its views.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Key {
    /// A [`Solvers::serial`](super::device::Solvers::serial).
    pub(super) solvers: u64,
    pub(super) op: Op,
    /// They have no mask.
    pub(super) options: RawOptions,
}

/// A call that has passed every check.
#[derive(Clone, Copy)]
struct Checked {
    key: Key,
    /// Those after its last view mean nothing.
    views: [Shape; MOST_VIEWS],
    launch: HostLaunch,
}

/// A checked view, and what another address for it must satisfy.
#[derive(Clone, Copy)]
struct Shape {
    view: RawView,
    /// The bytes that its entries reach below its address, and from there on.
    reach: [usize; 2],
    alignment: usize,
    /// A bit for each earlier view that it must not overlap.
    apart: u32,
    /// The earlier view that it may be, to work in place.
    replaces: Option<usize>,
    /// The argument that takes its address.
    slot: usize,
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
    key: &Key,
    views: &[Option<&RawView>],
    launcher: &Launcher,
    call: &Call<'_>,
) {
    let views = views.iter().flatten().copied();
    RECENT.with(|recent| {
        let mut recent = recent.try_borrow_mut().ok()?;
        let is_alike = |it: &Checked| {
            it.key == *key && views.clone().zip(&it.views).all(|(view, it)| it.view.is_like(view))
        };
        if recent.calls.iter().flatten().any(is_alike) {
            return None;
        }
        let mut shapes = [Shape::new(key.op, 0, views.clone().next()?, call)?; _];
        for (at, view) in views.enumerate().skip(1) {
            shapes[at] = Shape::new(key.op, at, view, call)?;
        }
        let (place, launch) = (recent.oldest, launcher.host_launch(call));
        recent.calls[place] = Some(Checked { key: *key, views: shapes, launch });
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
    key: &Key,
    views: &[Option<&RawView>],
    stream: &Stream,
) -> Outcome<bool> {
    // SAFETY: passed on from the caller.
    unsafe {
        // With their number as a constant, the loops over the views unroll.
        match *views {
            [Some(a), Some(b), Some(c)] => repeat_with(key, [a, b, c], stream),
            [Some(a), Some(b), Some(c), Some(d)] => repeat_with(key, [a, b, c, d], stream),
            [Some(a), Some(b), Some(c), Some(d), Some(e)] => {
                repeat_with(key, [a, b, c, d, e], stream)
            }
            _ => Ok(false),
        }
    }
}

/// Safety: as for [`repeat`].
#[inline(never)]
unsafe fn repeat_with<const N: usize>(
    key: &Key,
    views: [&RawView; N],
    stream: &Stream,
) -> Outcome<bool> {
    // SAFETY: it has no destructor, so it lasts as long as this thread.
    let recent = unsafe { &*RECENT.with(std::ptr::from_ref) };
    // While a call waits for a pool of threads, its own thread may start another.
    let Ok(mut recent) = recent.try_borrow_mut() else { return Ok(false) };
    for checked in &mut recent.calls {
        if let Some(checked) = checked
            && checked.key == *key
            && checked.move_to(views).is_some()
        {
            // SAFETY: the full checks would have come to this very launch.
            unsafe { checked.launch.run(stream) }?;
            return Ok(true);
        }
    }
    Ok(false)
}

impl Shape {
    /// That of `view`, which is operand `at` of `op`.
    fn new(op: Op, at: usize, view: &RawView, call: &Call<'_>) -> Option<Self> {
        let (own, earlier) = (&op.operands()[at], &op.operands()[..at]);
        let (operand, is_x) = (&call[own.role], own.role == Role::X);
        let reach = operand.geometry.reach().ok()?;
        let bytes = words(operand.element) * size_of::<Word>();
        let is_apart = earlier.iter().map(|it| u32::from(it.is_output() || own.is_output()));
        Some(Self {
            view: *view,
            reach: [reach.start, reach.end].map(|it| it.unsigned_abs() * bytes),
            alignment: view.alignment(),
            apart: is_apart.rev().fold(0, |bits, bit| bits << 1 | bit),
            replaces: earlier.iter().position(|it| is_x && it.access == Access::Replaceable),
            slot: Param::Data(own.role).place(),
        })
    }
}

impl Checked {
    /// Gives the launch the addresses of `views`. It fails if one has another shape or a bad address,
    /// or if the bounds of an output meet those of a view that it does not replace.
    #[inline(always)]
    fn move_to<const N: usize>(&mut self, views: [&RawView; N]) -> Option<()> {
        let mut bounds = [(0, 0); N];
        for at in 0..N {
            let (shape, origin) = (&self.views[at], views[at].data.expose_provenance());
            if !shape.view.is_like(views[at]) || origin == 0 || origin & (shape.alignment - 1) != 0
            {
                return None;
            }
            bounds[at] = (origin.checked_sub(shape.reach[0])?, origin.checked_add(shape.reach[1])?);
            self.launch.slots[shape.slot] = origin as u64;
        }
        for at in 1..N {
            for before in 0..at {
                let (shape, own, other) = (&self.views[at], bounds[at], bounds[before]);
                if (own.0 < other.1 && other.0 < own.1)
                    && shape.apart >> before & 1 == 1
                    && !(shape.replaces == Some(before) && is_same(views[before], views[at]))
                {
                    return None;
                }
            }
        }
        Some(())
    }
}

#[inline(never)]
fn is_same(one: &RawView, other: &RawView) -> bool {
    one == other
}
