//! Tables of numbers in text, as programs and spreadsheets save them.
//!
//! Titles and a header may precede the numbers. The first row of numbers fixes the separator and
//! the columns, and from there on every line that is not blank or a comment must match it. No
//! number is invented, and a line that could be a damaged row is never taken for a title.

use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};

use crate::cells::{BLANK, ERROR_CELLS, SEPARATORS, cells, share, without_comment};
use crate::input::{Commas, Input, Kind};
use crate::lines::Lines;
use crate::message::{counted, quoted};
use crate::number::{Marks, is_number};
use crate::{array::Array, limits};

const DECIMALS_ADVICE: &str = "; if the commas are decimal marks, end each line with a semicolon";

pub(crate) fn read(lines: &mut Lines, commas: Commas) -> Result<Input> {
    let mut titles = Titles::default();
    let mut table: Option<Table> = None;
    while let Some((number, line)) = lines.next()? {
        let line = without_comment(line);
        if line.chars().all(|c| c.is_whitespace() || c == '"' || SEPARATORS.contains(&c)) {
            continue;
        }
        if table.is_none() {
            let Some(separator) = separator_of(line, commas) else {
                titles.add(number, line)?;
                continue;
            };
            let first = table.insert(Table::new(number, line, separator, commas));
            titles.check_last(first)?;
        }
        if let Some(table) = &mut table {
            table.add(number, line).with_context(|| format!("line {number}"))?;
        }
    }
    match table {
        Some(table) => table.finish(titles.count),
        None => bail!(titles.without_table()),
    }
}

/// The separator of a row of numbers, even a damaged one; none for a title.
fn separator_of(line: &str, commas: Commas) -> Option<char> {
    if commas == Commas::Decimals && is_number(line.trim()) {
        return Some(BLANK);
    }
    let present = SEPARATORS
        .into_iter()
        .filter(|&separator| separator == BLANK || cells(line, separator).nth(1).is_some());
    let mut shares = present.map(|separator| (separator, share(line, separator, is_number)));
    let whole = shares.clone().find(|(_, (numbers, all))| numbers == all);
    let mostly = || shares.find(|(_, (numbers, all))| 2 * numbers > *all);
    whole.or_else(mostly).map(|(separator, _)| separator)
}

/// The lines before the table.
#[derive(Default)]
struct Titles {
    count: usize,
    last: Option<(usize, String)>,
}

impl Titles {
    fn add(&mut self, number: usize, line: &str) -> Result<()> {
        self.count += 1;
        self.last = Some((number, line.to_owned()));
        limits::TITLE_LINES.check_so_far(self.count).with_context(|| self.without_table())
    }

    fn without_table(&self) -> String {
        match &self.last {
            Some((number, line)) => {
                format!("no row holds only numbers; line {number} is {}", quoted(line.trim()))
            }
            None => "the file holds no numbers".to_owned(),
        }
    }

    /// Refuses a last line that is as wide as the table and is not plainly its header.
    fn check_last(&self, table: &Table) -> Result<()> {
        let Some((number, line)) = &self.last else { return Ok(()) };
        let names = || cells(line, table.separator).skip(table.columns.start);
        let named = names().take_while(|name| !name.is_empty()).count();
        let (numeric, all) = share(line, table.separator, |cell| {
            cell.trim_start_matches(['+', '-', '.']).starts_with(|c: char| c.is_ascii_digit())
                || ["NA", "N/A", "None", "null"]
                    .iter()
                    .chain(&ERROR_CELLS)
                    .any(|missing| cell.eq_ignore_ascii_case(missing))
        });
        if named == table.columns.len()
            && 2 * numeric >= all
            && let Some(odd) = names().find(|name| !is_number(name))
        {
            bail!("line {number}: {} is not a number; begin a title with #", quoted(odd));
        }
        ensure!(
            table.separator == BLANK || named > 0 || all + 1 != table.columns.len(),
            "line {number}: the first column has no name, so it may hold row labels; save the \
             table without them, or name the column"
        );
        let width = table.columns.end + table.margin;
        ensure!(
            table.separator == BLANK || all <= table.columns.len() || all != width,
            "line {number}: a column has a name but is empty on line {}; write 0 for a zero",
            table.first_line
        );
        Ok(())
    }
}

