//! A section's `match`: whether it is for a program.

use super::exe::Paths;
use crate::core::policy::facts::{FACTS, Fact, Facts, Focus, Form, Moment};
use crate::core::policy::syntax::error::{Cause, ValueError};
use crate::core::policy::syntax::pattern::Pattern;
use crate::core::policy::syntax::value::{Value, normal_key};
use crate::core::policy::variables::Lookups;
use crate::core::text::file_name;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Matches {
    No,
    /// No field rules it out, but some fact is not known yet.
    Unknown,
    Yes,
}

#[derive(Clone, Debug)]
enum Test {
    /// A built-in section's names, between commas, which need no parsing.
    Names(&'static str),
    Globs(Vec<Pattern>),
    Paths(Paths),
    Variables(Vec<(String, Vec<Pattern>)>),
    Flag(bool),
}

fn globs(value: &Value) -> Result<Vec<Pattern>, ValueError> {
    value.each(|item| item.text().map(Pattern::whole))
}

fn is_among(names: &str, text: &str, form: Form) -> bool {
    let text = if form == Form::Path {
        file_name(text)
    } else {
        text.trim()
    };
    names.split(',').any(|name| name.eq_ignore_ascii_case(text))
}

fn is_set(environment: &[String], wanted: &str, patterns: &[Pattern]) -> bool {
    let mut variables = environment.iter().filter_map(|text| text.split_once('='));
    // The length is compared first, since many sections may each search the whole environment.
    let is_named = |name: &str| name.trim().len() == wanted.len() && normal_key(name) == wanted;
    let glob = wanted.contains('*').then(|| Pattern::whole(wanted));
    let is_wanted = |name: &str| match &glob {
        Some(glob) => glob.matches(name),
        None => is_named(name),
    };
    variables.any(|(name, value)| is_wanted(name) && Pattern::any_matches(patterns, value))
}

impl Test {
    fn parse(form: Form, value: &Value, lookups: Lookups) -> Result<Self, ValueError> {
        match form {
            Form::Flag => value.flag().map(Self::Flag),
            Form::Glob => globs(value).map(Self::Globs),
            Form::Path => Paths::parse(value, lookups).map(Self::Paths),
            Form::Variables => {
                let mut variables = Vec::new();
                for (name, value) in value.table()? {
                    variables.push((normal_key(name), globs(value)?));
                }
                Ok(Self::Variables(variables))
            }
        }
    }

    fn holds(&self, texts: &[String], form: Form) -> bool {
        match self {
            Self::Flag(wanted) => (texts == ["true"]) == *wanted,
            Self::Names(names) => texts.iter().any(|text| is_among(names, text, form)),
            Self::Globs(patterns) => texts
                .iter()
                .any(|text| Pattern::any_matches(patterns, text)),
            Self::Paths(paths) => texts.iter().any(|text| paths.matches(text)),
            Self::Variables(wanted) => wanted
                .iter()
                .all(|(name, patterns)| is_set(texts, name, patterns)),
        }
    }
}

/// Tests that must all hold.
#[derive(Clone, Debug)]
pub struct Condition(Vec<(Fact, Test)>);

impl Condition {
    pub(super) fn of_names(fact: Fact, names: &'static str, only_windowed: bool) -> Self {
        let mut tests = vec![(fact, Test::Names(names))];
        if only_windowed {
            // It comes first, so that other programs are spared the search.
            tests.insert(0, (Fact::Windowed, Test::Flag(true)));
        }
        Self(tests)
    }

    pub(super) fn parse(value: &Value, lookups: Lookups) -> Result<Self, ValueError> {
        let mut tests = Vec::new();
        for (name, value) in value.table()? {
            let Some(fact) = FACTS.iter().find(|fact| fact.field().name == name) else {
                let expected = || FACTS.iter().map(|fact| fact.field().name).collect();
                return Err(value.error(Cause::unknown("match field", name, expected)));
            };
            tests.push((*fact, Test::parse(fact.field().form, value, lookups)?));
        }
        Ok(Self(tests))
    }

    pub fn matches(&self, facts: &Facts) -> Matches {
        let mut answer = Matches::Yes;
        for (fact, test) in &self.0 {
            match facts.get(*fact) {
                None => answer = Matches::Unknown,
                Some(texts) if test.holds(texts, fact.field().form) => {}
                Some(_) => return Matches::No,
            }
        }
        answer
    }

    pub fn focus(&self) -> Focus {
        Focus::of(self.0.iter().map(|(fact, _)| *fact))
    }

    /// A field that cannot be judged yet at that moment.
    pub fn open_at(&self, moment: Moment) -> Option<Fact> {
        let mut facts = self.0.iter().map(|(fact, _)| *fact);
        facts.find(|fact| fact.field().known_at > moment)
    }
}
