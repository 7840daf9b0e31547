//! Turns the text of a file or a variable into values.

use toml::Spanned;
use toml::de::{DeTable, DeValue};
use toml_parser::lexer::TokenKind;

use super::error::{Cause, ValueError};
use super::value::{Table, Value, ValueKind, normal_key};

/// The deepest valid policy has 8 levels. Parsing and dropping recurse on the program's stack.
const MAX_DEPTH: usize = 16;
/// For all files together.
pub const MAX_POLICY_MIB: u64 = 1;
/// Bounds the memory that parsing takes. A real policy reaches the limit on size long before.
const MAX_ITEMS: usize = 100_000;

/// What text pasted from a web page may hold, and its author cannot see.
const LOOK_ALIKES: [(&[char], &str); 2] = [
    (
        &['\u{a0}', '\u{200b}', '\u{202f}', '\u{3000}'],
        "a Unicode space",
    ),
    (&['“', '”', '‘', '’'], "curly quotes"),
];

struct Lines(Vec<usize>);

impl Lines {
    fn of(text: &str) -> Self {
        Self(text.match_indices('\n').map(|(offset, _)| offset).collect())
    }

    fn at(&self, offset: usize) -> usize {
        self.0.partition_point(|newline| *newline < offset) + 1
    }

    fn not_toml(&self, text: &str, error: &toml::de::Error) -> ValueError {
        let line = error.span().map_or(0, |span| self.at(span.start));
        let written = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
        let pasted = LOOK_ALIKES
            .iter()
            .find(|(characters, _)| written.contains(*characters));
        let hint = pasted
            .map(|(_, name)| format!(" (the line has {name})"))
            .unwrap_or_default();
        Cause::from(format!("not valid TOML: {}{hint}", error.message())).at(line)
    }

    /// Runs on tokens, before the parser, whose own limit lets dotted keys and brackets multiply. Adds the
    /// text's keys and items to those that came before it.
    fn refuse_excess(&self, text: &str, mut items: usize) -> Result<usize, ValueError> {
        let mut enclosing = Vec::new();
        let mut depth = 0;
        for token in toml_parser::Source::new(text).lex() {
            match token.kind() {
                TokenKind::Dot => depth += 1,
                TokenKind::LeftSquareBracket | TokenKind::LeftCurlyBracket => {
                    depth += 1;
                    enclosing.push(depth);
                }
                TokenKind::RightSquareBracket | TokenKind::RightCurlyBracket => {
                    enclosing.pop();
                }
                TokenKind::Comma | TokenKind::Newline => {
                    depth = enclosing.last().copied().unwrap_or(0)
                }
                _ => {}
            }
            items += usize::from(matches!(
                token.kind(),
                TokenKind::Comma | TokenKind::Equals | TokenKind::LeftSquareBracket
            ));
            let cause = if depth > MAX_DEPTH {
                format!("nested more than {MAX_DEPTH} levels deep")
            } else if items > MAX_ITEMS {
                format!("the policy has more than {MAX_ITEMS} keys and items")
            } else {
                continue;
            };
            return Err(Cause::from(cause).at(self.at(token.span().start())));
        }
        Ok(items)
    }

    /// The keys of a table of variables keep their spelling.
    fn table(&self, table: &DeTable<'_>, has_variables: bool) -> Table {
        let mut entries = Table::new();
        for (key, value) in table {
            let normal = normal_key(key.get_ref());
            let value = self.value(value, normal == "env");
            let name = if has_variables {
                key.to_string()
            } else {
                normal
            };
            entries.push((name, value));
        }
        entries.sort_by_cached_key(|(_, value)| value.line);
        entries
    }

    fn value(&self, value: &Spanned<DeValue<'_>>, has_variables: bool) -> Value {
        let kind = match value.get_ref() {
            DeValue::Boolean(flag) => ValueKind::Bool(*flag),
            DeValue::Integer(number) => ValueKind::Number(number.to_string()),
            DeValue::Float(number) => ValueKind::Number(number.to_string()),
            DeValue::String(text) => ValueKind::Text(text.trim().to_owned()),
            DeValue::Datetime(time) => ValueKind::Text(time.to_string()),
            DeValue::Array(items) => {
                ValueKind::List(items.iter().map(|item| self.value(item, false)).collect())
            }
            DeValue::Table(table) => ValueKind::Table(self.table(table, has_variables)),
        };
        Value {
            line: self.at(value.span().start),
            kind,
        }
    }
}

/// What the files of a policy have come to so far.
#[derive(Clone, Default)]
pub struct Total {
    bytes: u64,
    items: usize,
}

impl Total {
    /// A file that would pass a limit is refused, and leaves room for smaller ones.
    pub fn parse_file(&mut self, text: &str) -> Result<Table, ValueError> {
        let bytes = self.bytes + text.len() as u64;
        if bytes > MAX_POLICY_MIB << 20 {
            let cause = format!("with it, the policy's files are larger than {MAX_POLICY_MIB} MiB");
            return Err(Cause::from(cause).at(0));
        }
        self.bytes = bytes;
        let lines = Lines::of(text);
        self.items = lines.refuse_excess(text, self.items)?;
        let document = DeTable::parse(text).map_err(|error| lines.not_toml(text, &error))?;
        Ok(lines.table(document.get_ref(), false))
    }
}

pub fn parse_file(text: &str) -> Result<Table, ValueError> {
    Total::default().parse_file(text)
}

/// TOML if it starts like it; else one string, or for a list key the strings between commas.
pub fn parse_variable(text: &str, is_list: bool) -> Result<Value, ValueError> {
    let text = text.trim();
    if text.starts_with(['[', '{']) {
        let lines = Lines::of(text);
        lines.refuse_excess(text, 0)?;
        let value = DeValue::parse(text).map_err(|error| lines.not_toml(text, &error))?;
        return Ok(lines.value(&value, false));
    }
    if !is_list {
        return Ok(Value::from_text(text, 0));
    }
    let items = split_list(text)
        .filter(|item| !item.trim().is_empty())
        .map(|item| Value::from_text(item, 0));
    Ok(Value {
        line: 0,
        kind: ValueKind::List(items.collect()),
    })
}

/// Commas inside `llvmpipe (LLVM 15, 256 bits)` and `api=>=1.1, <1.3` do not split.
fn split_list(text: &str) -> impl Iterator<Item = &str> {
    let (mut depth, mut offset) = (0_usize, 0);
    text.split(move |c: char| {
        offset += c.len_utf8();
        match c {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        c == ',' && depth == 0 && !text[offset..].trim_start().starts_with(['<', '>'])
    })
}
