//! Lane groups: the lanes that share one workspace, and the barrier between them.

use std::rc::Rc;

use lanesolve_abi::Fault;

use super::grid::Grid;
use super::operator::SLOT_WORDS;
use super::team;
use super::tree::Tree;
use crate::builder::{Execution, Warp, bytes};
use crate::{Builder, Number, Operand, Ptr, Value};

/// How a group synchronises.
#[derive(Clone, Default)]
#[non_exhaustive]
pub enum Barrier<'k> {
    /// Deduced from the target: the warp's barrier on a GPU, the team's on the CPU, and no code at
    /// all for one lane. On a GPU the group must lie within one warp.
    #[default]
    Auto,
    /// Not at all, so the group must have one lane.
    None,
    /// By the caller's barrier, which may be wider than the group. All the groups that share it
    /// must make the same calls, so an idle group runs a dummy problem instead of leaving.
    Supplied(Rc<dyn Fn() + 'k>),
}

impl<'k> Barrier<'k> {
    /// [`Builder::sync_block`] as a supplied barrier.
    pub fn block(k: &'k Builder) -> Self {
        Self::Supplied(Rc::new(|| k.sync_block()))
    }
}

/// A lane's place in a group that it has yet to join.
#[derive(Clone, Copy)]
pub struct Member<'k, T> {
    rank: Value<'k, i32>,
    lanes: Value<'k, i32>,
    workspace: Ptr<'k, T>,
    present: Value<'k, bool>,
}

impl<'k, T: Number> Member<'k, T> {
    /// Lane `rank`, from 0, of the `lanes` lanes that share `workspace`.
    ///
    /// The address identifies the group. Under [`Barrier::Auto`] a GPU uses nothing else of it.
    /// Otherwise it needs [`LaneGroup::workspace_len`] elements, and on a CPU team the first two
    /// must be zero before their first use.
    pub fn new(
        workspace: Ptr<'k, T>,
        rank: impl Operand<'k, i32>,
        lanes: impl Operand<'k, i32>,
    ) -> Self {
        let k = workspace.k;
        Self { rank: rank.value(k), lanes: lanes.value(k), workspace, present: k.constant(true) }
    }

    /// Only where `present` holds. The other lanes pass through [`LaneGroup::join`] without a
    /// branch, and must not use its result.
    #[must_use]
    pub fn only_if(self, present: Value<'k, bool>) -> Self {
        Self { present, ..self }
    }
}

/// Lanes that work on one problem together: those that [`join`](Self::join) a workspace, a whole
/// [`block`](Self::block), or the whole [`grid`](Self::grid).
///
/// [`sync`](Self::sync) and every collective block until all the members have arrived. Everything
/// that a member did before happens before everything that any member does after.
#[derive(Clone)]
pub struct LaneGroup<'k> {
    pub(super) rank: Value<'k, i32>,
    pub(super) lanes: Value<'k, i32>,
    pub(super) transport: Transport<'k>,
}

/// How the members exchange values.
#[derive(Clone)]
pub(super) enum Transport<'k> {
    Alone,
    /// By shuffles within one warp.
    Warp(Tree<'k>),
    /// Through slots in the workspace, between barriers.
    Memory {
        slots: Ptr<'k, u32>,
        barrier: Rc<dyn Fn() + 'k>,
        /// This lane's warp, if the members are a block of whole warps.
        warp: Option<Tree<'k>>,
    },
    /// Through the state of a cooperative launch.
    Grid {
        grid: Grid<'k>,
        block: Rc<LaneGroup<'k>>,
    },
}

/// The elements at the start of a workspace that a CPU team's barrier keeps.
const STATE_LEN: u32 = 2;
/// A reduction through the workspace combines clusters of this many lanes, and then the clusters.
pub(super) const CLUSTER: i32 = 8;

impl<'k> Transport<'k> {
    pub(super) fn through<T: Number>(workspace: Ptr<'k, T>, barrier: Rc<dyn Fn() + 'k>) -> Self {
        let slots = workspace.at(STATE_LEN.max(16 / bytes::<T>())).cast();
        Self::Memory { slots, barrier, warp: None }
    }
}

impl<'k> LaneGroup<'k> {
    /// The group of this lane alone.
    pub fn solo(k: &'k Builder) -> Self {
        Self { rank: k.constant(0), lanes: k.constant(1), transport: Transport::Alone }
    }

