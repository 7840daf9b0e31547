//! Reads the choices that `use` has saved in a policy.

use toml_edit::{DocumentMut, Item};
use vkpick::core::policy::{Value, normal_key, syntax};

use super::lines::{Line, Place, split_ours};
use crate::program_match::ProgramMatch;

pub struct Saved {
    pub place: Place,
    pub programs: ProgramMatch,
    /// That of its first key.
    pub line: usize,
    keys: Vec<(String, Value)>,
}

impl Saved {
    pub fn value(&self, key: &str) -> Option<&Value> {
        let (_, value) = self.keys.iter().find(|(known, _)| known == key)?;
        Some(value)
    }

    pub fn is_on(&self, key: &str) -> bool {
        self.value(key)
            .is_some_and(|value| matches!(value.flag(), Ok(true)))
    }
}

/// In the order of the file, which is that of their strength.
pub fn find_all(lines: &[Line]) -> Vec<Saved> {
    let mut choices: Vec<Saved> = Vec::new();
    for line in lines.iter().filter(|line| line.is_saved()) {
        let keys = syntax::parse_file(&line.text).unwrap_or_default();
        match choices.last_mut() {
            Some(choice) if choice.place == line.place => choice.keys.extend(keys),
            _ => choices.push(Saved {
                place: line.place,
                programs: programs_at(lines, line.place),
                line: line.number,
                keys,
            }),
        }
    }
    choices
}

fn programs_at(lines: &[Line], place: Place) -> ProgramMatch {
    if place.is_none() {
        return ProgramMatch::default();
    }
    let programs = read_match(lines, place).filter(|programs| !programs.is_every_program());
    programs.unwrap_or_else(ProgramMatch::invalid)
}

fn read_match(lines: &[Line], place: Place) -> Option<ProgramMatch> {
    let is_needed =
        |line: &&Line| line.place == place && (line.opens_a_section() || line.key == "match");
    let lines: Vec<&Line> = lines.iter().filter(is_needed).collect();
    let document: DocumentMut = lines
        .iter()
        .map(|line| &*line.text)
        .collect::<String>()
        .parse()
        .ok()?;
    let section = match document.iter().next()? {
        (_, Item::ArrayOfTables(sections)) => sections.get(0)?,
        (_, item) => item.as_table()?,
    };
    let (_, fields) = section.iter().find(|(key, _)| normal_key(key) == "match")?;
    let mut programs = ProgramMatch::of_match(fields.as_table_like()?);
    let mut notes = lines
        .iter()
        .flat_map(|line| &line.comments)
        .filter_map(|comment| split_ours(comment));
    programs.title = notes.find_map(|(note, _)| Some(note.strip_prefix(": ")?.to_owned()));
    Some(programs)
}
