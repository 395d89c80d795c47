//! The kernels that a row looks at: how many, which, and their files.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use lanesolve_llvm::{Bundle, Kernel, Target};
use lanesolve_ops::{Key, Op, Scalar};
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

/// What a kernel serves. The kernels that sum up a batch have no key.
pub(super) fn key(kernel: &Kernel) -> Option<Key> {
    Key::from_tags(|name| tag(kernel, name))
}

pub(super) fn can_do(kernel: &Kernel, op: Op) -> bool {
    tag(kernel, op.name()).is_some()
}

/// Whether the kernel of this name is written on a team, as all but those of real LU are.
pub(super) fn is_on_team(name: &str) -> bool {
    let (family, rest) = name.split_once('_').unwrap_or_default();
    !(["solve", "substitute", "lu", "any"].contains(&family) && rest.starts_with('f'))
}

fn tag(kernel: &Kernel, name: &str) -> Option<u32> {
    kernel.tags().iter().find(|tag| tag.0 == name).map(|tag| tag.1)
}

impl Depth {
    pub(super) fn choose(self, catalogue: Vec<Kernel>) -> Vec<Kernel> {
        match self {
            Self::All => catalogue,
            Self::One => {
                let is_group = |kernel: &&Kernel| key(kernel).is_some_and(|it| it.lanes > 1);
                catalogue.iter().find(is_group).or(catalogue.first()).cloned().into_iter().collect()
            }
            Self::Sample => {
                let is_f32 =
                    |it: &Kernel| key(it).is_some_and(|key| key.scalar.real() == Scalar::F32);
                let (singles, others): (Vec<_>, Vec<_>) = catalogue.into_iter().partition(is_f32);
                // The last kernel of each schedule is its largest, and so the nearest to every limit.
                let largest = BTreeMap::from_iter(others.into_iter().map(|it| (schedule(&it), it)));
                largest.into_values().chain(Self::One.choose(singles)).collect()
            }
        }
    }
}

/// What kernels of one schedule have in common.
fn schedule(kernel: &Kernel) -> Option<impl Ord + use<>> {
    let Key { min_n, max_n, lanes, scratch, .. } = key(kernel)?;
    let rows_per_lane = (lanes > 1).then(|| max_n.div_ceil(lanes));
    let ops = Op::ALL.map(|op| can_do(kernel, op));
    Some(match is_on_team(kernel.name()) {
        true => (ops, true, min_n == max_n, None, lanes > 1, scratch > 0),
        false => (ops, false, min_n == max_n, rows_per_lane, lanes > 32, scratch > 0),
    })
}

/// A compiled kernel, as its manifest has it.
#[derive(Deserialize)]
pub(super) struct Built {
    pub(super) name: String,
    pub(super) symbol: String,
    pub(super) ir: PathBuf,
    pub(super) code: PathBuf,
    pub(super) block_lanes: u32,
    pub(super) shared_bytes: u32,
    pub(super) tags: BTreeMap<String, u32>,
}

impl Built {
    pub(super) fn key(&self) -> Option<Key> {
        Key::from_tags(|name| self.tags.get(name).copied())
    }

    pub(super) fn can_do(&self, op: Op) -> bool {
        self.tags.contains_key(op.name())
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
