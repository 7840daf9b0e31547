//! One program's policy: the fold that makes it, and what it can tell of where each value came from.

use std::cmp::Ordering;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use super::gate::{Admitted, Refusal};
use crate::core::policy::assignment::{Assignment, Effect, Rank};
use crate::core::policy::external::External;
use crate::core::policy::keys::{Key, Values};
use crate::core::policy::syntax::origin::Authority;
use crate::core::policy::syntax::statement::Statement;
use crate::core::registry::Api;

/// A desktop program does not follow the files' top-level choice onto a discrete card, which would
/// then never sleep.
#[derive(Clone, Debug)]
pub struct DesktopException {
    /// That choice, with nothing stronger on top.
    pub with_file_choice: Policy,
    /// What applies if that choice puts a discrete card first.
    pub fallback: Policy,
}

/// The policy for one program. It dereferences to the keys' values, as in `policy.limit`.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub values: Values,
    /// The external variables that nothing overrides.
    pub external: External,
    /// The Vulkan version that the program declares, if that is not the newest.
    pub api: Option<Api>,
    /// The variable with which the program chooses a GPU for itself.
    pub own_variable: Option<Arc<Statement>>,

    pub refusals: Vec<Refusal>,
    pub exception: Option<Box<DesktopException>>,
    /// What the policy of plain `vkpick list` is folded from, if positions are ever counted.
    pub(super) numbering: Option<(Vec<Admitted>, External)>,
    /// Weakest first.
    assignments: Vec<Admitted>,
    /// What has turned the layer off, where it is no assignment.
    disabled_by: Option<Arc<Statement>>,
}

impl Deref for Policy {
    type Target = Values;

    fn deref(&self) -> &Values {
        &self.values
    }
}

impl DerefMut for Policy {
    fn deref_mut(&mut self) -> &mut Values {
        &mut self.values
    }
}

impl From<Values> for Policy {
    fn from(values: Values) -> Self {
        Self {
            values,
            ..Self::default()
        }
    }
}

impl Policy {
    pub(super) fn fold(mut assignments: Vec<Admitted>, external: &External) -> Self {
        // Sorts by a cached `usize` all share their code, which keeps the library small.
        assignments.sort_by_cached_key(|assignment| assignment.rank as usize);
        let mut values = Values::default();
        for setting in assignments
            .iter()
            .filter_map(|assignment| assignment.setting())
        {
            values.merge(setting);
        }
        let mut policy = Self {
            assignments,
            ..Self::from(values)
        };
        policy.external = policy.without_overridden(external.clone());
        policy
    }

    /// Settles what other tools' variables may do: whether they beat `prefer`, and whether their limits
    /// hold. They lose where a stronger source sets the key, or where the gate has refused them.
    fn without_overridden(&self, mut external: External) -> External {
        let is_strongest = |key: Key| {
            let last = self.assignments(key).next_back();
            last.is_some_and(|last| last.rank == Rank::External)
        };
        external.beats_prefer = is_strongest(Key::Prefer);
        if !is_strongest(Key::Limit) {
            external.lift_limits();
        }
        external
            .job_allocations
            .retain(|allocation| match allocation.key {
                Key::FollowCuda => self.follow_cuda,
                _ => self.follow_visible,
            });
        external
    }

    /// A policy that changes nothing, for this reason.
    pub fn disabled_by(statement: Arc<Statement>) -> Self {
        let mut policy = Self {
            disabled_by: Some(statement),
            ..Self::default()
        };
        policy.passthrough = true;
        policy
    }

    /// The policy under which positions are counted.
    pub fn numbering(&self) -> Self {
        match &self.numbering {
            Some((assignments, external)) => Self::fold(assignments.clone(), external),
            None => self.clone(),
        }
    }

    /// The valid assignments to a key, weakest first.
    pub fn assignments(&self, key: Key) -> impl DoubleEndedIterator<Item = &Admitted> {
        let speaks =
            move |other: &&Admitted| other.key == key && !matches!(other.effect, Effect::Nothing);
        self.assignments.iter().filter(speaks)
    }

