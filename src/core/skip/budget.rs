//! Bounds the work of choosing drivers, which holds up a program's first query.
//!
//! The work is counted and not timed, so that the command and every program come to the same choice.
//! A step is about what a decision spends on one device.

use std::cell::Cell;

pub const TOO_MUCH_WORK: &str = "with so many drivers and sections, the choice would take too long";

/// A few hundredths of a second. A laptop with a dozen sections needs some thousands.
const MAX_STEPS: usize = 120_000;

#[derive(Default)]
pub struct Budget {
    spent: Cell<usize>,
}

impl Budget {
    /// Call it before the work. The error is a doubt.
    pub fn spend(&self, steps: usize) -> Result<(), String> {
        self.spent.set(self.spent.get().saturating_add(steps));
        if self.spent.get() > MAX_STEPS {
            return Err(TOO_MUCH_WORK.to_owned());
        }
        Ok(())
    }
}
