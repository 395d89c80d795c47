//! What the batch library makes of some systems. A user's kernel must give the same bits.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

/// Systems by rows, some of which fail.
pub(super) struct Batch {
    /// The size of a number.
    pub(super) bytes: usize,
    pub(super) n: usize,
    pub(super) a: Vec<f64>,
    pub(super) b: Vec<f64>,
    pub(super) is_transposed: bool,
}

/// The numbers, rounded to `bytes` each.
pub(super) fn encode(bytes: usize, numbers: impl IntoIterator<Item = f64>) -> Vec<u8> {
    let one = |x: f64| {
        if bytes == 4 { (x as f32).to_le_bytes().to_vec() } else { x.to_le_bytes().to_vec() }
    };
    numbers.into_iter().flat_map(one).collect()
}

impl Batch {
    /// Each system's solution and status, from the command line at `lanesolve`.
    pub(super) fn solve(self, lanesolve: &Path) -> Result<Vec<(Vec<u8>, i32)>> {
        let (Self { bytes, n, a, b, is_transposed }, folder) = (self, tempfile::tempdir()?);
        let (systems, x_bytes) = (a.len() / (n * n), b.len() * bytes);
        for (name, numbers) in [("a.npy", a), ("b.npy", b)] {
            let shape = format!("({systems}, {n}, {})", numbers.len() / (systems * n));
            let header =
                format!("{{'descr': '<f{bytes}', 'fortran_order': False, 'shape': {shape}}}");
            let header = format!("{header:117}\n");
            let file =
                [b"\x93NUMPY\x01\0\x76\0", header.as_bytes(), &encode(bytes, numbers)].concat();
            fs::write(folder.path().join(name), file)?;
        }
        let mut solve = Command::new(lanesolve);
        solve.args("solve a.npy b.npy -o x.npy --status status.npy --device host".split(' '));
        let output =
            solve.args(is_transposed.then_some("--transpose")).current_dir(&folder).output()?;
        let said = String::from_utf8_lossy(&output.stderr);
        ensure!(
            output.status.code() == Some(3),
            "lanesolve should have found failed systems: {said}"
        );

        let load = |name, bytes: usize| {
            let mut file = fs::read(folder.path().join(name))?;
            anyhow::Ok(file.split_off(file.len() - bytes))
        };
        let (x, statuses) = (load("x.npy", x_bytes)?, load("status.npy", 4 * systems)?);
        let statuses = statuses.as_chunks().0.iter().map(|&it| i32::from_le_bytes(it));
        Ok(x.chunks(x_bytes / systems).map(<[u8]>::to_vec).zip(statuses).collect())
    }
}
