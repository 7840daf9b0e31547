//! The table of top-level keys. Files, variables and the flags of `vkpick run` all come from it.

use std::sync::Arc;

use super::fault::{Cause, Fault, Mistake, Source};
use super::selector::{FindNode, Selector};
use super::value::{Kind, Value, words};
use super::{Debug, LogLevel, Order, Policy, Quirk, Rule, Statement, words as word};
use crate::registry::Level;
use crate::text::look_up;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// A boolean.
    Flag,
    Single,
    /// One value that may have several parts, and is good or bad as a whole.
    Compound,
    /// A bad item costs only itself.
    List,
    /// A list that adds up over all sources.
    Sum,
}

type Store = fn(&mut Policy, &Value, &mut Reader<'_>) -> Result<(), Mistake>;

pub struct Key {
    pub name: &'static str,
    pub shape: Shape,
    pub help: &'static str,
    /// Takes the value; for a list, one item.
    store: Store,
    /// Replaces a list, or adds to a sum, with the one in the second policy.
    adopt: fn(&mut Policy, Policy),
}

macro_rules! single {
    ($field:ident, $shape:ident, $help:literal, $read:expr) => {
        Key {
            name: stringify!($field),
            shape: Shape::$shape,
            help: $help,
            store: |policy, value, reader| read($read, value, reader).map(|parsed| policy.$field = parsed),
            adopt: |_, _| {},
        }
    };
}

macro_rules! list {
    ($field:ident, $shape:ident, $help:literal, $read:expr) => {
        Key {
            name: stringify!($field),
            shape: Shape::$shape,
            help: $help,
            store: |policy, value, reader| {
                read($read, value, reader).map(|parsed| policy.$field.extend(parsed))
            },
            adopt: |policy, later| match Shape::$shape {
                Shape::Sum => policy.$field.extend(later.$field),
                _ => policy.$field = later.$field,
            },
        }
    };
}

/// Gives the closures in the table their argument types.
fn read<T>(
    read: impl Fn(&Value, &mut Reader<'_>) -> Result<T, Mistake>,
    value: &Value,
    reader: &mut Reader<'_>,
) -> Result<T, Mistake> {
    read(value, reader)
}

const DEBUG_MODES: &[(&str, Debug)] =
    &[("off", Debug::Off), ("utils", Debug::Utils), ("report", Debug::Report)];

const LOG_LEVELS: &[(&str, LogLevel)] = &[
    ("off", LogLevel::Off),
    ("error", LogLevel::Error),
    ("warn", LogLevel::Warn),
    ("info", LogLevel::Info),
    ("debug", LogLevel::Debug),
];

#[rustfmt::skip]
pub static KEYS: &[Key] = &[
    list!(deny, Sum, "Hide these devices", |v, r| r.rule("deny", v).map(Some)),
    list!(only, List, "Hide all other devices", |v, r| r.rule_or_position("only", v).map(Some)),
    single!(require, Compound, "Hide devices that do not match all of this", |v, r| r.requirement(v)),
    single!(follow_cuda, Flag, "Hide what CUDA_VISIBLE_DEVICES leaves out", |v, _| v.flag()),
    list!(avoid, List, "Hide these while another device is left", |v, r| r.rule("avoid", v).map(Some)),
    list!(prefer, List, "Put these devices first", |v, r| r.rule_or_position("prefer", v).map(Some)),
    single!(order, Compound, "performance, power, vendor-first, keep, or sort keys", |v, _| Order::parse(v)),
    list!(vendors, List, "The ranking for the `vendor` sort key", |v, _| word::vendor(v).map(Some)),
    list!(drivers, List, "The ranking for dedupe and the `driver` sort key", |v, _| word::driver(v).map(Some)),
    single!(dedupe, Flag, "Show one entry per real GPU", |v, _| v.flag()),
    single!(limit, Single, "Show at most this many devices; 0 shows all", |v, _| v.parsed("a whole number", |text| text.parse().ok())),
    single!(spread, Flag, "Start each rank of a parallel job at its own GPU", |v, _| v.flag()),
    list!(features, List, "Enable these features or groups where available", |v, _| word::features(v)),
    list!(extensions, List, "Enable these device extensions where available", |v, _| word::extension_at(Level::Device, v).map(Some)),
    list!(instance_extensions, List, "Enable these instance extensions where available", |v, _| word::extension_at(Level::Instance, v).map(Some)),
    list!(layers, List, "Load these layers where installed", |v, _| v.text().map(|name| Some(name.to_owned()))),
    single!(debug, Single, "utils or report: print the driver's and layers' messages", |v, _| v.word("debug mode", || words(DEBUG_MODES), |text| look_up(DEBUG_MODES, text))),
    single!(passthrough, Flag, "Change nothing at all", |v, _| v.flag()),
    single!(log, Single, "off, error, warn, info or debug", |v, _| v.word("log level", || words(LOG_LEVELS), |text| look_up(LOG_LEVELS, text))),
    single!(log_file, Single, "Append messages to this file instead of stderr", |v, _| v.text().map(str::to_owned)),
    list!(quirk, Sum, "Per-device workarounds, as TOML tables", |v, r| Quirk::parse(v, r).map(Some)),
];

impl Key {
    pub fn named(name: &str) -> Result<&'static Self, Cause> {
        let expected = || KEYS.iter().map(|key| key.name).chain(["app"]).collect();
        KEYS.iter().find(|key| key.name == name).ok_or_else(|| match name {
            "app" => "[[app]] sections belong at the top level of a file".into(),
            _ => Cause::unknown("key", name, expected),
        })
    }

    pub fn variable(&self) -> String {
        format!("VKPICK_{}", self.name.to_ascii_uppercase())
    }

    pub fn is_list(&self) -> bool {
        matches!(self.shape, Shape::List | Shape::Sum)
    }
}

/// Reads the values of one source into a policy.
pub(super) struct Reader<'a> {
    pub source: &'a Source,
    pub faults: &'a mut Vec<Fault>,
    pub find_node: FindNode,
}

