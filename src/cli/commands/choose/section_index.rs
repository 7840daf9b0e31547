//! Finds the few sections that may fit a program, so that listing many choices does not try each on all.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use vkpick::core::policy::Value;
use vkpick::core::policy::facts::FACTS;
use vkpick::core::policy::section::Section;

use crate::context::Context;
use crate::program_match::is_glob;

pub struct SectionIndex {
    sections: Arc<Vec<Section>>,
    /// The places of the sections whose programs must have a word. The empty one has those that need none.
    places: HashMap<String, Vec<usize>>,
    /// Those of the words that come from globs, and may be anywhere in a text.
    lengths: BTreeSet<usize>,
}

fn folded(text: &str) -> String {
    text.split_whitespace().collect::<String>().to_lowercase()
}

/// The end of a plain pattern, or a glob's longest plain part. A flag has none, and nor has a path, which may be a link.
fn word_in(pattern: &Value, lengths: &mut BTreeSet<usize>) -> Option<String> {
    if pattern.flag().is_ok() {
        return None;
    }
    let text = folded(pattern.text().ok()?);
    if !is_glob(&text) {
        let last = text.rsplit('=').next()?;
        return (!text.contains(['/', '\\'])).then(|| last.to_owned());
    }
    let longest = text
        .split(['*', '?', '/', '\\'])
        .max_by_key(|part| part.len())?;
    lengths.insert(longest.len().max(1));
    Some(longest.to_owned())
}

/// For each field or variable, the words of which a program must have one.
fn conditions(value: &Value, lengths: &mut BTreeSet<usize>) -> Vec<Vec<String>> {
    if let Ok(fields) = value.table() {
        return fields
            .iter()
            .flat_map(|(_, field)| conditions(field, lengths))
            .collect();
    }
    let words: Option<Vec<String>> = value
        .items()
        .iter()
        .map(|it| word_in(it, lengths))
        .collect();
    Vec::from_iter(words.filter(|words| !words.is_empty()))
}

impl SectionIndex {
    pub fn new(context: &Context) -> Self {
        let sections = context.sources().sections.clone();
        let (mut places, mut lengths) = (HashMap::<String, Vec<usize>>::new(), BTreeSet::new());
        for (place, section) in sections.iter().enumerate() {
            let rarest = conditions(&section.written_match, &mut lengths)
                .into_iter()
                .min_by_key(|words| places.get(&words[0]).map(Vec::len));
            for word in rarest.unwrap_or(vec![String::new()]) {
                places.entry(word).or_default().push(place);
            }
        }
        Self {
            sections,
            places,
            lengths,
        }
    }

    /// The same program, with a policy that lacks only sections for others.
    pub fn narrow(&self, program: Context) -> Context {
        // Its variables may name other files.
        if !Arc::ptr_eq(&self.sections, &program.sources().sections) {
            return program;
        }
        let mut places = BTreeSet::from_iter(self.places.get("").into_iter().flatten());
        let texts = FACTS.iter().filter_map(|fact| program.facts.get(*fact));
        for text in texts.flatten().map(|text| folded(text)) {
            // The file name of a path, or the value of a variable.
            let mut words = Vec::from_iter(text.rsplit(['/', '\\', '=']).next());
            for length in &self.lengths {
                words.extend((0..text.len()).filter_map(|start| text.get(start..start + length)));
            }
            places.extend(
                words
                    .iter()
                    .filter_map(|word| self.places.get(*word))
                    .flatten(),
            );
        }
        let sections = places.into_iter().map(|at| self.sections[*at].clone());
        program.with_sections(sections.collect())
    }
}
