//! Every collective gives every member the oracle's bits, and is a barrier, at every scope.

use lanesolve_runtime::Arg;

use crate::rig::{Rig, bits, everywhere, on_gpus, pairwise};

const RESULTS: usize = 12;

/// The lanes of a group in the launch, by rank.
type Group = Vec<usize>;

/// The results in a lane whose neighbour is lane 0.
fn expected(values: &[f64]) -> [f64; RESULTS] {
    let extreme = |found: Option<f64>| match values.iter().any(|x| x.is_nan()) {
        true => f64::NAN,
        false => found.unwrap(),
    };
    let arg_max = |key: fn(u64) -> i128, index: fn(i32) -> i32| {
        let entries = (0..).zip(values).map(|(rank, x)| (-key(x.to_bits()), index(rank)));
        f64::from(entries.min().unwrap().1)
    };
    [
        pairwise(values),
        pairwise(&Vec::from_iter(values.iter().map(|&x| x as f32))).into(),
        values.iter().map(|x| x.to_bits().cast_signed() >> 30).sum::<i64>() as f64,
        extreme(values.iter().copied().min_by(f64::total_cmp)),
        extreme(values.iter().copied().max_by(f64::total_cmp)),
        values[values.len() / 2],
        values.iter().any(|&x| x > 1.0).into(),
        values.iter().all(|&x| x < 100.0).into(),
        arg_max(|bits| (bits.cast_signed() >> 61).into(), |rank| rank),
        arg_max(|bits| (bits & 0x8000_0000_c000_0000).into(), |rank| 3 - rank),
        arg_max(|bits| (bits.cast_signed() >> 32).into(), |rank| rank / 2),
        f64::from(2 + 4 + 6 + 8 + 10),
    ]
}

/// Runs a kernel whose lanes form these groups: on ordinary numbers, and under the first seed also
/// on zeros of both signs and with a NaN.
fn check(rig: &Rig, name: &str, groups: &[Group]) {
    let (function, lanes) = (rig.function(name), groups.iter().map(Vec::len).sum());
    let mut tables = [(); 4].map(|()| vec![0; lanes]);
    for (number, group) in groups.iter().enumerate() {
        for (rank, &lane) in group.iter().enumerate() {
            let row =
                [number, rank, group.len(), group[(rank + group.len() / 2 + 1) % group.len()]];
            tables.iter_mut().zip(row).for_each(|(table, entry)| table[lane] = entry as i32);
        }
    }
    let [numbers, ranks, sizes, neighbours] = tables.each_ref().map(|table| rig.upload(table));
    let workspace = function.kernel().tag("workspace");
    let workspaces = rig.upload(&vec![0.0; groups.len() * workspace.unwrap_or(0) as usize]);
    let membership =
        [Arg::read(&numbers), Arg::read(&ranks), Arg::read(&sizes), Arg::write(&workspaces)];

    let mut inputs = vec![rig.numbers(lanes)];
    if rig.seed == 0 {
        inputs.extend([inputs[0].iter().map(|x| x * 0.0).collect(), inputs[0].clone()]);
        inputs[2][lanes / 3] = f64::NAN;
    }
    for values in inputs {
        let (given, letters) = (rig.upload(&values), rig.device.buffer::<i64>(lanes).unwrap());
        let results = rig.device.buffer::<f64>(lanes * RESULTS).unwrap();
        let own =
            [Arg::read(&given), Arg::read(&neighbours), Arg::write(&letters), Arg::write(&results)];
        let args = [if workspace.is_some() { &membership[..] } else { &[] }, &own].concat();
        let blocks = lanes as u32 / function.kernel().block_lanes;
        // SAFETY: each buffer has an entry, or a row, for each lane or group.
        unsafe { rig.run(&function, blocks, &args) }.unwrap();

        let results = rig.download(&results);
        for group in groups {
            let values = Vec::from_iter(group.iter().map(|&lane| values[lane]));
            let mut wanted = expected(&values);
            let letters = wanted[RESULTS - 1];
            for &lane in group {
                wanted[RESULTS - 1] = letters + 6.0 * f64::from(tables[3][lane]);
                let found = &results[lane * RESULTS..][..RESULTS];
                assert!(
                    bits(found) == bits(&wanted),
                    "{name}, lane {lane} of {group:?}:\n{found:?}\n{wanted:?}"
                );
            }
        }
    }
}

/// Deals each run of `width` lanes, in a random order, to groups whose sizes follow `sizes`.
fn deal(
    rig: &Rig,
    lanes: usize,
    width: usize,
    mut sizes: impl Iterator<Item = usize>,
) -> Vec<Group> {
    let (mut random, mut groups) = (fastrand::Rng::with_seed(rig.seed), Vec::new());
    for run in Vec::from_iter(0..lanes).chunks(width) {
        let mut free = run.to_vec();
        random.shuffle(&mut free);
        while !free.is_empty() {
            groups.push(free.split_off(free.len().saturating_sub(sizes.next().unwrap())));
        }
    }
    groups
}

fn block_lanes(rig: &Rig, name: &str) -> usize {
    rig.function(name).kernel().block_lanes as usize
}

#[test]
fn scattered_groups_share_a_warp() {
    everywhere(8, |rig| {
        let lanes = block_lanes(rig, "deduced_groups");
        let width = rig.image.target.warp_lanes().map_or(lanes, |width| width as usize);
        let sizes = [3, 1, 7, 2, 12, 5, 17].into_iter().cycle().skip(rig.seed as usize);
        check(rig, "deduced_groups", &deal(rig, lanes, width, sizes));
    });
}

#[test]
fn a_group_may_have_any_size_up_to_the_warp_s() {
    on_gpus(64, |rig| {
        let width = rig.image.target.warp_lanes().unwrap() as usize;
        let sizes = std::iter::repeat(rig.seed as usize % width + 1);
        check(rig, "deduced_groups", &deal(rig, block_lanes(rig, "deduced_groups"), width, sizes));
    });
}

#[test]
fn under_the_block_s_barrier_groups_may_straddle_and_outgrow_warps() {
    everywhere(6, |rig| {
        let lanes = block_lanes(rig, "supplied_groups");
        let sizes = [67, 1, 9, 33, 8, 16].into_iter().cycle().skip(rig.seed as usize);
        check(rig, "supplied_groups", &deal(rig, lanes, lanes, sizes));
    });
}

#[test]
fn a_block_is_a_group() {
    everywhere(4, |rig| {
        for name in ["block", "warps"] {
            let lanes = block_lanes(rig, name);
            check(rig, name, &[Vec::from_iter(0..lanes), Vec::from_iter(lanes..2 * lanes)]);
        }
    });
}

#[test]
fn a_grid_is_a_group_however_it_is_split_into_blocks() {
    everywhere(8, |rig| {
        let seed = rig.seed as usize;
        let wide = if rig.device.is_host() { 11 } else { 1 + seed % 3 };
        for (name, blocks) in [("wide_grid", wide), ("narrow_grid", 13 - seed)] {
            check(rig, name, &[Vec::from_iter(0..blocks * block_lanes(rig, name))]);
        }
    });
}
