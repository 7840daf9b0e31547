//! Saves and removes choices in the text of a policy. All else stays, byte for byte.
//!
//! A choice for all programs is a few top-level lines, and any other is a section of its own. A later
//! section beats an earlier one, so a new choice goes last, but before any saved one that must beat it.
//!
//! Say that a choice for `--exe game` is saved, and then one for `--engine DXVK`. The second goes in
//! front of the first, and the game keeps its GPU.

use anyhow::Result;
use vkpick::core::policy::syntax;
use vkpick::core::text::printable;

use super::lines::{self, CHOICE_KEYS, Line, Place, Role, split_ours};
use super::saved::{self, Saved};
use super::sections;
use crate::program_match::ProgramMatch;
use crate::report::wording::MARK;

const BOM: &str = "\u{feff}";

/// One line of a choice.
pub struct ChoiceLine {
    pub key: &'static str,
    /// As TOML.
    pub value: String,
    /// For the comment, after the mark.
    pub note: String,
}

impl ChoiceLine {
    pub fn new(key: &'static str, value: impl ToString) -> Self {
        Self {
            key,
            value: value.to_string(),
            note: String::new(),
        }
    }
}

/// What a choice took the place of, each as `key = value`.
#[derive(Default)]
pub struct Replaced {
    /// An earlier, different `prefer`, whoever wrote it.
    pub prefer: Option<String>,
    pub written_by_hand: Vec<String>,
}

pub struct Editor {
    /// Without the BOM and the blank line above each section of ours, and with a last line end.
    lines: Vec<Line>,
    /// The choices that the user has put a comment right above.
    commented: Vec<ProgramMatch>,
    line_end: &'static str,
    has_bom: bool,
    lacks_last_line_end: bool,
}

impl Editor {
    /// The text is valid TOML.
    pub fn new(original: &str) -> Self {
        let mut text = original.strip_prefix(BOM).unwrap_or(original).to_owned();
        let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let lacks_last_line_end = !text.is_empty() && !text.ends_with('\n');
        if lacks_last_line_end {
            text += line_end;
        }
        let mut editor = Self {
            lines: lines::parse(&text),
            commented: Vec::new(),
            line_end,
            has_bom: original.starts_with(BOM),
            lacks_last_line_end,
        };
        for choice in saved::find_all(&editor.lines) {
            let header = editor.header_of(choice.place);
            if editor.start_of_comments_above(header) < header {
                editor.commented.push(choice.programs);
            }
        }
        for start in editor.starts_of_ours() {
            let above = &mut editor.lines[start - 1].text;
            if above.trim_end_matches(['\r', '\n']).is_empty() {
                above.clear();
            }
        }
        editor.parse_again();
        editor
    }

    pub fn finish(mut self) -> String {
        for start in self.starts_of_ours() {
            self.lines[start].text.insert_str(0, self.line_end);
        }
        let mut text = self.text();
        if self.lacks_last_line_end {
            let last_end = if text.ends_with("\r\n") { "\r\n" } else { "\n" };
            text.truncate(text.len().saturating_sub(last_end.len()));
        }
        if self.has_bom {
            text.insert_str(0, BOM);
        }
        text
    }

    /// Saves a choice in the place of any for the same programs.
    pub fn save(&mut self, programs: &ProgramMatch, settings: &[ChoiceLine]) -> Result<Replaced> {
        let old_prefer = self.prefer_for(programs);
        let mut replaced = Replaced::default();
        if programs.is_every_program() {
            for key in CHOICE_KEYS {
                match settings.iter().find(|setting| setting.key == key) {
                    Some(setting) => {
                        replaced.written_by_hand.extend(self.written_by_hand(key));
                        self.set_at_top_level(setting);
                    }
                    None => self.remove_lines(&|line| line.sets(None, key) && line.is_saved()),
                }
            }
        } else {
            self.remove(&|choice| choice.programs.is_the_same_as(programs));
            self.add_section(programs, settings)?;
        }
        self.stop_pin_from_spreading();
        if old_prefer != self.prefer_for(programs) {
            replaced.prefer = old_prefer.map(|old| format!("prefer = {old}"));
        }
        Ok(replaced)
    }

