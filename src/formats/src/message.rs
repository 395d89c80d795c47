//! Pieces of messages.

/// The start of something from a file, in quotes, for a message.
pub(crate) fn quoted(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("'{}...'", &text[..end]),
        None => format!("'{text}'"),
    }
}

/// "1 row", "2 rows".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A shape or an index, as Python writes it.
pub fn tuple(items: &[usize]) -> String {
    match items {
        [only] => format!("({only},)"),
        _ => format!("({})", items.iter().map(usize::to_string).collect::<Vec<_>>().join(", ")),
    }
}
