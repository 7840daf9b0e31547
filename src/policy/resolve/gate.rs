//! The one gate through which an assignment enters a policy. Locks and passthrough act here.
//!
//! Say the site writes `limit = 1` and `lock = ["limit"]`, and a user writes `limit = 0`,
//! `insist = true` and `passthrough = true`. The lock refuses the user's `limit`. Their passthrough
//! cannot turn off a locked key either, so it turns off all the others, `insist` among them. What is
//! admitted is the site's `limit`, and values that do nothing. Two refusals say so.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use crate::policy::assignment::{Assignment, Effect, Entry, Rank};
use crate::policy::keys::{Key, Setting};
use crate::policy::locks::Locks;
use crate::policy::syntax::fault::Fault;
use crate::policy::syntax::origin::{Origin, Tier};
use crate::policy::syntax::statement::Statement;
use crate::text::joined;

/// An assignment that has passed the gate.
#[derive(Clone, Debug)]
pub struct Admitted {
    assignment: Arc<Assignment>,
    /// Whether its key is locked, so that no later rule may set it aside.
    pub is_locked: bool,
}

impl Deref for Admitted {
    type Target = Assignment;

    fn deref(&self) -> &Assignment {
        &self.assignment
    }
}

/// Something that was asked for in vain.
#[derive(Clone, Debug)]
pub enum Refusal {
    Locked {
        attempt: Arc<Assignment>,
        lock: Origin,
    },
    FlagBesideIdFilter(Arc<Statement>),
    FlagUnderPassthrough {
        flag: Arc<Statement>,
        passthrough: Arc<Statement>,
    },
    PassthroughUnderLocks(Arc<Statement>),
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Locked { attempt, lock } => {
                let (key, written) = (attempt.key, &attempt.as_written);
                let because = format!("has no effect, because `{key}` is locked ({lock})");
                match attempt.rank {
                    Rank::LoaderFilter => write!(
                        f,
                        "the loader's ID filters do not lift `{key}`, because it is locked ({lock})"
                    ),
                    Rank::Foreign => write!(f, "{}={} {because}", written.origin, written.value),
                    _ => write!(f, "{written} {because}"),
                }
            }
            Self::FlagBesideIdFilter(flag) => {
                write!(f, "{flag} has no effect beside the loader's ID filters")
            }
            Self::FlagUnderPassthrough { flag, passthrough } => {
                write!(f, "{flag} has no effect, because of {passthrough}")
            }
            Self::PassthroughUnderLocks(passthrough) => {
                write!(
                    f,
                    "{passthrough} does not turn off the keys that are locked"
                )
            }
        }
    }
}

#[derive(Default)]
pub struct Admission {
    pub admitted: Vec<Admitted>,
    pub refusals: Vec<Refusal>,
    /// The mistakes in the entries that no lock has refused.
    pub faults: Vec<Fault>,
}

/// Takes the entries that apply to a program: files, then sections, then variables.
pub fn admit(entries: &[&Entry], locks: &Locks) -> Admission {
    let mut admission = Admission::default();
    for entry in entries {
        match entry {
            Entry::Known(assignment) => admission.apply_locks(assignment, locks),
            Entry::Unknown(fault) => admission.faults.push(fault.clone()),
        }
    }
    admission.apply_passthrough(locks);
    admission
}

/// The lock that keeps an assignment out.
fn lock_against<'a>(assignment: &Assignment, locks: &'a Locks) -> Option<&'a Origin> {
    match assignment.rank {
        // It would change the default, which is the value of a locked key that the site does not set.
        Rank::BuiltInSection => locks.on(assignment.key),
        _ => locks.against(assignment.statement.tier(), assignment.key),
    }
}

fn turns_passthrough_on(assignment: &Assignment) -> bool {
    matches!(assignment.effect, Effect::Sets(Setting::Passthrough(true)))
}

