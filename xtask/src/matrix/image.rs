//! The kernels that a row looks at: how many, which, and their files.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use lanesolve_llvm::{Bundle, Kernel, Target};
use serde::Deserialize;

/// How much of a catalogue is checked.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Depth {
    /// One solve by a lane group, which uses every builtin.
    One,
    /// A kernel of each schedule.
    Sample,
    All,
}

/// What a solver kernel's tags say.
#[derive(Clone, Copy, Debug, Deserialize)]
pub(super) struct Shape {
    pub(super) bytes: u32,
    pub(super) min_n: u32,
    pub(super) max_n: u32,
    pub(super) systems: u32,
    pub(super) scratch: u32,
    /// Per system.
    pub(super) lanes: u32,
}

pub(super) type Tags = BTreeMap<String, u32>;

impl Shape {
    /// None for the kernels that sum up a batch.
    pub(super) fn of(tags: &Tags) -> Option<Self> {
        serde_json::to_value(tags).and_then(serde_json::from_value).ok()
    }
}

pub(super) fn tags(kernel: &Kernel) -> Tags {
    kernel.tags().iter().cloned().collect()
}

/// The tasks among these tags, each with its code.
pub(super) fn tasks(tags: &Tags) -> impl Iterator<Item = (&String, &u32)> {
    tags.iter().filter(|(name, _)| name.starts_with(char::is_uppercase))
}

impl Depth {
    pub(super) fn choose(self, catalogue: Vec<Kernel>) -> Vec<Kernel> {
        let shape = |kernel: &Kernel| Shape::of(&tags(kernel));
        match self {
            Self::All => catalogue,
            Self::One => {
                let is_group = |kernel: &&Kernel| shape(kernel).is_some_and(|it| it.lanes > 1);
                catalogue.iter().find(is_group).or(catalogue.first()).cloned().into_iter().collect()
            }
            Self::Sample => {
                // In f64, the largest of each schedule, since it is the nearest to every limit.
                let mut sample = BTreeMap::new();
                for kernel in &catalogue {
                    let schedule = shape(kernel).filter(|it| it.bytes == 8).map(|it| {
                        let rows_per_lane = (it.lanes > 1).then(|| it.max_n.div_ceil(it.lanes));
                        let (is_exact, is_wide) = (it.min_n == it.max_n, it.lanes > 32);
                        (
                            tasks(&tags(kernel)).map(|(_, &code)| code).collect::<Vec<_>>(),
                            is_exact,
                            rows_per_lane,
                            is_wide,
                            it.scratch > 0,
                        )
                    });
                    if schedule.is_some() || shape(kernel).is_none() {
                        sample.insert(schedule, kernel.clone());
                    }
                }
                let singles =
                    catalogue.into_iter().filter(|it| shape(it).is_some_and(|it| it.bytes == 4));
                sample.into_values().chain(Self::One.choose(singles.collect())).collect()
            }
        }
    }
}

/// A compiled kernel, as its manifest has it.
#[derive(Deserialize)]
pub(super) struct Built {
    pub(super) name: String,
    pub(super) symbol: String,
    pub(super) ir: PathBuf,
    pub(super) code: PathBuf,
    pub(super) shared_bytes: u32,
    pub(super) tags: Tags,
}

impl Built {
    pub(super) fn shape(&self) -> Option<Shape> {
        Shape::of(&self.tags)
    }
}

/// Compiles kernels, which verifies their IR, and writes them below `folder`.
pub(super) fn build(
    target: &'static Target,
    kernels: Vec<Kernel>,
    folder: &Path,
) -> Result<Vec<Built>> {
    let jobs: Vec<_> = kernels.into_iter().map(|kernel| (target, kernel)).collect();
    Bundle::compile("catalogue", &jobs, |_| {})?.write(folder)?;
    let mut manifest: serde_json::Value =
        serde_json::from_slice(&fs::read(folder.join("manifest.json"))?)?;
    let built: Vec<Built> = serde_json::from_value(manifest["images"][0]["kernels"].take())?;
    let placed = |it: Built| Built { ir: folder.join(&it.ir), code: folder.join(&it.code), ..it };
    Ok(built.into_iter().map(placed).collect())
}

/// "1 kernel" or "2 kernels".
pub(super) fn counted(kernels: usize) -> String {
    format!("{kernels} kernel{}", if kernels == 1 { "" } else { "s" })
}
