//! Groups that are set up wrongly. Each lane that gets past the join stores its group's size.

use lanesolve_llvm::{Barrier, Block, Builder, Fault, Kernel, LaneGroup, Member};

const LANES: u32 = 4;

pub(crate) fn kernels() -> Vec<Kernel> {
    let team = Block::team(LANES);
    vec![
        Kernel::new("deduced", team, |k| count(k, false, Barrier::Auto)),
        Kernel::new("deduced_72", Block::team(72), |k| count(k, false, Barrier::Auto)),
        Kernel::new("unsynchronised", team, |k| count(k, false, Barrier::None)),
        Kernel::new("private_deduced", team, |k| count(k, true, Barrier::Auto)),
        Kernel::new("private_supplied", team, |k| count(k, true, Barrier::block(k))),
        Kernel::new("deduced_then_block", team, |k| {
            count(k, false, Barrier::Auto);
            k.sync_block();
        }),
        Kernel::new("after_trap", team, after_trap),
        Kernel::new("pair", Block::team(2), Builder::sync_block),
    ]
}

/// Adds to each lane's number, unless the whole block traps. The trap comes first in the function,
/// and a sum of 64 bits is a pseudo-instruction that LLVM must expand after it.
fn after_trap(k: &Builder) {
    let (term, number) = (k.param::<i64>("term"), k.pointer::<i64>("numbers").at(k.lane()));
    k.when_rare(term.eq(0), || k.fault(Fault::IncompleteGroup));
    k.sync_block();
    number.store(number.load() + term);
}

/// All the lanes of the block join one group, which is said to have `lanes` members.
fn count<'k>(k: &'k Builder, is_private: bool, barrier: Barrier<'k>) {
    let (lanes, given) = (k.param::<i32>("lanes"), k.pointer::<f64>("workspace"));
    let workspace =
        if is_private { k.private(LaneGroup::workspace_len::<f64>(LANES)) } else { given };
    let group = LaneGroup::join(Member::new(workspace, k.lane(), lanes), barrier);
    k.pointer::<i32>("counts").at(k.lane()).store(group.sum(k.constant(1)));
}
