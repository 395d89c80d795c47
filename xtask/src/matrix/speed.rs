//! The row that holds NVIDIA kernels to their instruction counts, and to their modelled speed on an
//! H100. It reads the default catalogue, since a trimmed one promises no speed.

use anyhow::Result;
use lanesolve_kernels::internals::Sizes;
use lanesolve_ops::Op::{self, Factor, Inverse, Solve, Substitute};
use lanesolve_ops::Scalar::{self, F32, F64};

use super::Setting;
use super::report::{Cell, Row, Stage};
use crate::model::case::{Case, Layout};
use crate::model::measure::Toolchain;
use crate::nvidia::{NVDISASM, PTXAS, shipped_image};

pub(super) const ROW: &str = "h100-model";

/// The most warp instructions for a system, and the least modelled percentage of the copy bandwidth
/// under the model's worse assumptions.
type Limit = (u32, u32);

/// An operation, a type and an order, with the limits for a batch by rows and for one by columns.
/// Each is just short of what `cargo xtask model` prints; tighten it when a kernel gains.
const LIMITS: &[(Op, Scalar, u32, Limit, Limit)] = &[
    (Solve, F64, 3, (11, 95), (11, 95)),
    (Solve, F64, 8, (57, 97), (54, 97)),
    (Solve, F64, 16, (430, 75), (430, 70)),
    (Solve, F64, 32, (2_740, 49), (2_740, 49)),
    (Solve, F64, 64, (16_000, 25), (16_000, 25)),
    (Solve, F32, 3, (9, 92), (9, 92)),
    (Solve, F32, 8, (37, 97), (36, 97)),
    (Solve, F32, 16, (414, 68), (418, 68)),
    (Solve, F32, 32, (2_190, 41), (2_190, 41)),
    (Solve, F32, 64, (11_900, 29), (11_900, 29)),
    (Factor, F64, 3, (13, 95), (13, 95)),
    (Factor, F64, 8, (179, 98), (179, 98)),
    (Factor, F64, 16, (680, 78), (683, 78)),
    (Factor, F64, 32, (3_970, 37), (3_990, 37)),
    (Factor, F64, 64, (20_800, 30), (20_800, 30)),
    (Factor, F64, 128, (142_000, 29), (139_000, 32)),
    (Substitute, F64, 3, (21, 95), (21, 95)),
    (Substitute, F64, 8, (163, 86), (163, 86)),
    (Substitute, F64, 16, (456, 97), (456, 97)),
    (Substitute, F64, 32, (1_440, 93), (1_440, 93)),
    (Substitute, F64, 64, (7_870, 32), (7_870, 32)),
    (Substitute, F64, 128, (30_300, 68), (29_800, 69)),
    (Inverse, F64, 3, (25, 95), (40, 95)),
    (Inverse, F64, 8, (211, 83), (212, 86)),
    (Inverse, F64, 16, (922, 59), (925, 59)),
    (Inverse, F64, 32, (6_100, 27), (6_110, 27)),
    (Inverse, F64, 64, (46_100, 16), (46_100, 16)),
    (Inverse, F64, 128, (307_000, 14), (305_000, 16)),
];

pub(super) fn row(setting: &Setting) -> Row {
    let row = Row::new(ROW, "the model only runs machine code, and counts what it executes");
    let missing = match (&setting.ptxas, &setting.nvdisasm) {
        (Some(ptxas), Some(nvdisasm)) => {
            let (ptxas, nvdisasm) = (ptxas.clone(), nvdisasm.clone());
            let toolchain =
                Toolchain { image: shipped_image(90), sizes: Sizes::default(), ptxas, nvdisasm };
            return match check(&toolchain) {
                Ok([bits, limits]) => row.with(Stage::Simulated, bits).with(Stage::Costs, limits),
                Err(error) => row.with(Stage::Assembles, Err(error)),
            };
        }
        (None, _) => Cell::Missing(PTXAS.absent()),
        (_, None) => Cell::Missing(NVDISASM.absent()),
    };
    row.with(Stage::Simulated, missing.clone()).with(Stage::Costs, missing)
}

/// Whether the machine code gives the bits of the PTX, and whether it is within its limits.
fn check(toolchain: &Toolchain) -> Result<[Cell; 2]> {
    let both_layouts = LIMITS.iter().flat_map(|&(op, scalar, n, by_rows, by_columns)| {
        let limits = [(Layout::Rows, by_rows), (Layout::Columns, by_columns)];
        limits.map(|(layout, limit)| (Case::new(op, scalar, n, layout), limit))
    });
    let (cases, limits): (Vec<_>, Vec<_>) = both_layouts.unzip();
    let (mut errors, mut misses) = (Vec::new(), Vec::new());
    for ((case, limit), result) in cases.iter().zip(limits).zip(toolchain.model(&cases)?) {
        match result {
            Ok(modelled) => {
                let [_, (_, percent)] = modelled.estimate.share();
                let found = judge(limit, modelled.estimate.instructions, percent);
                misses.extend(found.into_iter().map(|miss| format!("{case}: {miss}")));
            }
            Err(error) => {
                errors.push(format!("{error:#}"));
                misses.push(format!("{case}: it was not counted"));
            }
        }
    }
    let count = cases.len();
    Ok([
        Cell::unless(&errors, format!("{count} cases have the same bits in SASS as in PTX")),
        Cell::unless(&misses, format!("{count} cases are within their limits, in a model")),
    ])
}

fn judge((most, least): Limit, instructions: f64, percent: f64) -> Vec<String> {
    let mut misses = Vec::new();
    if instructions > most.into() {
        misses.push(format!("{instructions:.1} instructions for a system; the limit is {most}"));
    }
    if percent < least.into() {
        misses.push(format!("modelled at {percent:.1}% of a copy; the limit is {least}%"));
    }
    misses
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_limit_can_be_missed() {
        let misses = |(instructions, percent)| super::judge((70, 90), instructions, percent).len();
        let figures = [(70.0, 90.0), (70.1, 90.0), (70.0, 89.9), (71.0, 0.0)];
        assert_eq!(figures.map(misses), [0, 1, 1, 2]);
    }
}
