//! The part of a GPU kernel's speed that can be proved without a GPU: full sectors, one pass over
//! A, few bank conflicts, and busy lanes.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use anyhow::{Result, ensure};
use lanesolve_kernels::internals::{Sizes, catalogue};
use lanesolve_llvm::{Kernel, Target};
use lanesolve_ops::{Key, Op, Param, Role, Scalar};
use lanesolve_sim::{Counters, Sim, read_counters};

use super::image::{can_do, counted, is_on_team, key};
use super::report::Cell;
use super::suite::Machine;

const SECTOR_BYTES: u64 = 32;
/// Up to this order systems share a warp, and two thirds of its lanes must hold rows.
const SHARED_WARP_ORDER: u32 = 32;

const LAYOUTS: [&str; 3] = ["packed", "column-major", "struct-of-arrays"];

/// The place of a parameter among a kernel's.
fn place(param: Param) -> usize {
    let params = Param::of_batch_kernel();
    params.iter().position(|&it| it == param).expect("every kernel has every parameter")
}

fn argument(launch: &Counters, param: Param) -> u64 {
    launch.arguments[place(param)]
}

/// The figures that have a limit. In each, more is worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Cost {
    /// The percentage of the requested sectors' bytes that was not used.
    Waste,
    PassesOverA,
    Conflict,
}

impl Cost {
    const ALL: [Self; 3] = [Self::Waste, Self::PassesOverA, Self::Conflict];

    fn of(self, launch: &Counters) -> f64 {
        match self {
            Self::Waste => {
                let requested = SECTOR_BYTES * launch.sectors;
                (100 * (requested - launch.sector_bytes_used)) as f64 / requested as f64
            }
            Self::PassesOverA => {
                let param = place(Param::Data(Role::A));
                let a = launch.allocations.iter().find(|it| it.params.contains(&param));
                a.map_or(f64::NAN, |a| a.bytes_read as f64 / a.bytes as f64)
            }
            Self::Conflict => launch.worst_bank_conflict.into(),
        }
    }

    /// The figures that pass.
    fn limit(self, layout: &str, launch: &Counters) -> RangeInclusive<f64> {
        match self {
            Self::Waste => 0.0..=10.0,
            // A band's rows for the fill are not read.
            Self::PassesOverA if is_on_team(&launch.kernel) => 0.5..=1.0,
            // At n = 1 a team has a single entry, and the teams of a wave meet in fewer banks.
            Self::Conflict if is_on_team(&launch.kernel) && argument(launch, Param::N) == 1 => {
                0.0..=8.0
            }
            // A team's rooms are padded by one rule, where real LU searches for each kernel's padding.
            Self::Conflict if is_on_team(&launch.kernel) => 0.0..=4.0,
            Self::PassesOverA => 1.0..=1.0,
            // Padding is chosen for rows. A transfer along columns may meet a bank once more, where
            // it goes on to the next column. A fused solve has no such transfer.
            Self::Conflict if layout == "column-major" && !launch.kernel.starts_with("solve_") => {
                0.0..=3.0
            }
            Self::Conflict => 0.0..=2.0,
        }
    }

    fn describe(self, figure: f64) -> String {
        match self {
            Self::Waste => format!("{:.1}% of sector bytes used", 100.0 - figure),
            Self::PassesOverA => format!("A read {figure:.2} times"),
            Self::Conflict => format!("{figure}-way conflicts"),
        }
    }
}

/// A launch that is known to use less than 90% of its sectors, and what it must still use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Shortfall {
    reason: &'static str,
    least_percent: u32,
}

