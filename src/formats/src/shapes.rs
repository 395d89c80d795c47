//! How the arrays of A and B make a batch of systems.
//!
//! Afterwards A has the shape (batch, n, n), and B the shape (batch, n) or (batch, n, columns)
//! with each batch extent equal to A's or 1.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::input::{Commas, Input, Kind};
use crate::message::{counted, tuple};
use crate::{array::Array, limits};

/// Something to tell the user of how a file was read.
pub enum Notice {
    /// What the file holds.
    Detail(String),
    /// A reading that was chosen for the user.
    Note(String),
}

/// A batch of square matrices.
pub struct Matrices {
    /// Of shape (batch, n, n).
    pub array: Array,
    /// The extents that count systems.
    pub batch: Vec<usize>,
    /// The order.
    pub n: usize,
    commas: Commas,
}

/// Their right-hand sides.
pub struct RightSides {
    /// Of shape (batch, entry).
    pub array: Array,
    /// The shape for one system: (n) or (n, columns).
    pub entry: Vec<usize>,
}

impl Matrices {
    /// Opens A, whose order may be at most `max_order`.
    pub fn open(path: &Path, max_order: usize, tell: &dyn Fn(Notice)) -> Result<Self> {
        // Lines such as `1,5` are rows of a 2 x 2 matrix, not a batch of 1 x 1.
        let input = open(path, Commas::Separators, tell)?;
        Self::new(input, max_order).with_context(|| path.display().to_string())
    }

    fn new(Input { mut array, kind, .. }: Input, max_order: usize) -> Result<Self> {
        let found = describe(&array, kind);
        let mut commas = Commas::Unknown;
        if let (Kind::Text { commas: used, empty_columns, .. }, &[rows, n]) = (kind, array.shape())
        {
            commas = used;
            if let Some(wider) = (n + 1..=n + empty_columns).find(|wider| rows % wider == 0) {
                bail!(
                    "{found} has an empty column beside it, with which it would hold matrices of \
                     {wider} x {wider}; write 0 for a zero, or remove the spare separators"
                );
            }
            ensure!(rows % n == 0, "{found} is not a square matrix, nor a stack of them");
            if rows > n {
                array.reshape(vec![rows / n, n, n]);
            }
        }
        let &[ref batch @ .., rows, n] = array.shape() else {
            bail!("{found} holds no matrix; A must have the shape (..., n, n)");
        };
        ensure!(rows == n, "{found} is not square; A must have the shape (..., n, n)");
        ensure!((1..=max_order).contains(&n), "n is {n}, and must be from 1 to {max_order}");
        Ok(Self { batch: batch.to_vec(), array, n, commas })
    }

    /// The number of systems.
    pub fn systems(&self) -> usize {
        self.batch.iter().product()
    }
}

impl RightSides {
    /// Opens the B that goes with `a`.
    pub fn open(path: &Path, a: &Matrices, tell: &dyn Fn(Notice)) -> Result<Self> {
        let Input { mut array, kind, .. } = open(path, a.commas, tell)?;
        let found = describe(&array, kind);
        let mismatch = || {
            format!(
                "{}: {found} does not fit A of shape {}",
                path.display(),
                tuple(a.array.shape())
            )
        };
        let given = match (kind, array.shape()) {
            (Kind::Npy, shape) => shape.to_vec(),
            (_, table) => table_shape(table[0], table[1], a).with_context(mismatch)?,
        };
        let shape = broadcast_shape(&given, a).with_context(mismatch)?;
        let entry = shape[a.batch.len()..].to_vec();
        (limits::SYSTEM_NUMBERS.check(entry.iter().product::<usize>() as u64))
            .with_context(|| path.display().to_string())?;

        // A table that has lost cells may still fit, so say what was made of it.
        let shared = (kind != Kind::Npy && given.len() == 1 && a.systems() > 1)
            .then(|| format!("its one vector is shared by all {} systems", a.systems()));
        let narrowed = matches!(kind, Kind::Text { empty_columns: 1.., .. })
            .then(|| "the empty cells beside its table are ignored".to_owned());
        for notice in [shared, narrowed, numpy_notice(&given, a)].into_iter().flatten() {
            tell(Notice::Note(format!("{}: {notice}", path.display())));
        }
        array.reshape(shape);
        Ok(Self { array, entry })
    }
}

