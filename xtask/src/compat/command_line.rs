//! Runs a release's shell commands with today's program. Each must give the same exit status and
//! standard output, except that JSON may gain fields. Messages on standard error may be reworded.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::Result;
use serde_json::{Value, json};

use super::release::Release;

/// The JSON fields that depend on the machine, the build or the clock. Only their presence counts.
const VARYING: [&str; 16] = [
    "architecture",
    "bytes_per_second",
    "copy_bytes_per_second",
    "cublas_absent",
    "image",
    "images",
    "memory_bytes",
    "name",
    "not_checked",
    "passed_over",
    "runs",
    "seconds",
    "share_of_copy",
    "systems_per_second",
    "threads",
    "unavailable",
];

pub(super) fn check(release: &Release, prefix: &Path) -> Result<()> {
    let (inputs, work) = (release.folder.join("cli"), tempfile::tempdir()?);
    for entry in fs::read_dir(&inputs)? {
        let entry = entry?;
        fs::copy(entry.path(), work.path().join(entry.file_name()))?;
    }
    let path = format!("{}:{}", prefix.join("bin").display(), env::var("PATH")?);
    let mut results = Vec::new();
    for command in fs::read_to_string(inputs.join("commands.txt"))?.lines() {
        let mut shell = Command::new("sh");
        shell.current_dir(&work).env("PATH", &path).env("LANESOLVE_DEVICE", "host");
        let output = shell.args(["-c", command]).output()?;
        let text = String::from_utf8(output.stdout)?;
        let mut printed = serde_json::from_str(&text).ok().filter(Value::is_object);
        printed.iter_mut().for_each(blank_out);
        let printed = printed.unwrap_or(text.into());
        results.push(json!({"command": command, "exit": output.status.code(), "output": printed}));
    }
    let lines: String = results.iter().map(|result| format!("{result}\n")).collect();
    release.compare("the command line", ("commands.jsonl", &lines), |recorded| {
        let mut differences = Vec::new();
        for (index, then) in recorded.lines().enumerate() {
            let now = results.get(index).unwrap_or(&Value::Null);
            if !extends(now, &serde_json::from_str(then)?) {
                differences.push(format!("- {then}\n+ {now}"));
            }
        }
        Ok(differences)
    })
}

/// Removes what varies: the values of [`VARYING`], and all but the first of a list of devices or
/// kernels. A case of `lanesolve check` keeps its name.
fn blank_out(value: &mut Value) {
    match value {
        Value::Object(fields) if fields.contains_key("name") && fields.contains_key("result") => {}
        Value::Object(fields) => {
            for (key, field) in fields {
                match (key.as_str(), field) {
                    (key, field) if VARYING.contains(&key) => *field = "varies".into(),
                    ("devices" | "kernels", Value::Array(list)) => {
                        list.truncate(1);
                        list.iter_mut().for_each(blank_out);
                    }
                    (_, field) => blank_out(field),
                }
            }
        }
        Value::Array(list) => list.iter_mut().for_each(blank_out),
        _ => {}
    }
}

/// Whether `now` is `then`, apart from new fields in its objects.
fn extends(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().all(|(key, then)| now.get(key).is_some_and(|now| extends(now, then)))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| extends(now, then))
        }
        _ => now == then,
    }
}