impl Shortfall {
    fn of(key: Key, layout: &str, launch: &Counters) -> Option<Self> {
        let (reason, [in_f64, in_f32]) = match layout {
            _ if is_on_team(&launch.kernel) => Self::on_team(key, layout, launch)?,
            _ if key.scratch > 0 => ("the largest systems are factored in global memory", [62, 42]),
            "packed" | "column-major"
                if argument(launch, Param::Nrhs) > promised_columns(launch) =>
            {
                ("a packed B or X that outgrows shared memory is moved in parts", [65, 44])
            }
            "struct-of-arrays" if key.min_n > SHARED_WARP_ORDER => (
                "a block has too few large systems to fill a sector of a struct of arrays",
                [24, 12],
            ),
            _ => return None,
        };
        Some(Self {
            reason,
            least_percent: if key.scalar.real() == Scalar::F64 { in_f64 } else { in_f32 },
        })
    }

    fn on_team(key: Key, layout: &str, launch: &Counters) -> Option<(&'static str, [u32; 2])> {
        let has_columns = argument(launch, Param::Nrhs) > 1;
        let fills_sector = u64::from(key.systems * key.scalar.bytes()) >= SECTOR_BYTES;
        Some(match key.lanes {
            1 if key.scratch > 0 && has_columns => {
                ("a band's B is moved four columns at a time", [85; 2])
            }
            1 => return None,
            _ if key.scratch > 0 => ("a team works on a large system in global memory", [20, 11]),
            _ if layout == "struct-of-arrays" && !fills_sector => {
                ("a block has too few teams to fill a sector of a struct of arrays", [20, 11])
            }
            _ if has_columns || key.min_n == 1 => {
                ("a team moves B, X and Q four columns at a time, and may have few rows", [25, 15])
            }
            _ => return None,
        })
    }
}

/// The right-hand sides that a launch must have room for at once, if its matrices are on chip.
fn promised_columns(launch: &Counters) -> u64 {
    if launch.kernel.starts_with("lu_") { argument(launch, Param::N).max(9) } else { 7 }
}

/// Whether a launch is within a limit, or else misses it by no more than is known.
fn judge(cost: Cost, key: Key, layout: &str, launch: &Counters) -> Result<Option<Shortfall>, ()> {
    let figure = cost.of(launch);
    if cost.limit(layout, launch).contains(&figure) {
        return Ok(None);
    }
    let known = Shortfall::of(key, layout, launch).filter(|_| cost == Cost::Waste);
    known.filter(|it| 100.0 - figure >= it.least_percent.into()).map(Some).ok_or(())
}

/// Adds up the launches of each call. It takes several if scratch memory limits the blocks.
fn whole_calls<'a>(launches: impl Iterator<Item = &'a Counters>) -> Vec<Counters> {
    let mut calls = Vec::<Counters>::new();
    for launch in launches {
        let Some(call) = calls.last_mut().filter(|_| argument(launch, Param::First) > 0) else {
            calls.push(launch.clone());
            continue;
        };
        call.sectors += launch.sectors;
        call.sector_bytes_used += launch.sector_bytes_used;
        call.worst_bank_conflict = call.worst_bank_conflict.max(launch.worst_bank_conflict);
        for sum in &mut call.allocations {
            let same = launch.allocations.iter().find(|it| it.address == sum.address);
            sum.bytes_read += same.map_or(0, |it| it.bytes_read);
        }
    }
    calls
}