/// A table being filled.
struct Table {
    separator: char,
    /// The cells that hold numbers. A spreadsheet may leave empty ones on either side.
    columns: Range<usize>,
    /// The empty cells after those on the first line.
    margin: usize,
    first_line: usize,
    numbers: Vec<f64>,
    marks: Marks,
    /// What a comma means in the file that this one goes with.
    partner: Commas,
    /// Whether every line so far could be one number with a decimal comma.
    could_be_decimals: bool,
}

impl Table {
    fn new(first_line: usize, line: &str, separator: char, partner: Commas) -> Self {
        let start = cells(line, separator).take_while(|cell| cell.is_empty()).count();
        let filled = cells(line, separator).enumerate().filter(|(_, cell)| !cell.is_empty());
        let end = filled.last().map_or(start, |(index, _)| index + 1);
        Self {
            separator,
            columns: start..end,
            margin: cells(line, separator).count() - end,
            first_line,
            numbers: Vec::new(),
            marks: Marks::new(separator == ';' || partner == Commas::Decimals),
            partner,
            could_be_decimals: true,
        }
    }

    fn add(&mut self, number: usize, line: &str) -> Result<()> {
        let width = self.columns.len();
        limits::TEXT_NUMBERS.check_so_far(self.numbers.len() + width)?;
        self.numbers.try_reserve(width).context("out of memory")?;
        // In a single column, `1,5` may as well be a row of two.
        let is_column = self.separator == BLANK && width == 1 && self.partner != Commas::Decimals;
        ensure!(
            !(is_column && line.contains(',') && is_number(line.trim())),
            "a comma in a single column{DECIMALS_ADVICE}"
        );
        let mut row = cells(line, self.separator);
        if let Some(column) = row.by_ref().take(self.columns.start).position(|c| !c.is_empty()) {
            bail!("column {} is filled here, but empty on line {}", column + 1, self.first_line);
        }
        for column in self.columns.clone() {
            let value = match row.next() {
                None => bail!(self.ragged(line)),
                Some("") => bail!("column {} is empty; write 0 for a zero", column + 1),
                Some(cell) => self.marks.parse(number, cell),
            };
            self.numbers.push(value.with_context(|| format!("column {}", column + 1))?);
        }
        if let Some(extra) = row.position(|cell| !cell.is_empty()) {
            ensure!(extra < self.margin, self.ragged(line));
            let column = self.columns.end + extra + 1;
            bail!("column {column} is filled here, but empty on line {}", self.first_line);
        }
        self.could_be_decimals = self.could_be_decimals && is_number(line.trim());
        Ok(())
    }

    fn ragged(&self, line: &str) -> String {
        let (found, width) = (share(line, self.separator, |_| true).1, self.columns.len());
        let advice =
            if self.could_be_decimals && is_number(line.trim()) { DECIMALS_ADVICE } else { "" };
        let found = counted(found, "cell");
        format!("{found}, where line {} has {width}{advice}", self.first_line)
    }

    fn finish(self, titles: usize) -> Result<Input> {
        let commas = match (self.separator, self.marks.finish()?) {
            (_, Some(',')) | (';', None) => Commas::Decimals,
            (',', _) => Commas::Separators,
            _ => Commas::Unknown,
        };
        let mut notices = Vec::new();
        match (self.could_be_decimals, commas, self.partner) {
            (true, Commas::Separators, Commas::Unknown) if self.columns.len() == 2 => {
                notices.push(format!("commas are read as separators{DECIMALS_ADVICE}"));
            }
            (true, Commas::Decimals, Commas::Decimals) => notices.push(
                "commas are read as decimal marks, as in the other file; if they are separators, \
                 put a space after each"
                    .to_owned(),
            ),
            _ => {}
        }
        let (columns, empty_columns) = (self.columns.len(), self.columns.start + self.margin);
        Ok(Input {
            array: Array::table(self.numbers.len() / columns, columns, self.numbers),
            kind: Kind::Text { titles, empty_columns, commas },
            notices,
        })
    }
}
