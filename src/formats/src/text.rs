//! Finds the table of numbers in a text, as programs and spreadsheets save it.
//!
//! One rule decides what is left out. Blank lines, comments, and titles and labels that hold only
//! words are skipped in silence, because they cannot be data. Anything else is read as a row, which
//! succeeds or stops with the cause, or is named in a warning.

use anyhow::{Context, Result, bail, ensure};

use crate::cells::{
    BLANK, SEPARATORS, cells, count, count_from_zero, is_empty_row, is_rule, is_value, is_word,
    without_comment,
};
use crate::input::{Commas, Input};
use crate::message::quoted;
use crate::number::{self, is_number, is_real};
use crate::{limits, lines::Lines, table::Table};

pub(crate) fn read(lines: &mut Lines, commas: Commas) -> Result<Input> {
    let mut skipped = Skipped::default();
    let mut table = find_table(lines, commas, &mut skipped)?;
    while let Some((number, line)) = lines.next()? {
        match without_comment(line) {
            "" => {}
            line if is_empty_row(line) => skipped.empty_row(number),
            line => {
                skipped.end_gap()?;
                table.add(number, line)?;
            }
        }
    }
    let mut input = table.finish(skipped.titles)?;
    input.warnings.extend(skipped.warnings());
    Ok(input)
}

/// Passes over the titles and the header, and reads the first row.
fn find_table(lines: &mut Lines, commas: Commas, skipped: &mut Skipped) -> Result<Table> {
    let mut title: Option<(usize, String)> = None;
    let mut next = next_line(lines)?;
    while let Some((number, line)) = next {
        if is_empty_row(&line) {
            skipped.empty_row(number);
        } else if let Some(table) = labelled_table(&line, lines, commas)? {
            let names = cells(&line, table.separator).filter(|name| !name.is_empty());
            skipped.title(
                number,
                &line,
                names.clone().any(is_number) && !count_from_zero(names),
            )?;
            return Ok(table);
        } else if let Some(separator) = separator_of_row(&line, commas) {
            let mut table = Table::new(number, &line, separator, commas);
            match title {
                Some((number, title)) if is_header(number, &title, &table)? => skipped.end_gap()?,
                _ => skipped.gap = None,
            }
            table.add(number, &line)?;
            return Ok(table);
        } else {
            let mut words = line.split(|c: char| !c.is_alphanumeric() && c != '_');
            let has_number = words.any(|word| word.starts_with(|c: char| c.is_ascii_digit()));
            skipped.title(number, &line, has_number || !split_anywhere(&line).any(is_word))?;
            title = Some((number, line));
        }
        next = next_line(lines)?;
    }
    let (number, line) = title.context("the file holds no numbers")?;
    bail!("no row holds only numbers; line {number} is {}", quoted(line.trim()))
}

/// The next line above the table that is neither a comment nor a horizontal rule.
fn next_line(lines: &mut Lines) -> Result<Option<(usize, String)>> {
    while let Some((number, line)) = lines.next()? {
        let line = without_comment(line);
        if !line.is_empty() && !is_rule(line) {
            return Ok(Some((number, line.to_owned())));
        }
    }
    Ok(None)
}

fn split_anywhere(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| c.is_whitespace() || c == '"' || SEPARATORS.contains(&c))
}

/// The separator of a line that is a row, even a damaged one: most of its cells are numbers, or
/// some are and none is a word.
fn separator_of_row(line: &str, commas: Commas) -> Option<char> {
    if commas == Commas::Decimals && is_real(line.trim()) {
        return Some(BLANK);
    }
    let present = SEPARATORS.into_iter().filter(|&it| it == BLANK || cells(line, it).count() > 1);
    let mut counts = present.map(|it| (it, count(line, it, is_number), count(line, it, |_| true)));
    let whole = counts.clone().find(|(_, numbers, all)| numbers == all);
    let damaged = |&(it, numbers, all): &(char, usize, usize)| {
        2 * numbers > all || numbers > 0 && count(line, it, is_word) == 0
    };
    whole.or_else(|| counts.find(damaged)).map(|(separator, ..)| separator)
}

/// Whether the last title has a name for each column. One that may be a damaged row is refused.
fn is_header(number: usize, title: &str, table: &Table) -> Result<bool> {
    let separator = table.separator;
    let names = cells(title, separator).skip(table.columns.start);
    let mut names = names.take_while(|name| !name.is_empty());
    let named = names.clone().count();
    ensure!(
        separator == BLANK || named <= table.columns.len() || named != table.width_with_margin(),
        "line {number}: a column has a name but is empty on line {}; write 0 for a zero",
        table.first_line
    );
    let overflowed = title.contains('*') && count(title, separator, is_word) == 0;
    if named == table.columns.len()
        && (overflowed
            || 2 * count(title, separator, is_value) >= count(title, separator, |_| true))
        && let Some(Err(error)) = names.find(|name| !is_number(name)).map(number::parse)
    {
        bail!("line {number}: {error}; begin a title with #");
    }
    Ok(named == table.columns.len())
}

