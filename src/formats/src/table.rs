//! The rows of a table in text. The first fixes the separator and the columns, and every other
//! must match it. No number is invented for a cell that has none.

use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};

use crate::cells::{BLANK, cells, count, count_from_zero};
use crate::input::{Commas, Doubt, Input, Kind};
use crate::number::{Marks, complex_parts, is_grouped, is_number, is_real};
use crate::{
    array::Array,
    limits,
    message::{counted, quoted},
};

const DECIMALS_ADVICE: &str = "; if the commas are decimal marks, end each line with a semicolon";

/// The numbers of a table. One complex number makes them all complex.
#[derive(Default)]
struct Numbers {
    parts: Vec<f64>,
    is_complex: bool,
}

impl Numbers {
    fn len(&self) -> usize {
        self.parts.len() >> u8::from(self.is_complex)
    }

    fn push(&mut self, re: f64, im: Option<f64>) -> Result<()> {
        if im.is_some() && !std::mem::replace(&mut self.is_complex, true) {
            std::mem::take(&mut self.parts).into_iter().try_for_each(|re| self.push(re, None))?;
        }
        let parts = &[re, im.unwrap_or(0.0)][..1 + usize::from(self.is_complex)];
        limits::TEXT_NUMBERS.check_so_far(self.parts.len() + parts.len())?;
        self.parts.try_reserve(parts.len()).context("out of memory")?;
        self.parts.extend_from_slice(parts);
        Ok(())
    }
}

/// The runs of rows on adjacent lines.
#[derive(Default)]
struct Blocks {
    last_line: usize,
    /// The rows of the latest one, and the least and the most of those before it.
    rows: usize,
    earlier: Option<[usize; 2]>,
}

impl Blocks {
    fn add(&mut self, line: usize) {
        if self.rows > 0 && line > self.last_line + 1 {
            let [least, most] = self.earlier.unwrap_or([self.rows; 2]);
            (self.earlier, self.rows) = (Some([least.min(self.rows), most.max(self.rows)]), 0);
        }
        (self.last_line, self.rows) = (line, self.rows + 1);
    }

    /// The rows of each, if there are several and all are alike.
    fn common_rows(&self) -> Option<usize> {
        (self.earlier == Some([self.rows; 2])).then_some(self.rows)
    }
}

/// A table being filled.
pub(crate) struct Table {
    pub(crate) separator: char,
    /// The cells that hold numbers. Those before them are labels, or else empty like those after.
    pub(crate) columns: Range<usize>,
    pub(crate) first_line: usize,
    /// The cells on the first line.
    cells: usize,
    labelled: bool,
    numbers: Numbers,
    blocks: Blocks,
    marks: Marks,
    /// What a comma means in the file that this one goes with.
    partner: Commas,
    /// Whether the first row is 0, 1, 2 and so on.
    first_row_counts: bool,
    /// The next row number, as long as the rows begin with 0, 1, 2 or with 1, 2, 3.
    row_number: Option<usize>,
    /// The most labels in one row that are numbers.
    numeric_labels: usize,
    /// Whether each line so far could be one number, with a decimal comma or grouped thousands.
    could_be_decimals: bool,
    could_be_grouped: bool,
}

impl Table {
    pub(crate) fn new(first_line: usize, line: &str, separator: char, partner: Commas) -> Self {
        let row = cells(line, separator);
        let start = row.clone().take_while(|cell| cell.is_empty()).count();
        let last = row.clone().enumerate().filter(|(_, cell)| !cell.is_empty()).last();
        Self {
            separator,
            columns: start..last.map_or(start, |(index, _)| index + 1),
            first_line,
            cells: row.clone().count(),
            labelled: false,
            numbers: Numbers::default(),
            blocks: Blocks::default(),
            marks: Marks::new(separator == ';' || partner == Commas::Decimals),
            partner,
            first_row_counts: count_from_zero(row.clone()),
            row_number: row.clone().nth(start).and_then(|it| it.parse().ok()).filter(|&it| it < 2),
            numeric_labels: 0,
            could_be_decimals: separator == ',' || partner == Commas::Decimals,
            could_be_grouped: separator == ',',
        }
    }

    /// Reads only `columns`, and takes the cells before them for labels.
    pub(crate) fn with_labels(self, columns: Range<usize>) -> Self {
        Self { columns, labelled: true, could_be_decimals: false, could_be_grouped: false, ..self }
    }

    /// The columns, and the empty cells after them on the first line.
    pub(crate) fn width_with_margin(&self) -> usize {
        self.cells - self.columns.start
    }

