//! The other policies that a decision may need. Each is a filter over a program's assignments.

use super::gate::Admitted;
use crate::policy::assignment::{Assignment, Rank};

/// Whether it is part of a choice for all programs, which a desktop program may ignore.
pub fn is_general_choice(assignment: &Assignment) -> bool {
    assignment.rank == Rank::File && assignment.key.row().traits.yields_on_desktop
}

/// The general choice with nothing stronger on top, to see whether it leads to a discrete card.
pub fn in_desktop_trial(admitted: &Admitted) -> bool {
    admitted.rank < Rank::Section || !admitted.key.row().traits.yields_on_desktop
}

/// What a desktop program gets if it does.
pub fn in_desktop_exception(admitted: &Admitted) -> bool {
    admitted.is_locked || !is_general_choice(admitted)
}

/// Positions are counted without the variables and flags that may hold them.
pub fn in_numbering(assignment: &Assignment) -> bool {
    let is_variable = matches!(assignment.rank, Rank::Variable | Rank::Flag);
    !(is_variable && assignment.key.row().traits.takes_positions)
}
