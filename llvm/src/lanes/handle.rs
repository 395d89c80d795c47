//! A lane group that outlives a call. One export joins the group and saves it in a handle. Later
//! calls restore it from there, since by then the lanes of a warp may have diverged.

use std::rc::Rc;

use lanesolve_abi::Fault;

use super::group::Transport;
use super::team;
use super::tree::Tree;
use crate::builder::Warp;
use crate::{Argument, Barrier, Callback, LaneGroup, Member, Number, Ptr, Value};

// The words of a handle. The barrier is null if it is the deduced one.
const WORKSPACE: u32 = 0;
const BARRIER: u32 = 1;
const CONTEXT: u32 = 2;
const MASK: u32 = 3;
const RANK_AND_LANES: u32 = 4;

/// One lane's saved [`LaneGroup`], in memory that the caller of an [`Export`](crate::Export) owns.
#[derive(Clone, Copy)]
pub struct GroupHandle<'k>(Ptr<'k, u64>);

impl<'k> GroupHandle<'k> {
    /// The size of a handle, in 64-bit words.
    pub const WORDS: u32 = 5;

    /// The handle at `words`, where each lane has [`WORDS`](Self::WORDS) words of its own.
    #[track_caller]
    pub fn at(words: Ptr<'k, u64>) -> Self {
        assert!(words.k.is_export(), "only an export needs a handle; a kernel keeps its LaneGroup");
        Self(words)
    }

    /// [`LaneGroup::join`], under the supplied barrier or else the deduced one, into this handle.
    /// A lane whose workspace is null joins no group, and must not use its handle.
    pub fn join(
        self,
        workspace: Ptr<'k, f64>,
        rank: Value<'k, i32>,
        lanes: Value<'k, i32>,
        supplied: Option<Callback<'k>>,
    ) {
        let (k, present) = (self.0.k, workspace.address().ne(0));
        let mut mask = k.constant(0);
        if let Some((barrier, warp)) = supplied.zip(k.warp()) {
            k.when_rare(present & lanes.gt(1) & warp.is_private(workspace.cast()), || {
                k.when(rank.eq(0), || k.report(Fault::PrivateWorkspace));
                // No lane may trap before the fault is reported.
                barrier.call();
                k.stop();
            });
        } else if supplied.is_none() {
            let member = Member::new(workspace, rank, lanes).only_if(present);
            if let Transport::Warp(tree) = LaneGroup::join(member, Barrier::Auto).transport {
                mask = tree.mask;
            }
        }

        // Pointers stay pointers, so that the caller's compiler sees through an inlined handle.
        let null = k.ir.pointer_type(0).const_zero();
        let [barrier, context] =
            supplied.map_or([null; 2], |it| [it.function.base, it.context.base]);
        for (word, pointer) in [(WORKSPACE, workspace.base), (BARRIER, barrier), (CONTEXT, context)]
        {
            k.ir.store(pointer, self.0.at(word).base, 8);
        }
        self.0.at(MASK).store(mask);
        self.0.at(RANK_AND_LANES).cast().store_run(&[rank, lanes]);
    }

    /// The group's workspace. Its first [`LaneGroup::workspace_len`] elements are the group's own.
    pub fn workspace(self) -> Ptr<'k, f64> {
        self.pointer(WORKSPACE)
    }

    /// The number of members.
    pub fn lanes(self) -> Value<'k, i32> {
        self.0.at(RANK_AND_LANES).cast().at(1).load()
    }

    /// Runs `body` on the group. It is generated once for each kind of barrier.
    pub fn with(self, body: impl Fn(LaneGroup<'k>)) {
        let (k, lanes, workspace) = (self.0.k, self.lanes(), self.workspace());
        let through = |barrier| self.group(lanes, Transport::through(workspace, barrier));
        let supplied = Callback { function: self.pointer(BARRIER), context: self.pointer(CONTEXT) };
        k.either(
            self.is_deduced(),
            || match k.warp() {
                Some(warp) => body(self.in_warp(warp, lanes)),
                None => body(through(Rc::new(move || team::State::at(workspace).sync(lanes)))),
            },
            || body(through(Rc::new(move || supplied.call()))),
        );
    }

    /// Runs `then` if the group is exactly `lanes` lanes of a warp or wave under the deduced
    /// barrier. The size is then a constant, which gives shorter code. Runs `otherwise` for any
    /// other group.
    pub fn if_in_warp(
        self,
        lanes: i32,
        then: impl FnOnce(LaneGroup<'k>),
        otherwise: impl FnOnce(),
    ) {
        let k = self.0.k;
        let Some(warp) = k.warp() else { return otherwise() };
        let fits = self.is_deduced() & self.lanes().eq(lanes);
        k.either(fits, || then(self.in_warp(warp, k.constant(lanes))), otherwise);
    }

    fn in_warp(self, warp: &'static dyn Warp, lanes: Value<'k, i32>) -> LaneGroup<'k> {
        let k = self.0.k;
        let width = k.target().warp_lanes().expect("a GPU has warps");
        let most = lanes.known().map_or(width, i32::cast_unsigned);
        self.group(
            lanes,
            Transport::Warp(Tree::new(warp, self.0.at(MASK).load(), self.rank(), most)),
        )
    }

    fn group(self, lanes: Value<'k, i32>, transport: Transport<'k>) -> LaneGroup<'k> {
        LaneGroup { rank: self.rank(), lanes, transport }
    }

    fn rank(self) -> Value<'k, i32> {
        self.0.at(RANK_AND_LANES).cast().load()
    }

    fn is_deduced(self) -> Value<'k, bool> {
        let (k, barrier) = (self.0.k, self.pointer::<u64>(BARRIER).base);
        let null = barrier.get_type().const_zero();
        Value::new(k, k.ir.compare_ints(inkwell::IntPredicate::EQ, barrier, null), true)
    }

    fn pointer<T: Number>(self, word: u32) -> Ptr<'k, T> {
        let k = self.0.k;
        Ptr::new(k, k.ir.load(k.ir.pointer_type(0), self.0.at(word).base, 8))
    }
}

impl<'k> From<GroupHandle<'k>> for Argument<'k> {
    fn from(handle: GroupHandle<'k>) -> Self {
        handle.0.into()
    }
}
