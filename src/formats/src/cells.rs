//! The parts of one line of a table: its comment and its cells.

/// The separator that stands for any run of spaces and tabs.
pub(crate) const BLANK: char = ' ';

/// In order of precedence: a line with semicolons has its commas inside numbers.
pub(crate) const SEPARATORS: [char; 4] = [';', '|', ',', BLANK];

/// What spreadsheets put in a cell that has no value.
pub(crate) const ERROR_CELLS: [&str; 8] =
    ["#N/A", "#NV", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"];

pub(crate) fn is_comment(text: &str) -> bool {
    (text.starts_with(['#', '%', '!']) || text.starts_with("//"))
        && !ERROR_CELLS.iter().any(|cell| text.starts_with(cell))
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

/// The cells of a line, without their quotes and padding.
pub(crate) fn cells(line: &str, separator: char) -> impl Iterator<Item = &str> {
    // Tabs delimit cells, which may be empty. Within them, blanks only separate.
    let delimiter = if separator == BLANK { '\t' } else { separator };
    let mut in_quotes = false;
    let fields = line.split(move |c| {
        in_quotes ^= c == '"';
        c == delimiter && !in_quotes
    });
    fields.flat_map(move |field| {
        let field = field.trim();
        let unquoted = field.strip_prefix('"').and_then(|field| field.strip_suffix('"'));
        let unquoted = unquoted.filter(|inside| !inside.contains('"'));
        let divisible = separator == BLANK && unquoted.is_none();
        let field = unquoted.map_or(field, str::trim);
        let words = field.split(move |c| divisible && c == ' ');
        words.filter(move |word| !word.is_empty() || field.is_empty()).map(|word| {
            word.strip_prefix('"').and_then(|word| word.strip_suffix('"')).unwrap_or(word)
        })
    })
}

/// How many cells of a line pass `test`, and how many are not empty.
pub(crate) fn share(line: &str, separator: char, test: impl Fn(&str) -> bool) -> (usize, usize) {
    let filled = cells(line, separator).filter(|cell| !cell.is_empty());
    filled.fold((0, 0), |(passed, all), cell| (passed + usize::from(test(cell)), all + 1))
}
