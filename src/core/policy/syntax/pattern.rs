//! Names and globs, in any letter case.

use std::cell::LazyCell;

use wildmatch::WildMatch;

#[derive(Clone, Debug)]
pub enum Pattern {
    Whole(String),
    Part(String),
    Glob(WildMatch),
}

impl Pattern {
    /// A glob, or text that is the whole name.
    pub fn whole(text: &str) -> Self {
        Self::new(text, Self::Whole)
    }

    /// A glob, or text that is anywhere in the name.
    pub fn anywhere(text: &str) -> Self {
        Self::new(text, Self::Part)
    }

    fn new(text: &str, plain: fn(String) -> Self) -> Self {
        let text = fold(text);
        if text.contains(['*', '?']) {
            Self::Glob(WildMatch::new(&text))
        } else {
            plain(text)
        }
    }

    pub fn matches(&self, name: &str) -> bool {
        Self::any_matches(std::slice::from_ref(self), name)
    }

    pub fn any_matches(patterns: &[Self], name: &str) -> bool {
        let name = LazyCell::new(|| fold(name));
        patterns.iter().any(|pattern| match pattern {
            Self::Whole(text) => *name == *text,
            Self::Part(text) => name.contains(text),
            Self::Glob(glob) => glob.matches(&name),
        })
    }
}

/// Lower case, with one space between words.
fn fold(text: &str) -> String {
    if text.bytes().all(|byte| byte.is_ascii_graphic()) {
        return text.to_ascii_lowercase();
    }
    text.split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
        .to_lowercase()
}
