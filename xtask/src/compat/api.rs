//! Lists the public items of the published crates, one a line, and looks for each line of a
//! release's listing in today's.
//!
//! A signature names each type without its module, and the paths that users import have lines of
//! their own. So a definition may move, even to another crate, if its old path re-exports it.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use public_api::PublicItem;
use public_api::tokens::Token;
use rustdoc_types::{Attribute, Crate, GenericBound, Id, Item, ItemEnum, StructKind, VariantKind};
use serde_json::Value;

use super::release::{Release, root, run, target_folder};

/// JSON is an unstable output of rustdoc. Allowing it for all of cargo would rebuild every
/// dependency whose build script reads this variable.
const RUSTDOC: &str = "#!/bin/sh\nRUSTC_BOOTSTRAP=1 exec rustdoc \"$@\"\n";

/// Traits that the compiler implements, and that no stable program can name.
const UNNAMEABLE: [&str; 3] = ["Freeze", "StructuralPartialEq", "UnsafeUnpin"];

/// While this holds, a bound may widen from `Scalar` to `Field`.
const SCALAR_IS_A_FIELD: &str = "pub trait Scalar: Field<RealPart = Self> {  }";

pub(super) fn check(release: &Release) -> Result<()> {
    let today = listing()?;
    let text: String = today.iter().map(|line| format!("{line}\n")).collect();
    release.compare("the Rust API", ("api.txt", &text), |then| Ok(missing(then, &text)))
}

/// The lines of the listing `then` that the listing `now` no longer provides.
fn missing(then: &str, now: &str) -> Vec<String> {
    let item = |line: &str| line.split_once(": ").map_or(line, |it| it.1).to_owned();
    let (then, now): (BTreeSet<_>, BTreeSet<_>) = (then.lines().collect(), now.lines().collect());
    // A new line stands for the same item in another crate, and for a function that became const.
    let new = now.difference(&then).map(|line| item(line));
    let mut new: BTreeSet<_> =
        new.flat_map(|it| [it.replace("pub const fn ", "pub fn "), it]).collect();
    if new.contains(SCALAR_IS_A_FIELD) {
        new.extend(new.clone().iter().map(|it| for_scalars(it)));
    }
    let gone = then.difference(&now).filter(|line| !new.iter().any(|it| provides(it, &item(line))));
    gone.map(|line| format!("- {line}")).collect()
}

/// What an item that is stated for every `Field` says about every `Scalar`.
fn for_scalars(item: &str) -> String {
    match item.strip_prefix("pub trait Field: ").and_then(|it| it.split_once(" {")) {
        Some((supertraits, _)) => format!("pub trait Scalar: {supertraits} {{  }}"),
        None => item.replace("T: Field", "T: Scalar").replace("<T as Field>::RealPart", "T"),
    }
}

/// Whether the item `now` is the item `then`, or an impl like it with fewer bounds after `where`.
fn provides(now: &str, then: &str) -> bool {
    let [(now_head, now_bounds), (head, bounds)] =
        [now, then].map(|it| it.split_once(" where ").unwrap_or((it, "")));
    let was_needed = |bound: &str| bounds.split(", ").any(|it| it == bound);
    let asks_less = now_bounds.split_terminator(", ").all(was_needed);
    now == then || (head.starts_with("impl") && now_head == head && asks_less)
}

fn listing() -> Result<BTreeSet<String>> {
    let cargo = |args: &[&str]| {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(root()).args(args);
        cargo
    };
    let metadata = run(&mut cargo(&["metadata", "--no-deps", "--format-version=1"]))?;
    let metadata: Value = serde_json::from_str(&metadata)?;
    let packages = metadata["packages"].as_array().into_iter().flatten();
    let published = packages.filter(|it| it["publish"].is_null());
    let names: Vec<&str> = published.filter_map(|it| it["name"].as_str()).collect();

    let rustdoc = target_folder()?.join("rustdoc-json");
    fs::write(&rustdoc, RUSTDOC)?;
    fs::set_permissions(&rustdoc, fs::Permissions::from_mode(0o755))?;
    let mut doc = cargo(&["doc", "--quiet", "--no-deps", "--lib", "--all-features"]);
    doc.env("RUSTDOC", rustdoc).env("RUSTDOCFLAGS", "-Zunstable-options --output-format=json");
    doc.env("LANESOLVE_TARGETS", crate::device_library::baseline()?.name);
    run(doc.env("LANESOLVE_SIZES", "3").args(names.iter().map(|it| format!("--package={it}"))))?;

    let mut lines = BTreeSet::new();
    for name in names {
        let json = target_folder()?.join(format!("doc/{}.json", name.replace('-', "_")));
        let items = items(&json).with_context(|| format!("cannot read {}", json.display()))?;
        lines.extend(items.iter().map(|item| format!("{name}: {item}")));
    }
    Ok(lines)
}