    pub(crate) fn add(&mut self, number: usize, line: &str) -> Result<()> {
        self.blocks.add(number);
        self.add_cells(number, line).with_context(|| format!("line {number}"))?;
        self.row_number = self.row_number.and_then(|expected| {
            let first = cells(line, self.separator).find(|cell| !cell.is_empty())?;
            (first.parse() == Ok(expected)).then_some(expected + 1)
        });
        self.could_be_decimals = self.could_be_decimals && is_real(line.trim());
        self.could_be_grouped = self.could_be_grouped && is_grouped(line.trim());
        Ok(())
    }

    fn add_cells(&mut self, number: usize, line: &str) -> Result<()> {
        let width = self.columns.len();
        // In a single column, `1,5` may as well be a row of two.
        let is_column = self.separator == BLANK && width == 1 && self.partner != Commas::Decimals;
        ensure!(
            !(is_column && line.contains(',') && is_real(line.trim())),
            "a comma in a single column{DECIMALS_ADVICE}"
        );
        let (mut column, mut numeric_labels) = (0, 0);
        let mut previous = "";
        for (index, cell) in cells(line, self.separator).enumerate() {
            column = index + 1;
            if self.columns.contains(&index) {
                ensure!(!cell.is_empty(), "column {column} is empty; write 0 for a zero, or nan");
                self.add_cell(number, previous, cell)
                    .with_context(|| format!("column {column}"))?;
                previous = cell;
            } else if self.labelled && index < self.columns.start {
                numeric_labels += usize::from(is_number(cell));
            } else if !cell.is_empty() {
                ensure!(index < self.cells, self.ragged(line));
                bail!("column {column} is filled here, but empty on line {}", self.first_line);
            }
        }
        ensure!(column >= self.columns.end, self.ragged(line));
        self.numeric_labels = self.numeric_labels.max(numeric_labels);
        Ok(())
    }

    fn add_cell(&mut self, line: usize, previous: &str, cell: &str) -> Result<()> {
        let Some([re, im]) = complex_parts(cell) else {
            return self.numbers.push(self.marks.parse(line, cell)?, None);
        };
        let is_signed_imaginary = re == "0" && cell.starts_with(['+', '-', '\u{2212}']);
        ensure!(
            !(self.separator == BLANK && is_signed_imaginary && is_real(previous)),
            "{} may be the imaginary part of {}; remove the space, or write its real part",
            quoted(cell),
            quoted(previous)
        );
        self.numbers.push(self.marks.parse(line, &re)?, Some(self.marks.parse(line, &im)?))
    }

    fn ragged(&self, line: &str) -> String {
        let found = counted(count(line, self.separator, |_| true), "cell");
        let width = if self.labelled { self.columns.end } else { self.columns.len() };
        let advice =
            if self.could_be_decimals && is_real(line.trim()) { DECIMALS_ADVICE } else { "" };
        format!("{found}, where line {} has {width}{advice}", self.first_line)
    }

    pub(crate) fn finish(self, titles: usize) -> Result<Input> {
        let commas = match (self.separator, self.marks.finish()?) {
            (_, Some(',')) | (';', None) => Commas::Decimals,
            (',', _) => Commas::Separators,
            _ => Commas::Unknown,
        };
        let (rows, columns) = (self.numbers.len() / self.columns.len(), self.columns.len());
        let doubts = [
            (
                self.first_row_counts && titles == 0,
                [rows - 1, columns],
                "the first row is read as numbers, but counts from 0 like the header that pandas \
                 writes; if it is a header, save the table with header=False",
            ),
            (
                self.row_number.is_some() && !self.labelled && rows > 1,
                [rows, columns - 1],
                "the first column is read as numbers, but counts the rows; if it holds row labels, \
                 remove it, or leave its name in the header empty",
            ),
            (
                self.could_be_grouped || self.could_be_decimals && self.partner == Commas::Unknown,
                [rows, 1],
                "commas are read as separators; if they group thousands, remove them, and if they \
                 are decimal marks, end each line with a semicolon",
            ),
        ];
        let doubts = (doubts.into_iter())
            .filter(|&(holds, shape, _)| holds && !shape.contains(&0) && shape != [rows, columns])
            .map(|(_, shape, cause)| Doubt { shape, cause });
        let warnings = [
            (
                self.numeric_labels > usize::from(self.row_number.is_some()),
                "a column has no name in the header, so its numbers are skipped as row labels; if \
                 they are data, give it a name",
            ),
            (
                self.could_be_decimals && [commas, self.partner] == [Commas::Decimals; 2],
                "commas are read as decimal marks, as in the other file; if they are separators, \
                 put a space after each",
            ),
        ];
        let empty_columns = if self.labelled { 0 } else { self.cells - columns };
        Ok(Input {
            doubts: doubts.collect(),
            warnings: warnings.iter().filter(|it| it.0).map(|it| it.1.to_owned()).collect(),
            ..Input::new(
                Array::table(rows, columns, self.numbers.is_complex, self.numbers.parts),
                Kind::Text { titles, block_rows: self.blocks.common_rows(), empty_columns, commas },
            )
        })
    }
}
