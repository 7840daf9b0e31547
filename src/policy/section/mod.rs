//! `[[app]]` sections: settings for some programs.

use crate::policy::Lookups;
use crate::policy::facts::{FACTS, Fact, Facts, Form, Moment};
use crate::policy::keys::Key;
use crate::policy::syntax::fault::{Cause, Mistake, Origin, Source};
use crate::policy::syntax::pattern::Pattern;
use crate::policy::syntax::value::{Kind, Table, Value, normal_key};
use crate::text::file_name;

/// Whether a section is for a program. Of several tests, the lowest answer counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Matches {
    No,
    Unknown,
    Yes,
}

#[derive(Clone, Debug)]
enum Test {
    /// A built-in section's names, between commas, which need no parsing.
    Names(&'static str),
    Globs(Vec<Pattern>),
    Paths {
        names: Vec<Pattern>,
        whole: Vec<Pattern>,
    },
    Variables(Vec<(String, Vec<Pattern>)>),
    Flag(bool),
}

impl Test {
    fn parse(form: Form, value: &Value, lookups: Lookups) -> Result<Self, Mistake> {
        let globs = |value: &Value| value.each(|item| item.text().map(Pattern::whole));
        match form {
            Form::Flag => value.flag().map(Self::Flag),
            Form::Glob => globs(value).map(Self::Globs),
            Form::Variables => {
                let variables = value
                    .table()?
                    .iter()
                    .map(|(name, value)| Ok((name.clone(), globs(value)?)));
                variables.collect::<Result<_, _>>().map(Self::Variables)
            }
            Form::Path => {
                let (mut names, mut whole) = (Vec::new(), Vec::new());
                for item in value.items() {
                    match item.text()? {
                        name if file_name(name) == name => names.push(Pattern::whole(name)),
                        path => {
                            whole.extend(spellings(path, lookups).map(|path| Pattern::whole(&path)))
                        }
                    }
                }
                Ok(Self::Paths { names, whole })
            }
        }
    }

    fn holds(&self, fact: Fact, facts: &Facts) -> Option<bool> {
        let any = |patterns: &[Pattern], text: &str| Pattern::any_matches(patterns, text);
        let mut texts = facts.get(fact)?.iter();
        Some(match self {
            Self::Flag(wanted) => facts.is(fact)? == *wanted,
            Self::Names(names) => texts.any(|text| {
                let text = if fact.field().form == Form::Path {
                    file_name(text)
                } else {
                    text.trim()
                };
                names
                    .as_bytes()
                    .split(|byte| *byte == b',')
                    .any(|name| name.eq_ignore_ascii_case(text.as_bytes()))
            }),
            Self::Globs(patterns) => texts.any(|text| any(patterns, text)),
            Self::Variables(wanted) => wanted.iter().all(|(wanted, patterns)| {
                let mut variables = texts.clone().filter_map(|text| text.split_once('='));
                variables.any(|(name, value)| normal_key(name) == *wanted && any(patterns, value))
            }),
            Self::Paths { names, whole } => texts
                .any(|path| any(names, file_name(path)) || any(whole, &path.replace('\\', "/"))),
        })
    }
}

/// The path as written, as the end of a longer one if it is relative, and as the system will report it.
fn spellings(path: &str, lookups: Lookups) -> impl Iterator<Item = String> {
    let written = path.replace('\\', "/");
    let as_ending =
        (!written.starts_with('/')).then(|| format!("*/{}", written.trim_start_matches("./")));
    [written, (lookups.resolve)(path).replace('\\', "/")]
        .into_iter()
        .chain(as_ending)
}

#[derive(Clone, Debug)]
pub struct Match(Vec<(Fact, Test)>);

impl Match {
    fn parse(value: &Value, lookups: Lookups) -> Result<Self, Mistake> {
        let test = |(name, value): &(String, Value)| {
            let expected = || FACTS.iter().map(|fact| fact.field().name).collect();
            let fact = FACTS.iter().find(|fact| fact.field().name == name);
            let fact =
                fact.ok_or_else(|| value.mistake(Cause::unknown("match field", name, expected)))?;
            Ok((*fact, Test::parse(fact.field().form, value, lookups)?))
        };
        value
            .table()?
            .iter()
            .map(test)
            .collect::<Result<_, _>>()
            .map(Self)
    }

    pub fn matches(&self, facts: &Facts) -> Matches {
        let mut answer = Matches::Yes;
        for (fact, test) in &self.0 {
            match test.holds(*fact, facts) {
                Some(true) => {}
                Some(false) => return Matches::No,
                None => answer = Matches::Unknown,
            }
        }
        answer
    }

    /// A field that cannot be judged yet at that moment.
    pub fn open_at(&self, moment: Moment) -> Option<Fact> {
        self.0
            .iter()
            .map(|(fact, _)| *fact)
            .find(|fact| fact.field().known_at > moment)
    }
}

#[derive(Clone, Debug)]
pub struct Section {
    pub origin: Origin,
    pub condition: Match,
    pub entries: Table,
}

impl Section {
    pub(crate) fn built_in(fact: Fact, names: &'static str, entries: Table) -> Self {
        Self {
            origin: Origin::default(),
            condition: Match(vec![(fact, Test::Names(names))]),
            entries,
        }
    }

    pub(crate) fn parse(value: Value, source: &Source, lookups: Lookups) -> Result<Self, Mistake> {
        let Kind::Table(mut entries) = value.kind else {
            return Err(value.expected("an [[app]] section"));
        };
        let Some(index) = entries.iter().position(|(key, _)| key == "match") else {
            return Err(Cause::from("this [[app]] section has no `match`").at(value.line));
        };
        let condition = Match::parse(&entries.remove(index).1, lookups)?;
        Ok(Self {
            origin: source.at(value.line),
            condition,
            entries,
        })
    }

    pub fn keys(&self) -> impl Iterator<Item = Key> {
        self.entries
            .iter()
            .filter_map(|(name, _)| Key::named(name).ok())
    }

    /// Whether it is one of those for compositors and their kin.
    pub fn is_built_in_passthrough(&self) -> bool {
        self.is_built_in() && self.keys().any(|key| key == Key::Passthrough)
    }

    pub fn is_built_in(&self) -> bool {
        self.origin.source == Source::BuiltIn
    }
}