    /// Removes the saved choices that are unwanted, and gives them.
    pub fn remove(&mut self, is_unwanted: &dyn Fn(&Saved) -> bool) -> Vec<Saved> {
        let mut removed = saved::find_all(&self.lines);
        removed.retain(is_unwanted);
        let places: Vec<Place> = removed.iter().map(|choice| choice.place).collect();
        let emptied: Vec<Place> = places
            .iter()
            .copied()
            .filter(|place| self.is_ours(*place))
            .collect();
        self.remove_lines(&|line| {
            let is_in_emptied = line.role != Role::Filler && emptied.contains(&line.place);
            is_in_emptied || (line.is_saved() && places.contains(&line.place))
        });
        removed
    }

    fn text(&self) -> String {
        self.lines.iter().map(|line| &*line.text).collect()
    }

    /// After a change to the lines' texts.
    fn parse_again(&mut self) {
        self.lines = lines::parse(&self.text());
    }

    /// Whether it is a section with nothing but a `match` and a saved choice.
    fn is_ours(&self, place: Place) -> bool {
        let mut keys = self
            .lines
            .iter()
            .filter(|line| line.place == place && !line.key.is_empty());
        place.is_some() && keys.all(|line| line.is_saved() || line.key == "match")
    }

    /// The indices at which such sections start, apart from one that starts the file.
    fn starts_of_ours(&self) -> Vec<usize> {
        let mut starts = Vec::new();
        for choice in saved::find_all(&self.lines) {
            if self.is_ours(choice.place) {
                starts.push(self.start_of(&choice));
            }
        }
        starts.retain(|index| *index > 0);
        starts
    }

    /// The index of its header, or of the user's comment on it.
    fn start_of(&self, choice: &Saved) -> usize {
        let header = self.header_of(choice.place);
        if self
            .commented
            .iter()
            .any(|programs| programs.is_the_same_as(&choice.programs))
        {
            return self.start_of_comments_above(header);
        }
        header
    }

    fn header_of(&self, section: Place) -> usize {
        self.lines
            .iter()
            .take_while(|line| line.place != section)
            .count()
    }

    fn top_level_value(&self, key: &str) -> Option<String> {
        let lines = self.lines.iter().filter(|line| line.sets(None, key));
        let table = syntax::parse_file(&lines.map(|line| &*line.text).collect::<String>());
        Some(table.ok()?.pop()?.1.to_string())
    }

    /// A top-level key as `key = value`, unless `use` wrote it.
    fn written_by_hand(&self, key: &str) -> Option<String> {
        self.lines
            .iter()
            .find(|line| line.sets(None, key) && !line.is_saved())?;
        Some(format!("{key} = {}", self.top_level_value(key)?))
    }

    fn prefer_for(&self, programs: &ProgramMatch) -> Option<String> {
        if programs.is_every_program() {
            return self.top_level_value("prefer");
        }
        let choices = saved::find_all(&self.lines);
        let choice = choices
            .iter()
            .rfind(|choice| choice.programs.is_the_same_as(programs))?;
        Some(choice.value("prefer")?.to_string())
    }

    /// The user's comments in a line, each as a line of its own.
    fn comments_to_keep(&self, line: &Line) -> String {
        let mut kept = String::new();
        for comment in &line.comments {
            match split_ours(comment) {
                Some((_, "")) => continue,
                Some((_, added)) => kept += &format!("# {}", added.trim_start_matches(['#', ' '])),
                None => kept += comment,
            }
            kept += self.line_end;
        }
        kept
    }

    fn remove_lines(&mut self, is_unwanted: &dyn Fn(&Line) -> bool) {
        for index in 0..self.lines.len() {
            if is_unwanted(&self.lines[index]) {
                self.lines[index].text = self.comments_to_keep(&self.lines[index]);
            }
        }
        self.parse_again();
    }

    fn insert(&mut self, index: usize, text: &str) {
        let offset = self.lines[..index].iter().map(|line| line.text.len()).sum();
        let mut whole = self.text();
        whole.insert_str(offset, text);
        self.lines = lines::parse(&whole);
    }

