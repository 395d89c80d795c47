//! A named check of one device, and how it ended.

use anyhow::Result;
use lanesolve_runtime::Error;
use serde::Serialize;

use super::subject::Subject;

/// How a case ended. One that does less than its name promises says so.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "result", content = "detail", rename_all = "lowercase")]
pub enum Verdict {
    /// It passed in full.
    Passed,
    /// It passed, at a smaller size than it has on other devices or in the full suite.
    Reduced(String),
    /// It did not run, for this reason.
    Skipped(String),
    /// It found this fault.
    Failed(String),
}

/// The verdict on a case that passed. `how` describes its size, in case that was reduced.
pub(super) fn passed(is_reduced: bool, how: impl Into<String>) -> Result<Verdict> {
    Ok(if is_reduced { Verdict::Reduced(how.into()) } else { Verdict::Passed })
}

pub(super) fn skipped(why: impl Into<String>) -> Result<Verdict> {
    Ok(Verdict::Skipped(why.into()))
}

/// Cases by their names.
pub(super) type Table = Vec<(&'static str, fn(&Subject) -> Result<Verdict>)>;

type Body = Box<dyn Fn(&Subject) -> Result<Verdict>>;

/// One check of a device.
pub struct Case {
    /// A path, such as `hard/subnormal/f32`, whose first parts name its groups.
    pub name: String,
    body: Body,
}

impl Case {
    pub(super) fn new(name: String, body: impl Fn(&Subject) -> Result<Verdict> + 'static) -> Self {
        Self { name, body: Box::new(body) }
    }

    /// Runs it. An error of any kind is a failure.
    pub fn run(&self, subject: &Subject) -> Verdict {
        if let Err(Error::Poisoned { .. }) = subject.stream.synchronize() {
            return Verdict::Skipped("an earlier case trapped, which ruins the context".into());
        }
        (self.body)(subject).unwrap_or_else(|error| Verdict::Failed(format!("{error:#}")))
    }

    /// Whether `path` names this case or one of its groups.
    pub fn is_under(&self, path: &str) -> bool {
        let rest = self.name.strip_prefix(path.trim_end_matches('/'));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}
