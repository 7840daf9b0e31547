//! Changes single keys in the text of a policy. Comments, the BOM and line ends stay.

use anyhow::Result;
use toml_edit::{ArrayOfTables, DocumentMut, InlineTable, Item, Key, RawString, Table, Value};
use toml_parser::lexer::TokenKind;
use vkpick::policy::normal_key;
use vkpick::text::{printable, quoted};

/// Starts the comment on a line that we wrote.
const MARK: &str = "# vkpick use";
/// Ends a line that `finish` drops. To toml_edit the comments above a line are part of it, and would go with it.
const DROPPED: &str = " # vkpick use drops this line";
const BOM: &str = "\u{feff}";

/// The top level of a policy, or the `[[app]]` section for exactly one executable.
pub struct Editor<'a> {
    original: &'a str,
    document: DocumentMut,
    exe: Option<&'a str>,
}

fn raw(text: Option<&RawString>) -> &str {
    text.and_then(RawString::as_str).unwrap_or_default()
}

/// The keys of a table that are `name` in any spelling.
fn spellings(table: &Table, name: &str) -> Vec<String> {
    table
        .iter()
        .map(|(key, _)| key.to_owned())
        .filter(|key| normal_key(key) == name)
        .collect()
}

fn comments(text: &str) -> impl Iterator<Item = &str> {
    let tokens = toml_parser::Source::new(text)
        .lex()
        .filter(|token| token.kind() == TokenKind::Comment);
    tokens.map(|token| text[token.span().start()..token.span().end()].trim_end())
}

/// What stands above an entry, and the user's comments inside it, as whole lines.
fn lines_to_keep(table: &Table, key: &str) -> String {
    let mut alone = DocumentMut::new();
    let Some((key, item)) = table.get_key_value(key) else {
        return String::new();
    };
    alone.insert_formatted(&Key::new(key.get()), item.clone());
    let above = if item.is_value() {
        raw(key.leaf_decor().prefix())
    } else {
        ""
    };
    let inside: String = comments(&alone.to_string())
        .filter(|it| !it.starts_with(MARK))
        .flat_map(|it| [it, "\n"])
        .collect();
    format!("{above}{inside}")
}

/// Puts a one-line value in the place of an entry of any shape.
fn overwrite(table: &mut Table, key: &str, value: Value, comment: &str) {
    let above = lines_to_keep(table, key);
    table[key] = Item::Value(value.decorated(" ", comment));
    if let Some(mut key) = table.key_mut(key) {
        let gap = Some(raw(key.leaf_decor().suffix()))
            .filter(|gap| !gap.is_empty())
            .unwrap_or(" ")
            .to_owned();
        *key.leaf_decor_mut() = toml_edit::Decor::new(above, gap);
    }
}

fn is_dropped(item: &Item) -> bool {
    item.as_value()
        .is_some_and(|value| raw(value.decor().suffix()) == DROPPED)
}

fn is_only_for(section: &Table, exe: &str) -> bool {
    let condition = spellings(section, "match")
        .pop()
        .and_then(|key| section[&key].as_table_like());
    let fields: Vec<(&str, &Item)> = condition
        .into_iter()
        .flat_map(|fields| fields.iter())
        .collect();
    matches!(fields[..], [(field, name)] if normal_key(field) == "exe" && name.as_str().is_some_and(|it| it.eq_ignore_ascii_case(exe)))
}

/// Rewrites `[app]`, `app = {...}` and `app = [...]` as `[[app]]`, the one form that takes a further section.
fn make_array(root: &mut DocumentMut, key: &str) -> Result<()> {
    let above = if root[key].is_value() {
        lines_to_keep(root, key)
    } else {
        String::new()
    };
    let mut sections = match root[key].clone().into_array_of_tables() {
        Ok(sections) => sections,
        Err(item) if item.as_array().is_some_and(|items| items.is_empty()) => ArrayOfTables::new(),
        Err(item) => {
            let mut section = item
                .into_table()
                .map_err(|_| anyhow::anyhow!("its `{key}` holds something other than sections"))?;
            section.set_dotted(false);
            section.set_implicit(false);
            ArrayOfTables::from_iter([section])
        }
    };
    match sections.get_mut(0) {
        _ if above.is_empty() => {}
        Some(first) => first.decor_mut().set_prefix(above),
        None => {
            let ending = above + raw(Some(root.trailing()));
            root.set_trailing(ending);
        }
    }
    root[key] = Item::ArrayOfTables(sections);
    root.key_mut(key)
        .iter_mut()
        .for_each(|key| key.leaf_decor_mut().clear());
    Ok(())
}

impl<'a> Editor<'a> {
    pub fn new(original: &'a str, exe: Option<&'a str>) -> Result<Self> {
        let mut document: DocumentMut = original.replace("\r\n", "\n").parse()?;
        for key in spellings(&document, "app")
            .into_iter()
            .filter(|_| exe.is_some())
        {
            make_array(&mut document, &key)?;
        }
        Ok(Self {
            original,
            document,
            exe,
        })
    }

    fn sections(&mut self) -> impl Iterator<Item = &mut Table> {
        let apps = self
            .document
            .iter_mut()
            .filter(|(key, _)| normal_key(key) == "app");
        apps.filter_map(|(_, item)| item.as_array_of_tables_mut())
            .flat_map(ArrayOfTables::iter_mut)
    }

