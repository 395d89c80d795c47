//! The parts of one line of a table: its comment and its cells.

use crate::number::{is_missing, is_number};

/// The separator that stands for any run of spaces and tabs.
pub(crate) const BLANK: char = ' ';

/// In order of precedence: a line with semicolons has its commas inside numbers.
pub(crate) const SEPARATORS: [char; 4] = [';', '|', ',', BLANK];

/// A spreadsheet's error values, such as `#N/A`, begin like a comment but are cells.
pub(crate) fn is_comment(text: &str) -> bool {
    let first = || text.split(SEPARATORS).flat_map(str::split_whitespace).next();
    (text.starts_with(['#', '%', '!']) || text.starts_with("//"))
        && !first().is_some_and(is_missing)
}

pub(crate) fn without_comment(line: &str) -> &str {
    if is_comment(line.trim_start()) {
        return "";
    }
    // After a number, `%` could be a unit, and `#` without a space is part of `1.#INF`.
    let mut marks = line.match_indices(['#', '!']).map(|(at, _)| line.split_at(at));
    let comment = marks.find(|(before, after)| before.ends_with([' ', '\t']) && is_comment(after));
    comment.map_or(line, |(before, _)| before)
}

/// Whether a line has separators and nothing between them.
pub(crate) fn is_empty_row(line: &str) -> bool {
    line.chars().all(|c| c.is_whitespace() || c == '"' || SEPARATORS.contains(&c))
}

/// Whether this is a horizontal rule, such as `=====` or `|---|---|`.
pub(crate) fn is_rule(text: &str) -> bool {
    ["---", "===", "___"].iter().any(|stroke| text.contains(stroke))
        && text.chars().all(|c| c.is_whitespace() || "-=_+|:".contains(c))
}

/// Whether a cell is meant for a number, even a mistyped or a missing one.
pub(crate) fn is_value(cell: &str) -> bool {
    let digits = cell.trim_start_matches(['+', '-', '.']);
    digits.starts_with(|c: char| c.is_ascii_digit()) || is_number(cell) || is_missing(cell)
}

/// Whether a cell is part of a title or a header.
pub(crate) fn is_word(cell: &str) -> bool {
    is_rule(cell) || cell.contains(char::is_alphanumeric) && !is_value(cell)
}

/// The cells of a line, without their quotes and padding.
pub(crate) fn cells(line: &str, separator: char) -> impl Iterator<Item = &str> + Clone {
    // Tabs delimit cells, which may be empty. Within them, spaces only separate.
    let (outer, inner) = if separator == BLANK { ('\t', ' ') } else { (separator, separator) };
    split(line, outer).map(str::trim).flat_map(move |field| {
        let words = split(field, inner).filter(move |word| !word.is_empty() || field.is_empty());
        words.map(|word| {
            word.strip_prefix('"').and_then(|word| word.strip_suffix('"')).map_or(word, str::trim)
        })
    })
}

/// Splits at each delimiter that is not in quotes.
fn split(text: &str, delimiter: char) -> impl Iterator<Item = &str> + Clone {
    let mut in_quotes = false;
    text.split(move |c| {
        in_quotes ^= c == '"';
        c == delimiter && !in_quotes
    })
}

/// How many cells of a line are not empty and pass `test`.
pub(crate) fn count(line: &str, separator: char, test: impl Fn(&str) -> bool) -> usize {
    cells(line, separator).filter(|cell| !cell.is_empty() && test(cell)).count()
}

/// Whether the cells are 0, 1, 2 and so on, which pandas calls columns that have no names.
pub(crate) fn count_from_zero<'a>(cells: impl Iterator<Item = &'a str>) -> bool {
    cells.enumerate().all(|(index, cell)| cell.parse() == Ok(index))
}
