//! Updates the example's points with the fused kernel, and checks them.
//!
//! ```text
//! cargo run -p plasticity -- [DEVICE]
//! ```

use std::collections::BTreeMap;

use lanesolve_runtime::Choice;
use plasticity::{BUNDLE, COUNT, Points, check};

fn main() -> anyhow::Result<()> {
    let device = Choice::new(std::env::args().nth(1).as_deref(), BUNDLE)?.device;
    let points = Points::draw(COUNT);
    let update = points.update(&device)?;
    check(&points, &update)?;

    println!("{COUNT} points on {} agree with the radial return", device.facts());
    let mut histogram = BTreeMap::new();
    update.iterations.iter().for_each(|it| *histogram.entry(it).or_insert(0) += 1);
    for (iterations, points) in histogram {
        println!("{points:>7} took {iterations} iterations");
    }
    Ok(())
}