    fn table(&mut self) -> Option<&mut Table> {
        match self.exe {
            None => Some(&mut self.document),
            Some(exe) => self
                .sections()
                .filter(|it| is_only_for(it, exe))
                .max_by_key(|it| it.position()),
        }
    }

    /// The comments at the end of the file, which a new last line must come after.
    fn take_ending(&mut self) -> String {
        let ending = raw(Some(self.document.trailing())).to_owned();
        self.document.set_trailing("");
        if ending.is_empty() || ending.ends_with('\n') {
            ending
        } else {
            ending + "\n"
        }
    }

    /// Adds a section for the executable at the end, where it beats all others.
    fn append_section(&mut self, exe: &str) -> Result<()> {
        let gap = if self.document.to_string().trim().is_empty() {
            ""
        } else {
            "\n"
        };
        let mut section = Table::new();
        section["match"] = InlineTable::from_iter([("exe", quoted(exe).parse::<Value>()?)]).into();
        section.decor_mut().set_prefix(self.take_ending() + gap);
        section.set_position(Some(isize::MAX));
        let key = spellings(&self.document, "app")
            .pop()
            .unwrap_or("app".to_owned());
        let sections = self
            .document
            .entry(&key)
            .or_insert(ArrayOfTables::new().into());
        sections
            .as_array_of_tables_mut()
            .into_iter()
            .for_each(|sections| sections.push(section.clone()));
        Ok(())
    }

    /// Later sections beat earlier ones. So if the executable's is not the last, this takes the `keys`
    /// out of it and starts a new one. The user's other keys stay where they are.
    pub fn move_last(&mut self, keys: &[&str]) -> Result<()> {
        let last = self.sections().map(|section| section.position()).max();
        if let (Some(exe), Some(own)) = (self.exe, self.table().map(|table| table.position()))
            && Some(own) < last
        {
            keys.iter().for_each(|key| self.remove(key));
            self.append_section(exe)?;
        }
        Ok(())
    }

    /// `value` is TOML. `note` goes in the line's comment.
    pub fn set(&mut self, key: &str, value: &str, note: &str) -> Result<()> {
        if let (Some(exe), None) = (self.exe, self.table()) {
            self.append_section(exe)?;
        }
        let opening = if self.document.is_empty() {
            self.take_ending()
        } else {
            String::new()
        };
        let Some(table) = self.table() else {
            return Ok(());
        };
        let mut written = spellings(table, key);
        let last = written.pop().unwrap_or(key.to_owned());
        written
            .iter()
            .for_each(|other| overwrite(table, other, 0.into(), DROPPED));
        overwrite(
            table,
            &last,
            value.parse()?,
            &format!("  {MARK}{}", printable(note)),
        );
        if let Some(mut key) = table.key_mut(&last).filter(|_| !opening.is_empty()) {
            key.leaf_decor_mut().set_prefix(opening);
        }
        Ok(())
    }

    pub fn remove(&mut self, key: &str) {
        if let Some(table) = self.table() {
            spellings(table, key)
                .iter()
                .for_each(|written| overwrite(table, written, 0.into(), DROPPED));
        }
    }

    /// Whether an earlier `vkpick use` wrote the key.
    pub fn wrote(&mut self, key: &str) -> bool {
        let is_marked = |item: &Item| {
            item.as_value()
                .is_some_and(|it| raw(it.decor().suffix()).trim_start().starts_with(MARK))
        };
        self.table().is_some_and(|table| {
            spellings(table, key)
                .iter()
                .any(|written| is_marked(&table[written]))
        })
    }

    /// A section from which everything but its `match` was removed does nothing.
    fn drop_emptied_sections(&mut self) {
        for section in self.sections() {
            let left: Vec<String> = section
                .iter()
                .filter(|(_, it)| !is_dropped(it))
                .map(|(key, _)| key.to_owned())
                .collect();
            if let ([condition], 2..) = (&left[..], section.len()) {
                let above = raw(section.decor().prefix()).to_owned();
                let beside = comments(raw(section.decor().suffix()))
                    .flat_map(|it| [it, "\n"])
                    .collect::<String>();
                let above = if above.trim().is_empty() {
                    beside
                } else {
                    above + &beside
                };
                *section.decor_mut() = toml_edit::Decor::new(above, DROPPED);
                overwrite(section, condition, 0.into(), DROPPED);
            }
        }
    }

    pub fn finish(mut self) -> String {
        self.drop_emptied_sections();
        let printed = self.document.to_string();
        let mut text: String = printed
            .split_inclusive('\n')
            .filter(|line| !line.trim_end().ends_with(DROPPED))
            .collect();
        // toml_edit ends the last line, which may be none of our business.
        let last_line = self.original.rsplit('\n').next().unwrap_or_default();
        if !last_line.is_empty() && text.ends_with(&format!("{last_line}\n")) {
            text.pop();
        }
        let text = if self.original.contains("\r\n") {
            text.replace('\n', "\r\n")
        } else {
            text
        };
        if self.original.starts_with(BOM) {
            format!("{BOM}{}", text.trim_start_matches(BOM))
        } else {
            text
        }
    }
}
