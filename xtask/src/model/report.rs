//! The model's figures as text: a table of cases, and a listing for each.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write;

use super::measure::Modelled;

pub(super) const CAVEAT: &str = "A model of an H100, not a measurement: nothing ran on a GPU.";

/// A row for each case. With `has_bounds`, the percentage that each resource allows follows.
pub(super) fn table(cases: &[Modelled], has_bounds: bool) -> String {
    let row = |it: &Modelled| {
        let (assembly, [best, worst]) = (it.kernel.assembly, it.estimate.share());
        let mut cells = vec![
            ("case".to_owned(), it.case.to_string()),
            ("kernel".to_owned(), it.kernel.name.clone()),
        ];
        let figures = [
            ("instr/system", format!("{:.1}", it.estimate.instructions)),
            ("regs", assembly.registers.to_string()),
            ("spill B", assembly.spilled_bytes.to_string()),
            ("shared B", assembly.shared_bytes.to_string()),
            ("warps", it.resident_warps.to_string()),
            ("trips", it.estimate.dependent_trips.to_string()),
            ("ptxas s", format!("{:.1}", assembly.time.as_secs_f64())),
            ("modelled %", range([best.1, worst.1])),
            ("bound by", span(worst.0.to_string(), best.0.to_string())),
        ];
        cells.extend(figures.map(|(heading, figure)| (heading.to_owned(), figure)));
        let bounds = it.estimate.bounds.iter().filter(|_| has_bounds);
        cells.extend(bounds.map(|(bound, shares)| (bound.to_string(), range(*shares))));
        cells.into_iter().unzip()
    };
    let (headings, rows): (Vec<Vec<_>>, Vec<Vec<_>>) = cases.iter().map(row).unzip();
    aligned(&Vec::from_iter(headings.into_iter().take(1).chain(rows)))
}

/// The opcodes by their share of the work, and then the code with each instruction's count.
pub(super) fn listing(it: &Modelled) -> String {
    let counted = || it.kernel.sass.code.iter().zip(&it.estimate.counts);
    let per_system = |count: u64| count as f64 / it.systems as f64;
    let mut opcodes = BTreeMap::<_, u64>::new();
    for (instruction, &(issued, _)) in counted().filter(|(_, count)| count.0 > 0) {
        // These modifiers make a different instruction, for the reader's purposes.
        let kind = ["MOV", "64", "128"].into_iter().find(|kind| instruction.has(kind));
        let name = [Some(&*instruction.opcode), kind].into_iter().flatten();
        *opcodes.entry(Vec::from_iter(name).join(".")).or_default() += issued;
    }
    let mut opcodes = Vec::from_iter(opcodes);
    opcodes.sort_by_key(|it| Reverse(it.1));

    let mut text =
        format!("{CAVEAT}\n\n{}\nper system  opcode\n", table(std::slice::from_ref(it), true));
    for (opcode, issued) in opcodes {
        _ = writeln!(text, "{:10.2}  {opcode}", per_system(issued));
    }
    _ = writeln!(
        text,
        "\nOver {} systems:\nissued  so far per system  lanes  stall  address",
        it.systems
    );
    let mut so_far = 0;
    for (index, (instruction, &(issued, lanes))) in counted().enumerate() {
        instruction.labels.iter().for_each(|label| _ = writeln!(text, "{label}:"));
        so_far += issued;
        let counts = match lanes.checked_div(issued) {
            Some(lanes) => format!("{issued:6}  {:17.1}  {lanes:5}", per_system(so_far)),
            None => "     -".to_owned(),
        };
        let (stall, address) = (instruction.control.stall, 16 * index);
        _ = writeln!(text, "{counts:32}  {stall:5}  {address:7x}  {}", instruction.text);
    }
    text
}

/// Percentages at best and at worst. A resource that is hardly used has none.
fn range([best, worst]: [f64; 2]) -> String {
    let figure = |it: f64| format!("{it:.*}", usize::from(it < 9.95));
    if worst >= 999.5 { "-".to_owned() } else { span(figure(worst), figure(best)) }
}

fn span(from: String, to: String) -> String {
    if from == to { from } else { format!("{from}-{to}") }
}

/// The first two columns are aligned to the left, and the others to the right.
fn aligned(rows: &[Vec<String>]) -> String {
    let line = |row: &Vec<String>| {
        let cells = row.iter().enumerate().map(|(at, cell)| {
            let width = rows.iter().map(|row| row[at].len()).max().unwrap_or(0);
            if at < 2 { format!("{cell:width$}") } else { format!("{cell:>width$}") }
        });
        Vec::from_iter(cells).join("  ") + "\n"
    };
    rows.iter().map(line).collect()
}
