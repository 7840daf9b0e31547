//! Finds the choices in a policy file, and gives the text that is left without them.
//!
//! In the file of `use`, every key of a choice is one's. In any other, only the lines that releases up to
//! 0.4.0 wrote there, which end in the comment `# vkpick use`.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use toml::Spanned;
use toml::de::{DeTable, DeValue};
use toml_parser::lexer::TokenKind;
use vkpick::core::policy::syntax::{self, Lines};
use vkpick::core::policy::{Authority, Key, Origin, Source, normal_key};
use vkpick::system::{platform, settings};

use super::choice::Choice;
use crate::program_match::ProgramMatch;

/// Whole lines of a choice, and the user's comments in them, which outlast it.
struct Cut {
    bytes: Range<usize>,
    comments: Vec<String>,
}

/// A file's top level, or one of its sections.
pub struct Block {
    /// It has the block's programs even if it sets nothing.
    pub choice: Choice,
    /// That of the choice's first key; `None` if there is no choice.
    pub origin: Option<Origin>,
    /// The keys that are no part of the choice.
    pub others: Vec<(String, Origin)>,
    cuts: Vec<Cut>,
}

pub struct PolicyFile {
    pub path: PathBuf,
    text: String,
    /// Weakest first.
    pub blocks: Vec<Block>,
}

/// If the comment is the mark: the note that `use` put after it, and the user's comment after that.
fn split_mark(comment: &str) -> Option<(&str, &str)> {
    let text = comment.strip_prefix('#')?;
    let (mark, rest) = text.split_at(text.find([':', '#']).unwrap_or(text.len()));
    let mark = mark.to_lowercase();
    let words: Vec<&str> = mark.split_whitespace().collect();
    if !matches!(words[..], ["vkpick", "use"] | ["vkpick", "use", "--only"]) {
        return None;
    }
    let Some(rest) = rest.strip_prefix(':') else {
        return Some(("", rest));
    };
    let (note, users) = rest.split_at(rest.find(" # ").or(rest.find("  #")).unwrap_or(rest.len()));
    Some((note.trim(), users.trim()))
}

struct Reader<'a> {
    text: &'a str,
    lines: Lines,
    source: Source,
}

impl Reader<'_> {
    fn is_own_file(&self) -> bool {
        self.source.authority() == Authority::Choice
    }

    fn line_start(&self, offset: usize) -> usize {
        let first = self.text.len() - self.text.trim_start_matches('\u{feff}').len();
        self.text[..offset].rfind('\n').map_or(first, |end| end + 1)
    }

    /// The lines of these bytes, with our note if they have the mark. Only some keys have a note.
    fn cut(&self, bytes: Range<usize>, has_note: bool) -> (Cut, Option<String>) {
        let rest = self.text[bytes.end..].split_inclusive('\n').next();
        let bytes = self.line_start(bytes.start)..bytes.end + rest.map_or(0, str::len);
        let text = &self.text[bytes.clone()];
        let (mut comments, mut note) = (Vec::new(), None);
        let tokens = toml_parser::Source::new(text).lex();
        for token in tokens.filter(|token| token.kind() == TokenKind::Comment) {
            let mut comment = text[token.span().start()..token.span().end()].trim_end();
            let parts = if self.is_own_file() {
                has_note.then(|| (comment[1..].trim(), ""))
            } else {
                split_mark(comment)
            };
            if let (None, Some((ours, users))) = (&note, parts) {
                (note, comment) = (Some(ours.to_owned()), users);
            }
            comments.extend((!comment.is_empty()).then(|| comment.to_owned()));
        }
        (Cut { bytes, comments }, note)
    }

    /// A table that is made by a header or by dotted keys, and so has no lines of its own alone.
    fn spread_table<'v>(&self, value: &'v Spanned<DeValue<'v>>) -> Option<&'v DeTable<'v>> {
        let is_inline = self.text[value.span()].starts_with('{');
        value.get_ref().as_table().filter(|_| !is_inline)
    }

    /// Adds every line of a `match`, and gives its note.
    fn cut_match(&self, value: &Spanned<DeValue<'_>>, cuts: &mut Vec<Cut>) -> Option<String> {
        let (cut, mut note) = self.cut(value.span(), true);
        cuts.push(cut);
        for field in self
            .spread_table(value)
            .into_iter()
            .flat_map(DeTable::values)
        {
            note = self.cut_match(field, cuts).or(note);
        }
        note
    }

    /// Adds an entry to the block's choice, if it is part of one.
    fn add_entry(&self, name: &str, value: &Spanned<DeValue<'_>>, block: &mut Block) -> Option<()> {
        let key = Key::named(name).ok()?;
        let (cut, note) = self.cut(value.span(), key == Key::Prefer);
        let is_ours = (note.is_some() || self.is_own_file()) && self.spread_table(value).is_none();
        // In an inline section, the lines hold more than this key.
        let alone = syntax::parse_file(&self.text[cut.bytes.clone()]).ok()?;
        if !is_ours || !matches!(&alone[..], [(only, _)] if only == name) {
            return None;
        }
        block.choice.set(key, self.lines.value(value))?;
        if key == Key::Prefer {
            block.choice.device_names = note.filter(|note| !note.is_empty());
        }
        block.cuts.push(cut);
        Some(())
    }

    /// `frame` is the key that is neither the choice's nor another's: `app` or `match`.
    fn block(&self, table: &DeTable<'_>, frame: &str, programs: ProgramMatch) -> Block {
        let mut block = Block {
            choice: Choice {
                programs,
                ..Choice::default()
            },
            origin: None,
            others: Vec::new(),
            cuts: Vec::new(),
        };
        let mut entries: Vec<_> = table.iter().collect();
        entries.sort_by_key(|(key, _)| key.span().start);
        for (key, value) in entries {
            let name = normal_key(key.get_ref());
            let origin = self.source.at(self.lines.at(key.span().start));
            if self.add_entry(&name, value, &mut block).is_some() {
                block.origin.get_or_insert(origin);
            } else if name != frame {
                block.others.push((name, origin));
            }
        }
        block
    }

    fn section(&self, section: &Spanned<DeValue<'_>>) -> Option<Block> {
        let table = section.get_ref().as_table()?;
        let written = entries_named(table, "match").next();
        let programs = written.and_then(|fields| ProgramMatch::read(fields.get_ref(), &self.lines));
        let mut block = self.block(
            table,
            "match",
            programs.unwrap_or_else(ProgramMatch::invalid),
        );
        let (mut header, _) = self.cut(section.span(), false);
        // `use` put a blank line above it.
        let above = self
            .line_start(header.bytes.start.saturating_sub(1))
            .min(header.bytes.start);
        if self.text[above..header.bytes.start].trim().is_empty() {
            header.bytes.start = above;
        }
        let mut frame = vec![header];
        let title = written.and_then(|fields| self.cut_match(fields, &mut frame));
        block.choice.programs.title = title.filter(|title| !title.is_empty());
        if block.others.is_empty() && self.text[section.span()].starts_with('[') {
            block.cuts.extend(frame);
        }
        Some(block)
    }
}

