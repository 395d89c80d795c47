//! The matrix itself, and its three forms: a table, JSON and JUnit.
//!
//! Every row has a cell for every stage, and a cell that did not run holds the reason.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use quick_xml::Writer;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Stage {
    /// The IR is generated and verifies; or the target is refused, as it should be.
    Ir,
    Builtins,
    /// The vendor's assembler or a linker takes the code, and its kernels are there.
    Assembles,
    Registers,
    Simulated,
    /// The limits on memory traffic, bank conflicts and idle lanes.
    Costs,
    Hardware,
}

impl Stage {
    const ALL: [Self; 7] = [
        Self::Ir,
        Self::Builtins,
        Self::Assembles,
        Self::Registers,
        Self::Simulated,
        Self::Costs,
        Self::Hardware,
    ];

    fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "result", content = "detail", rename_all = "kebab-case")]
pub(crate) enum Cell {
    /// With what was checked.
    Passed(String),
    /// Passed, but for known misses of a limit. The table prints their figures and reasons.
    #[serde(rename = "passed")]
    Qualified(String),
    Failed(String),
    NotRun(String),
    /// Not run for want of a tool or a default image, which `--strict` makes a failure.
    #[serde(rename = "not-run")]
    Missing(String),
}

impl Cell {
    pub(crate) fn not_run(reason: impl Into<String>) -> Self {
        Self::NotRun(reason.into())
    }

    /// Passed with `checked`, unless there are findings.
    pub(crate) fn unless(findings: &[String], checked: String) -> Self {
        if findings.is_empty() { Self::Passed(checked) } else { Self::Failed(findings.join("\n")) }
    }

    /// Adds known misses to a cell that passed.
    pub(crate) fn but(self, misses: &[String]) -> Self {
        match self {
            Self::Passed(checked) if !misses.is_empty() => {
                Self::Qualified(format!("{checked}\n{}", misses.join("\n")))
            }
            other => other,
        }
    }
}

/// An error is a failure.
impl From<anyhow::Result<Self>> for Cell {
    fn from(result: anyhow::Result<Self>) -> Self {
        result.unwrap_or_else(|error| Self::Failed(format!("{error:#}")))
    }
}

#[derive(Serialize)]
pub(crate) struct Row {
    name: String,
    cells: BTreeMap<Stage, Cell>,
}

impl Row {
    /// A row in which no stage has run, for this reason.
    pub(crate) fn new(name: &str, reason: &str) -> Self {
        Self { name: name.into(), cells: Stage::ALL.map(|it| (it, Cell::not_run(reason))).into() }
    }

    #[must_use]
    pub(crate) fn with(mut self, stage: Stage, cell: impl Into<Cell>) -> Self {
        self.cells.insert(stage, cell.into());
        self
    }
}

#[derive(Serialize)]
pub(super) struct Matrix {
    full: bool,
    strict: bool,
    rows: Vec<Row>,
}

impl Matrix {
    pub(super) fn new(mut rows: Vec<Row>, full: bool, strict: bool) -> Self {
        for cell in rows.iter_mut().flat_map(|row| row.cells.values_mut()) {
            if let (Cell::Missing(reason), true) = (&cell, strict) {
                *cell = Cell::Failed(reason.clone());
            }
        }
        Self { full, strict, rows }
    }

    pub(super) fn failures(&self) -> usize {
        self.rows.iter().map(|row| row.counts()[0]).sum()
    }

    pub(super) fn junit(&self) -> std::io::Result<Vec<u8>> {
        let mut xml = Writer::new_with_indent(Vec::new(), b' ', 2);
        let suites = xml.create_element("testsuites").with_attribute(("name", "test-matrix"));
        suites.write_inner_content(|xml| self.rows.iter().try_for_each(|row| row.junit(xml)))?;
        Ok(xml.into_inner())
    }
}

impl Row {
    /// The cells that failed, and that did not run.
    fn counts(&self) -> [usize; 2] {
        let count = |is: fn(&&Cell) -> bool| self.cells.values().filter(is).count();
        [
            count(|cell| matches!(cell, Cell::Failed(_))),
            count(|cell| matches!(cell, Cell::NotRun(_) | Cell::Missing(_))),
        ]
    }

