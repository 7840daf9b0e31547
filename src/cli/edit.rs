//! Changes single keys in the text of a policy. Every other byte stays: comments, BOM and line ends.

use std::ops::Range;

use toml::de::{DeTable, DeValue};
use toml_parser::lexer::TokenKind;
use vkpick::policy::normal_key;
use vkpick::text::{printable, quoted};

use crate::Result;

/// Starts the comment on a line that we wrote.
const MARK: &str = "# vkpick use";

/// The top level of a policy, or the `[[app]]` section for exactly one executable.
pub struct Editor<'a> {
    pub text: String,
    pub exe: Option<&'a str>,
}

/// The whole lines of one section's keys.
#[derive(Default)]
struct Layout {
    header: Option<Range<usize>>,
    keys: Vec<(String, Range<usize>)>,
    /// Where a new key goes.
    opening: usize,
}

fn entry<'t>(table: &'t DeTable<'_>, name: &str) -> Option<&'t toml::Spanned<DeValue<'t>>> {
    table.iter().find(|(key, _)| normal_key(key.get_ref()) == name).map(|(_, value)| value)
}

fn comments(text: &str) -> impl Iterator<Item = &str> {
    let tokens = toml_parser::Source::new(text).lex().filter(|token| token.kind() == TokenKind::Comment);
    tokens.map(|token| text[token.span().start()..token.span().end()].trim_end())
}

impl Editor<'_> {
    fn newline(&self) -> &'static str {
        if self.text.contains("\r\n") { "\r\n" } else { "\n" }
    }

    fn start(&self) -> usize {
        self.text.len() - self.text.trim_start_matches('\u{feff}').len()
    }

    fn whole_lines(&self, span: Range<usize>) -> Range<usize> {
        let start = self.text[..span.start].rfind('\n').map_or(self.start(), |newline| newline + 1);
        start..self.text[span.end..].find('\n').map_or(self.text.len(), |newline| span.end + newline + 1)
    }

    fn is_header(&self, lines: &Range<usize>) -> bool {
        self.text[lines.clone()].trim_start().starts_with('[')
    }

    fn keys(&self, table: &DeTable<'_>) -> Vec<(String, Range<usize>)> {
        table
            .iter()
            .map(|(key, value)| {
                (
                    normal_key(key.get_ref()),
                    self.whole_lines(key.span().start..value.span().end.max(key.span().end)),
                )
            })
            .collect()
    }

    /// Before the first statement and the comment attached to it.
    fn top(&self) -> usize {
        let (mut offset, mut block) = (self.start(), self.start());
        for line in self.text[offset..].split_inclusive('\n') {
            offset += line.len();
            match line.trim_start().chars().next() {
                None => block = offset,
                Some('#') => {}
                Some(_) => return block,
            }
        }
        offset
    }

    fn layout(&self) -> Result<Option<Layout>> {
        let document = DeTable::parse(&self.text)
            .map_err(|error| format!("its layout is beyond `vkpick use` ({})", error.message()))?;
        let Some(exe) = self.exe else {
            return Ok(Some(Layout {
                header: None,
                keys: self.keys(document.get_ref()),
                opening: self.top(),
            }));
        };
        let sections = entry(document.get_ref(), "app").and_then(|apps| apps.get_ref().as_array());
        Ok(sections.into_iter().flatten().rev().find_map(|section| {
            let table = section.get_ref().as_table()?;
            let condition = entry(table, "match")?;
            let fields = condition.get_ref().as_table().filter(|fields| fields.len() == 1)?;
            entry(fields, "exe")?.get_ref().as_str().filter(|name| name.eq_ignore_ascii_case(exe))?;
            let header = Some(self.whole_lines(section.span().start..section.span().start))
                .filter(|line| self.is_header(line))?;
            let is_inline = self.text[condition.span()].starts_with('{');
            let opening = if is_inline { self.whole_lines(condition.span()).end } else { header.end };
            Some(Layout { header: Some(header), keys: self.keys(table), opening })
        }))
    }

    fn lines_of(&self, key: &str) -> Result<Option<Range<usize>>> {
        let keys = self.layout()?.unwrap_or_default().keys;
        match keys
            .into_iter()
            .filter(|(name, _)| name == key)
            .map(|(_, lines)| lines)
            .max_by_key(|lines| lines.start)
        {
            Some(lines) if self.is_header(&lines) => {
                Err(format!("its `{key}` is a [table], which `vkpick use` cannot replace"))
            }
            lines => Ok(lines),
        }
    }

    /// The user's comments in the replaced lines stay, above the new ones.
    fn splice(&mut self, lines: Range<usize>, new: &[String]) {
        let newline = self.newline();
        let kept = comments(&self.text[lines.clone()]).filter(|comment| !comment.starts_with(MARK));
        let mut text: String =
            kept.chain(new.iter().map(String::as_str)).flat_map(|line| [line, newline]).collect();
        if lines.start > self.start() && !self.text[..lines.start].ends_with('\n') {
            text.insert_str(0, newline);
        }
        self.text.replace_range(lines, &text);
    }

    /// `value` is TOML. `note` goes in the line's comment.
    pub fn set(&mut self, key: &str, value: &str, note: &str) -> Result<()> {
        if let (None, Some(exe)) = (self.layout()?, self.exe) {
            let section =
                [String::new(), "[[app]]".to_owned(), format!("match = {{ exe = {} }}", quoted(exe))];
            self.splice(self.text.len()..self.text.len(), &section[usize::from(self.text.is_empty())..]);
        }
        let opening = self.layout()?.ok_or("its layout is beyond `vkpick use`")?.opening;
        let lines = self.lines_of(key)?.unwrap_or(opening..opening);
        self.splice(lines, &[format!("{key} = {value}  {MARK}{}", printable(note))]);
        self.layout().map(drop)
    }

    pub fn remove(&mut self, key: &str) -> Result<()> {
        while let Some(lines) = self.lines_of(key)? {
            self.splice(lines, &[]);
        }
        // A section with nothing but its `match` does nothing.
        if let Some(Layout { header: Some(header), keys, opening }) = self.layout()?
            && keys.len() == 1
            && opening > header.end
        {
            self.splice(header.start..opening, &[]);
        }
        Ok(())
    }

    /// Whether an earlier `vkpick use` wrote the key.
    pub fn wrote(&self, key: &str) -> Result<bool> {
        Ok(self
            .lines_of(key)?
            .is_some_and(|lines| comments(&self.text[lines]).any(|comment| comment.starts_with(MARK))))
    }
}
