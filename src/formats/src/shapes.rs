//! How the arrays of A and B make a batch of systems.
//!
//! Afterwards A has the shape (batch, m, n), and B the shape (batch, rows) or (batch, rows, columns).
//! Either may have 1 for an extent of the batch, and is then shared along that axis.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::array::{Array, bytes_of};
use crate::input::{Commas, Input, Kind};
use crate::message::{counted, tuple};
use crate::{element::Element, limits};

/// Something to tell the user of how a file was read.
pub enum Notice {
    /// What the file holds.
    Detail(String),
    /// A consequence of the file's shape.
    Note(String),
    /// Something that was skipped or chosen, and that could change what the file means.
    Warning(String),
}

/// How many rows each matrix of A has. A text does not say where one matrix ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rows {
    /// As many as it has columns.
    Square,
    /// This many, which is at least 1.
    Given(usize),
    /// Any number, so that a text holds one matrix.
    Any,
}

impl Rows {
    /// Their number in a table of this shape.
    fn in_table(self, [rows, columns]: [usize; 2]) -> usize {
        match self {
            Self::Square => columns,
            Self::Given(given) => given,
            Self::Any => rows,
        }
    }
}

/// Matrices, and perhaps their right-hand sides.
pub struct Batch {
    /// The matrices.
    pub a: Array,
    /// The right-hand sides.
    pub b: Option<Array>,
    /// The extents that count systems.
    pub extents: Vec<usize>,
    /// The rows and columns of each matrix.
    pub size: [usize; 2],
    /// What a comma means in the file of A.
    commas: Commas,
}

impl Batch {
    /// Opens A. `tell` gets the notices about the file.
    pub fn open(path: &Path, rows: Rows, tell: &dyn Fn(Notice)) -> Result<Self> {
        // Lines such as `1,5` are rows of a 2 x 2 matrix, not a batch of 1 x 1.
        let input = open(path, Commas::Separators, tell, |table, other| {
            other[0] % rows.in_table(other) == 0 && (other[1] > 1 || table[1] == 1)
        })?;
        Self::new(input, rows).with_context(|| path.display().to_string())
    }

    fn new(Input { mut array, kind, .. }: Input, each: Rows) -> Result<Self> {
        let found = describe(&array, kind);
        let mut commas = Commas::Unknown;
        if let (Kind::Text { commas: used, empty_columns, block_rows, .. }, &[rows, n]) =
            (kind, array.shape())
        {
            commas = used;
            // Blocks of one row are only double spacing.
            if let Some(m) = block_rows.filter(|&m| each == Rows::Any && m > 1) {
                bail!(
                    "{found} is written in blocks of {m} rows; pass --rows {m} if each is a matrix, \
                     or --rows {rows} if they are one"
                );
            }
            let mut wider = (n + 1..=n + empty_columns).map(|n| (each.in_table([rows, n]), n));
            if let Some((m, n)) = wider.find(|(m, _)| rows % m == 0) {
                bail!(
                    "{found} has an empty column beside it, with which it would hold matrices of \
                     {m} x {n}; write 0 for a zero, or remove the spare separators"
                );
            }
            let m = each.in_table([rows, n]);
            let one = if m == n { "square matrix".into() } else { format!("matrix of {m} x {n}") };
            ensure!(rows % m == 0, "{found} is not a {one}, nor a stack of them");
            if rows > m {
                array.reshape(vec![rows / m, m, n]);
            }
        }
        let rows = if each == Rows::Square { 'n' } else { 'm' };
        let &[ref extents @ .., m, n] = array.shape() else {
            bail!("{found} holds no matrix; A must have the shape (..., {rows}, n)");
        };
        match each.in_table([m, n]) {
            wanted if wanted == m => {}
            _ if each == Rows::Square => {
                bail!("{found} is not square; A must have the shape (..., n, n)")
            }
            wanted => bail!("{found} has matrices of {}, not {wanted}", counted(m, "row")),
        }
        Ok(Self { extents: extents.to_vec(), a: array, b: None, size: [m, n], commas })
    }

    /// The number of systems.
    pub fn systems(&self) -> usize {
        self.extents.iter().product()
    }

    /// The right-hand sides of each system, unless B is absent or holds vectors.
    pub fn columns_of_b(&self) -> Option<usize> {
        self.b.as_ref()?.shape().get(self.extents.len() + 1).copied()
    }

