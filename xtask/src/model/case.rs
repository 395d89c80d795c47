//! One call to model, and the kernel that an H100 would run for it.

use std::fmt;

use anyhow::{Context, Result, ensure};
use lanesolve_kernels::internals::{Sizes, catalogue};
use lanesolve_llvm::{Kernel, Target};
use lanesolve_ops::{Dims, Extent, Flags, Key, Op, Role, Scalar};

/// How every operand of a batch lies in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Layout {
    /// Packed systems, each by rows
    Rows,
    /// Packed systems, each by columns
    Columns,
    /// A struct of arrays
    Soa,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Case {
    pub(crate) op: Op,
    pub(crate) scalar: Scalar,
    pub(crate) m: u32,
    pub(crate) n: u32,
    pub(crate) layout: Layout,
    /// The right-hand sides, if the operation takes any number of them.
    pub(crate) nrhs: u32,
    pub(crate) flags: Flags,
    /// Whether the entries are small integers, among which the search for a pivot finds many ties.
    pub(crate) has_ties: bool,
}

/// A kernel that can do a case.
#[derive(Clone)]
pub(super) struct Choice {
    pub(super) kernel: Kernel,
    pub(super) key: Key,
    /// The operation that the kernel is asked for: the case's, or its special case.
    pub(super) op: Op,
}

impl Case {
    /// A call without options, on random matrices, with one right-hand side.
    pub(crate) const fn new(op: Op, scalar: Scalar, n: u32, layout: Layout) -> Self {
        Self { op, scalar, m: n, n, layout, nrhs: 1, flags: Flags::empty(), has_ties: false }
    }

    pub(super) fn dims(self) -> Dims {
        let size = self.op.limits().size(self.m as usize, self.n as usize);
        let given = Dims { nrhs: self.nrhs as usize, ..size };
        let x = self.op.operand(Role::X).expect("there is a result");
        Dims { nrhs: x.extents[1].of(given), ..given }
    }

    /// The first kernel that fits, as the library chooses it.
    pub(super) fn choose(self, image: &'static Target, sizes: &Sizes) -> Result<Choice> {
        let limits = self.op.limits();
        ensure!(limits.admit(self.dims()), "{self}: {} takes only {limits}", self.op.name());
        let (kernels, narrowed) = (catalogue(image, sizes), self.op.narrowed(self.dims()));
        let fitting = |op: Op, kernel: &Kernel| {
            let tag = |name: &str| kernel.tags().iter().find(|it| it.0 == name).map(|it| it.1);
            let key = tag(op.name()).and(Key::from_tags(tag))?;
            let fits = key.serves(self.scalar, self.dims()) && key.flags.contains(self.flags);
            fits.then(|| Choice { kernel: kernel.clone(), key, op })
        };
        let mut ops = [Some(narrowed), narrowed.general()].into_iter().flatten();
        let found = ops.find_map(|op| kernels.iter().find_map(|kernel| fitting(op, kernel)));
        found.with_context(|| format!("no kernel for {} does {self}", image.name))
    }
}

/// Such as `solve-f64-8-rows`.
impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { op, scalar, m, n, layout, nrhs, .. } = self;
        let rows = if m == n { String::new() } else { format!("{m}by") };
        let has_nrhs = op.operands().iter().any(|it| it.extents.contains(&Extent::Nrhs));
        let columns = if has_nrhs && *nrhs > 1 { format!("x{nrhs}") } else { String::new() };
        let name = format!("{}-{}-{rows}{n}{columns}-{layout:?}", op.name(), scalar.name());
        f.write_str(&name.to_lowercase())
    }
}