    fn junit(&self, xml: &mut Writer<Vec<u8>>) -> std::io::Result<()> {
        let [failures, skipped] = self.counts().map(|count| count.to_string());
        let suite = xml.create_element("testsuite").with_attributes([
            ("name", &*self.name),
            ("tests", &self.cells.len().to_string()),
            ("failures", &failures),
            ("skipped", &skipped),
        ]);
        let case = |xml: &mut Writer<Vec<u8>>, stage: Stage, cell: &Cell| {
            let (element, detail) = match cell {
                Cell::Passed(detail) | Cell::Qualified(detail) => ("system-out", detail),
                Cell::Failed(detail) => ("failure", detail),
                Cell::NotRun(detail) | Cell::Missing(detail) => ("skipped", detail),
            };
            let text = printable(detail);
            let text = quick_xml::events::BytesText::new(&text);
            xml.create_element("testcase")
                .with_attributes([("classname", &*self.name), ("name", &stage.name())])
                .write_inner_content(|xml| {
                    xml.create_element(element).write_text_content(text).map(drop)
                })
                .map(drop)
        };
        suite
            .write_inner_content(|xml| {
                self.cells.iter().try_for_each(|(&stage, cell)| case(xml, stage, cell))
            })
            .map(drop)
    }
}

/// The table, then each reason for not running, each known miss and each failure.
impl fmt::Display for Matrix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.rows.iter().map(|row| row.name.len()).max().unwrap_or(0) + 2;
        let heads: String = Stage::ALL.map(|stage| format!("{:12}", stage.name())).concat();
        writeln!(f, "{:width$}{}", "", heads.trim_end())?;
        let (mut reasons, mut misses, mut failures) = (Vec::new(), String::new(), String::new());
        for Row { name, cells } in &self.rows {
            let mut line = format!("{name:width$}");
            for (stage, cell) in cells {
                let explained = |detail| {
                    let detail = printable(detail).replace('\n', "\n  ");
                    format!("{name}, {}:\n  {detail}", stage.name())
                };
                let word = match cell {
                    Cell::Passed(_) => "passed".into(),
                    Cell::Qualified(detail) => {
                        writeln!(misses, "\n* {}", explained(detail))?;
                        "passed*".into()
                    }
                    Cell::Failed(detail) => {
                        writeln!(failures, "\nFAILED {}", explained(detail))?;
                        "FAILED".into()
                    }
                    Cell::NotRun(reason) | Cell::Missing(reason) => {
                        if !reasons.contains(&reason) {
                            reasons.push(reason);
                        }
                        format!(
                            "- ({})",
                            reasons.iter().take_while(|&&it| it != reason).count() + 1
                        )
                    }
                };
                write!(line, "{word:12}")?;
            }
            writeln!(f, "{}", line.trim_end())?;
        }
        writeln!(f)?;
        for (number, reason) in (1..).zip(reasons) {
            writeln!(f, "({number}) not run: {}", printable(reason))?;
        }
        write!(f, "{misses}{failures}")
    }
}

/// Details quote other programs. Neither a terminal nor XML can take their control characters.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matrix(strict: bool) -> Matrix {
        let row = Row::new("sm_90", "no <reason>")
            .with(Stage::Ir, Cell::Passed("1 kernel".into()).but(&["a miss".into()]))
            .with(Stage::Assembles, Cell::Missing("no ptxas".into()))
            .with(Stage::Costs, Err(anyhow::anyhow!("a & b\x1b[0m")));
        Matrix::new(vec![row], false, strict)
    }

    #[test]
    fn a_missing_tool_fails_only_a_strict_run() {
        assert_eq!([matrix(false).failures(), matrix(true).failures()], [1, 2]);
        let json = serde_json::to_value(matrix(false)).unwrap();
        assert_eq!(json["rows"][0]["cells"]["assembles"]["result"], "not-run");
    }

    #[test]
    fn every_form_gives_the_reasons_as_text() {
        let (table, xml) = (matrix(false).to_string(), matrix(false).junit().unwrap());
        let xml = String::from_utf8(xml).unwrap();
        assert!(table.contains("- (2)") && table.contains("(2) not run: no ptxas"), "{table}");
        assert!(table.contains("passed*") && table.contains("a miss"), "{table}");
        assert!(xml.contains(r#"tests="7" failures="1" skipped="5""#), "{xml}");
        assert!(xml.contains("no &lt;reason&gt;") && xml.contains("a &amp; b"), "{xml}");
        assert!(!(table + &xml).contains('\x1b'));
    }
}
