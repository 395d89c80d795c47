//! The Matrix Market exchange format: a banner, comments, a line of sizes, then an entry a line.
//!
//! An array lists its entries by columns, a coordinate file with indices from 1. A symmetric
//! matrix stores one triangle, and a skew-symmetric one leaves out the diagonal too.

use std::cmp::Ordering;

use anyhow::{Context, Result, bail, ensure};

use crate::input::{Input, Kind};
use crate::lines::Lines;
use crate::{array::Array, limits, message::quoted, number, store::zeros};

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Array,
    Coordinate,
    /// Coordinates without values, each of which stands for 1.
    Pattern,
}

#[derive(Clone, Copy, PartialEq)]
enum Symmetry {
    General,
    Symmetric,
    Skew,
}

/// Whether this line begins a Matrix Market file.
pub(crate) fn is_banner(line: &str) -> bool {
    let first = line.trim_start().trim_start_matches('%').split_whitespace().next();
    first.is_some_and(|word| word.eq_ignore_ascii_case("MatrixMarket"))
}

/// Reads a file from its banner on.
pub(crate) fn read(lines: &mut Lines) -> Result<Input> {
    let (_, banner) = lines.next()?.context("the banner is missing")?;
    let (format, symmetry) = parse_banner(&banner.to_lowercase())?;
    let mut matrix = None;
    while let Some((number, line)) = lines.next()? {
        if line.trim().is_empty() || line.trim_start().starts_with('%') {
            continue;
        }
        match &mut matrix {
            None => Matrix::new(format, symmetry, line).map(|sized| matrix = Some(sized)),
            Some(matrix) => matrix.add(line),
        }
        .with_context(|| format!("line {number}"))?;
    }
    let Matrix { rows, columns, numbers, declared, entries, repeats, .. } =
        matrix.context("truncated: the line of sizes is missing")?;
    ensure!(entries == declared, "truncated: it has {entries} of its {declared} entries");
    let summed = repeats.then(|| "entries that are listed more than once are summed".to_owned());
    let array = Array::table(rows, columns, numbers);
    Ok(Input { warnings: Vec::from_iter(summed), ..Input::new(array, Kind::Market) })
}

fn parse_banner(banner: &str) -> Result<(Format, Symmetry)> {
    let (_, kind) = banner.split_once("matrixmarket").unwrap_or_default();
    let [object, format, field, symmetry] =
        words(kind, "a banner such as '%%MatrixMarket matrix array real general'")?;
    ensure!(object == "matrix", "the object is {}, not 'matrix'", quoted(object));
    let format = match format {
        "array" => Format::Array,
        "coordinate" => Format::Coordinate,
        _ => bail!("the format is {}, not 'array' or 'coordinate'", quoted(format)),
    };
    let format = match field {
        // The specification has the first two; SciPy and others write the rest.
        "real" | "integer" | "double" | "unsigned-integer" => format,
        "pattern" if format == Format::Coordinate => Format::Pattern,
        "pattern" => bail!("a pattern must be in coordinate format"),
        "complex" => bail!("complex matrices are not supported"),
        _ => bail!("the field is {}, not 'real', 'integer' or 'pattern'", quoted(field)),
    };
    let symmetry = match symmetry {
        "general" => Symmetry::General,
        // A real matrix is Hermitian when it is symmetric.
        "symmetric" | "hermitian" => Symmetry::Symmetric,
        "skew-symmetric" if format == Format::Pattern => bail!("a pattern has no signs to skew"),
        "skew-symmetric" => Symmetry::Skew,
        _ => bail!(
            "the symmetry is {}, not 'general', 'symmetric', 'hermitian' or 'skew-symmetric'",
            quoted(symmetry)
        ),
    };
    Ok((format, symmetry))
}

/// A matrix being filled.
struct Matrix {
    format: Format,
    symmetry: Symmetry,
    rows: usize,
    columns: usize,
    numbers: Vec<f64>,
    declared: usize,
    entries: usize,
    /// The row and column of an array's last entry.
    last: Option<(usize, usize)>,
    /// How row compares with column in the stored triangle, once an entry has shown it.
    triangle: Option<Ordering>,
    repeats: bool,
}

