//! Happens-before between the lanes of a launch.
//!
//! Each lane has a Lamport clock, which stamps its accesses and advances when it synchronises. What
//! a lane knows is a vector clock in three parts, so that the common cases are cheap: a time for
//! each lane of its warp, the time of its block's last barrier, and a sparse [`Known`] for whatever
//! came through atomics. To know time `t` of a lane is to follow its accesses stamped below `t`.

use std::rc::Rc;

use rustc_hash::FxHashMap;

/// The lanes with which an atomic access or a fence can synchronise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    /// Those of the same block.
    Block,
    /// Those of the whole launch. The system's scope is the same to the simulator.
    Device,
}

/// The ordering of an atomic access or a fence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Ordering {
    Relaxed,
    Acquire,
    Release,
    AcqRel,
}

impl Ordering {
    fn acquires(self) -> bool {
        matches!(self, Self::Acquire | Self::AcqRel)
    }

    fn releases(self) -> bool {
        matches!(self, Self::Release | Self::AcqRel)
    }
}

/// Identifies a warp in its launch: the block, then five bits for the warp within it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct WarpId(u32);

impl WarpId {
    pub(crate) const MAX_BLOCKS: u64 = 1 << 27;

    pub(crate) fn new(block: u32, warp: u32) -> Self {
        Self(block << 5 | warp)
    }

    pub(crate) fn block(self) -> u32 {
        self.0 >> 5
    }

