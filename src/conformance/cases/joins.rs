//! Lane groups that cannot form. Each must stop with its own fault before any lane has a result,
//! and leave the device usable. The kernels are in build/probes.rs.

use anyhow::{Result, bail, ensure};
use lanesolve_runtime::abi::{Bundle, Fault};
use lanesolve_runtime::{Arg, Error, Grid, include_bundle};

use crate::conformance::call::Memory;
use crate::conformance::case::{Table, Verdict, skipped};
use crate::conformance::subject::Subject;

static PROBES: &Bundle = include_bundle!("probes");

const UNWRITTEN: i32 = -1;

pub(super) fn cases() -> Table {
    vec![
        ("joins/whole-group", whole_group),
        ("joins/incomplete-group", |it| match it.device.is_host() {
            true => skipped("a CPU team cannot tell a late thread from an absent one"),
            false => refused(it, Join { absent: 1, ..WHOLE }, Fault::IncompleteGroup),
        }),
        ("joins/private-workspace", |it| {
            refused(it, Join { kernel: "join_private", ..WHOLE }, Fault::PrivateWorkspace)
        }),
        ("joins/dirty-workspace", |it| match it.device.is_host() {
            true => refused(it, Join { contents: 0x5a5a_5a5a, ..WHOLE }, Fault::DirtyWorkspace),
            false => skipped("a GPU keeps no state in the workspace"),
        }),
    ]
}

struct Join {
    kernel: &'static str,
    /// The lanes that do not take part.
    absent: i32,
    /// What the workspace is filled with.
    contents: i32,
}

const WHOLE: Join = Join { kernel: "join", absent: 0, contents: 0 };

impl Join {
    /// How the launch ended, and what each lane stored.
    fn run(&self, it: &Subject) -> Result<(Result<(), Error>, Vec<i32>)> {
        let (stream, function) = (&it.stream, it.device.function_named(PROBES, self.kernel)?);
        let lanes = function.kernel().block_lanes as usize;
        let len = function.kernel().tag("workspace");
        let workspace = stream.store(&vec![self.contents; len.unwrap_or(0) as usize])?;
        let out = stream.store(&vec![UNWRITTEN; lanes])?;
        let args =
            [Arg::write(&workspace), Arg::value(lanes as i32 - self.absent), Arg::write(&out)];
        // SAFETY: a probe touches its workspace, and one element of `out` for each lane.
        let ended =
            unsafe { stream.launch(&function, Grid::new(1), &args[usize::from(len.is_none())..]) };
        Ok((ended.and_then(|()| stream.synchronize()), stream.load(out)?))
    }
}

fn whole_group(it: &Subject) -> Result<Verdict> {
    let (ended, out) = WHOLE.run(it)?;
    ended?;
    ensure!(out.iter().all(|&rank| rank == out.len() as i32 - 1), "the largest ranks are {out:?}");
    Ok(Verdict::Passed)
}

fn refused(it: &Subject, join: Join, expected: Fault) -> Result<Verdict> {
    match join.run(it)? {
        (Err(Error::Fault { fault, .. }), out) if fault == expected => {
            ensure!(out.iter().all(|&it| it == UNWRITTEN), "the group went on, and stored {out:?}");
            whole_group(it)
        }
        (ended, _) => bail!("expected the fault {expected:?}, but the launch gave {ended:?}"),
    }
}
