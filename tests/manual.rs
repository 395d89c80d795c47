//! The manual's links lead somewhere, and its Rust examples are code that is compiled.
//!
//! An example is either on a page that `src/lib.rs` takes as a doc test, or follows a line
//! `<!-- from PATH -->` and is cut from that file. Comments in it are free, and stand for any code.
//! A C++ example after such a line is checked in the same way.

use std::fs;
use std::path::{Path, PathBuf};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn read(path: impl AsRef<Path>) -> String {
    let path = Path::new(ROOT).join(path);
    fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// The pages, from the root of the repository.
fn pages() -> impl Iterator<Item = PathBuf> {
    let docs = fs::read_dir(Path::new(ROOT).join("docs")).unwrap();
    let docs = docs.map(|entry| Path::new("docs").join(entry.unwrap().file_name()));
    docs.filter(|path| path.extension().is_some_and(|it| it == "md")).chain(["README.md".into()])
}

/// The fragment that GitHub gives a heading.
fn anchor(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    words.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "")
}

#[test]
fn every_link_leads_to_a_file_or_a_heading() {
    for page in pages() {
        let text = read(&page);
        let links = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, fragment) = link.split_once('#').unwrap_or((link, ""));
            let file = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let names = |line: &str| line.starts_with('#') && anchor(line) == fragment;
            let exists = match fragment {
                "" => Path::new(ROOT).join(file).exists(),
                _ => read(file).lines().any(names),
            };
            assert!(exists, "{} links to {link}", page.display());
        }
    }
}

#[test]
fn every_rust_example_is_a_doc_test_or_is_cut_from_a_source_file() {
    let library = read("src/lib.rs");
    let is_doc_test = |page: &PathBuf| library.contains(&format!("\"../{}\"", page.display()));
    for page in pages().filter(|page| !is_doc_test(page)) {
        let text = read(&page);
        for (start, _) in text.match_indices("```rust").chain(text.match_indices("-->\n```cpp")) {
            let start = start + text[start..].find("```").unwrap();
            let marker = text[..start].lines().last().unwrap_or_default();
            let path = marker.strip_prefix("<!-- from ").and_then(|it| it.strip_suffix(" -->"));
            let path = path.unwrap_or_else(|| panic!("{} has an untested example", page.display()));
            let source = read(path);
            let mut rest = source.lines();
            for line in text[start..].lines().skip(1).take_while(|&line| line != "```") {
                let code = line.split("//").next().unwrap_or_default();
                let code = code.split("/*").next().unwrap_or_default().trim();
                assert!(
                    code.is_empty() || rest.any(|line| line.contains(code)),
                    "{} quotes {code:?}, which does not come next in {path}",
                    page.display()
                );
            }
        }
    }
}