/// The table below `header`, if the header leaves its first columns without a name. That is how
/// pandas and R mark row labels.
fn labelled_table(header: &str, lines: &mut Lines, commas: Commas) -> Result<Option<Table>> {
    let Some((number, row)) = next_line(lines)? else { return Ok(None) };
    let found = SEPARATORS.into_iter().find_map(|separator| {
        let (names, cells) = (cells(header, separator), cells(&row, separator));
        let named = names.clone().filter(|name| !name.is_empty());
        let labels = match cells.clone().count().checked_sub(names.clone().count())? {
            0 => names.clone().take_while(|name| name.is_empty()).count(),
            1 => usize::from(is_set_apart(header, &row, cells.clone().next()?)),
            _ => 0,
        };
        let label = cells.clone().take(labels).find(|label| !label.is_empty())?;
        let mut values = cells.skip(labels);
        // Otherwise a row of numbers that lacks its first would pass for a header.
        let is_header =
            separator_of_row(header, commas).is_none() || label == "0" || !is_number(label);
        // Below the names 0, 1, 2 even a damaged row is a row, and its error names the bad cell.
        let is_table = count_from_zero(named.clone()) || is_header && !values.clone().any(is_word);
        (is_table && values.any(is_number)).then(|| (separator, labels..labels + named.count()))
    });
    let Some((separator, columns)) = found else {
        lines.put_back();
        return Ok(None);
    };
    let mut table = Table::new(number, &row, separator, commas).with_labels(columns);
    table.add(number, &row)?;
    Ok(Some(table))
}

/// Whether a line that is one cell short is a header over labels, and not a title. R's files quote
/// the names and the labels only. Printed tables align the names with the numbers.
fn is_set_apart(header: &str, row: &str, label: &str) -> bool {
    let quoted = header.starts_with('"')
        && row.starts_with(&format!("\"{label}\""))
        && !row.trim_end().ends_with('"');
    let indent = header.len() - header.trim_start_matches(' ').len();
    let aligned = row.find(label).is_some_and(|at| at + label.chars().count() <= indent)
        && header.trim_end().chars().count() == row.trim_end().chars().count();
    (quoted || aligned) && (label.parse::<i64>().is_ok() || !is_number(label))
}

/// The lines that are not part of the table.
#[derive(Default)]
struct Skipped {
    titles: usize,
    /// The titles that may be data, and the empty rows: the first of each, and their count.
    doubtful: Option<(String, usize)>,
    empty: Option<(String, usize)>,
    /// The first and last line of the empty rows since the last line with something on it.
    gap: Option<(usize, usize)>,
}

impl Skipped {
    fn title(&mut self, number: usize, line: &str, may_be_data: bool) -> Result<()> {
        (self.titles, self.gap) = (self.titles + 1, None);
        let line = format!("line {number}, {},", quoted(line.trim()));
        (limits::TITLE_LINES.check_so_far(self.titles))
            .with_context(|| format!("no row up to {line} holds only numbers"))?;
        if may_be_data {
            self.doubtful.get_or_insert((line, 0)).1 += 1;
        }
        Ok(())
    }

    fn empty_row(&mut self, number: usize) {
        self.empty.get_or_insert_with(|| (format!("line {number}"), 0)).1 += 1;
        self.gap.get_or_insert((number, number)).1 = number;
    }

    /// A row follows. One empty row before it may part two matrices, but more may be a matrix.
    fn end_gap(&mut self) -> Result<()> {
        match self.gap.take() {
            Some((first, last)) if first < last => bail!(
                "lines {first} to {last} are empty rows inside the table, which is how pandas \
                 writes rows of NaN; write nan in their cells, or delete them"
            ),
            _ => Ok(()),
        }
    }

    fn warnings(self) -> impl Iterator<Item = String> {
        let title = "a title, but may be data or a scale; if it is only a title, begin it with #";
        let empty = "an empty row; if it stands for missing numbers, write nan in its cells";
        [(self.doubtful, title), (self.empty, empty)].into_iter().filter_map(|(lines, what)| {
            let (first, count) = lines?;
            let more = if count > 1 { format!(" ({count} such lines)") } else { String::new() };
            Some(format!("{first} is skipped as {what}{more}"))
        })
    }
}
