//! Finds the few sections that may fit a program, so that listing many choices does not try each on all.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use vkpick::core::policy::Value;
use vkpick::core::policy::facts::FACTS;
use vkpick::core::policy::section::Section;

use crate::context::Context;

pub struct SectionIndex {
    sections: Arc<Vec<Section>>,
    /// The places of the sections whose programs must have a word. `None` has those that need none.
    places: HashMap<Option<String>, Vec<usize>>,
}

/// The end of a name, a path or a variable, which is the same for all texts that match each other.
fn word(text: &str) -> Option<String> {
    let end = text.rsplit(['/', '\\', '=']).next()?;
    Some(end.split_whitespace().collect::<String>().to_lowercase())
}

/// For each field or variable, the words of which a program must have one. A flag, a glob or a link has none.
fn conditions(value: &Value) -> Vec<Vec<Option<String>>> {
    if let Ok(fields) = value.table() {
        return fields
            .iter()
            .flat_map(|(_, field)| conditions(field))
            .collect();
    }
    let plain_word = |item: &Value| {
        let text = item.text().ok().filter(|_| item.flag().is_err())?;
        word(text).filter(|_| !text.contains(['*', '?', '/', '\\']))
    };
    let words: Vec<Option<String>> = value.items().iter().map(plain_word).collect();
    Vec::from_iter((!words.is_empty() && !words.contains(&None)).then_some(words))
}

impl SectionIndex {
    pub fn new(context: &Context) -> Self {
        let sections = context.sources().sections.clone();
        let mut places: HashMap<Option<String>, Vec<usize>> = HashMap::new();
        for (place, section) in sections.iter().enumerate() {
            let rarest = conditions(&section.written_match)
                .into_iter()
                .min_by_key(|words| places.get(&words[0]).map(Vec::len));
            for word in rarest.unwrap_or(vec![None]) {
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
        let texts = FACTS.iter().filter_map(|fact| program.facts.get(*fact));
        let words = texts.flatten().map(|text| word(text)).chain([None]);
        let places: BTreeSet<&usize> = words
            .filter_map(|word| self.places.get(&word))
            .flatten()
            .collect();
        let sections = places.into_iter().map(|at| self.sections[*at].clone());
        program.with_sections(sections.collect())
    }
}
