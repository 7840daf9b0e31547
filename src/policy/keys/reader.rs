//! The one gate through which a value enters a policy.

use std::sync::Arc;

use crate::policy::keys::Key;
use crate::policy::keys::mask::{MaskRule, Masked};
use crate::policy::syntax::fault::{Fault, Mistake, Source};
use crate::policy::syntax::value::{Kind, Value};
use crate::policy::{Locks, Lookups, Policy, Rule, Selector, Statement};
use crate::text::joined;

/// Reads the values of one source into a policy.
pub(crate) struct Reader<'a> {
    pub source: &'a Source,
    pub faults: &'a mut Vec<Fault>,
    pub lookups: Lookups,
}

impl Reader<'_> {
    pub fn report(&mut self, mistake: Mistake) {
        self.faults.push(mistake.within(self.source));
    }

    pub fn assign(&mut self, policy: &mut Policy, key: Key, value: &Value) {
        if let Some(lock) = policy.locks.against(self.source.tier(), key) {
            let texts = |value: &Value| joined(value.items(), ",").replace('"', "");
            if texts(value) != texts(&policy.statement(key).value) {
                policy.ignored.push(Locks::refusal(
                    &self.statement(key, value.clone()),
                    key,
                    lock,
                ));
            }
            return;
        }
        let accepted = match key.is_list() {
            true => self.assign_list(policy, key, value),
            false => self.store(policy, key, value).then(|| value.clone()),
        };
        policy
            .statements
            .extend(accepted.map(|value| self.statement(key, value)));
    }

    fn store(&mut self, policy: &mut Policy, key: Key, value: &Value) -> bool {
        (key.row().store)(policy, value, self)
            .map_err(|mistake| self.report(mistake))
            .is_ok()
    }

    /// Returns the good items. If all are bad the key keeps its earlier value, so that one typo
    /// neither hides every device nor lifts a rule.
    fn assign_list(&mut self, policy: &mut Policy, key: Key, value: &Value) -> Option<Value> {
        let mut scratch = Policy::default();
        let good: Vec<Value> = value
            .items()
            .iter()
            .filter(|item| self.store(&mut scratch, key, item))
            .cloned()
            .collect();
        if good.is_empty() && !value.items().is_empty() {
            return None;
        }
        (key.row().adopt)(policy, &mut scratch);
        Some(Value {
            line: value.line,
            kind: Kind::List(good),
        })
    }

    pub fn good_items<T>(
        &mut self,
        value: &Value,
        parse: impl Fn(&Self, &Value) -> Result<T, Mistake>,
    ) -> Vec<T> {
        value
            .items()
            .iter()
            .filter_map(|item| {
                parse(self, item)
                    .map_err(|mistake| self.report(mistake))
                    .ok()
            })
            .collect()
    }

    fn statement(&self, key: Key, value: Value) -> Arc<Statement> {
        Arc::new(Statement {
            key,
            origin: self.source.at(value.line),
            value,
        })
    }

    pub fn selector(&self, value: &Value) -> Result<Selector, Mistake> {
        match Selector::parse(value, self.lookups.find_node)? {
            Selector::Position(position) => Err(value.mistake(format!(
                "a position works only in VKPICK_ONLY, VKPICK_PREFER, their flags and `vkpick use`; \
                 for part of a name, write \"name={position}\""
            ))),
            selector => Ok(selector),
        }
    }

    pub fn rule(&self, key: Key, value: &Value) -> Result<Rule, Mistake> {
        Ok(Rule {
            selector: self.selector(value)?,
            statement: self.statement(key, value.clone()),
        })
    }

    pub fn rule_or_position(&self, key: Key, value: &Value) -> Result<Rule, Mistake> {
        let Source::Variable(_) = self.source else {
            return self.rule(key, value);
        };
        Ok(Rule {
            selector: Selector::parse(value, self.lookups.find_node)?,
            statement: self.statement(key, value.clone()),
        })
    }

    pub fn mask_rule(&self, value: &Value) -> Result<MaskRule, Mistake> {
        Ok(MaskRule {
            what: Masked::parse(value)?,
            statement: self.statement(Key::Mask, value.clone()),
        })
    }

    pub fn requirement(&self, value: &Value) -> Result<Vec<Rule>, Mistake> {
        match &value.kind {
            Kind::Table(fields) if fields.is_empty() => Ok(Vec::new()),
            _ => value.each(|item| self.rule(Key::Require, item)),
        }
    }
}