    /// The elements of workspace that a group of up to `lanes` lanes needs: a multiple of 16 bytes.
    pub fn workspace_len<T: Number>(lanes: u32) -> u32 {
        // The barrier's state, a slot for each lane, and a slot for each cluster.
        (16 + (lanes + lanes.div_ceil(CLUSTER as u32)) * SLOT_WORDS as u32 * 4) / bytes::<T>()
    }

    /// Finds the group. Call it once, at the kernel's entry: a GPU can only tell which lanes are
    /// running together before they diverge.
    ///
    /// A group that turns out incomplete, or whose workspace is private or dirty, stops with a
    /// [`Fault`] before it has exchanged any data.
    ///
    /// # Panics
    ///
    /// If the barrier cannot serve a group whose size is known during generation.
    #[track_caller]
    pub fn join<T: Number>(member: Member<'k, T>, barrier: Barrier<'k>) -> Self {
        let Member { rank, lanes, workspace, present } = member;
        let k = workspace.k;
        assert!(lanes.known().is_none_or(|lanes| lanes >= 1), "a lane group needs a lane");
        let through = |barrier| {
            if workspace.is_private() {
                k.when_rare(present & lanes.gt(1), || k.fault(Fault::PrivateWorkspace));
                return Transport::Alone;
            }
            Transport::through(workspace, barrier)
        };
        let transport = match (barrier, k.execution) {
            _ if lanes.known() == Some(1) => return Self::solo(k),
            (Barrier::None, _) => {
                assert!(lanes.known().is_none(), "{}", Fault::UnsynchronisedGroup);
                k.when_rare(present & lanes.gt(1), || k.fault(Fault::UnsynchronisedGroup));
                return Self::solo(k);
            }
            (Barrier::Supplied(barrier), _) => through(barrier),
            (Barrier::Auto, Execution::Warps(warp)) => Transport::Warp(join_warp(warp, member)),
            (Barrier::Auto, Execution::Team) => {
                let state = team::State::at(workspace);
                if !workspace.is_private() {
                    k.when(present, || {
                        k.when_rare(!state.is_valid(lanes), || k.fault(Fault::DirtyWorkspace))
                    });
                }
                through(Rc::new(move || state.sync(lanes)))
            }
            (Barrier::Auto, Execution::Vector) => {
                panic!(
                    "the lanes of a CPU vector have no barrier to deduce; use Block::team, or supply the block's"
                )
            }
        };
        Self { rank, lanes, transport }
    }

    /// This lane's number in the group, from 0.
    pub fn rank(&self) -> Value<'k, i32> {
        self.rank
    }

    /// The number of members.
    pub fn lanes(&self) -> Value<'k, i32> {
        self.lanes
    }

    /// The group's barrier.
    pub fn sync(&self) {
        match &self.transport {
            Transport::Alone => {}
            Transport::Warp(tree) => tree.warp.sync(tree.mask),
            Transport::Memory { barrier, .. } => barrier(),
            Transport::Grid { grid, .. } => grid.sync(),
        }
    }
}

#[track_caller]
fn join_warp<'k, T: Number>(warp: &'static dyn Warp, member: Member<'k, T>) -> Tree<'k> {
    let Member { rank, lanes, workspace, present } = member;
    let k = workspace.k;
    let (target, width) = (k.target().name, k.target().warp_lanes().expect("a GPU has warps"));
    let most = lanes.known().map_or(width, i32::cast_unsigned);
    assert!(
        most <= width,
        "a group of {most} lanes is wider than the {width} that run together on {target}; supply \
         the block's barrier, or raise rows_per_lane"
    );

    let mask = warp.match_any(present.select(workspace.address(), 0));
    let lane = warp.lane_in_warp(k);
    // A private workspace has the same address in every lane, so the match cannot reveal it.
    let private = warp.is_private(workspace.cast()) & lanes.gt(1);
    let incomplete = mask.count_ones().cast::<i32>().ne(lanes);
    k.when_rare(present & (private | incomplete), || {
        k.when(mask.lowest_one().cast::<u32>().eq(lane), || {
            k.either(
                private,
                || k.report(Fault::PrivateWorkspace),
                || k.report(Fault::IncompleteGroup),
            );
        });
        // No lane may trap before the fault is reported.
        warp.sync(mask);
        k.stop();
    });
    Tree::new(warp, mask, rank, most)
}