impl Admission {
    /// The assignment that gives a key its value, among those that `counts` picks.
    fn strongest(&self, key: Key, counts: impl Fn(&Admitted) -> bool) -> Option<&Admitted> {
        let sets_it =
            |other: &&Admitted| other.key == key && other.setting().is_some() && counts(other);
        self.admitted
            .iter()
            .filter(sets_it)
            .max_by_key(|other| other.rank)
    }

    fn apply_locks(&mut self, assignment: &Arc<Assignment>, locks: &Locks) {
        if let Some(lock) = lock_against(assignment, locks) {
            if self.is_worth_a_word(assignment) {
                self.refusals.push(Refusal::Locked {
                    attempt: assignment.clone(),
                    lock: lock.clone(),
                });
            }
            return;
        }
        if assignment.rank == Rank::LoaderFilter
            && let Some(flag) = self.strongest(assignment.key, |other| other.rank == Rank::Flag)
        {
            self.refusals
                .push(Refusal::FlagBesideIdFilter(flag.statement.clone()));
        }
        self.faults.extend_from_slice(&assignment.faults);
        self.admitted.push(Admitted {
            assignment: assignment.clone(),
            is_locked: locks.on(assignment.key).is_some(),
        });
    }

    /// Whether someone has asked for something else than a locked key gives them.
    fn is_worth_a_word(&self, refused: &Assignment) -> bool {
        match refused.rank {
            Rank::BuiltInSection => false,
            Rank::Foreign => !matches!(refused.effect, Effect::Implies),
            Rank::LoaderFilter => true,
            _ => {
                // A variable's "1" is a file's 1.
                let text =
                    |statement: &Statement| joined(statement.value.items(), ",").replace('"', "");
                let in_force = self.strongest(refused.key, |other| other.rank <= refused.rank);
                in_force
                    .is_none_or(|in_force| text(&in_force.statement) != text(&refused.as_written))
            }
        }
    }

    fn apply_passthrough(&mut self, locks: &Locks) {
        let is_choice =
            |other: &&Admitted| other.rank == Rank::Flag && other.key.row().affects.is_a_choice();
        let choice = self
            .admitted
            .iter()
            .filter(is_choice)
            .min_by_key(|flag| flag.key)
            .cloned();
        if choice.is_some() && locks.on(Key::Passthrough).is_none() {
            self.admitted
                .retain(|other| other.rank != Rank::BuiltInPassthrough);
        }
        let passthrough = match self.strongest(Key::Passthrough, |_| true) {
            Some(strongest) if turns_passthrough_on(strongest) => strongest.statement.clone(),
            _ => return,
        };
        let by_the_site = self.strongest(Key::Passthrough, |other| {
            other.statement.tier() <= Tier::Site
        });
        let is_granted = by_the_site.is_some_and(|site| turns_passthrough_on(site));
        if !is_granted && !locks.is_empty() {
            self.turn_off_unlocked_keys(&passthrough.origin);
            self.refusals
                .push(Refusal::PassthroughUnderLocks(passthrough));
        } else if let Some(flag) = choice {
            let flag = flag.statement.clone();
            self.refusals
                .push(Refusal::FlagUnderPassthrough { flag, passthrough });
        }
    }

    /// What a user's passthrough comes to where the site has locks.
    fn turn_off_unlocked_keys(&mut self, passthrough: &Origin) {
        for mut admitted in std::mem::take(&mut self.admitted) {
            let traits = &admitted.key.row().traits;
            let is_ours = !matches!(admitted.rank, Rank::Foreign | Rank::LoaderFilter);
            if is_ours && !admitted.is_locked && !traits.is_harmless {
                if admitted.rank != Rank::Default {
                    continue;
                }
                if traits.off.is_some() {
                    admitted.assignment =
                        Assignment::turning_off(admitted.key, passthrough, Rank::Default).into();
                }
            }
            self.admitted.push(admitted);
        }
    }
}
