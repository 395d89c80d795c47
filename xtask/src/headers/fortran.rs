//! Prints declarations in Fortran. A parameter's name is also its keyword there.

use super::api::{Item, Kind, Member, Pointer, Type};
use super::list;

/// The named constants and the derived types.
pub(super) fn definitions(items: &[Item]) -> String {
    let mut blocks = Vec::new();
    for item in items {
        let lines = match &item.kind {
            Kind::Constants(constants) => Vec::from_iter(constants.iter().map(|(it, value)| {
                format!("  {}, parameter :: {} = {value}", value_type(&it.r#type), it.name)
            })),
            Kind::Struct { name, fields } => {
                let mut lines = vec![format!("  type, bind(c) :: {name}")];
                // In a struct that can grow, a constructor must be free to leave members out.
                let can_grow = fields.first().is_some_and(|it| it.name == "size");
                lines.extend(declare(fields, "    ", |it| {
                    let zero =
                        if matches!(it.r#type, Type::Pointer(..)) { "c_null_ptr" } else { "0" };
                    let default = (can_grow && it.name != "size").then(|| format!(" = {zero}"));
                    (value_type(&it.r#type), default.unwrap_or_default())
                }));
                lines.push("  end type".into());
                lines
            }
            Kind::Opaque { .. } | Kind::Function { .. } => continue,
        };
        blocks.push(lines.join("\n"));
    }
    blocks.join("\n\n")
}

/// The bodies of the interface block.
pub(super) fn interfaces(items: &[Item]) -> String {
    let mut blocks = Vec::new();
    for item in items {
        let Kind::Function { name, parameters, result } = &item.kind else { continue };
        let kind = if result.is_some() { "function" } else { "subroutine" };
        let result = result.as_ref().map_or(String::new(), |it| value_type(it) + " ");
        let names = Vec::from_iter(parameters.iter().map(|it| it.name.clone()));
        let start = format!("    {result}{kind} {name}(");
        let mut lines = vec![list(&start, &names, ") bind(c)", " &\n        ")];
        lines.push("      import".into());
        lines.extend(declare(parameters, "      ", |it| dummy_argument(&it.r#type)));
        lines.push(format!("    end {kind}"));
        blocks.push(lines.join("\n"));
    }
    blocks.join("\n\n")
}

/// Declares each member with what `spell` puts before and after its name. Neighbours of one type
/// share a line.
fn declare(
    members: &[Member],
    indent: &str,
    spell: impl Fn(&Member) -> (String, String),
) -> Vec<String> {
    let line = |alike: &[Member]| {
        let start = format!("{indent}{} :: ", spell(&alike[0]).0);
        let names = Vec::from_iter(alike.iter().map(|it| it.name.clone() + &spell(it).1));
        list(&start, &names, "", &format!(" &\n{indent}  "))
    };
    members.chunk_by(|one, next| spell(one).0 == spell(next).0).map(line).collect()
}

/// The type of a field, a result, or an argument that is passed by value.
pub(super) fn value_type(r#type: &Type) -> String {
    match r#type {
        Type::Named { fortran: Some(name), .. } => name.clone(),
        _ => "type(c_ptr)".into(),
    }
}

/// An argument's type with its attributes, and its dimensions.
fn dummy_argument(r#type: &Type) -> (String, String) {
    let by_value = (value_type(r#type) + ", value", String::new());
    let Type::Pointer(pointer, target) = r#type else { return by_value };
    let (attributes, dimensions) = match (pointer, &**target) {
        (_, Type::Named { fortran: None, .. }) => return by_value,
        (Pointer::InArray, Type::Named { c, .. }) if c == "char" => ("intent(in), optional", "(*)"),
        (Pointer::Out, _) | (Pointer::OutArray, Type::Pointer(..)) => ("intent(out)", ""),
        (Pointer::OutArray, _) => ("intent(out)", "(*)"),
        (Pointer::In, _) => ("intent(in)", ""),
        (Pointer::OptionalIn, _) => ("intent(in), optional", ""),
        (Pointer::InArray, _) => ("intent(in)", "(*)"),
    };
    (format!("{}, {attributes}", value_type(target)), dimensions.into())
}