fn items(json: &Path) -> Result<Vec<String>> {
    let docs: Crate = serde_json::from_slice(&fs::read(json)?)?;
    let api = public_api::Builder::from_rustdoc_json(json).omit_blanket_impls(true).build()?;
    let is_private = |bound: &GenericBound| {
        supertrait(bound).is_some_and(|it| {
            let is_local = docs.paths.get(&it.id).is_none_or(|path| path.crate_id == 0);
            is_local && api.items().all(|item| item.id() != it.id)
        })
    };
    let mut lines = Vec::new();
    for item in api.items() {
        let definition = &docs.index[&item.id()];
        let parent = item.parent_id().map(|id| &docs.index[&id].inner);
        if let Some(ItemEnum::Module(_)) = parent {
            let tokens = item.tokens().skip_while(|it| !matches!(it, Token::Identifier(_)));
            let path = tokens.map(Token::text).take_while(|it| *it == "::" || is_name(it));
            lines.push(format!("use {}", path.collect::<String>()));
        }
        match (&definition.inner, parent) {
            (ItemEnum::Module(_) | ItemEnum::Use(_) | ItemEnum::ExternCrate { .. }, _) => {}
            // The trait decides the signatures of these methods.
            (ItemEnum::Function(_), Some(ItemEnum::Impl(it))) if it.trait_.is_some() => {}
            (ItemEnum::Impl(it), _) if it.is_negative => {}
            // An inherent impl matters only for the bounds that it puts on its methods.
            (ItemEnum::Impl(it), _) if it.trait_.is_none() && it.generics.params.is_empty() => {}
            _ if item.tokens().any(|it| UNNAMEABLE.contains(&it.text())) => {}
            // No user implements a sealed trait, so only its public supertraits matter.
            (ItemEnum::Trait(it), _) if it.bounds.iter().any(is_private) => {
                let name = definition.name.as_deref().unwrap_or_default();
                let public = it.bounds.iter().filter(|it| !is_private(it)).filter_map(supertrait);
                let names = public.filter_map(|it| it.path.rsplit("::").next());
                lines.extend(names.map(|supertrait| format!("pub trait {name}: {supertrait}")));
            }
            _ => lines.push(signature(item) + &members(&docs, definition).unwrap_or_default()),
        }
    }
    Ok(lines)
}

fn supertrait(bound: &GenericBound) -> Option<&rustdoc_types::Path> {
    if let GenericBound::TraitBound { trait_, .. } = bound { Some(trait_) } else { None }
}

fn is_name(text: &str) -> bool {
    text.starts_with(char::is_alphabetic)
}

/// An item's declaration, without the crates and modules in its paths.
fn signature(item: &PublicItem) -> String {
    let mut words: Vec<&str> = Vec::new();
    for text in item.tokens().map(Token::text) {
        let follows_module = words.last().is_some_and(|it| it.starts_with(char::is_lowercase));
        if text == "::" && follows_module {
            words.pop();
        } else {
            words.push(text);
        }
    }
    // The fields of a tuple struct are private if they are all `_`.
    let text = words.concat();
    let has_only_private = |fields: &str| fields.trim_matches(['_', ',', ' ']) == ")";
    match text.rsplit_once('(') {
        Some((name, fields)) if name.contains("struct ") && has_only_private(fields) => name.into(),
        _ => text,
    }
}

/// The members that a user's code may have to name in full, so that a new one would break it: the
/// variants of an enum, the fields of a struct or variant, and the required items of a trait.
fn members(docs: &Crate, item: &Item) -> Option<String> {
    let is_required = |id: &Id| match &docs.index[id].inner {
        ItemEnum::Function(function) => !function.has_body,
        ItemEnum::AssocConst { value, .. } => value.is_none(),
        _ => true,
    };
    let ids = match &item.inner {
        _ if item.attrs.contains(&Attribute::NonExhaustive) => return None,
        ItemEnum::Enum(it) if !it.has_stripped_variants => it.variants.clone(),
        ItemEnum::Struct(it) => match &it.kind {
            StructKind::Plain { fields, has_stripped_fields: false } => fields.clone(),
            StructKind::Unit => Vec::new(),
            _ => return None,
        },
        ItemEnum::Variant(it) => match &it.kind {
            VariantKind::Struct { fields, has_stripped_fields: false } => fields.clone(),
            _ => return None,
        },
        ItemEnum::Trait(it) => it.items.iter().copied().filter(is_required).collect(),
        _ => return None,
    };
    let names: BTreeSet<_> = ids.iter().filter_map(|id| docs.index[id].name.as_deref()).collect();
    Some(format!(" {{ {} }}", Vec::from_iter(names).join(", ")))
}

#[cfg(test)]
mod tests {
    use super::{SCALAR_IS_A_FIELD, missing};

    const THEN: &str = "a: use a::T\na: pub fn T::new() -> Self\nb: pub fn T::new() -> Self";

    #[test]
    fn a_moved_or_const_definition_is_no_break() {
        let now = "a: use a::T\nc: pub const fn T::new() -> Self\nb: pub fn T::new() -> Self";
        assert_eq!(missing(THEN, now), [""; 0]);
    }

    #[test]
    fn an_impl_may_lose_a_bound_but_not_gain_one() {
        let with = |bounds: &str| format!("a: impl<T, S> Sync for V<T, S>{bounds}");
        let breaks = |now| !missing(&with(" where S: Sync, T: Send"), &with(now)).is_empty();
        let bounds = ["", " where S: Sync", " where S: Sync, T: Sync"];
        assert_eq!(bounds.map(breaks), [false, false, true]);
    }

    #[test]
    fn a_bound_may_widen_to_a_supertrait_but_not_narrow() {
        let [real, any] = ["a: impl<T: Scalar> S<T>", "a: impl<T: Field> S<T>"];
        let related = |line: &str| format!("{line}\na: {SCALAR_IS_A_FIELD}");
        let changes = [(real, related(any)), (real, any.to_owned()), (any, related(real))];
        assert_eq!(changes.map(|(then, now)| missing(then, &now).len()), [0, 1, 1]);
    }

    #[test]
    fn a_lost_path_or_item_is_a_break_though_another_crate_has_its_like() {
        let now = "c: use c::T\nb: pub fn T::new() -> Self";
        assert_eq!(missing(THEN, now), ["- a: pub fn T::new() -> Self", "- a: use a::T"]);
    }
}
