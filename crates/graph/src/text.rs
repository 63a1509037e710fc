//! Users' text inside messages.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

use crate::message::{Message, Setting, message};

/// Escapes control characters, so that text from a file cannot steer a terminal or reorder what it shows.
pub fn printable(text: &str) -> Cow<'_, str> {
    let steers = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(steers) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if steers(c) { escaped.extend(c.escape_default()) } else { escaped.push(c) }
    }
    Cow::Owned(escaped)
}

/// A text as it looks: accents composed, every space a plain one, and nothing invisible or at the ends.
pub(crate) fn appearance(text: &str) -> Cow<'_, str> {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return Cow::Borrowed(text.trim());
    }
    let spaced = text.nfc().map(|c| if c.is_whitespace() { ' ' } else { c });
    let visible: String = spaced.filter(|&c| !c.is_control() && !matches!(c, '\u{200b}' | '\u{feff}')).collect();
    Cow::Owned(visible.trim().to_owned())
}

/// A value in quotes, cut short if it would drown the message.
pub(crate) fn quoted(text: &str) -> String {
    match text.char_indices().nth(160) {
        Some((end, _)) => format!("\"{}...\"", printable(&text[..end])),
        None => format!("\"{}\"", printable(text)),
    }
}

/// The most items that a message lists.
const MOST_LISTED: usize = 20;

/// The first items of a list, and how many more there are.
pub(crate) fn listed(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut items = items.into_iter();
    let shown: Vec<_> = items.by_ref().take(MOST_LISTED).map(|item| printable(item.as_ref()).into_owned()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Like [`listed`], for settings to choose from.
pub(crate) fn listed_settings(settings: impl IntoIterator<Item = Setting>) -> Message {
    let mut settings = settings.into_iter();
    let shown = Message::join(settings.by_ref().take(MOST_LISTED), ", ");
    match settings.count() {
        0 => shown,
        more => message!(shown, " and {more} more"),
    }
}

/// A number with its noun, such as "1 row" or "2 rows".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    match (count, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{count} {stem}ies"),
        (_, None) => format!("{count} {noun}s"),
    }
}