impl Matrix {
    fn new(format: Format, symmetry: Symmetry, sizes: &str) -> Result<Self> {
        let (rows, columns, declared) = if format == Format::Array {
            let [rows, columns] = words(sizes, "the numbers of rows and columns")?;
            (whole(rows)?, whole(columns)?, None)
        } else {
            let [rows, columns, entries] =
                words(sizes, "the numbers of rows, columns and entries")?;
            (whole(rows)?, whole(columns)?, Some(whole(entries)?))
        };
        (limits::TEXT_NUMBERS.check(rows.max(1).saturating_mul(columns.max(1)) as u64))
            .with_context(|| format!("a matrix of {rows} x {columns} is too large"))?;
        let stored = match symmetry {
            Symmetry::General => rows * columns,
            _ if rows != columns => bail!("{rows} x {columns} is not square, so has no symmetry"),
            Symmetry::Symmetric => rows * (rows + 1) / 2,
            Symmetry::Skew => rows * (rows + 1) / 2 - rows,
        };
        Ok(Self {
            format,
            symmetry,
            rows,
            columns,
            numbers: zeros(rows * columns)?,
            declared: declared.unwrap_or(stored),
            entries: 0,
            last: None,
            triangle: None,
            repeats: false,
        })
    }

    fn add(&mut self, line: &str) -> Result<()> {
        ensure!(self.entries < self.declared, "more entries than the {} declared", self.declared);
        self.entries += 1;
        let ((row, column), value) = match self.format {
            Format::Array => {
                let [value] = words(line, "one number")?;
                (self.next_place(), number::parse(value)?)
            }
            Format::Coordinate => {
                let [row, column, value] = words(line, "a row, a column and a value")?;
                (self.place(row, column)?, number::parse(value)?)
            }
            Format::Pattern => {
                let [row, column] = words(line, "a row and a column")?;
                (self.place(row, column)?, 1.0)
            }
        };
        self.accumulate(row, column, value);
        match (self.symmetry, row.cmp(&column)) {
            (Symmetry::General, _) | (Symmetry::Symmetric, Ordering::Equal) => {}
            (Symmetry::Skew, Ordering::Equal) => {
                ensure!(value == 0.0, "a skew-symmetric matrix has zeros on its diagonal");
            }
            (symmetry, side) => {
                ensure!(
                    *self.triangle.get_or_insert(side) == side,
                    "entries on both sides of the diagonal; list one triangle, or declare the \
                     matrix general"
                );
                self.accumulate(
                    column,
                    row,
                    if symmetry == Symmetry::Skew { -value } else { value },
                );
            }
        }
        Ok(())
    }

    fn accumulate(&mut self, row: usize, column: usize, value: f64) {
        let entry = &mut self.numbers[row * self.columns + column];
        self.repeats |= *entry != 0.0;
        // A sum would lose the sign of a zero.
        *entry = if *entry == 0.0 { value } else { *entry + value };
    }

    fn next_place(&mut self) -> (usize, usize) {
        let top = |column| match self.symmetry {
            Symmetry::General => (0, column),
            Symmetry::Symmetric => (column, column),
            Symmetry::Skew => (column + 1, column),
        };
        *self.last.insert(match self.last {
            None => top(0),
            Some((row, column)) if row + 1 < self.rows => (row + 1, column),
            Some((_, column)) => top(column + 1),
        })
    }

    fn place(&self, row: &str, column: &str) -> Result<(usize, usize)> {
        let (row, column) = (whole(row)?, whole(column)?);
        ensure!(
            (1..=self.rows).contains(&row) && (1..=self.columns).contains(&column),
            "({row}, {column}) is outside a matrix of {} x {}, whose indices start at 1",
            self.rows,
            self.columns
        );
        Ok((row - 1, column - 1))
    }
}

fn words<'a, const N: usize>(line: &'a str, expected: &str) -> Result<[&'a str; N]> {
    let words: Vec<&str> = line.split_whitespace().take(N + 1).collect();
    let words = words.try_into().ok();
    words.with_context(|| format!("expected {expected}, found {}", quoted(line.trim())))
}

fn whole(word: &str) -> Result<usize> {
    word.parse().ok().with_context(|| format!("{} is not a size or an index", quoted(word)))
}
