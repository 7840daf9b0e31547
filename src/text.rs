//! Small helpers for text that comes from users and drivers.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt::{Display, Write};

/// Characters that move the cursor, start an escape sequence or reverse the text around them.
fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn push_printable(out: &mut String, c: char) {
    if is_unprintable(c) {
        let _ = write!(out, "\\u{:04X}", u32::from(c));
    } else {
        out.push(c);
    }
}

/// The text on one line, with nothing in it that a terminal would obey.
pub fn printable(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    text.chars().for_each(|c| push_printable(&mut out, c));
    out
}

/// The text as a TOML string.
pub fn quoted(text: &str) -> String {
    format!(
        "\"{}\"",
        printable(&text.replace('\\', "\\\\").replace('"', "\\\""))
    )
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
        let _ = write!(out, "{}{item}", if index == 0 { "" } else { separator });
    }
    out
}

/// How many of the likeliest candidates `nearest` counts the edits of.
const FINALISTS: usize = 4;

/// How many letters two words do not share, wherever they stand. Far cheaper than counting edits.
fn letters_apart(left: &str, right: &str) -> usize {
    // Most names are of quite another length, which is quicker still to see.
    if let gap @ 5.. = left.len().abs_diff(right.len()) {
        return 2 * gap;
    }
    let mut balance = [0_i16; 32];
    left.bytes()
        .for_each(|byte| balance[usize::from(byte % 32)] += 1);
    right
        .bytes()
        .for_each(|byte| balance[usize::from(byte % 32)] -= 1);
    balance
        .iter()
        .map(|count| usize::from(count.unsigned_abs()))
        .sum()
}

/// The candidate that `word` is most like, in any case, and the number of edits between them.
pub fn nearest(word: &str, candidates: &[&'static str]) -> Option<(usize, &'static str)> {
    let word = shortened(word, 80).to_ascii_lowercase();
    let mut likeliest: BinaryHeap<_> = candidates
        .iter()
        .map(|name| Reverse((letters_apart(&word, name), *name)))
        .collect();
    let finalists = std::iter::from_fn(|| likeliest.pop()).take(FINALISTS);
    finalists
        .map(|Reverse((_, name))| {
            (
                strsim::osa_distance(&word, &name.to_ascii_lowercase()),
                name,
            )
        })
        .min()
}

/// The value of a word in a table of words, in any case and with `-` or `_`.
pub fn look_up<T: Copy>(table: &[(&str, T)], word: &str) -> Option<T> {
    let is_it = |name: &str| {
        name.len() == word.len()
            && name
                .bytes()
                .zip(word.bytes())
                .all(|(a, b)| a.eq_ignore_ascii_case(&b) || (a, b) == (b'-', b'_'))
    };
    table
        .iter()
        .find(|(name, _)| is_it(name))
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
    std::hash::Hasher::write(&mut hasher, content);
    format!("{:016x}", std::hash::Hasher::finish(&hasher))
}

/// Splits on either slash, because Wine shows Windows paths.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}