/// Counts the `measured` kernels on the simulated device that `machine` makes of a [`Sim`].
pub(super) fn check(
    target: &'static Target,
    measured: &[Kernel],
    (sim, selector): (&Sim, &str),
    machine: impl Fn(Sim) -> Machine,
) -> Result<Cell> {
    let solvers = measured.iter().filter_map(|it| Some((it.name(), key(it)?)));
    let solvers: BTreeMap<_, _> = solvers.collect();
    let mut findings = idle_lanes(target);
    // The worst launch of each cost, among those within the limit and those with each shortfall.
    let mut worst = BTreeMap::<_, (f64, String)>::new();
    for layout in LAYOUTS {
        let file = tempfile::NamedTempFile::new()?;
        let cases: Vec<_> =
            solvers.keys().map(|it| format!("whole-blocks/{layout}/{it}")).collect();
        let cell = machine(sim.clone().counters(&file)).check(selector, true, &cases)?;
        if let Cell::Failed(_) = cell {
            return Ok(cell);
        }
        let launches = read_counters(&file)?;
        for (&name, &key) in &solvers {
            let own = whole_calls(launches.iter().filter(|launch| launch.kernel == name));
            ensure!(!own.is_empty(), "{name} did not run");
            for (launch, cost) in own.iter().flat_map(|it| Cost::ALL.map(|cost| (it, cost))) {
                let (figure, [n, nrhs]) =
                    (cost.of(launch), [Param::N, Param::Nrhs].map(|it| argument(launch, it)));
                let text =
                    format!("{} ({name}, {layout}, n = {n}, nrhs = {nrhs})", cost.describe(figure));
                let Ok(shortfall) = judge(cost, key, layout, launch) else {
                    findings.push(text);
                    continue;
                };
                if worst.get(&(shortfall, cost)).is_none_or(|so_far| figure > so_far.0) {
                    worst.insert((shortfall, cost), (figure, text));
                }
            }
        }
    }
    let (mut checked, mut misses) = (format!("{}, at worst", counted(solvers.len())), Vec::new());
    for ((shortfall, _), (_, text)) in worst {
        match shortfall {
            Some(Shortfall { reason, least_percent }) => {
                misses.push(format!("{reason}, so {least_percent}% must do: at worst {text}"));
            }
            None => checked += &format!(" {text};"),
        }
    }
    Ok(Cell::unless(&findings, checked + " lanes busy").but(&misses))
}

/// The orders at which the kernel that a solve would take leaves over a third of its lanes idle.
/// It reads the default catalogue, since a trimmed one promises no speed at the orders it omits.
fn idle_lanes(target: &'static Target) -> Vec<String> {
    let catalogue = catalogue(target, &Sizes::default());
    let finding = |(scalar, n): (Scalar, u32)| {
        let found = catalogue.iter().find_map(|kernel| {
            let key = key(kernel).filter(|_| can_do(kernel, Op::SolveOne))?;
            (key.scalar == scalar && (key.min_n..=key.max_n).contains(&n)).then_some((kernel, key))
        });
        let Some((kernel, key)) = found else {
            return Some(format!("no fused solve for n = {n} in {}", scalar.name()));
        };
        // Lane t has rows t, t + lanes, and so on.
        let (busy, all) = (key.systems * key.lanes.min(n), kernel.block().lanes(target));
        let name = kernel.name();
        (3 * busy < 2 * all).then(|| format!("{name}, n = {n}: {busy} of {all} lanes hold rows"))
    };
    let orders =
        Scalar::REAL.into_iter().flat_map(|it| (1..=SHARED_WARP_ORDER).map(move |n| (it, n)));
    orders.filter_map(finding).collect()
}

#[cfg(test)]
mod tests {
    use lanesolve_ops::Flags;
    use lanesolve_sim::AllocationTraffic;

    use super::*;

    const SMALL: Key = Key {
        scalar: Scalar::F64,
        flags: Flags::empty(),
        min_m: 25,
        max_m: 32,
        min_n: 25,
        max_n: 32,
        systems: 4,
        scratch: 0,
        lanes: 32,
    };
    const LARGE: Key = Key { min_n: 33, max_n: 64, systems: 1, lanes: 64, ..SMALL };
    const HUGE: Key = Key { min_n: 65, max_n: 256, scratch: 1, ..LARGE };

    /// A launch that uses this percentage of its sectors, and is within the other limits.
    fn launch(percent: u64, nrhs: u64) -> Counters {
        let (params, mut arguments) = (vec![place(Param::Data(Role::A))], vec![0; Param::COUNT]);
        let a = AllocationTraffic { bytes: 80, bytes_read: 80, params, ..Default::default() };
        arguments[place(Param::Nrhs)] = nrhs;
        Counters {
            kernel: "any_f64".into(),
            arguments,
            sectors: 100,
            sector_bytes_used: SECTOR_BYTES * percent,
            worst_bank_conflict: 2,
            allocations: vec![a],
            ..Default::default()
        }
    }

