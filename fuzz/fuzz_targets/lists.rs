//! Any text as a selector, a list of targets and a list of sizes. No parser may panic, an error
//! may not carry control characters, and an accepted list must read back as itself.

#![no_main]

// Included by itself, so that the fuzzer does not instrument the generator and LLVM's bindings.
#[path = "../../kernels/src/sizes.rs"]
#[allow(dead_code, reason = "only its parser is fuzzed")]
mod sizes;

use lanesolve::runtime::Selector;
use lanesolve::runtime::abi::Target;

/// What `sizes` needs of its neighbour.
mod schedule {
    pub(crate) const MAX_N: u32 = lanesolve::MAX_ORDER as u32;
}
use schedule::MAX_N;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Err(error) = text.parse::<Selector>() {
        is_printable(error);
    }
    match Target::list(text, "x86_64") {
        Ok(targets) => {
            let names = Vec::from_iter(targets.iter().map(|target| target.name));
            assert_eq!(Target::list(&names.join(","), "x86_64"), Ok(targets));
        }
        Err(error) => is_printable(error),
    }
    match text.parse::<sizes::Sizes>() {
        Ok(sizes) => {
            assert!(sizes.listed().all(|n| (1..=MAX_N).contains(&n)));
            let list: String = sizes.listed().map(|n| format!("{n},")).collect();
            assert!(list.parse::<sizes::Sizes>().unwrap().listed().eq(sizes.listed()));
        }
        Err(error) => is_printable(error),
    }
});

fn is_printable(error: impl ToString) {
    let message = error.to_string();
    assert!(!message.contains(char::is_control), "{message:?}");
}