    pub(crate) fn index(self) -> u32 {
        self.0 & 31
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Who {
    Block(u32),
    Lane(WarpId, u8),
}

/// A sparse vector clock, sorted and immutable, so that many lanes can share one.
#[derive(Clone, Default)]
struct Known(Option<Rc<[(Who, u32)]>>);

impl Known {
    fn entries(&self) -> &[(Who, u32)] {
        self.0.as_deref().unwrap_or_default()
    }

    fn time(&self, who: Who) -> u32 {
        let entries = self.entries();
        entries.binary_search_by_key(&who, |entry| entry.0).map_or(0, |at| entries[at].1)
    }

    #[inline]
    fn join(&mut self, other: &Self) {
        match (&self.0, &other.0) {
            (_, None) => {}
            (None, _) => *self = other.clone(),
            (Some(own), Some(new)) if Rc::ptr_eq(own, new) => {}
            (_, Some(new)) => self.extend(new.iter().copied()),
        }
    }

    fn extend(&mut self, new: impl Iterator<Item = (Who, u32)>) {
        let mut all: Vec<_> = self.entries().iter().copied().chain(new).collect();
        all.sort_by_key(|&(who, time)| (who, !time));
        all.dedup_by_key(|entry| entry.0);
        // Blocks sort first. A lane's entry says nothing once its whole block is known as well.
        let blocks = all[..all.partition_point(|entry| matches!(entry.0, Who::Block(_)))].to_vec();
        let blocks = Self(Some(blocks.into()));
        all.retain(|&(who, time)| match who {
            Who::Block(_) => true,
            Who::Lane(warp, _) => time > blocks.time(Who::Block(warp.block())),
        });
        self.0 = Some(all.into());
    }
}

/// All that one lane follows.
#[derive(Clone, Default)]
struct View {
    warp: [u32; 32],
    block: u32,
    far: Known,
}

#[derive(Clone, Default)]
struct Lane {
    time: u32,
    view: View,
    /// The members of its last warp barrier, and the time at which they left it.
    met: (u32, u32),
    /// By scope: its view at its last release fence, which its later atomic writes publish.
    fenced: [Option<Rc<View>>; 2],
    /// By scope: what its atomic reads have seen, and an acquire fence would make it follow.
    observed: [Known; 2],
}

/// What has been released through one address.
#[derive(Default)]
pub(crate) struct Channel {
    device: Known,
    blocks: FxHashMap<u32, Known>,
}

/// The clocks of a warp's lanes. A warp in lockstep uses lane 0 alone.
pub(crate) struct Clocks {
    pub id: WarpId,
    lanes: Vec<Lane>,
}

impl Clocks {
    pub(crate) fn new(id: WarpId, lanes: usize) -> Self {
        Self { id, lanes: vec![Lane::default(); lanes] }
    }

    #[inline]
    pub(crate) fn time(&self, lane: usize) -> u32 {
        self.lanes[lane].time
    }

    /// One of `warp`'s lanes `mask` whose accesses at `time` do not happen before `lane`'s next.
    #[inline]
    pub(crate) fn unordered(&self, lane: usize, warp: WarpId, mask: u32, time: u32) -> Option<u32> {
        let Lane { view, met, .. } = &self.lanes[lane];
        let mut mask = mask;
        if warp == self.id {
            mask &= !(1 << lane | if time < met.1 { met.0 } else { 0 });
        }
        if mask == 0 || warp.block() == self.id.block() && time < view.block {
            return None;
        }
        let follows = |&other: &usize| {
            warp == self.id && time < view.warp[other]
                || time < view.far.time(Who::Block(warp.block()))
                || time < view.far.time(Who::Lane(warp, other as u8))
        };
        lanes(mask).find(|other| !follows(other)).map(|other| other as u32)
    }

    pub(crate) fn warp_barrier(&mut self, mask: u32) {
        let (mut time, mut warp, mut far) = (0, [0; 32], Known::default());
        for lane in lanes(mask).map(|lane| &self.lanes[lane]) {
            time = time.max(lane.time + 1);
            warp = std::array::from_fn(|other| warp[other].max(lane.view.warp[other]));
            far.join(&lane.view.far);
        }
        lanes(mask).for_each(|lane| warp[lane] = time);
        for lane in lanes(mask) {
            let lane = &mut self.lanes[lane];
            (lane.time, lane.met) = (time, (mask, time));
            (lane.view.warp, lane.view.far) = (warp, far.clone());
        }
    }

    pub(crate) fn block_barrier(warps: &mut [Self]) {
        let (mut time, mut far, mut last) = (0, Known::default(), std::ptr::null());
        for lane in warps.iter().flat_map(|warp| &warp.lanes) {
            time = time.max(lane.time + 1);
            // Most lanes still share what the last barrier gave them.
            let entries = lane.view.far.entries().as_ptr();
            if std::mem::replace(&mut last, entries) != entries {
                far.join(&lane.view.far);
            }
        }
        for lane in warps.iter_mut().flat_map(|warp| &mut warp.lanes) {
            (lane.time, lane.view.block, lane.view.far) = (time, time, far.clone());
        }
    }

    pub(crate) fn fence(&mut self, lane: usize, ordering: Ordering, scope: Scope) {
        let scopes = ..=scope as usize;
        if ordering.acquires() {
            let Lane { view, observed, .. } = &mut self.lanes[lane];
            observed[scopes].iter_mut().for_each(|seen| view.far.join(&std::mem::take(seen)));
        }
        if ordering.releases() {
            let view = self.close(lane);
            self.lanes[lane].fenced[scopes].fill(Some(view));
        }
    }

    /// Ends a lane's current time, and gives what another would follow by acquiring it.
    fn close(&mut self, index: usize) -> Rc<View> {
        let lane = &mut self.lanes[index];
        lane.time += 1;
        lane.view.warp[index] = lane.time;
        Rc::new(lane.view.clone())
    }

    pub(crate) fn atomic_read(&mut self, lane: usize, from: &Channel, how: (Ordering, Scope)) {
        let Lane { view, observed, .. } = &mut self.lanes[lane];
        let device = (how.1 == Scope::Device).then_some(&from.device);
        for (seen, known) in observed.iter_mut().zip([from.blocks.get(&self.id.block()), device]) {
            let Some(known) = known else { continue };
            if how.0.acquires() { &mut view.far } else { seen }.join(known);
        }
    }

    pub(crate) fn atomic_write(&mut self, lane: usize, to: &mut Channel, how: (Ordering, Scope)) {
        let id = self.id;
        let now = how.0.releases().then(|| self.close(lane));
        for scope in 0..=how.1 as usize {
            let Some(view) = now.as_ref().or(self.lanes[lane].fenced[scope].as_ref()) else {
                continue;
            };
            let known = match scope {
                0 => to.blocks.entry(id.block()).or_default(),
                _ => &mut to.device,
            };
            let warp = (0..).zip(view.warp).map(|(lane, time)| (Who::Lane(id, lane), time));
            let block = (Who::Block(id.block()), view.block);
            known.extend(view.far.entries().iter().copied().chain(warp).chain([block]));
        }
    }
}

/// The lanes of a mask, ascending.
#[inline]
pub fn lanes(mask: impl Into<u64>) -> impl Iterator<Item = usize> + Clone {
    let mut mask = mask.into();
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}
