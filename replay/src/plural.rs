//! Numbers with their nouns, for messages.

/// "1 frame", or "2 frames".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
