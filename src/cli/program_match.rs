//! The programs that the match flags, such as `--exe` and `--steam`, describe.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use serde_json::{Value as Json, json};
use vkpick::core::env_vars::FLATPAK_ID;
use vkpick::core::policy::facts::{FACTS, Focus, Form, Subject};
use vkpick::core::policy::syntax::pattern::Pattern;
use vkpick::core::policy::syntax::value::toml_key;
use vkpick::core::policy::{Fact, Facts, Value, normal_key};
use vkpick::core::text::{file_name, joined, printable, quoted};
use vkpick::system::platform::{self, OWN};
use vkpick::system::settings;

use crate::program::executables;
use crate::sandbox::is_application_id;
use crate::steam::{ANY_ID, APP_ID, GAME_ID, Game, GameId};

/// The fields of a `match`. With none, it is every program.
#[derive(Clone, Default)]
pub struct ProgramMatch {
    /// A variable's text is `NAME=VALUE`, and a flag's is `true` or `false`.
    texts: Vec<(Fact, String)>,
    /// The name of the Steam game that it is.
    pub title: Option<String>,
}

/// How many of the programs that a variable singles out a match is for. A narrower choice beats a wider one.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Breadth {
    /// It may be a launcher, with many games.
    Flatpak,
    AllGames,
    Narrowest,
}

/// Other launchers give their games an ID of 0, or a word.
fn all_games() -> impl Iterator<Item = (Fact, String)> {
    (1..=9).map(|digit| (Fact::Env, format!("{ANY_ID}={digit}*")))
}

/// The application whose `--flatpak` gives exactly this `NAME=VALUE`.
fn flatpak_flag_for(text: &str) -> Option<&str> {
    let app = text.strip_prefix(FLATPAK_ID)?.strip_prefix('=')?;
    is_application_id(app).then_some(app)
}

pub fn is_glob(text: &str) -> bool {
    text.contains(['*', '?'])
}

/// As one word for a shell, in characters that are safe to print.
pub fn as_a_word(text: &str) -> String {
    if printable(text) != text {
        let escapes: String = text.bytes().map(|byte| format!("\\{byte:03o}")).collect();
        return format!("\"$(printf '{escapes}')\"");
    }
    shlex::try_quote(text).map_or(text.to_owned(), Into::into)
}

/// As an inline table. A list of one is written as its item.
fn as_toml(value: &Json) -> String {
    let entry = |(name, field): (&String, _)| format!("{} = {}", toml_key(name), as_toml(field));
    match value {
        Json::Object(fields) => format!("{{ {} }}", joined(fields.iter().map(entry), ", ")),
        Json::Array(items) if items.len() == 1 => as_toml(&items[0]),
        Json::Array(items) => format!("[{}]", joined(items.iter().map(as_toml), ", ")),
        Json::String(text) => quoted(text),
        flag => flag.to_string(),
    }
}

/// Whether one text might fit a pattern of each list. Paths count by their file names.
fn may_agree(own: &[&str], others: &[&str]) -> bool {
    let fits =
        |pattern: &str, text: &str| Pattern::whole(file_name(pattern)).matches(file_name(text));
    let agree = |a: &str, b: &str| (is_glob(a) && is_glob(b)) || fits(a, b) || fits(b, a);
    others.is_empty() || own.iter().any(|a| others.iter().any(|b| agree(a, b)))
}

impl ProgramMatch {
    pub fn add(&mut self, fact: Fact, text: &str) {
        self.texts.push((fact, text.to_owned()));
    }

    pub fn add_games(&mut self, games: &[Game]) {
        // Every variable of a match must fit, so an app and a shortcut need the one that both have.
        let is_mixed = games
            .windows(2)
            .any(|pair| pair[0].id.variable() != pair[1].id.variable());
        for game in games {
            let variable = if is_mixed {
                GAME_ID
            } else {
                game.id.variable()
            };
            self.add(Fact::Env, &format!("{variable}={}", game.id.0));
        }
        let names = joined(games.iter().flat_map(|game| &game.name), ", ");
        self.title = (!names.is_empty()).then_some(names);
    }

    pub fn add_all_games(&mut self) {
        self.texts.extend(all_games());
    }

    pub fn has_all_games(&self) -> bool {
        all_games().all(|text| self.texts.contains(&text))
    }

    pub fn is_for_games(&self) -> bool {
        self.has_all_games() || self.games().next().is_some()
    }

    /// The texts, apart from those that stand for all games.
    fn other_texts(&self) -> Vec<&(Fact, String)> {
        let mut texts = Vec::from_iter(&self.texts);
        if self.has_all_games() {
            texts.retain(|text| all_games().all(|of_all| of_all != **text));
        }
        texts
    }

