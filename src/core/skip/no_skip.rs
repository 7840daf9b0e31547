//! The reasons to skip no driver at all, and the bound on work that is one of them.

use std::cell::Cell;
use std::fmt;

/// A few hundredths of a second. A laptop with a dozen sections needs some thousands.
const MAX_STEPS: usize = 120_000;

pub enum NoSkip {
    /// Unlike the others, it neither passes nor follows from what the user asked for.
    TooMuchWork,
    Because(String),
}

impl NoSkip {
    pub fn because(cause: impl ToString) -> Self {
        Self::Because(cause.to_string())
    }
}

impl fmt::Display for NoSkip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::TooMuchWork => {
                "with so many drivers and sections, the choice would take too long"
            }
            Self::Because(cause) => cause,
        })
    }
}

/// Bounds the work of choosing drivers, which holds up a program's first query.
///
/// The work is counted and not timed, so that the command and every program come to the same result.
/// A step is about what a decision spends on one device.
#[derive(Default)]
pub struct Budget {
    spent: Cell<usize>,
}

impl Budget {
    /// Call it before the work.
    pub fn spend(&self, steps: usize) -> Result<(), NoSkip> {
        self.spent.set(self.spent.get().saturating_add(steps));
        if self.spent.get() > MAX_STEPS {
            return Err(NoSkip::TooMuchWork);
        }
        Ok(())
    }
}