    /// Opens B, which has `n` rows for each system. If it has more systems than A, the batch grows
    /// and A is shared.
    pub fn with_right_sides(
        mut self,
        path: &Path,
        n: usize,
        tell: &dyn Fn(Notice),
    ) -> Result<Self> {
        let fits = |_: &[usize], table| self.table_shape(n, table).is_ok();
        let Input { mut array, kind, .. } = open(path, self.commas, tell, fits)?;
        let (name, found) = (path.display(), describe(&array, kind));
        let mismatch =
            || format!("{name}: {found} does not fit A of shape {}", tuple(self.a.shape()));
        let given = match (kind, array.shape()) {
            (Kind::Npy, shape) => shape.to_vec(),
            (_, table) => self.table_shape(n, [table[0], table[1]]).with_context(mismatch)?,
        };
        let (shape, extents) = self.broadcast(n, &given).with_context(mismatch)?;
        let entry = &shape[extents.len()..];
        (limits::SYSTEM_NUMBERS.check(entry.iter().product::<usize>() as u64))
            .with_context(|| name.to_string())?;

        if kind != Kind::Npy && given.len() == 1 && self.systems() > 1 {
            let systems = self.systems();
            tell(Notice::Note(format!(
                "{name}: its one vector is shared by all {systems} systems"
            )));
        }
        let narrowed = matches!(kind, Kind::Text { empty_columns: 1.., .. })
            .then(|| "the empty cells beside its table are ignored".to_owned());
        let by_rows =
            (self.extents.is_empty() && extents.len() == 1 && entry.len() == 1).then(|| {
                format!(
                    "each of its {} rows is read as one right-hand side for the same A; a B of {} \
                 would be read by columns",
                    extents[0],
                    counted(n, "row")
                )
            });
        let numpy = self.numpy_warning(n, &given).filter(|_| kind == Kind::Npy);
        for warning in [narrowed, by_rows, numpy].into_iter().flatten() {
            tell(Notice::Warning(format!("{name}: {warning}")));
        }
        let new_axes = vec![1; extents.len() - self.extents.len()];
        self.a.reshape([&new_axes, self.a.shape()].concat());
        array.reshape(shape);
        Ok(Self { b: Some(array), extents, ..self })
    }

    /// The shape that a table of right-hand sides stands for.
    fn table_shape(&self, n: usize, [rows, columns]: [usize; 2]) -> Result<Vec<usize>> {
        let systems = self.systems();
        let for_each = |entry: &[usize]| [&self.extents, entry].concat();
        Ok(match (rows, columns) {
            table if table == (systems, n) || table == (systems * n, 1) => for_each(&[n]),
            _ if rows == systems * n => for_each(&[n, columns]),
            table if table == (1, n) || table == (n, 1) => vec![n],
            _ if columns == n && self.extents.is_empty() => vec![rows, n],
            _ if systems == 1 => bail!("B needs {}, or rows of {n}", counted(n, "row")),
            _ => bail!(
                "B needs a row of {n} for each of the {systems} systems, {} for each, or one \
                 vector for all",
                counted(n, "row")
            ),
        })
    }

    /// B's shape with an extent for each axis of the batch, and the extents of that batch.
    fn broadcast(&self, n: usize, shape: &[usize]) -> Result<(Vec<usize>, Vec<usize>)> {
        let own_axes = self.extents.len();
        let (shape, axes) = match *shape {
            [length] => ([vec![1; own_axes], vec![length]].concat(), own_axes),
            [rows, columns] if own_axes == 0 && rows != n && columns == n => (shape.to_vec(), 1),
            _ => (shape.to_vec(), own_axes.max(shape.len().saturating_sub(2))),
        };
        let of_a = [&vec![1; axes - own_axes][..], &self.extents].concat();
        // An empty B takes no room in its file, so it could ask for systems without end.
        let may_grow = !shape.iter().skip(axes).any(|&extent| extent == 0);
        let extents = of_a.iter().zip(&shape).map(|(&a, &b)| match (a, b) {
            _ if a == b || b == 1 => Some(a),
            _ => (a == 1 && may_grow).then_some(b),
        });
        let extents =
            extents.collect::<Option<Vec<usize>>>().filter(|_| shape.get(axes) == Some(&n));
        let extents = extents.with_context(|| {
            let batch: String = self.extents.iter().map(|extent| format!("{extent}, ")).collect();
            let vectors = tuple(&[&self.extents[..], &[n]].concat());
            let shared = match own_axes {
                0 => format!("a batch for the same A is (..., {n}, k)"),
                _ => format!("({n},), or 1 in place of a batch dimension, is shared"),
            };
            format!("B must have the shape {vectors} or ({batch}{n}, k); {shared}")
        })?;
        bytes_of(&[&extents[..], &[n]].concat(), Element::native::<f64>())?;
        Ok((shape, extents))
    }

    /// NumPy 2 takes every B of two or more dimensions for matrices. Where that reading fits as
    /// well as ours, the same files give it another result.
    fn numpy_warning(&self, n: usize, shape: &[usize]) -> Option<String> {
        let &[ref batch @ .., rows, _] = shape else { return None };
        let vectors = shape.len() == self.extents.len() + 1;
        let mut pairs = batch.iter().rev().zip(self.extents.iter().rev());
        let fits = rows == n && pairs.all(|(&b, &a)| a == b || a == 1 || b == 1);
        (vectors && fits && n > 1).then(|| {
            format!(
                "the shape {} is read as one vector for each system; NumPy 2 would read it as \
                 matrices, which here is the shape {}",
                tuple(shape),
                tuple(&[&[1], shape].concat())
            )
        })
    }
}

/// Opens a file and passes on its warnings. `fits` is given the shape of a table and that of a
/// second reading of it, and says whether the second would be accepted.
fn open(
    path: &Path,
    commas: Commas,
    tell: &dyn Fn(Notice),
    fits: impl Fn(&[usize], [usize; 2]) -> bool,
) -> Result<Input> {
    let (input, name) = (crate::open::open(path, commas)?, path.display());
    let doubts = input.doubts.iter().filter(|doubt| fits(input.array.shape(), doubt.shape));
    for warning in input.warnings.iter().map(String::as_str).chain(doubts.map(|it| it.cause)) {
        tell(Notice::Warning(format!("{name}: {warning}")));
    }
    tell(Notice::Detail(format!("{name}: {}", describe(&input.array, input.kind))));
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