    pub fn flatpaks(&self) -> impl Iterator<Item = &str> {
        self.texts(Fact::Env)
            .into_iter()
            .filter_map(flatpak_flag_for)
    }

    pub fn games(&self) -> impl Iterator<Item = GameId> {
        let variables = self
            .texts(Fact::Env)
            .into_iter()
            .filter_map(|text| text.split_once('='));
        variables.filter_map(|(name, value)| GameId::in_variable(name, value))
    }

    /// `None` for a `match` that no flags could give.
    pub fn read(written: &Value) -> Option<Self> {
        let (mut programs, fields) = (Self::default(), written.table().ok()?);
        for (name, value) in fields {
            let fact = *FACTS.iter().find(|fact| fact.field().name == name)?;
            match fact.field().form {
                Form::Flag => programs.add(fact, &value.flag().ok()?.to_string()),
                Form::Glob | Form::Path => programs.add_each(fact, "", value)?,
                Form::Variables => {
                    for (name, globs) in value.table().ok()? {
                        programs.add_each(fact, &format!("{name}="), globs)?;
                    }
                }
            }
        }
        programs.texts.sort_by_key(|(fact, _)| *fact as usize);
        (!fields.is_empty() && programs.fields().len() == fields.len()).then_some(programs)
    }

    fn add_each(&mut self, fact: Fact, prefix: &str, texts: &Value) -> Option<()> {
        if texts.items().is_empty() {
            return None;
        }
        for text in texts.items() {
            self.add(fact, &format!("{prefix}{}", text.text().ok()?));
        }
        Some(())
    }

    /// As a choice saves it. A program is known by its file name, which outlasts a move or an update.
    pub fn for_saving(&self) -> Result<Self> {
        let mut saved = self.clone();
        for (fact, text) in &mut saved.texts {
            if *fact == Fact::Exe {
                ensure!(
                    !text.contains("://") && !text.starts_with("steam:"),
                    "--exe takes a program's file name, not a URL; for a Steam game, use --steam with its ID or name"
                );
                if !is_glob(text) {
                    *text = file_name(text).to_owned();
                }
            }
            ensure!(
                !text.trim().is_empty(),
                "--{} names nothing",
                fact.field().name
            );
        }
        Ok(saved)
    }

    pub fn is_every_program(&self) -> bool {
        self.texts.is_empty()
    }

    /// The battery singles out no program.
    pub fn is_for_some(&self) -> bool {
        self.focus() > Focus::Machine
    }

    pub fn texts(&self, fact: Fact) -> Vec<&str> {
        let own = self.texts.iter().filter(|(known, _)| *known == fact);
        own.map(|(_, text)| text.as_str()).collect()
    }

    fn fields(&self) -> Vec<(Fact, Vec<&str>)> {
        let all = FACTS.iter().map(|fact| (*fact, self.texts(*fact)));
        all.filter(|(_, texts)| !texts.is_empty()).collect()
    }

    /// Each variable, with its values.
    fn variables(&self) -> Vec<(&str, Vec<&str>)> {
        let mut variables: Vec<(&str, Vec<&str>)> = Vec::new();
        for (name, value) in self
            .texts(Fact::Env)
            .into_iter()
            .filter_map(|text| text.split_once('='))
        {
            match variables.iter_mut().find(|(known, _)| *known == name) {
                Some((_, values)) => values.push(value),
                None => variables.push((name, vec![value])),
            }
        }
        variables
    }

    /// It is equal for two that name the same programs in the same way.
    pub fn identity(&self) -> BTreeSet<(&'static str, String)> {
        let normal =
            |(fact, text): &(Fact, String)| (fact.field().name, text.trim().to_lowercase());
        self.texts.iter().map(normal).collect()
    }

    pub fn is_the_same_as(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }

    /// Whether one program might fit both. It has many arguments and libraries, but one value of all else.
    pub fn may_overlap(&self, other: &Self) -> bool {
        let fields_agree = self.fields().iter().all(|(fact, own)| {
            matches!(fact, Fact::Args | Fact::Library | Fact::Env)
                || may_agree(own, &other.texts(*fact))
        });
        let variables_agree = |(name, own): &(&str, Vec<&str>)| {
            let mut others = other.variables().into_iter();
            others.all(|(known, theirs)| {
                normal_key(known) != normal_key(name) || may_agree(own, &theirs)
            })
        };
        fields_agree && self.variables().iter().all(variables_agree)
    }

    pub fn focus(&self) -> Focus {
        Focus::of(self.texts.iter().map(|(fact, _)| *fact))
    }

    fn breadth(&self) -> Breadth {
        let names_a_program = |(fact, text): &&(Fact, String)| {
            fact.field().focus == Focus::Program && flatpak_flag_for(text).is_none()
        };
        if self.focus() < Focus::Program || self.other_texts().iter().any(names_a_program) {
            Breadth::Narrowest
        } else if self.has_all_games() {
            Breadth::AllGames
        } else {
            Breadth::Flatpak
        }
    }

