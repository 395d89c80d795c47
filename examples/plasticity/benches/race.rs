//! Times the whole update on one thread: by each shared library that is named, and by the fused
//! kernel. They take turns, and every turn's results are checked. The script `run` starts it.

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};
use lanesolve_runtime::{Arg, Device};
use libloading::Library;
use plasticity::{COUNT, Points, Update, check, launch};

const ROUNDS: usize = 15;

/// A library's `plasticity_update`. It takes the number of points, the arrays of [`Points`], and
/// those of [`Update`].
type Entry =
    unsafe extern "C" fn(i64, *const [f64; 6], *const f64, *mut [f64; 6], *mut f64, *mut i32);

/// Fills an update of [`COUNT`] points.
type Run<'a> = dyn Fn(&mut Update) -> Result<()> + 'a;

struct Contestant<'a> {
    name: String,
    run: Box<Run<'a>>,
}

impl<'a> Contestant<'a> {
    fn library(path: &Path, points: &'a Points) -> Result<Self> {
        let name = path.file_stem().context("a library needs a name")?.display().to_string();
        // SAFETY: whoever names the library vouches for it, and for the type of its function.
        let (library, entry) = unsafe {
            let library = Library::new(path)?;
            let entry = *library.get::<Entry>("plasticity_update")?;
            (library, entry)
        };
        // It stays loaded for as long as the function may be called.
        std::mem::forget(library);
        let run = move |Update { stress, p, iterations }: &mut Update| {
            let (strain, p0) = (points.strain.as_ptr(), points.p0.as_ptr());
            let (stress, p, iterations) =
                (stress.as_mut_ptr(), p.as_mut_ptr(), iterations.as_mut_ptr());
            // SAFETY: each array holds that many points.
            unsafe { entry(COUNT as i64, strain, p0, stress, p, iterations) };
            Ok(())
        };
        Ok(Self { name, run: Box::new(run) })
    }

    fn fused(points: &'a Points) -> Result<Self> {
        let stream = Device::host().with_threads(1)?.stream()?;
        let run = move |update: &mut Update| {
            let arrays = [
                Arg::pointer(points.strain.as_flattened().as_ptr()),
                Arg::pointer(points.p0.as_ptr()),
                Arg::pointer(update.stress.as_flattened_mut().as_mut_ptr()),
                Arg::pointer(update.p.as_mut_ptr()),
                Arg::pointer(update.iterations.as_mut_ptr()),
            ];
            // SAFETY: each array holds that many points, and is borrowed until the stream is idle.
            unsafe { launch(&stream, COUNT, arrays)? };
            Ok(stream.synchronize()?)
        };
        Ok(Self { name: "fused".into(), run: Box::new(run) })
    }

    fn milliseconds(&self, points: &Points) -> Result<f64> {
        let mut update = Update::blank(COUNT);
        let start = Instant::now();
        (self.run)(&mut update)?;
        let elapsed = start.elapsed();
        check(points, &update).with_context(|| format!("{} is wrong", self.name))?;
        Ok(1e3 * elapsed.as_secs_f64())
    }
}

/// The lower quartile, the median and the upper quartile.
fn quartiles(values: impl Iterator<Item = f64>) -> [f64; 3] {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    [1, 2, 3].map(|quarter| values[quarter * values.len() / 4])
}

fn main() -> Result<()> {
    let points = Points::draw(COUNT);
    // Cargo adds the flag.
    let paths = std::env::args_os().skip(1).filter(|arg| arg != "--bench");
    let libraries = paths.map(|path| Contestant::library(path.as_ref(), &points));
    let contestants = libraries.chain([Contestant::fused(&points)]).collect::<Result<Vec<_>>>()?;

    let round = |_| contestants.iter().map(|it| it.milliseconds(&points)).collect();
    let rounds = (0..ROUNDS).map(round).collect::<Result<Vec<Vec<f64>>>>()?;
    println!("| Version | ms | Times as fast as {} | Quartiles |", contestants[0].name);
    println!("|---|--:|--:|---|");
    for (at, Contestant { name, .. }) in contestants.iter().enumerate() {
        let [_, time, _] = quartiles(rounds.iter().map(|times| times[at]));
        let [low, ratio, high] = quartiles(rounds.iter().map(|times| times[0] / times[at]));
        println!("| {name} | {time:.1} | {ratio:.2} | {low:.2} to {high:.2} |");
    }
    Ok(())
}