    /// The assignment that gave a key its value. Another tool's variable may yet take its place.
    pub fn winner(&self, key: Key) -> Option<&Admitted> {
        self.assignments(key)
            .rfind(|assignment| assignment.setting().is_some())
    }

    /// How the winner states it.
    pub fn statement(&self, key: Key) -> Arc<Statement> {
        match (self.winner(key), &self.disabled_by) {
            (Some(winner), _) => winner.statement.clone(),
            (None, Some(statement)) if key == Key::Passthrough => statement.clone(),
            (None, _) => Assignment::built_in(key, key.row().default, Rank::Default).statement,
        }
    }

    /// Every value that was set, but for the defaults, weakest first.
    pub fn statements(&self) -> impl Iterator<Item = &Arc<Statement>> {
        let is_stated =
            |other: &&Admitted| other.rank != Rank::Default && other.setting().is_some();
        self.assignments
            .iter()
            .filter(is_stated)
            .map(|assignment| &assignment.statement)
    }

    /// Compares the sources that gave two keys their values. A lock counts for more than any rank.
    pub fn compare_sources(&self, one: Key, other: Key) -> Ordering {
        let strength = |key: Key| {
            let winner = self.winner(key)?;
            Some((winner.is_locked, winner.rank, winner.statement.authority()))
        };
        strength(one).cmp(&strength(other))
    }

    pub fn is_locked(&self, key: Key) -> bool {
        self.winner(key).is_some_and(|winner| winner.is_locked)
    }

    /// Whether a file gives the key its value, and no lock holds it there.
    pub fn is_unlocked_in_a_file(&self, key: Key) -> bool {
        self.winner(key).is_some_and(|winner| {
            matches!(winner.rank, Rank::File | Rank::Section) && !winner.is_locked
        })
    }

    /// Whether a file, a variable or a flag sets the key.
    pub fn is_written(&self, key: Key) -> bool {
        self.assignments(key)
            .any(|assignment| assignment.rank.is_written())
    }

    /// Whether any source but the built-in one has asked for more than the log and the record.
    pub fn follows_any_rule(&self) -> bool {
        self.assignments.iter().any(|assignment| {
            assignment.statement.authority() > Authority::BuiltIn
                && !assignment.key.row().traits.is_harmless
        })
    }

    pub fn is_set_by_flag(&self, key: Key) -> bool {
        self.assignments(key)
            .any(|assignment| assignment.rank == Rank::Flag)
    }

    /// Whether a built-in section has emptied `avoid`. The software device is then shown, but only last.
    pub fn keeps_software_as_fallback(&self) -> bool {
        self.avoid.is_empty() && !self.is_written(Key::Avoid)
    }

    /// Passthrough that a user has set turns skipping off. The built-in one does not, since skipping keeps
    /// a program's list whole.
    pub fn skips_drivers(&self) -> bool {
        let is_hands_off =
            self.passthrough && self.statement(Key::Passthrough).authority() > Authority::BuiltIn;
        self.skip_drivers && !is_hands_off
    }
}

/// `None` if the files make no choice that a desktop program could ignore.
pub fn desktop_exception(admitted: &[Admitted], external: &External) -> Option<DesktopException> {
    if !admitted.iter().any(|other| is_general_choice(other)) {
        return None;
    }
    let fold_only = |is_wanted: fn(&Admitted) -> bool| {
        let wanted = admitted.iter().filter(|other| is_wanted(other));
        Policy::fold(wanted.cloned().collect(), external)
    };
    let mut with_file_choice = fold_only(counts_for_discrete_check);
    // The trial is about the files' choice, whichever GPU this launch asks for.
    with_file_choice.external.overrides.clear();
    Some(DesktopException {
        with_file_choice,
        fallback: fold_only(in_desktop_exception),
    })
}

/// Whether it is part of a choice for all programs, which a desktop program may ignore.
fn is_general_choice(assignment: &Assignment) -> bool {
    assignment.rank == Rank::File && assignment.key.row().traits.yields_on_desktop
}

/// The general choice with nothing stronger on top, to see whether it leads to a discrete card.
fn counts_for_discrete_check(admitted: &Admitted) -> bool {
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
