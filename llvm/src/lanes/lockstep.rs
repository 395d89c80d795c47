//! Groups that run in step with the rest of their warp, and a short search for their largest key.
//!
//! A group that [joins](LaneGroup::join) has a mask that is only known at run time, and NVIDIA's
//! assembler surrounds each use of such a mask with checks. If all the groups of a warp take every
//! barrier and collective together, the mask is a constant, and a barrier costs next to nothing.

use std::ops::Range;

use super::group::{LaneGroup, Transport};
use super::operator::SLOT_WORDS;
use super::tree::Tree;
use crate::{Builder, Value};

/// The group of `lanes` adjacent lanes that holds this one, on a GPU. `lanes` is a power of two.
/// All the groups of a warp must make the same calls, so a branch around one needs a [`vote`].
#[track_caller]
pub fn lockstep_group(k: &Builder, lanes: u32) -> LaneGroup<'_> {
    let (warp, width) = k.warp().zip(k.target().warp_lanes()).expect("only a GPU has warps");
    assert!(lanes.is_power_of_two() && lanes <= width, "{lanes} lanes do not divide a warp");
    let rank = k.lane() & (lanes - 1).cast_signed();
    LaneGroup {
        rank,
        lanes: k.constant(lanes.cast_signed()),
        transport: Transport::Warp(Tree::part(warp, k, width, lanes)),
    }
}

/// Whether `condition`, on which the group's members agree, holds for this group or for one that
/// runs in step with it.
pub fn vote<'k>(group: &LaneGroup<'k>, condition: Value<'k, bool>) -> Value<'k, bool> {
    let k = condition.k;
    match &group.transport {
        Transport::Warp(tree) => tree.vote(condition),
        // The lanes of a CPU vector are in step too. A uniform answer spares the branch a mask.
        _ if condition.varying && k.vector_lanes().is_some() => Value::new(
            k,
            k.any_active(k.mask().map_or(condition, |mask| mask & condition).raw),
            false,
        ),
        _ => condition,
    }
}

/// Runs `body` while `condition`, which is a [`vote`], holds. Unlike [`Builder::repeat_while`], it
/// puts no mask on a CPU vector.
#[track_caller]
pub fn repeat_in_step<'k>(
    k: &'k Builder,
    condition: impl FnOnce() -> Value<'k, bool>,
    body: impl FnOnce(),
) {
    let [after, inside, head] = ["done", "body", "loop"].map(|name| k.ir.label(name));
    k.ir.jump(head);
    k.ir.resume(head);
    let condition = condition();
    assert!(!condition.varying || k.vector_lanes().is_none(), "a vector's lanes must agree");
    k.ir.branch(condition.raw, inside, after);
    k.ir.resume(inside);
    body();
    k.ir.jump(head);
    k.ir.resume(after);
}

/// The largest of all the members' `keys`, and whether it is in doubt. It is in doubt if it is not
/// `usual`, or if a different key comes within `margin` of it; the answer may also be yes because of
/// another group, as in a [`vote`]. Keys are below 2³¹.
///
/// It orders no memory access, and a barrier must come between two calls. It is `None`, and
/// generates nothing, unless the group lies in one warp or is a block of whole warps.
pub fn largest_key<'k>(
    group: &LaneGroup<'k>,
    keys: &[Value<'k, u32>],
    margin: u32,
    usual: Range<u32>,
) -> Option<(Value<'k, u32>, Value<'k, bool>)> {
    let is_unusual = |top: Value<'k, u32>| (top - usual.start).ge(usual.end - usual.start);
    // The subtraction wraps for the largest key itself.
    let or_is_close = |doubt, top: Value<'k, u32>, keys: &[Value<'k, u32>]| {
        keys.iter().fold(doubt, |doubt, &key| doubt | (top - key - 1).lt(margin - 1))
    };
    let in_warp = |tree: &Tree<'k>, is_final: bool| {
        let own = keys.iter().copied().reduce(Value::max).expect("a lane has a key");
        let top = tree.max(own);
        let doubt = if is_final { is_unusual(top) } else { top.k.constant(false) };
        (top, tree.warp.any(tree.mask, or_is_close(doubt, top, keys)))
    };
    match &group.transport {
        Transport::Warp(tree) => Some(in_warp(tree, true)),
        &Transport::Memory { slots, warp: Some(ref tree), .. } => {
            // Each warp publishes its largest key, with its doubt in the lowest bit.
            let (k, (top, doubt)) = (slots.k, in_warp(tree, false));
            let (slots, warps) =
                (group.clusters(slots), k.block_lanes().cast_signed() / tree.width());
            assert!(warps <= SLOT_WORDS, "one slot holds the keys of all the warps");
            let own = slots.at(group.rank / tree.width());
            k.when(tree.lane.eq(0), || own.store(top << 1 | doubt.cast::<u32>()));
            group.sync();
            let words = slots.load_run(warps.cast_unsigned());
            let best = words.iter().copied().reduce(Value::max).expect("a block has a warp");
            let tops = Vec::from_iter(words.iter().map(|&word| word >> 1));
            Some((
                best >> 1,
                or_is_close((best & 1).ne(0) | is_unusual(best >> 1), best >> 1, &tops),
            ))
        }
        _ => None,
    }
}
