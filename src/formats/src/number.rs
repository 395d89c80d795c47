//! Numbers, as programs and people spell them.

use anyhow::{Context, Result, bail, ensure};

use crate::message::quoted;

/// Reads a decimal number, `inf` or `nan`, correctly rounded. The decimal mark is a point.
pub(crate) fn parse(text: &str) -> Result<f64> {
    let Some(value) = value_of(text) else {
        bail!("{} is not a number{}", quoted(text), cause(text))
    };
    let overflowed = value.is_infinite() && text.contains(|c: char| c.is_ascii_digit());
    ensure!(!overflowed, "{} is beyond the range of f64", quoted(text));
    Ok(value)
}

/// Why a program may have printed this where a number belongs.
fn cause(text: &str) -> &'static str {
    match text {
        "*" => {
            " (MATLAB prints it after a common scale factor, so use writematrix; for an unused entry, write 0)"
        }
        _ if text.contains("**") => " (Fortran prints asterisks for a number that is too wide)",
        _ if is_missing(text) => " (write nan for a missing value)",
        _ => "",
    }
}

/// Whether this marks a missing value: `NA` and its like, or a spreadsheet's error in any language,
/// such as `#DIV/0!`, `#NAME?` or `#WERT!`.
pub(crate) fn is_missing(text: &str) -> bool {
    const MARKS: [&str; 8] = ["NA", "N/A", "<NA>", "None", "null", "#N/A", "#N/D", "#NV"];
    let error = text.strip_prefix('#').and_then(|name| name.strip_suffix(['!', '?']));
    MARKS.iter().any(|mark| text.eq_ignore_ascii_case(mark))
        || error.is_some_and(|name| name.len() > 1 && !name.contains(char::is_lowercase))
}

/// Whether this could be one number with commas between its thousands, such as `1,050,000.5`.
pub(crate) fn is_grouped(text: &str) -> bool {
    let whole = text.split_once('.').map_or(text, |(whole, _)| whole);
    let Some((first, rest)) = whole.split_once(',') else { return false };
    first.trim_start_matches(['+', '-']).len() <= 3 && rest.split(',').all(|group| group.len() == 3)
}

/// Whether `text` is spelled as a real number, with either decimal mark.
pub(crate) fn is_real(text: &str) -> bool {
    value_of(&text.replacen(',', ".", 1)).is_some()
}

/// Whether `text` is spelled as a real or a complex number.
pub(crate) fn is_number(text: &str) -> bool {
    is_real(text) || complex_parts(text).is_some()
}

/// The real and the imaginary part of a complex number, as they are spelled. Python writes `1+2j`
/// or `(1+2j)`, R and MATLAB `1+2i`, Julia `1 + 2im`, and Fortran, C++ and Octave `(1,2)`.
pub(crate) fn complex_parts(text: &str) -> Option<[String; 2]> {
    let enclosed = text.strip_prefix('(').and_then(|text| text.strip_suffix(')'));
    let parts = match enclosed.unwrap_or(text) {
        sum if sum.ends_with(['i', 'j', 'm']) => {
            let sum = sum.strip_suffix(['i', 'j']).or(sum.strip_suffix("im"))?;
            let mut signs = sum.rmatch_indices(['+', '-', '\u{2212}']);
            let is_exponent = |at: usize| sum[..at].ends_with(['e', 'E', 'd', 'D']);
            match signs.find(|&(at, _)| at > 0 && !is_exponent(at)) {
                Some((at, sign)) => [
                    sum[..at].trim().to_owned(),
                    format!("{sign}{}", sum[at + sign.len()..].trim()),
                ],
                None => ["0".to_owned(), sum.to_owned()],
            }
        }
        _ => <[&str; 2]>::from(enclosed?.split_once(',')?).map(|part| part.trim().to_owned()),
    };
    parts.iter().all(|part| is_real(part)).then_some(parts)
}

fn value_of(text: &str) -> Option<f64> {
    text.parse().ok().or_else(|| respelled(text).parse().ok())
}

/// Rewrites a typeset minus sign, Fortran's `1.0D+00`, and the `1.0-100` that Fortran prints when
/// an exponent of three digits leaves no room for its letter.
fn respelled(text: &str) -> String {
    let mut text = text.replace('\u{2212}', "-").replace(['D', 'd', 'Q', 'q'], "e");
    if let [mantissa @ .., b'0'..=b'9', b'+' | b'-', b'1'..=b'9', b'0'..=b'9', b'0'..=b'9'] =
        text.as_bytes()
        && mantissa.contains(&b'.')
    {
        text.insert(text.len() - 4, 'e');
    }
    text
}

/// Reads the cells of a table, whose decimal mark may be a point or a comma. Either could also
/// group thousands, so a table may use only one, and must leave no doubt of its meaning.
pub(crate) struct Marks {
    points: Mark,
    commas: Mark,
    /// Whether the table's other habits are those of a language that writes decimal commas.
    expects_commas: bool,
    /// Whether some number has no mark.
    has_whole: bool,
}

#[derive(Default)]
struct Mark {
    /// Its first line and cell.
    first: Option<(usize, String)>,
    /// Whether it has stood where it cannot group thousands.
    is_decimal: bool,
}

impl Mark {
    fn see(&mut self, line: usize, cell: &str, (whole, fraction): (&str, &str)) {
        self.first.get_or_insert_with(|| (line, quoted(cell)));
        let whole = whole.trim_start_matches(['+', '-', '\u{2212}']);
        let grouped = matches!(whole.len(), 1..=3) && !whole.starts_with('0');
        self.is_decimal |= !(grouped && fraction.len() == 3 && fraction.parse::<u16>().is_ok());
    }
}

impl Marks {
    pub(crate) fn new(expects_commas: bool) -> Self {
        Self { points: Mark::default(), commas: Mark::default(), expects_commas, has_whole: false }
    }

    pub(crate) fn parse(&mut self, line: usize, cell: &str) -> Result<f64> {
        let value = if let Some(parts @ (whole, fraction)) = cell.split_once(',') {
            self.commas.see(line, cell, parts);
            parse(&format!("{whole}.{fraction}")).ok().with_context(|| {
                format!("{} is not a number, or has its digits in groups", quoted(cell))
            })?
        } else {
            match cell.split_once('.') {
                Some(parts) => self.points.see(line, cell, parts),
                None => self.has_whole = true,
            }
            parse(cell)?
        };
        if let (Some((point, _)), Some((comma, cell))) = (&self.points.first, &self.commas.first) {
            bail!(
                "line {point} has a decimal point and line {comma} a comma, in {cell}; use one \
                 decimal mark, and do not group thousands"
            );
        }
        Ok(value)
    }

    /// The table's decimal mark, if it has used one.
    pub(crate) fn finish(&self) -> Result<Option<char>> {
        let (mark, name, used, usual) = match (&self.points.first, &self.commas.first) {
            (None, None) => return Ok(None),
            // A program that prints three decimals prints them in every number.
            (Some(_), _) => ('.', "point", &self.points, !(self.expects_commas && self.has_whole)),
            (None, _) => (',', "comma", &self.commas, self.expects_commas),
        };
        match &used.first {
            Some((line, cell)) if !usual && !used.is_decimal => bail!(
                "line {line}: the {name} in {cell} may be a decimal mark or group thousands; \
                 remove it, or give the number a fourth decimal"
            ),
            _ => Ok(Some(mark)),
        }
    }
}
