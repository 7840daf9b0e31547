//! Puts a policy's rules into the record's terms.

use super::limits::MAX_BEATEN;
use super::{Precedence, RuleRecord};
use crate::core::decide::Contest;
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

/// One for each key that does not have its default. The contest says how `prefer` has fared.
pub fn rulings(policy: &Policy, contest: Option<&Contest>) -> Vec<Precedence> {
    let mut rulings = Vec::new();
    for &key in KEYS {
        let Some(winner) = policy
            .winner(key)
            .filter(|winner| winner.rank != Rank::Default)
        else {
            continue;
        };
        let mut ruling = Precedence {
            winner: RuleRecord::from(&*winner.statement),
            beaten: Vec::new(),
        };
        for loser in policy.beaten(key).into_iter().take(MAX_BEATEN) {
            if loser.rank != Rank::Default {
                ruling.beaten.push(RuleRecord::from(&*loser.statement));
            }
        }
        match (key, contest) {
            (Key::Prefer, Some(Contest::VariableWon { variable, .. })) => {
                let prefer = std::mem::replace(&mut ruling.winner, RuleRecord::from(&**variable));
                ruling.beaten.insert(0, prefer);
            }
            (Key::Prefer, Some(Contest::PinHeld { variable, .. })) => {
                ruling.beaten.insert(0, RuleRecord::from(&**variable))
            }
            _ => {}
        }
        rulings.push(ruling);
    }
    rulings
}