    fn passes(key: Key, layout: &str, launch: &Counters) -> bool {
        Cost::ALL.iter().all(|&cost| judge(cost, key, layout, launch).is_ok())
    }

    #[test]
    fn sectors_have_a_floor_everywhere() {
        for (key, layout, nrhs, least) in [
            (SMALL, "packed", 7, 90),
            (SMALL, "packed", 8, 65),
            (SMALL, "column-major", 7, 90),
            (SMALL, "column-major", 8, 65),
            (SMALL, "struct-of-arrays", 8, 90),
            (LARGE, "packed", 1, 90),
            (LARGE, "struct-of-arrays", 1, 24),
            (Key { scalar: Scalar::F32, ..LARGE }, "struct-of-arrays", 1, 12),
            (HUGE, "packed", 1, 62),
        ] {
            let verdicts = [least, least - 1].map(|it| passes(key, layout, &launch(it, nrhs)));
            assert_eq!(verdicts, [true, false], "{key:?}, {layout}, {nrhs}");
        }
    }

    #[test]
    fn a_team_has_floors_of_its_own() {
        let band = Key { lanes: 1, ..HUGE };
        for (key, layout, nrhs, least) in [
            (SMALL, "packed", 1, 90),
            (SMALL, "packed", 6, 25),
            (LARGE, "struct-of-arrays", 1, 20),
            (HUGE, "packed", 1, 20),
            (band, "struct-of-arrays", 1, 90),
            (band, "packed", 6, 85),
        ] {
            let on_team = |percent| Counters { kernel: "any_c64".into(), ..launch(percent, nrhs) };
            let verdicts = [least, least - 1].map(|it| passes(key, layout, &on_team(it)));
            assert_eq!(verdicts, [true, false], "{key:?}, {layout}, {nrhs}");
        }
    }

    #[test]
    fn the_common_kernels_must_hold_an_inverse_and_nine_columns() {
        for (n, most) in [(3, 9), (25, 25)] {
            let may_fall_short = |nrhs| {
                let mut launch = Counters { kernel: format!("lu_f64_{n}"), ..launch(89, nrhs) };
                launch.arguments[place(Param::N)] = n;
                passes(SMALL, "packed", &launch)
            };
            assert_eq!([most, most + 1].map(may_fall_short), [false, true], "n = {n}");
        }
    }

    #[test]
    fn the_launches_of_a_call_read_a_once_between_them() {
        let part = |(first, bytes_read)| {
            let mut part = launch(100, 1);
            part.arguments[place(Param::First)] = first;
            part.allocations[0].bytes_read = bytes_read;
            part
        };
        let calls = whole_calls([(0, 60), (6, 20), (0, 80), (6, 40)].map(part).iter());
        assert_eq!(Vec::from_iter(calls.iter().map(|it| Cost::PassesOverA.of(it))), [1.0, 1.5]);
    }

    #[test]
    fn no_kernel_may_conflict_or_read_a_again() {
        let mut rereads = launch(100, 5);
        rereads.allocations[0].bytes_read += 8;
        let conflicting = |kernel: &str, worst_bank_conflict| Counters {
            kernel: kernel.into(),
            worst_bank_conflict,
            ..launch(100, 5)
        };
        let three_ways = LAYOUTS.map(|layout| passes(SMALL, layout, &conflicting("lu_f64_3", 3)));
        assert_eq!(three_ways, [false, true, false]);
        for launch in [rereads, conflicting("solve_f64_3", 3), conflicting("lu_f64_3", 4)] {
            for key in [SMALL, LARGE, HUGE] {
                assert!(LAYOUTS.iter().all(|layout| !passes(key, layout, &launch)), "{launch:?}");
            }
        }
    }
}
