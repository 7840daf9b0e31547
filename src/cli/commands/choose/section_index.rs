//! Finds the few sections that may fit a program, so that listing many choices does not try each on all.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use vkpick::core::policy::facts::{FACTS, Form};
use vkpick::core::policy::section::Section;
use vkpick::core::policy::{Fact, Value, ValueKind};

use crate::context::Context;

pub struct SectionIndex {
    sections: Arc<Vec<Section>>,
    /// The places of the sections whose programs must have a word. `None` has those that need none.
    places: HashMap<Option<String>, Vec<usize>>,
}

/// The end of a name, a path or a variable, which is the same for all texts that match each other.
fn word(text: &str) -> String {
    let end = text.rsplit(['/', '\\', '=']).next().unwrap_or(text);
    end.split_whitespace().collect::<String>().to_lowercase()
}

/// `None` if a glob or a link may match other words too.
fn words_in(patterns: &Value) -> Option<Vec<String>> {
    let texts = patterns.items().iter().map(|item| item.text().ok());
    let plain = texts.map(|text| text.filter(|text| !text.contains(['*', '?', '/', '\\'])));
    plain.map(|text| text.map(word)).collect()
}

/// For each field or variable, the words of which a program must have one.
fn conditions(section: &Section) -> Vec<Vec<String>> {
    let mut conditions = Vec::new();
    for (name, value) in section.written_match.table().into_iter().flatten() {
        let is_flag = |fact: &Fact| fact.field().name == name && fact.field().form == Form::Flag;
        if let ValueKind::Table(variables) = &value.kind {
            conditions.extend(variables.iter().filter_map(|(_, value)| words_in(value)));
        } else if !FACTS.iter().any(is_flag) {
            conditions.extend(words_in(value));
        }
    }
    conditions
}

impl SectionIndex {
    pub fn new(context: &Context) -> Self {
        let sections = context.sources().sections.clone();
        let all: Vec<_> = sections.iter().map(conditions).collect();
        let mut counts: HashMap<&String, usize> = HashMap::new();
        for word in all.iter().flatten().flatten() {
            *counts.entry(word).or_default() += 1;
        }
        let mut places: HashMap<Option<String>, Vec<usize>> = HashMap::new();
        for (place, conditions) in all.iter().enumerate() {
            let rarest = conditions
                .iter()
                .min_by_key(|words| words.iter().map(|word| counts[word]).sum::<usize>());
            let words = rarest.map_or(vec![None], |words| {
                words.iter().cloned().map(Some).collect()
            });
            for word in words {
                places.entry(word).or_default().push(place);
            }
        }
        Self { sections, places }
    }

    /// The same program, with a policy that lacks only sections for others.
    pub fn narrow(&self, program: Context) -> Context {
        // Its variables may name other files.
        if !Arc::ptr_eq(&self.sections, &program.sources().sections) {
            return program;
        }
        let texts = FACTS
            .iter()
            .filter_map(|fact| program.facts.get(*fact))
            .flatten();
        let words = texts.map(|text| Some(word(text))).chain([None]);
        let places: BTreeSet<&usize> = words
            .filter_map(|word| self.places.get(&word))
            .flatten()
            .collect();
        program.with_sections(
            places
                .into_iter()
                .map(|place| self.sections[*place].clone())
                .collect(),
        )
    }
}
