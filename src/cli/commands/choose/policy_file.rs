//! Finds the choices in a policy file, and gives the text that is left without them.
//!
//! In the file of `use`, every key of a choice is one's. In any other, only the lines that releases up to
//! 0.4.0 wrote there, which have the mark in their comment.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anyhow::{Result, anyhow};
use toml_parser::lexer::TokenKind;
use vkpick::core::policy::section::Section;
use vkpick::core::policy::syntax::{self, value::Table};
use vkpick::core::policy::{Authority, Origin, Source, Value};
use vkpick::system::{platform, settings};

use super::choice::Choice;
use crate::program_match::ProgramMatch;

pub const BOM: char = '\u{feff}';

/// A value that runs over several lines counts as one.
#[derive(Default)]
struct Line {
    text: String,
    /// If it has the mark, what `use` noted after that.
    note: Option<String>,
    /// The user's, which outlast the line.
    comments: Vec<String>,
}

/// A file's top level, or one of its sections.
#[derive(Default)]
pub struct Block {
    pub is_a_section: bool,
    /// Every key, with its line.
    pub keys: Vec<(String, usize)>,
    /// It has the block's programs even if it sets nothing.
    pub choice: Choice,
    /// That of the choice's first key.
    pub origin: Origin,
    /// Those that go with the choice; none if there is no choice.
    pub lines: Vec<usize>,
}

#[derive(Default)]
pub struct PolicyFile {
    /// Weakest first.
    pub blocks: Vec<Block>,
    lines: BTreeMap<usize, Line>,
}

/// If the comment is the mark: the note after it, and the user's own comment after that.
fn split_mark(comment: &str) -> Option<(&str, &str)> {
    let (ours, users) = comment.split_at(comment.find(" # ").unwrap_or(comment.len()));
    let (mark, note) = ours[1..].split_once(':').unwrap_or((&ours[1..], ""));
    let mark = mark.to_lowercase();
    let words: Vec<&str> = mark.split_whitespace().collect();
    matches!(words[..], ["vkpick", "use"] | ["vkpick", "use", "--only"])
        .then_some((note.trim(), users.trim()))
}

/// By their numbers. The text is valid TOML.
fn split_lines(text: &str) -> BTreeMap<usize, Line> {
    let mut lines: BTreeMap<usize, Line> = BTreeMap::new();
    // The lexer passes over a BOM, so that is kept as line 0.
    if text.starts_with(BOM) {
        lines.entry(0).or_default().text.push(BOM);
    }
    let (mut number, mut depth) = (1, 0);
    for token in toml_parser::Source::new(text).lex() {
        let line = lines.entry(number).or_default();
        let mut piece = &text[token.span().start()..token.span().end()];
        line.text += piece;
        match token.kind() {
            TokenKind::LeftSquareBracket | TokenKind::LeftCurlyBracket => depth += 1,
            TokenKind::RightSquareBracket | TokenKind::RightCurlyBracket => depth -= 1,
            TokenKind::Newline if depth == 0 => number += line.text.matches('\n').count(),
            TokenKind::Comment => {
                if let Some((note, users)) = split_mark(piece) {
                    (line.note, piece) = (Some(note.to_owned()), users);
                }
                line.comments
                    .extend((!piece.is_empty()).then(|| piece.to_owned()));
            }
            _ => {}
        }
    }
    lines
}

impl PolicyFile {
    /// A missing file is an empty one.
    pub fn read(authority: Authority, path: &Path) -> Result<Self> {
        let source = settings::source_of(authority, path);
        let mut text = String::new();
        if !platform::is_absent(path) {
            text = settings::read_policy(&source, path).map_err(|error| anyhow!("{error}"))?;
        }
        let mut table =
            syntax::parse_file(&text).map_err(|error| anyhow!("{}", error.within(&source)))?;
        let mut file = Self {
            blocks: Vec::new(),
            lines: split_lines(&text),
        };
        let sections = Section::take_all(&mut table);
        file.blocks.push(file.block(&table, &source));
        for section in &sections {
            file.blocks.extend(file.section(section, &source));
        }
        Ok(file)
    }

    /// The line that holds this entry and nothing else, unlike one of an inline section.
    fn own_line(&self, name: &str, value: &Value) -> Option<&Line> {
        let line = self.lines.get(&value.line)?;
        let (key, alone) = syntax::parse_file(&line.text).ok()?.pop()?;
        (key == name && alone.to_string() == value.to_string()).then_some(line)
    }

    fn block(&self, table: &Table, source: &Source) -> Block {
        let mut block = Block::default();
        let is_ours = |line: &Line| line.note.is_some() || source.authority() == Authority::Choice;
        for (name, value) in table {
            block.keys.push((name.clone(), value.line));
            if self.lines.get(&value.line).is_some_and(is_ours)
                && let Some(line) = self.own_line(name, value)
                && block.choice.set(name, value, &line.note).is_some()
            {
                block.lines.push(value.line);
            }
        }
        block.origin = source.at(block.lines.first().copied().unwrap_or(0));
        block
    }

    fn section(&self, section: &Value, source: &Source) -> Option<Block> {
        let table = section.table().ok()?;
        let (_, fields) = table.iter().find(|(name, _)| name == "match")?;
        let mut block = self.block(table, source);
        block.is_a_section = true;
        match ProgramMatch::read(fields) {
            Some(programs) => block.choice.programs = programs,
            None => block.lines.clear(),
        }
        let Some(line) = self.own_line("match", fields) else {
            return Some(block);
        };
        block.choice.programs.title = line.note.clone().filter(|title| !title.is_empty());
        // A section with no other key goes too, and so does the blank line that `use` put above it.
        if !block.lines.is_empty() && block.lines.len() + 1 == table.len() {
            block.lines.extend([section.line, fields.line]);
            let above = self.lines.get(&(section.line - 1));
            if above.is_some_and(|line| line.text.trim().is_empty()) {
                block.lines.push(section.line - 1);
            }
        }
        Some(block)
    }

    pub fn choices(&self) -> impl Iterator<Item = &Block> {
        self.blocks.iter().filter(|block| !block.lines.is_empty())
    }

    pub fn text_without<'a>(&self, choices: impl Iterator<Item = &'a Block>) -> String {
        let going: HashSet<&usize> = choices.flat_map(|block| &block.lines).collect();
        let mut text = String::new();
        for (number, line) in &self.lines {
            if !going.contains(number) {
                text += &line.text;
                continue;
            }
            let end = &line.text[line.text.trim_end_matches(['\r', '\n']).len()..];
            for comment in &line.comments {
                text.extend([comment.as_str(), if end.is_empty() { "\n" } else { end }]);
            }
        }
        text
    }
}

/// Whether `use` has written the key at this place, in any release.
pub fn is_a_choice(origin: &Origin) -> bool {
    let Source::File(Authority::User, path) = &origin.source else {
        return origin.source.authority() == Authority::Choice;
    };
    let file = PolicyFile::read(Authority::User, Path::new(&**path)).unwrap_or_default();
    file.choices()
        .any(|block| block.lines.contains(&origin.line))
}
