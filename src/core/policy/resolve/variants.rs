//! The other policies that a decision may need. Each is a filter over a program's assignments.

use super::gate::Admitted;
use super::policy::{DesktopException, Policy};
use crate::core::policy::assignment::{Assignment, Rank};
use crate::core::policy::external::External;

/// `None` if the files make no choice that a desktop program could ignore.
pub fn desktop_exception(
    admitted: &[Admitted],
    external: &External,
    is_windowed: bool,
) -> Option<DesktopException> {
    if !admitted.iter().any(|other| is_general_choice(other)) {
        return None;
    }
    let fold_only = |is_wanted: fn(&Admitted) -> bool| {
        let wanted = admitted.iter().filter(|other| is_wanted(other));
        Policy::fold(wanted.cloned().collect(), external, is_windowed)
    };
    let mut trial = fold_only(in_desktop_trial);
    // The trial is about the files' choice, whichever GPU this launch asks for.
    trial.external.overrides.clear();
    Some(DesktopException {
        trial,
        instead: fold_only(in_desktop_exception),
    })
}

/// Whether it is part of a choice for all programs, which a desktop program may ignore.
fn is_general_choice(assignment: &Assignment) -> bool {
    assignment.rank == Rank::File && assignment.key.row().traits.yields_on_desktop
}

/// The general choice with nothing stronger on top, to see whether it leads to a discrete card.
fn in_desktop_trial(admitted: &Admitted) -> bool {
    admitted.rank < Rank::Section || !admitted.key.row().traits.yields_on_desktop
}

/// What a desktop program gets if it does.
fn in_desktop_exception(admitted: &Admitted) -> bool {
    admitted.is_locked || !is_general_choice(admitted)
}

/// Positions are counted without the variables and flags that may hold them.
pub fn in_numbering(assignment: &Assignment) -> bool {
    let is_variable = matches!(assignment.rank, Rank::Variable | Rank::Flag);
    !(is_variable && assignment.key.row().traits.takes_positions)
}
