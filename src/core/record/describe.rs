//! Puts a policy's rules into the record's terms.

use super::limits::MAX_BEATEN;
use super::{Precedence, RuleRecord};
use crate::core::decide::OverrideOutcome;
use crate::core::policy::keys::KEYS;
use crate::core::policy::{Key, Policy, Rank, Statement};
use crate::core::text::shortened;

const MAX_TEXT: usize = 400;

impl From<&Statement> for RuleRecord {
    fn from(statement: &Statement) -> Self {
        Self {
            key: statement.key.to_owned(),
            value: shortened(&statement.value.to_string(), MAX_TEXT),
            origin: shortened(&statement.origin.to_string(), MAX_TEXT),
            text: shortened(&statement.to_string(), 2 * MAX_TEXT),
        }
    }
}

/// One for each key that does not have its default. The outcome says whether a device override beat `prefer`.
pub fn precedences(policy: &Policy, override_outcome: Option<&OverrideOutcome>) -> Vec<Precedence> {
    let mut precedences = Vec::new();
    for &key in KEYS {
        let Some(winner) = policy
            .winner(key)
            .filter(|winner| winner.rank != Rank::Default)
        else {
            continue;
        };
        let mut precedence = Precedence {
            winner: RuleRecord::from(&*winner.statement),
            beaten: Vec::new(),
        };
        for loser in policy.beaten(key).into_iter().take(MAX_BEATEN) {
            if loser.rank != Rank::Default {
                precedence.beaten.push(RuleRecord::from(&*loser.statement));
            }
        }
        match (key, override_outcome) {
            (Key::Prefer, Some(OverrideOutcome::VariableWon { variable, .. })) => {
                let prefer =
                    std::mem::replace(&mut precedence.winner, RuleRecord::from(&**variable));
                precedence.beaten.insert(0, prefer);
            }
            (Key::Prefer, Some(OverrideOutcome::PinHeld { variable, .. })) => {
                precedence.beaten.insert(0, RuleRecord::from(&**variable))
            }
            _ => {}
        }
        precedences.push(precedence);
    }
    precedences
}
