//! Reads the C API from its Rust source. Three kinds of item belong to it:
//!
//! | In Rust | In C |
//! |---|---|
//! | a function with `#[unsafe(no_mangle)]` | that function |
//! | a struct with `#[doc(alias = "NAME")]` | the type NAME, opaque unless it is `#[repr(C)]` |
//! | an inline module that holds only constants | an `enum`, whose names gain `LANESOLVE_` |
//!
//! Doc comments become the header's comments. A type that is not known here is an error.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::{Attribute, Expr, ExprLit, FnArg, Lit, Meta, ReturnType};

/// Rust's name, C's and Fortran's. Fortran has no `void`.
const SCALARS: [(&str, &str, Option<&str>); 8] = [
    ("c_void", "void", None),
    ("c_char", "char", Some("character(kind=c_char)")),
    ("c_int", "int", Some("integer(c_int)")),
    ("i32", "int32_t", Some("integer(c_int32_t)")),
    ("usize", "size_t", Some("integer(c_size_t)")),
    ("isize", "ptrdiff_t", Some("integer(c_ptrdiff_t)")),
    ("f32", "float", Some("real(c_float)")),
    ("f64", "double", Some("real(c_double)")),
];

/// How each kind of pointer starts in Rust.
const POINTERS: [(&str, Pointer); 6] = [
    ("*const", Pointer::InArray),
    ("*mut", Pointer::OutArray),
    ("Option<&mutMaybeUninit<", Pointer::Out),
    ("Option<&", Pointer::In),
    ("Option<NonNull<", Pointer::OptionalIn),
    ("Option<Box<", Pointer::Out),
];

#[derive(Clone, PartialEq)]
pub(super) enum Type {
    /// Without a name in Fortran it is opaque, and only pointers to it are passed.
    Named {
        c: String,
        fortran: Option<String>,
    },
    Pointer(Pointer, Box<Type>),
}

/// What a function does with a pointer.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pointer {
    In,
    OptionalIn,
    InArray,
    Out,
    OutArray,
}

/// A constant, a field or a parameter.
pub(super) struct Member {
    pub(super) name: String,
    pub(super) r#type: Type,
    /// On one line, or empty.
    pub(super) comment: String,
}

pub(super) struct Item {
    pub(super) comment: Vec<String>,
    pub(super) kind: Kind,
}

pub(super) enum Kind {
    /// Each with its value.
    Constants(Vec<(Member, String)>),
    Opaque {
        name: String,
    },
    Struct {
        name: String,
        fields: Vec<Member>,
    },
    Function {
        name: String,
        parameters: Vec<Member>,
        result: Option<Type>,
    },
}

/// The items of each source file, in the order in which they stand there.
pub(super) fn read(sources: &BTreeMap<String, String>) -> Result<BTreeMap<String, Vec<Item>>> {
    let mut files = Vec::new();
    for (name, text) in sources {
        files.push((name, syn::parse_file(text).with_context(|| format!("parsing {name}"))?.items));
    }
    let mut types = Types(BTreeMap::new());
    for (rust, c, fortran) in SCALARS {
        types.0.insert(rust.into(), Type::Named { c: c.into(), fortran: fortran.map(Into::into) });
    }
    for item in files.iter().flat_map(|(_, items)| items) {
        if let syn::Item::Struct(item) = item
            && let Some(c) = alias(&item.attrs)
        {
            let fortran = has(&item.attrs, "repr(C)").then(|| format!("type({c})"));
            types.0.insert(item.ident.to_string(), Type::Named { c, fortran });
        }
    }
    let file = |(name, items): (&String, Vec<syn::Item>)| {
        let items = items.iter().filter_map(|item| types.item(item).transpose());
        Ok((name.clone(), items.collect::<Result<_>>().with_context(|| format!("in {name}"))?))
    };
    files.into_iter().map(file).collect()
}

/// The named types, by their names in Rust.
struct Types(BTreeMap<String, Type>);

