//! What the user is told, and where.
//!
//! Standard output carries results only. Everything else goes to standard error, one line a
//! message, with control characters escaped because messages quote files. Nothing here panics
//! when a stream is closed.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use anyhow::{Context, Result};
use clap::Args;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use lanesolve_formats::Notice;
use serde::Serialize;

/// The options that decide what is printed.
#[derive(Args, Clone, Copy)]
pub(crate) struct Console {
    /// Print one JSON object on standard output
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// Print only results, warnings and errors
    #[arg(short, long, global = true, conflicts_with = "verbose")]
    quiet: bool,
    /// Also say how the input was read and where it ran
    #[arg(short, long, global = true)]
    pub(crate) verbose: bool,
}

impl Console {
    /// A summary or a notice.
    pub(crate) fn say(&self, message: impl Display) {
        if !self.quiet {
            line(message);
        }
    }

    pub(crate) fn detail(&self, message: impl Display) {
        if self.verbose {
            line(message);
        }
    }

    pub(crate) fn warn(&self, message: impl Display) {
        line(format_args!("warning: {message}"));
    }

    pub(crate) fn notice(&self, notice: Notice) {
        match notice {
            Notice::Detail(text) => self.detail(text),
            Notice::Note(text) => self.say(format_args!("note: {text}")),
            Notice::Warning(text) => self.warn(text),
        }
    }

    pub(crate) fn error(&self, error: &anyhow::Error) {
        line(format_args!("error: {error:#}"));
    }

    /// A bar that counts `unit`s on a terminal, and leaves no trace.
    pub(crate) fn progress(&self, total: usize, unit: &'static str) -> ProgressBar {
        const TEMPLATE: &str = "{wide_bar} {human_pos}/{human_len} {msg}, {eta} left";
        if self.quiet {
            return ProgressBar::hidden();
        }
        ProgressBar::new(total as u64)
            .with_style(ProgressStyle::with_template(TEMPLATE).expect("the template is valid"))
            .with_message(unit)
            .with_finish(ProgressFinish::AndClear)
    }

    /// Prints a command's result: `report` under `--json`, otherwise what `text` writes.
    pub(crate) fn result(
        &self,
        report: &impl Serialize,
        text: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        let mut out = BufWriter::new(io::stdout().lock());
        if self.json {
            serde_json::to_writer(&mut out, report).map_err(Into::into).and_then(|()| writeln!(out))
        } else {
            text(&mut out)
        }
        .and_then(|()| out.flush())
        .context("cannot write to standard output")
    }
}

/// `text` without anything that a terminal would act on.
pub(crate) fn printable(text: impl Display) -> String {
    let mut printable = String::new();
    for c in text.to_string().chars() {
        match c {
            '\\' | '\'' | '"' => printable.push(c),
            _ => printable.extend(c.escape_debug()),
        }
    }
    printable
}

fn line(message: impl Display) {
    // There is nowhere left to report that standard error has failed.
    let _ = io::stderr().write_all((printable(message) + "\n").as_bytes());
}
