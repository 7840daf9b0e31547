//! Small helpers for text that comes from users and drivers.

use std::fmt::{Display, Write};
use std::hash::Hasher;

/// Characters that move the cursor, start an escape sequence or reverse the text around them.
fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text on one line, with nothing in it that a terminal would obey.
pub fn printable(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unprintable(c) {
            let _ = write!(out, "\\u{:04X}", u32::from(c));
        } else {
            out.push(c);
        }
    }
    out
}

/// The text as a TOML string.
pub fn quoted(text: &str) -> String {
    let escaped = text.replace('\\', "\\\\").replace('"', "\\\"");
    format!("\"{}\"", printable(&escaped))
}

/// At most the first `limit` characters, for quoting input of any size in a message.
pub fn shortened(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

pub fn joined(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    let mut out = String::new();
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.push_str(separator);
        }
        let _ = write!(out, "{item}");
    }
    out
}

/// The candidate that `word` is most like, in any case, and the number of edits between them.
pub fn nearest(word: &str, candidates: &[&'static str]) -> Option<(usize, &'static str)> {
    let word = shortened(word, 80).to_ascii_lowercase();
    let edits = |name: &str| strsim::osa_distance(&word, &name.to_ascii_lowercase());
    candidates.iter().map(|name| (edits(name), *name)).min()
}

/// Whether `word` is `name` in any case, perhaps with `_` in place of `-`.
fn spells(word: &str, name: &str) -> bool {
    let is_alike = |(written, wanted): (u8, u8)| {
        written.eq_ignore_ascii_case(&wanted) || (written == b'_' && wanted == b'-')
    };
    word.len() == name.len() && word.bytes().zip(name.bytes()).all(is_alike)
}

/// The value of a word in a table of words, in any case and with `-` or `_`.
pub fn look_up<T: Copy>(table: &[(&str, T)], word: &str) -> Option<T> {
    table
        .iter()
        .find(|(name, _)| spells(word, name))
        .map(|(_, value)| *value)
}

/// The first word for a value in a table of words.
pub fn word_for<T: PartialEq>(table: &[(&'static str, T)], value: &T) -> Option<&'static str> {
    table
        .iter()
        .find(|(_, known)| known == value)
        .map(|(name, _)| *name)
}

pub fn strip_prefix_in_any_case<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (head, rest) = text.split_at_checked(prefix.len())?;
    head.eq_ignore_ascii_case(prefix).then_some(rest)
}

/// FNV-1a, which unlike std's hasher will be the same in every release.
pub fn fingerprint(content: &[u8]) -> String {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(content);
    format!("{:016x}", hasher.finish())
}

/// Splits on either slash, because Wine shows Windows paths.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// As in "3.75 GiB".
pub fn in_binary_units(bytes: u64) -> String {
    let (unit, shift) = match bytes {
        0x4000_0000.. => ("GiB", 30),
        0x10_0000.. => ("MiB", 20),
        _ => ("bytes", 0),
    };
    let hundredths = (u128::from(bytes) * 100) >> shift;
    match hundredths % 100 {
        0 => format!("{} {unit}", hundredths / 100),
        fraction => format!("{}.{fraction:02} {unit}", hundredths / 100),
    }
}