impl Types {
    fn item(&self, item: &syn::Item) -> Result<Option<Item>> {
        let (attributes, kind) = match item {
            syn::Item::Fn(item) if has(&item.attrs, "unsafe(no_mangle)") => {
                (&item.attrs, self.function(&item.sig)?)
            }
            syn::Item::Struct(item) => {
                let Some(name) = alias(&item.attrs) else { return Ok(None) };
                if has(&item.attrs, "repr(C)") {
                    let field = |it: &syn::Field| {
                        let name = it.ident.as_ref().context("a field has no name")?;
                        self.member(name, &it.ty, &it.attrs)
                    };
                    let fields = item.fields.iter().map(field).collect::<Result<_>>()?;
                    (&item.attrs, Kind::Struct { name, fields })
                } else {
                    (&item.attrs, Kind::Opaque { name })
                }
            }
            syn::Item::Mod(syn::ItemMod { attrs, content: Some((_, items)), .. }) => {
                let mut constants = Vec::new();
                for item in items.iter().filter(|item| !matches!(item, syn::Item::Use(_))) {
                    let syn::Item::Const(item) = item else { return Ok(None) };
                    let mut member = self.member(&item.ident, &item.ty, &item.attrs)?;
                    member.name.insert_str(0, "LANESOLVE_");
                    let value = spelling(&item.expr);
                    ensure!(value.parse::<i32>().is_ok(), "{} is not a number", member.name);
                    constants.push((member, value));
                }
                (attrs, Kind::Constants(constants))
            }
            _ => return Ok(None),
        };
        Ok(Some(Item { comment: comment(attributes), kind }))
    }

    fn function(&self, signature: &syn::Signature) -> Result<Kind> {
        let name = signature.ident.to_string();
        ensure!(spelling(&signature.abi) == "extern\"C\"", "{name} is not extern \"C\"");
        let parameter = |input: &FnArg| match input {
            FnArg::Typed(it) => {
                let syn::Pat::Ident(pattern) = &*it.pat else { bail!("{name} has a pattern") };
                self.member(&pattern.ident, &it.ty, &[])
            }
            FnArg::Receiver(_) => bail!("{name} is a method"),
        };
        let parameters = signature.inputs.iter().map(parameter).collect::<Result<_>>()?;
        let result = match &signature.output {
            ReturnType::Default => None,
            ReturnType::Type(_, result) => Some(self.parse(&spelling(result))?),
        };
        Ok(Kind::Function { name, parameters, result })
    }

    fn member(&self, name: &syn::Ident, rust: &syn::Type, doc: &[Attribute]) -> Result<Member> {
        let r#type = self.parse(&spelling(rust)).with_context(|| format!("the type of {name}"))?;
        Ok(Member { name: name.unraw().to_string(), r#type, comment: comment(doc).join(" ") })
    }

    fn parse(&self, rust: &str) -> Result<Type> {
        for (start, pointer) in POINTERS {
            if let Some(target) = rust.strip_prefix(start) {
                let target = self.parse(target.trim_end_matches('>'))?;
                return Ok(Type::Pointer(pointer, Box::new(target)));
            }
        }
        self.0.get(rust).cloned().with_context(|| format!("{rust} has no counterpart in C"))
    }
}

/// Its source text, without spaces.
fn spelling(syntax: &impl ToTokens) -> String {
    syntax.to_token_stream().to_string().replace(' ', "")
}

fn has(attributes: &[Attribute], wanted: &str) -> bool {
    attributes.iter().any(|attribute| spelling(&attribute.meta) == wanted)
}

fn alias(attributes: &[Attribute]) -> Option<String> {
    attributes.iter().find_map(|attribute| {
        Some(spelling(&attribute.meta).strip_prefix("doc(alias=\"")?.strip_suffix("\")")?.into())
    })
}

/// The lines of a doc comment as plain text: without backticks, and with fenced blocks indented.
fn comment(attributes: &[Attribute]) -> Vec<String> {
    let (mut lines, mut fenced) = (Vec::new(), false);
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("doc")) {
        if let Meta::NameValue(doc) = &attribute.meta
            && let Expr::Lit(ExprLit { lit: Lit::Str(line), .. }) = &doc.value
        {
            let line = line.value();
            let line = line.strip_prefix(' ').unwrap_or(&line);
            if line.starts_with("```") {
                fenced = !fenced;
            } else {
                lines.push(if fenced { "  " } else { "" }.to_owned() + &line.replace('`', ""));
            }
        }
    }
    lines
}