impl Reader<'_> {
    pub fn report(&mut self, mistake: Mistake) {
        self.faults.push(mistake.within(self.source));
    }

    pub fn assign(&mut self, policy: &mut Policy, name: &str, value: &Value) {
        let accepted = match Key::named(name) {
            Ok(key) if key.is_list() => self.assign_list(policy, key, value).map(|value| (key, value)),
            Ok(key) => self.store(policy, key, value).then(|| (key, value.clone())),
            Err(cause) => return self.report(value.mistake(cause)),
        };
        policy.statements.extend(accepted.map(|(key, value)| self.statement(key.name, value)));
    }

    fn store(&mut self, policy: &mut Policy, key: &Key, value: &Value) -> bool {
        (key.store)(policy, value, self).map_err(|mistake| self.report(mistake)).is_ok()
    }

    /// Returns the good items. If all are bad the key keeps its earlier value, so that one typo
    /// neither hides every device nor lifts a rule.
    fn assign_list(&mut self, policy: &mut Policy, key: &Key, value: &Value) -> Option<Value> {
        let mut scratch = Policy::default();
        let good: Vec<Value> =
            value.items().iter().filter(|item| self.store(&mut scratch, key, item)).cloned().collect();
        if good.is_empty() && !value.items().is_empty() {
            return None;
        }
        (key.adopt)(policy, scratch);
        Some(Value { line: value.line, kind: Kind::List(good) })
    }

    pub fn good_items<T>(&mut self, value: &Value, parse: impl Fn(&Value) -> Result<T, Mistake>) -> Vec<T> {
        value
            .items()
            .iter()
            .filter_map(|item| parse(item).map_err(|mistake| self.report(mistake)).ok())
            .collect()
    }

    fn statement(&self, key: &'static str, value: Value) -> Arc<Statement> {
        Arc::new(Statement { key, origin: self.source.at(value.line), value })
    }

    pub fn selector(&self, value: &Value) -> Result<Selector, Mistake> {
        match Selector::parse(value, self.find_node)? {
            Selector::Position(position) => Err(value.mistake(format!(
                "a position works only in VKPICK_ONLY, VKPICK_PREFER, their flags and `vkpick use`; \
                 for part of a name, write \"name={position}\""
            ))),
            selector => Ok(selector),
        }
    }

    fn rule(&self, key: &'static str, value: &Value) -> Result<Rule, Mistake> {
        Ok(Rule { selector: self.selector(value)?, statement: self.statement(key, value.clone()) })
    }

    fn rule_or_position(&self, key: &'static str, value: &Value) -> Result<Rule, Mistake> {
        let Source::Variable(_) = self.source else { return self.rule(key, value) };
        Ok(Rule {
            selector: Selector::parse(value, self.find_node)?,
            statement: self.statement(key, value.clone()),
        })
    }

    fn requirement(&self, value: &Value) -> Result<Vec<Rule>, Mistake> {
        match &value.kind {
            Kind::Table(fields) if fields.is_empty() => Ok(Vec::new()),
            _ => value.each(|item| self.rule("require", item)),
        }
    }
}
