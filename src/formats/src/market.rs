//! The Matrix Market exchange format: a banner, comments, a line of sizes, then an entry a line.
//!
//! An array lists its entries by columns, a coordinate file with indices from 1. A symmetric or
//! Hermitian matrix stores one triangle, and a skew-symmetric one leaves out the diagonal too. A
//! complex entry is two numbers.

use std::cmp::Ordering;

use anyhow::{Context, Result, bail, ensure};
use num_complex::Complex64;

use crate::input::{Input, Kind};
use crate::lines::Lines;
use crate::{array::Array, limits, message::quoted, number, store::zeros};

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Array,
    Coordinate,
}

#[derive(Clone, Copy, PartialEq)]
enum Field {
    Real,
    Complex,
    /// Coordinates without values, each of which stands for 1.
    Pattern,
}

impl Field {
    /// The numbers that hold one entry in memory.
    fn parts(self) -> usize {
        if self == Self::Complex { 2 } else { 1 }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Symmetry {
    General,
    Symmetric,
    Hermitian,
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
    let (format, field, symmetry) = parse_banner(&banner.to_lowercase())?;
    let mut matrix = None;
    while let Some((number, line)) = lines.next()? {
        if line.trim().is_empty() || line.trim_start().starts_with('%') {
            continue;
        }
        match &mut matrix {
            None => Matrix::new(format, field, symmetry, line).map(|sized| matrix = Some(sized)),
            Some(matrix) => matrix.add(line),
        }
        .with_context(|| format!("line {number}"))?;
    }
    let Matrix { rows, columns, numbers, declared, entries, repeats, .. } =
        matrix.context("truncated: the line of sizes is missing")?;
    ensure!(entries == declared, "truncated: it has {entries} of its {declared} entries");
    let summed = repeats.then(|| "entries that are listed more than once are summed".to_owned());
    let array = Array::table(rows, columns, field == Field::Complex, numbers);
    Ok(Input { warnings: Vec::from_iter(summed), ..Input::new(array, Kind::Market) })
}

fn parse_banner(banner: &str) -> Result<(Format, Field, Symmetry)> {
    let (_, kind) = banner.split_once("matrixmarket").unwrap_or_default();
    let [object, format, field, symmetry] =
        words(kind, "a banner such as '%%MatrixMarket matrix array real general'")?;
    ensure!(object == "matrix", "the object is {}, not 'matrix'", quoted(object));
    let format = match format {
        "array" => Format::Array,
        "coordinate" => Format::Coordinate,
        _ => bail!("the format is {}, not 'array' or 'coordinate'", quoted(format)),
    };
    let field = match field {
        // The specification has the first two; SciPy and others write the rest.
        "real" | "integer" | "double" | "unsigned-integer" => Field::Real,
        "complex" => Field::Complex,
        "pattern" if format == Format::Coordinate => Field::Pattern,
        "pattern" => bail!("a pattern must be in coordinate format"),
        _ => bail!("the field is {}, not 'real', 'complex', 'integer' or 'pattern'", quoted(field)),
    };
    let symmetry = match symmetry {
        "general" => Symmetry::General,
        "symmetric" => Symmetry::Symmetric,
        "hermitian" => Symmetry::Hermitian,
        "skew-symmetric" if field == Field::Pattern => bail!("a pattern has no signs to skew"),
        "skew-symmetric" => Symmetry::Skew,
        _ => bail!(
            "the symmetry is {}, not 'general', 'symmetric', 'hermitian' or 'skew-symmetric'",
            quoted(symmetry)
        ),
    };
    Ok((format, field, symmetry))
}

/// A matrix being filled.
struct Matrix {
    format: Format,
    field: Field,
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
    fn new(format: Format, field: Field, symmetry: Symmetry, sizes: &str) -> Result<Self> {
        let (rows, columns, declared) = if format == Format::Array {
            let [rows, columns] = words(sizes, "the numbers of rows and columns")?;
            (whole(rows)?, whole(columns)?, None)
        } else {
            let [rows, columns, entries] =
                words(sizes, "the numbers of rows, columns and entries")?;
            (whole(rows)?, whole(columns)?, Some(whole(entries)?))
        };
        let numbers = rows.max(1).saturating_mul(columns.max(1)).saturating_mul(field.parts());
        (limits::TEXT_NUMBERS.check(numbers as u64))
            .with_context(|| format!("a matrix of {rows} x {columns} is too large"))?;
        let stored = match symmetry {
            Symmetry::General => rows * columns,
            _ if rows != columns => bail!("{rows} x {columns} is not square, so has no symmetry"),
            Symmetry::Symmetric | Symmetry::Hermitian => rows * (rows + 1) / 2,
            Symmetry::Skew => rows * (rows + 1) / 2 - rows,
        };
        Ok(Self {
            format,
            field,
            symmetry,
            rows,
            columns,
            numbers: zeros(rows * columns * field.parts())?,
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
        let ((row, column), value) = self.entry(line)?;
        self.accumulate(row, column, value);
        let mirrored = match self.symmetry {
            Symmetry::General => return Ok(()),
            Symmetry::Symmetric => value,
            Symmetry::Hermitian => value.conj(),
            Symmetry::Skew => -value,
        };
        match (self.symmetry, row.cmp(&column)) {
            (Symmetry::Skew, Ordering::Equal) => {
                ensure!(value == mirrored, "a skew-symmetric matrix has zeros on its diagonal");
            }
            (Symmetry::Hermitian, Ordering::Equal) => {
                ensure!(value.im == 0.0, "a Hermitian matrix has real numbers on its diagonal");
            }
            (_, Ordering::Equal) => {}
            (_, side) => {
                ensure!(
                    *self.triangle.get_or_insert(side) == side,
                    "entries on both sides of the diagonal; list one triangle, or declare the \
                     matrix general"
                );
                self.accumulate(column, row, mirrored);
            }
        }
        Ok(())
    }

    /// The row, the column and the value on a line.
    fn entry(&mut self, line: &str) -> Result<((usize, usize), Complex64)> {
        let (place, re, im) = match (self.format, self.field) {
            (_, Field::Pattern) => {
                let [row, column] = words(line, "a row and a column")?;
                (self.place(row, column)?, "1", "0")
            }
            (Format::Array, Field::Real) => {
                let [value] = words(line, "one number")?;
                (self.next_place(), value, "0")
            }
            (Format::Array, Field::Complex) => {
                let [re, im] = words(line, "a real and an imaginary part")?;
                (self.next_place(), re, im)
            }
            (Format::Coordinate, Field::Real) => {
                let [row, column, value] = words(line, "a row, a column and a value")?;
                (self.place(row, column)?, value, "0")
            }
            (Format::Coordinate, Field::Complex) => {
                let [row, column, re, im] =
                    words(line, "a row, a column, a real and an imaginary part")?;
                (self.place(row, column)?, re, im)
            }
        };
        Ok((place, Complex64::new(number::parse(re)?, number::parse(im)?)))
    }

    fn accumulate(&mut self, row: usize, column: usize, value: Complex64) {
        let parts = self.field.parts();
        let entry = &mut self.numbers[(row * self.columns + column) * parts..][..parts];
        for (part, value) in entry.iter_mut().zip([value.re, value.im]) {
            self.repeats |= *part != 0.0;
            // A sum would lose the sign of a zero.
            *part = if *part == 0.0 { value } else { *part + value };
        }
    }

    fn next_place(&mut self) -> (usize, usize) {
        let top = |column| match self.symmetry {
            Symmetry::General => (0, column),
            Symmetry::Symmetric | Symmetry::Hermitian => (column, column),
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
