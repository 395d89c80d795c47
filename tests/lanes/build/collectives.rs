//! Every collective in turn, at every scope.

use lanesolve_llvm::{Barrier, Block, Builder, Kernel, LaneGroup, Member, Value};

/// The most lanes of a group, and of a block of groups.
const LANES: u32 = 72;

pub(crate) fn kernels() -> Vec<Kernel> {
    let workspace = LaneGroup::workspace_len::<f64>(LANES);
    let groups = |name, barrier: for<'k> fn(&'k Builder) -> Barrier<'k>| {
        let body = move |k: &Builder| {
            let [group, rank, lanes] = ["groups", "ranks", "sizes"]
                .map(|name| k.pointer::<i32>(name).at(k.grid_lane()).load());
            let workspace = k.pointer::<f64>("workspaces").at(group * workspace.cast_signed());
            exercise(k, &LaneGroup::join(Member::new(workspace, rank, lanes), barrier(k)));
        };
        Kernel::new(name, Block::team(LANES), body).tag("workspace", workspace)
    };
    vec![
        groups("deduced_groups", |_| Barrier::Auto),
        groups("supplied_groups", |k| Barrier::block(k)),
        Kernel::new("block", Block::vector::<f32>(100), |k| exercise(k, &LaneGroup::block(k))),
        Kernel::new("warps", Block::vector::<f32>(192), |k| exercise(k, &LaneGroup::block(k))),
        Kernel::new("wide_grid", Block::vector::<f64>(128), |k| exercise(k, &LaneGroup::grid(k))),
        Kernel::new("narrow_grid", Block::team(2), |k| exercise(k, &LaneGroup::grid(k))),
    ]
}

/// Writes each collective's result for each lane. Between them, lanes write and read each other's
/// letters in turn, so a collective that is no barrier shows as a race.
fn exercise<'k>(k: &'k Builder, group: &LaneGroup<'k>) {
    let lane = k.grid_lane();
    let x = k.pointer::<f64>("values").at(lane).load();
    let neighbour = k.pointer::<i32>("neighbours").at(lane).load();
    let (letters, results) = (k.pointer::<i64>("letters"), k.pointer::<f64>("results"));
    let bits = x.bit_cast::<i64>();
    let collectives: [&dyn Fn() -> Value<'k, f64>; 11] = [
        &|| group.sum(x),
        &|| group.sum(x.cast::<f32>()).cast(),
        &|| group.sum(bits >> 30).cast(),
        &|| group.min(x),
        &|| group.max(x),
        &|| group.broadcast(x, group.lanes() / 2),
        &|| group.any(x.gt(1.0)).cast(),
        &|| group.all(x.lt(100.0)).cast(),
        &|| group.arg_max(bits >> 61, group.rank()).cast(),
        &|| group.arg_max(bits.cast::<u64>() & 0x8000_0000_c000_0000, -group.rank() + 3).cast(),
        &|| group.arg_max((bits >> 32).cast::<i32>(), group.rank() / 2).cast(),
    ];
    let (read, mut row) = (k.var(0i64), Vec::new());
    for (turn, collective) in (0i64..).zip(collectives) {
        match turn % 2 {
            0 => letters.at(lane).store(lane + turn),
            _ => read.set(read.get() + letters.at(neighbour).load()),
        }
        row.push(collective());
    }
    row.push((read.get() + letters.at(neighbour).load()).cast());
    results.at(lane * row.len() as i64).store_run(&row);
}
