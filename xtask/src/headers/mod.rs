//! `cargo xtask headers`: writes the C header and the Fortran module from the source of the C API,
//! and the C++ header's messages.
//!
//! `api` reads the declarations in `src/capi`, and `c` and `fortran` print them into their
//! templates. `generics` adds a Fortran subroutine for each row of `routines`. The results are
//! committed, so that users need no generator.

mod api;
mod c;
mod fortran;
mod generics;
pub(crate) mod messages;
mod routines;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

const C_TEMPLATE: &str = include_str!("lanesolve.h.in");
const FORTRAN_TEMPLATE: &str = include_str!("lanesolve.f90.in");

/// The longest line of a generated file.
const WIDTH: usize = 100;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Write nothing, and fail if the committed files are out of date
    #[arg(long)]
    check: bool,
}

pub(crate) fn main(args: &Args) -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let mut sources = BTreeMap::new();
    for entry in fs::read_dir(root.join("src/capi"))? {
        let entry = entry?;
        let name = entry.file_name().display().to_string();
        if name.ends_with(".rs") {
            sources.insert(name, fs::read_to_string(entry.path())?);
        }
    }
    let messages = ("include/lanesolve/messages.hpp", messages::header());
    for (name, text) in generate(&sources)?.into_iter().chain([messages]) {
        let path = root.join(name);
        if args.check {
            let committed = fs::read_to_string(path).with_context(|| format!("reading {name}"))?;
            ensure!(committed == text, "{name} is out of date; run `cargo xtask headers`");
            println!("{name} is up to date");
        } else {
            fs::write(path, text).with_context(|| format!("writing {name}"))?;
            println!("wrote {name}");
        }
    }
    Ok(())
}

/// The generated files. A line `@FILE.rs@` of the C template stands for that file's declarations,
/// and the Fortran module has them in the same order.
fn generate(sources: &BTreeMap<String, String>) -> Result<[(&'static str, String); 2]> {
    let mut files = api::read(sources)?;
    let (mut header, mut all) = (String::new(), Vec::new());
    for line in C_TEMPLATE.lines() {
        match line.strip_prefix('@').and_then(|line| line.strip_suffix('@')) {
            Some(file) => {
                let items = files.remove(file).with_context(|| format!("no source {file}"))?;
                header += &c::declarations(&items);
                all.extend(items);
            }
            None => header += line,
        }
        header.push('\n');
    }
    for (file, items) in files {
        ensure!(items.is_empty(), "{file} has exports, but no line @{file}@ in lanesolve.h.in");
    }
    let [generics, specifics] = generics::print(&all, &sources["operations.rs"])?;
    let module = FORTRAN_TEMPLATE
        .replace("@GENERICS@", &generics)
        .replace("@SPECIFICS@", &specifics)
        .replace("@DEFINITIONS@", &fortran::definitions(&all))
        .replace("@INTERFACES@", &fortran::interfaces(&all));
    Ok([("include/lanesolve.h", header), ("include/lanesolve.f90", module)])
}

/// `start`, the items with commas between them, and `end`. A line that would grow too long is
/// ended by `split`, which also starts the next.
fn list(start: &str, items: &[String], end: &str, split: &str) -> String {
    let room = WIDTH - split.find('\n').unwrap_or(0);
    let mut text = start.to_owned();
    for (index, item) in items.iter().enumerate() {
        let item = format!("{item}{}", if index + 1 == items.len() { end } else { "," });
        let used = text.len() - text.rfind('\n').map_or(0, |at| at + 1);
        if index > 0 {
            text += if used + 1 + item.len() > room { split } else { " " };
        }
        text += &item;
    }
    if items.is_empty() { text + end } else { text }
}
