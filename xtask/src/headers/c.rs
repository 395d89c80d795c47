//! Prints declarations in C.

use super::api::{Item, Kind, Member, Pointer, Type};
use super::{WIDTH, list};

/// An item without a comment shares that of the one before it.
pub(super) fn declarations(items: &[Item]) -> String {
    let mut text = String::new();
    for item in items {
        if !item.comment.is_empty() {
            text += &format!("\n{}\n", comment(&item.comment));
        }
        text += &format!("{}\n", declaration(&item.kind));
    }
    text.trim().to_owned()
}

fn comment(lines: &[String]) -> String {
    let text = format!("/* {}", lines.join("\n * ")).replace(" \n", "\n");
    let is_full = text.lines().last().is_some_and(|line| line.len() + 3 > WIDTH);
    text + if is_full { "\n */" } else { " */" }
}

fn declaration(kind: &Kind) -> String {
    match kind {
        Kind::Constants(constants) => {
            let lines = constants.iter().enumerate().map(|(index, (it, value))| {
                let comma = if index + 1 < constants.len() { "," } else { "" };
                (format!("{} = {value}{comma}", it.name), &*it.comment)
            });
            format!("enum {{\n{}}};", body(lines.collect()))
        }
        Kind::Opaque { name } => format!("typedef struct {name} {name};"),
        Kind::Struct { name, fields } => {
            let lines = fields.iter().map(|it| (member(it) + ";", &*it.comment));
            format!("typedef struct {name} {{\n{}}} {name};", body(lines.collect()))
        }
        Kind::Function { name, parameters, result } => {
            let start = result.as_ref().map_or("void ".into(), spelling) + name + "(";
            let end = match parameters.first() {
                None => "void);",
                // The functions that make a view only store their pointer.
                Some(first) if first.name == "data" => ") LANESOLVE_READS_NOTHING;",
                Some(_) => ");",
            };
            let parameters = Vec::from_iter(parameters.iter().map(member));
            list(&start, &parameters, end, &format!("\n{}", " ".repeat(start.len())))
        }
    }
}

/// Indented lines of code, with their comments in a column.
fn body(lines: Vec<(String, &str)>) -> String {
    let width = lines.iter().map(|(code, _)| code.len()).max().unwrap_or(0);
    let line = |(code, comment): (String, &str)| match comment {
        "" => format!("    {code}\n"),
        _ => format!("    {code:width$} /* {comment} */\n"),
    };
    lines.into_iter().map(line).collect()
}

fn member(member: &Member) -> String {
    spelling(&member.r#type) + &member.name
}

/// A type, ready for a name to follow it.
fn spelling(r#type: &Type) -> String {
    let (pointer, target) = match r#type {
        Type::Named { c, .. } => return format!("{c} "),
        Type::Pointer(pointer, target) => (pointer, &**target),
    };
    let is_const = match pointer {
        // Calls change what is behind a handle, though Rust borrows it as shared.
        Pointer::In => !matches!(target, Type::Named { fortran: None, .. }),
        Pointer::OptionalIn | Pointer::InArray => true,
        Pointer::Out | Pointer::OutArray => false,
    };
    format!("{}{}*", if is_const { "const " } else { "" }, spelling(target))
}