/// In any spelling.
fn entries_named<'a>(
    table: &'a DeTable<'a>,
    name: &'a str,
) -> impl Iterator<Item = &'a Spanned<DeValue<'a>>> {
    let named = table
        .iter()
        .filter(move |(key, _)| normal_key(key.get_ref()) == name);
    named.map(|(_, value)| value)
}

impl PolicyFile {
    /// A missing file is an empty one.
    pub fn read(authority: Authority, path: &Path) -> Result<Self> {
        let source = settings::source_of(authority, path);
        let mut text = String::new();
        if !platform::is_absent(path) {
            text = settings::read_policy(&source, path).map_err(|error| anyhow!("{error}"))?;
        }
        syntax::parse_file(&text).map_err(|error| anyhow!("{}", error.within(&source)))?;
        let document = DeTable::parse(&text)?;
        let mut sections = Vec::new();
        for value in entries_named(document.get_ref(), "app") {
            match value.get_ref().as_array() {
                Some(several) => sections.extend(several.iter()),
                None => sections.push(value),
            }
        }
        sections.sort_by_key(|section| section.span().start);
        let reader = Reader {
            text: &text,
            lines: Lines::of(&text),
            source,
        };
        let mut blocks = vec![reader.block(document.get_ref(), "app", ProgramMatch::default())];
        blocks.extend(
            sections
                .iter()
                .filter_map(|section| reader.section(section)),
        );
        Ok(Self {
            path: path.to_owned(),
            text,
            blocks,
        })
    }

    pub fn choices(&self) -> impl Iterator<Item = (&Choice, &Origin)> {
        let blocks = self.blocks.iter();
        blocks.filter_map(|block| Some((&block.choice, block.origin.as_ref()?)))
    }

    /// Without the choices at some origins. A section goes with its choice, unless it has other keys.
    pub fn text_without(&self, goes: impl Fn(&Origin) -> bool) -> String {
        let going = self
            .blocks
            .iter()
            .filter(|block| block.origin.as_ref().is_some_and(&goes));
        let mut cuts: Vec<&Cut> = going.flat_map(|block| &block.cuts).collect();
        cuts.sort_by_key(|cut| (cut.bytes.start, usize::MAX - cut.bytes.end));
        let line_end = if self.text.contains("\r\n") {
            "\r\n"
        } else {
            "\n"
        };
        let (mut text, mut done) = (String::new(), 0);
        for cut in cuts {
            // The parts of a dotted key share a line.
            let Some(between) = self.text.get(done..cut.bytes.start) else {
                continue;
            };
            text += between;
            text.extend(cut.comments.iter().flat_map(|comment| [comment, line_end]));
            done = cut.bytes.end;
        }
        text += &self.text[done..];
        match text.strip_suffix(line_end) {
            Some(unended) if !self.text.ends_with('\n') => unended.to_owned(),
            _ => text,
        }
    }
}
