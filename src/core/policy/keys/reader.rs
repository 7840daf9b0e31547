//! Reads the value of one key from one source.

use std::sync::Arc;

use super::caps::Cap;
use super::mask::{MaskRule, Masked};
use super::row::Row;
use crate::core::policy::selector::Selector;
use crate::core::policy::syntax::error::{PolicyError, ValueError};
use crate::core::policy::syntax::origin::{Authority, Source};
use crate::core::policy::syntax::statement::Statement;
use crate::core::policy::syntax::value::{Value, ValueKind};
use crate::core::policy::variables::FindNode;

/// One selector, and the item that stated it.
#[derive(Clone, Debug)]
pub struct Rule {
    pub selector: Selector,
    pub statement: Arc<Statement>,
}

pub struct Reader<'a> {
    row: &'static Row,
    source: &'a Source,
    find_node: FindNode,
    /// The errors that cost only a part of the value.
    pub errors: Vec<PolicyError>,
    /// What `list` has kept of the value.
    pub kept: Option<Value>,
}

impl<'a> Reader<'a> {
    pub fn new(row: &'static Row, source: &'a Source, find_node: FindNode) -> Self {
        Self {
            row,
            source,
            find_node,
            errors: Vec::new(),
            kept: None,
        }
    }

    pub fn source(&self) -> &Source {
        self.source
    }

    pub fn report(&mut self, error: ValueError) {
        self.errors.push(error.within(self.source));
    }

    /// Reads the good items, and reports the others. A list with only bad items is an error as a
    /// whole, so that one typo neither hides every device nor lifts a rule.
    pub fn list<T>(
        &mut self,
        value: &Value,
        read: impl Fn(&mut Self, &Value) -> Result<T, ValueError>,
    ) -> Result<Vec<T>, ValueError> {
        let (mut parsed, mut kept) = (Vec::new(), Vec::new());
        let mut items = value.items().iter().peekable();
        while let Some(item) = items.next() {
            match read(self, item) {
                Ok(good) => {
                    parsed.push(good);
                    kept.push(item.clone());
                }
                Err(last) if parsed.is_empty() && items.peek().is_none() => return Err(last),
                Err(error) => self.report(error),
            }
        }
        self.kept = Some(Value {
            line: value.line,
            kind: ValueKind::List(kept),
        });
        Ok(parsed)
    }

    pub fn statement(&self, value: Value) -> Arc<Statement> {
        self.statement_as(self.row.name, value)
    }

    fn statement_as(&self, key: &'static str, value: Value) -> Arc<Statement> {
        let origin = self.source.at(value.line);
        Arc::new(Statement {
            key,
            value,
            origin,
            is_external: false,
        })
    }

    pub fn selector(&self, value: &Value) -> Result<Selector, ValueError> {
        let selector = Selector::parse(value, self.find_node)?;
        let takes_positions =
            self.row.traits.takes_positions && self.source.authority() == Authority::Variable;
        match selector {
            Selector::Position(position) if !takes_positions => Err(value.error(format!(
                "a position works only in VKPICK_ONLY, VKPICK_PREFER, their flags and `vkpick use`; \
                 for part of a name, write \"name={position}\""
            ))),
            _ => Ok(selector),
        }
    }

    pub fn rule(&mut self, value: &Value) -> Result<Rule, ValueError> {
        Ok(Rule {
            selector: self.selector(value)?,
            statement: self.statement(value.clone()),
        })
    }

    /// It is stated as `mask` in a quirk too.
    pub fn mask_rule(&mut self, value: &Value) -> Result<MaskRule, ValueError> {
        Ok(MaskRule {
            what: Masked::parse(value)?,
            statement: self.statement_as("mask", value.clone()),
        })
    }

    /// `None` for "off". In a quirk too, it is stated under its own `key`.
    pub fn cap<T>(
        &self,
        key: &'static str,
        value: &Value,
        read: fn(&Value) -> Result<T, ValueError>,
    ) -> Result<Option<Cap<T>>, ValueError> {
        if value
            .text()
            .is_ok_and(|text| text.eq_ignore_ascii_case("off"))
        {
            return Ok(None);
        }
        Ok(Some(Cap {
            value: read(value)?,
            statement: self.statement_as(key, value.clone()),
        }))
    }

    /// Rules that must all hold, so one error spoils them all.
    pub fn requirement(&mut self, value: &Value) -> Result<Vec<Rule>, ValueError> {
        if matches!(&value.kind, ValueKind::Table(fields) if fields.is_empty()) {
            return Ok(Vec::new());
        }
        value.items().iter().map(|item| self.rule(item)).collect()
    }
}
