//! A policy's text as lines that know which key and section they belong to.
//!
//! `use` edits by adding and removing whole lines, so every other byte of the file stays. A value that
//! runs over several lines counts as one line here.

use toml_parser::lexer::{Token, TokenKind};
use vkpick::core::policy::normal_key;

use crate::report::wording::MARK;

pub const ONLY_NOTE: &str = " --only";
/// The keys that make up a choice.
pub const CHOICE_KEYS: [&str; 5] = ["prefer", "insist", "limit", "pin", "skip_drivers"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Blank, or only a comment.
    Filler,
    Header,
    /// `key = value`, right in its section or at the top level.
    Entry,
    /// An entry that sets only a part of its key, as `match.exe` does.
    Part,
}

/// The top level, or the number of an `[[app]]` section.
pub type Place = Option<usize>;

pub struct Line {
    /// With its line end.
    pub text: String,
    /// In the file, from 1.
    pub number: usize,
    pub role: Role,
    pub place: Place,
    /// The key of that place that it sets; empty for filler, and for a section's own header.
    pub key: String,
    pub comments: Vec<String>,
}

/// If the comment starts with our mark: the note that we put after it, and what the user has added.
pub fn split_ours(comment: &str) -> Option<(&str, &str)> {
    let rest = comment.strip_prefix(MARK)?;
    if rest.starts_with(':') {
        let end = rest.find(" # ").or(rest.find("  #")).unwrap_or(rest.len());
        return Some((rest[..end].trim_end(), rest[end..].trim_start()));
    }
    let rest = rest.strip_prefix(ONLY_NOTE).unwrap_or(rest);
    (rest.is_empty() || rest.starts_with(' ')).then_some(("", rest.trim_start()))
}

impl Line {
    /// Whether it is part of a saved choice.
    pub fn is_saved(&self) -> bool {
        self.role == Role::Entry
            && CHOICE_KEYS.contains(&self.key.as_str())
            && self
                .comments
                .iter()
                .any(|comment| split_ours(comment).is_some())
    }

    pub fn sets(&self, place: Place, key: &str) -> bool {
        self.place == place && self.key == key
    }

    pub fn opens_a_section(&self) -> bool {
        self.role == Role::Header && self.key.is_empty()
    }
}

/// Follows the headers, to tell which table a line is in.
#[derive(Default)]
struct Tables {
    /// How each section so far spells `app`.
    sections: Vec<String>,
    place: Place,
    /// The key that the last header has opened, as `[app.match]` does.
    key: Option<String>,
}

impl Tables {
    fn open(&mut self, path: &[String]) {
        let is_app = path.first().is_some_and(|first| normal_key(first) == "app");
        if is_app && path.len() == 1 {
            self.sections.push(path[0].clone());
        }
        self.place = self
            .sections
            .iter()
            .rposition(|spelling| Some(spelling) == path.first());
        self.key = path
            .get(usize::from(self.place.is_some()))
            .map(|key| normal_key(key));
    }

    /// Gives the line's role, and its key.
    fn classify(&mut self, text: &str, tokens: &[Token]) -> (Role, String) {
        let mut significant = tokens
            .iter()
            .filter(|token| token.kind() != TokenKind::Whitespace);
        match significant.next().map(Token::kind) {
            None | Some(TokenKind::Comment | TokenKind::Newline | TokenKind::Eof) => {
                (Role::Filler, String::new())
            }
            Some(TokenKind::LeftSquareBracket) => {
                self.open(&path_before(TokenKind::RightSquareBracket, text, tokens));
                (Role::Header, self.key.clone().unwrap_or_default())
            }
            Some(_) => match (&self.key, &path_before(TokenKind::Equals, text, tokens)[..]) {
                (Some(key), _) => (Role::Part, key.clone()),
                (None, [key]) => (Role::Entry, normal_key(key)),
                (None, path) => (
                    Role::Part,
                    path.first().map(|key| normal_key(key)).unwrap_or_default(),
                ),
            },
        }
    }
}

fn text_of<'a>(token: &Token, text: &'a str) -> &'a str {
    &text[token.span().start()..token.span().end()]
}

/// The parts of the dotted key that stands before the first such token.
fn path_before(end: TokenKind, text: &str, tokens: &[Token]) -> Vec<String> {
    let mut written = String::new();
    for token in tokens.iter().take_while(|token| token.kind() != end) {
        if token.kind() != TokenKind::LeftSquareBracket {
            written += text_of(token, text);
        }
    }
    let keys = toml_edit::Key::parse(written.trim()).unwrap_or_default();
    keys.iter().map(|key| key.get().to_owned()).collect()
}

/// The text is valid TOML.
pub fn parse(text: &str) -> Vec<Line> {
    let tokens: Vec<Token> = toml_parser::Source::new(text).lex().collect();
    let mut depth = 0;
    let ends_a_line = |token: &Token| {
        match token.kind() {
            TokenKind::LeftSquareBracket | TokenKind::LeftCurlyBracket => depth += 1,
            TokenKind::RightSquareBracket | TokenKind::RightCurlyBracket => depth -= 1,
            _ => {}
        }
        token.kind() == TokenKind::Newline && depth == 0
    };
    let (mut lines, mut tables, mut number) = (Vec::new(), Tables::default(), 1);
    for tokens in tokens.split_inclusive(ends_a_line) {
        let own: String = tokens.iter().map(|token| text_of(token, text)).collect();
        if own.is_empty() {
            continue;
        }
        let (role, key) = tables.classify(text, tokens);
        let comments = tokens
            .iter()
            .filter(|token| token.kind() == TokenKind::Comment);
        let next_number = number + own.matches('\n').count();
        lines.push(Line {
            text: own,
            number,
            role,
            place: tables.place,
            key,
            comments: comments
                .map(|token| text_of(token, text).trim_end().to_owned())
                .collect(),
        });
        number = next_number;
    }
    lines
}