    /// `start` is the key as it is to be spelt, with the spaces around it.
    fn written(&self, start: &str, setting: &ChoiceLine) -> String {
        format!(
            "{start}= {}  {MARK}{}{}",
            setting.value,
            printable(&setting.note),
            self.line_end
        )
    }

    fn new_line(&self, setting: &ChoiceLine) -> String {
        self.written(&format!("{} ", setting.key), setting)
    }

    /// TOML allows a key once, so this takes the place of what the user wrote. Their comments stay.
    fn set_at_top_level(&mut self, setting: &ChoiceLine) {
        let is_the_key = |line: &Line| line.sets(None, setting.key);
        let entry = self
            .lines
            .iter()
            .rposition(|line| is_the_key(line) && line.role == Role::Entry);
        let Some(index) = entry else {
            self.remove_lines(&is_the_key);
            self.insert(self.end_of_top_level(), &self.new_line(setting));
            return;
        };
        let old = &self.lines[index];
        let start = old.text.split('=').next().unwrap_or_default();
        let (number, text) = (
            old.number,
            self.comments_to_keep(old) + &self.written(start, setting),
        );
        self.lines[index].text = text;
        self.remove_lines(&|line| is_the_key(line) && line.number != number);
    }

    /// The index at which a new top-level key goes.
    fn end_of_top_level(&self) -> usize {
        let first_header = self.lines.iter().position(|line| line.role == Role::Header);
        let top_level = &self.lines[..first_header.unwrap_or(self.lines.len())];
        if let Some(last_key) = top_level.iter().rposition(|line| line.role != Role::Filler) {
            return last_key + 1;
        }
        match first_header {
            Some(header) if !self.is_ours(self.lines[header].place) => {
                self.start_of_comments_above(header)
            }
            _ => top_level.len(),
        }
    }

    /// The comments right above a line belong to it, so nothing may come between them.
    fn start_of_comments_above(&self, index: usize) -> usize {
        let is_comment = |line: &&Line| line.role == Role::Filler && !line.comments.is_empty();
        index
            - self.lines[..index]
                .iter()
                .rev()
                .take_while(is_comment)
                .count()
    }

    fn add_section(&mut self, programs: &ProgramMatch, settings: &[ChoiceLine]) -> Result<()> {
        if let Some(text) = sections::as_an_array(&self.text())? {
            self.lines = lines::parse(&text.replace('\n', self.line_end));
        }
        let title = programs
            .title
            .as_ref()
            .map(|title| format!("  {MARK}: {}", printable(title)));
        let end = self.line_end;
        let mut text = format!(
            "[[app]]{end}match = {}{}{end}",
            programs.to_toml(),
            title.unwrap_or_default()
        );
        for setting in settings {
            text += &self.new_line(setting);
        }
        let choices = saved::find_all(&self.lines);
        let index = match choices
            .iter()
            .find(|choice| choice.programs.precedence() > programs.precedence())
        {
            Some(stronger) => self.start_of(stronger),
            None => self.lines.len(),
        };
        self.insert(index, &text);
        Ok(())
    }

    /// A choice without `pin` would inherit it from a weaker one that has it, so it gets `pin = false`.
    fn stop_pin_from_spreading(&mut self) {
        let choices = saved::find_all(&self.lines);
        let Some(first_pinned) = choices.iter().position(|choice| choice.is_on("pin")) else {
            return;
        };
        for choice in &choices[first_pinned..] {
            if !self.lines.iter().any(|line| line.sets(choice.place, "pin")) {
                self.add_to(choice, &ChoiceLine::new("pin", false));
            }
        }
    }

    fn add_to(&mut self, choice: &Saved, setting: &ChoiceLine) {
        let is_part_of_it = |line: &Line| line.place == choice.place && line.is_saved();
        if let Some(last) = self.lines.iter().rposition(is_part_of_it) {
            self.insert(last + 1, &self.new_line(setting));
        }
    }
}

#[cfg(test)]
mod tests;
