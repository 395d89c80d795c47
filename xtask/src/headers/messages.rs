//! The C++ header's messages, from the tables of refusals and of faults.

use lanesolve_abi::{Fault, Refusal};

const PREAMBLE: &str = "\
// The reasons for a refused barrier and for a stopped group, in the words of the batch library.
// Generated from runtime/abi by `cargo xtask headers`. Do not edit.
#pragma once

// clang-format off
";

/// What the header says when a barrier cannot be deduced.
pub(crate) fn refusal(Refusal { what, reason, remedy, .. }: &Refusal) -> String {
    format!(
        "no barrier can be deduced for {what}: {reason}; supply a barrier, give each system one \
         thread, or {remedy}"
    )
}

/// The text of messages.hpp.
pub(super) fn header() -> String {
    let messages = [
        ("PRE_VOLTA", refusal(&Refusal::PRE_VOLTA)),
        ("SPIRV", refusal(&Refusal::SPIRV)),
        ("GENERIC", refusal(&Refusal::GENERIC)),
        ("GCC_OFFLOAD", refusal(&Refusal::GCC_OFFLOAD)),
        ("NVCXX", refusal(&Refusal::NVCXX)),
        ("INCOMPLETE_GROUP", Fault::IncompleteGroup.to_string()),
        ("PRIVATE_WORKSPACE", Fault::PrivateWorkspace.to_string()),
        ("DIRTY_WORKSPACE", Fault::DirtyWorkspace.to_string()),
        ("UNSYNCHRONISED_GROUP", Fault::UnsynchronisedGroup.to_string()),
    ];
    let define = |(name, text)| format!("#define LANESOLVE_{name}_ \"lanesolve: {text}\"\n");
    PREAMBLE.to_owned() + &messages.map(define).concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_refusal_is_there() {
        assert!(Refusal::ALL.iter().all(|it| header().contains(&refusal(it))));
    }
}