    /// Of two saved choices, the greater wins: the narrower, then that with more fields, then that without a glob.
    pub fn precedence(&self) -> (Focus, Breadth, usize, bool) {
        let others = self
            .fields()
            .iter()
            .filter(|(fact, _)| *fact != Fact::Env)
            .count();
        let is_exact = !self.texts.iter().any(|(_, text)| is_glob(text));
        (
            self.focus(),
            self.breadth(),
            others + self.variables().len(),
            is_exact,
        )
    }

    /// Lays the fields of one subject over what else is known.
    pub fn describe(&self, subject: Subject, mut facts: Facts) -> Facts {
        for (fact, texts) in self.fields() {
            facts = match fact.field().form {
                _ if fact.field().subject != subject => facts,
                Form::Glob | Form::Flag => facts.with(fact, texts),
                Form::Path => {
                    let names = |path: &&str| executables(platform::expand_home(path).as_ref());
                    facts.with(fact, texts.iter().flat_map(names))
                }
                Form::Variables => {
                    facts.with(fact, settings::env_fact(&OWN.with(&self.environment())))
                }
            };
        }
        facts
    }

    /// The variables that such a program is started with.
    pub fn environment(&self) -> Vec<(String, String)> {
        let mut environment = Vec::new();
        for (name, values) in self.variables() {
            // No game has the ID 1, so it stands for one without a choice of its own.
            let (name, value) = match name {
                ANY_ID => (APP_ID, "1"),
                _ => (name, values[values.len() - 1]),
            };
            let names = GameId::in_variable(name, value).map_or(&[][..], GameId::all_variables);
            for name in names.iter().filter(|other| **other != name).chain([&name]) {
                environment.push((name.to_string(), value.to_owned()));
            }
        }
        environment
    }

    pub fn to_toml(&self) -> String {
        as_toml(&self.to_json())
    }

    pub fn to_json(&self) -> Json {
        let mut object = json!({});
        for (fact, texts) in self.fields() {
            object[fact.field().name] = match fact.field().form {
                Form::Flag => json!(texts == ["true"]),
                Form::Glob | Form::Path => json!(texts),
                Form::Variables => self
                    .variables()
                    .into_iter()
                    .map(|(name, values)| (name, json!(values)))
                    .collect(),
            };
        }
        object
    }

    /// The start of a sentence that ends with a GPU.
    pub fn now_use(&self) -> String {
        match (&self.other_texts()[..], &self.title) {
            ([], _) if self.has_all_games() => "Steam games now use".to_owned(),
            ([], _) => "Vulkan programs now use".to_owned(),
            _ if self.has_all_games() => format!("The programs that fit {self} now use"),
            ([_], Some(title)) => format!("{title} now uses"),
            ([(Fact::Env, text)], None) if steam_flag_for(text).is_some() => {
                "That game now uses".to_owned()
            }
            ([(Fact::Exe, name)], _) if !is_glob(name) => format!("{name} now uses"),
            _ => format!("The programs that fit {self} now use"),
        }
    }

    /// The flags that name it, each after a space.
    pub fn to_flags(&self) -> String {
        let mut flags = String::new();
        for (fact, text) in self.other_texts() {
            let name = fact.field().name;
            flags += &match (
                fact.field().form,
                steam_flag_for(text),
                flatpak_flag_for(text),
            ) {
                (Form::Variables, Some(id), _) => format!(" --steam {}", id.0),
                (Form::Variables, _, Some(app)) => format!(" --flatpak {}", as_a_word(app)),
                (Form::Flag, ..) if text == "true" => format!(" --{name}"),
                (Form::Flag, ..) => format!(" --{name}={text}"),
                _ if text.starts_with('-') => format!(" --{name}={}", as_a_word(text)),
                _ => format!(" --{name} {}", as_a_word(text)),
            };
        }
        if self.has_all_games() {
            flags += " --steam all";
        }
        flags
    }
}

/// The game whose `--steam` gives exactly this `NAME=VALUE`.
fn steam_flag_for(text: &str) -> Option<GameId> {
    let (_, value) = text.split_once('=')?;
    let id = GameId::typed(value.parse().ok()?);
    (id.0 != 0 && text == format!("{}={}", id.variable(), id.0)).then_some(id)
}

impl std::fmt::Display for ProgramMatch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.title {
            _ if self.is_every_program() => f.write_str("all programs"),
            Some(title) => write!(f, "{} ({title})", self.to_flags().trim_start()),
            None => f.write_str(self.to_flags().trim_start()),
        }
    }
}