fn open(path: &Path, commas: Commas, tell: &dyn Fn(Notice)) -> Result<Input> {
    let input = crate::open::open(path, commas)?;
    for notice in &input.notices {
        tell(Notice::Note(format!("{}: {notice}", path.display())));
    }
    tell(Notice::Detail(format!("{}: {}", path.display(), describe(&input.array, input.kind))));
    Ok(input)
}

fn describe(array: &Array, kind: Kind) -> String {
    let table = |shape: &[usize]| {
        format!("a table of {} and {}", counted(shape[0], "row"), counted(shape[1], "column"))
    };
    match (kind, array.shape()) {
        (Kind::Npy, shape) => format!("an array of shape {}", tuple(shape)),
        (Kind::Market, shape) => format!("a matrix of {} x {}", shape[0], shape[1]),
        (Kind::Text { titles: 0, .. }, shape) => table(shape),
        (Kind::Text { titles, .. }, shape) => {
            format!("{} (after {} of titles)", table(shape), counted(titles, "line"))
        }
    }
}

/// The shape that a table of right-hand sides stands for.
fn table_shape(rows: usize, columns: usize, a: &Matrices) -> Result<Vec<usize>> {
    let (n, systems) = (a.n, a.systems());
    let for_each = |entry: &[usize]| [&a.batch, entry].concat();
    Ok(match (rows, columns) {
        table if table == (systems, n) || table == (systems * n, 1) => for_each(&[n]),
        _ if rows == systems * n => for_each(&[n, columns]),
        table if table == (1, n) || table == (n, 1) => vec![n],
        _ if systems == 1 => bail!("B needs {}, or one row of {n}", counted(n, "row")),
        _ => bail!(
            "B needs a row of {n} for each of the {systems} systems, {} for each, or one vector \
             for all",
            counted(n, "row")
        ),
    })
}

/// `shape` with an extent for each of A's batch axes, if it is a shape that B may have.
fn broadcast_shape(shape: &[usize], a: &Matrices) -> Result<Vec<usize>> {
    let (n, axes) = (a.n, a.batch.len());
    let shape = match *shape {
        [length] => [vec![1; axes], vec![length]].concat(),
        _ => shape.to_vec(),
    };
    let fits = (axes + 1..=axes + 2).contains(&shape.len())
        && shape[axes] == n
        && shape.iter().zip(&a.batch).all(|(&own, &batch)| own == batch || own == 1);
    if !fits {
        let batch: String = a.batch.iter().map(|extent| format!("{extent}, ")).collect();
        let vectors = tuple(&[&a.batch[..], &[n]].concat());
        let shared = format!("; ({n},), or 1 in place of a batch dimension, is shared");
        let shared = if axes == 0 { "" } else { &shared };
        bail!("B must have the shape {vectors} or ({batch}{n}, k){shared}");
    }
    Ok(shape)
}

/// NumPy 2 takes every B of two or more dimensions for matrices. Where that reading fits as well
/// as ours, the same files give it another result.
fn numpy_notice(shape: &[usize], a: &Matrices) -> Option<String> {
    let &[ref batch @ .., rows, _] = shape else { return None };
    let vectors = shape.len() == a.batch.len() + 1;
    let mut pairs = batch.iter().rev().zip(a.batch.iter().rev());
    let fits = rows == a.n && pairs.all(|(&b, &a)| a == b || a == 1 || b == 1);
    (vectors && fits && a.n > 1).then(|| {
        format!(
            "the shape {} is read as one vector for each system; NumPy 2 would read it as \
             matrices, which here is the shape {}",
            tuple(shape),
            tuple(&[&[1], shape].concat())
        )
    })
}
