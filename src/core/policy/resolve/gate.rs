//! The one gate through which an assignment enters a policy. Locks and passthrough act here.
//!
//! Say the site writes `limit = 1` and `lock = ["limit"]`, and a user writes `limit = 0`,
//! `insist = true` and `passthrough = true`. The lock refuses the user's `limit`. Their passthrough
//! cannot turn off a locked key either, so it turns off all the others, `insist` among them. What is
//! admitted is the site's `limit`, and values that do nothing. Two refusals say so.
//!
//! Two rules that drop a file's assignments spare the locked ones: `Sources::replace_files_by`, and the
//! desktop exception. `decide::limit` spares a locked `limit` too. Under `VKPICK_DISABLE` there is no policy, and so no lock.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use crate::core::policy::assignment::{Assignment, Effect, Entry, Rank};
use crate::core::policy::keys::{Key, Setting};
use crate::core::policy::locks::Locks;
use crate::core::policy::syntax::error::PolicyError;
use crate::core::policy::syntax::origin::{Authority, Origin};
use crate::core::policy::syntax::statement::Statement;
use crate::core::text::joined;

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

#[derive(Default)]
pub struct Admission {
    pub admitted: Vec<Admitted>,
    pub refusals: Vec<Refusal>,
    /// The errors in the entries that no lock has refused.
    pub errors: Vec<PolicyError>,
}

/// Takes the entries that apply to a program: files, then sections, then variables.
pub fn admit(entries: &[&Entry], locks: &Locks) -> Admission {
    let mut admission = Admission::default();
    for entry in entries {
        match entry {
            Entry::Known(assignment) => admission.apply_locks(assignment, locks),
            Entry::Unknown(error) => admission.errors.push(error.clone()),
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
        _ => locks.against(assignment.statement.authority(), assignment.key),
    }
}

/// A variable's "1" is a file's 1.
fn is_same_value(one: &Statement, other: &Statement) -> bool {
    let text = |statement: &Statement| joined(statement.value.items(), ",").replace('"', "");
    text(one) == text(other)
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
            if self.should_warn(assignment) {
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
        self.errors.extend_from_slice(&assignment.errors);
        self.admitted.push(Admitted {
            assignment: assignment.clone(),
            is_locked: locks.on(assignment.key).is_some(),
        });
    }

    /// Whether someone has asked for something else than a locked key gives them.
    fn should_warn(&self, refused: &Assignment) -> bool {
        match refused.rank {
            Rank::BuiltInSection => false,
            Rank::External => !matches!(refused.effect, Effect::ImpliedOverride),
            Rank::LoaderFilter => true,
            // The site's sources of this rank and below have all passed the gate by now.
            _ => match self.strongest(refused.key, |other| other.rank <= refused.rank) {
                Some(in_force) => !is_same_value(&in_force.statement, &refused.as_written),
                None => true,
            },
        }
    }

    fn apply_passthrough(&mut self, locks: &Locks) {
        let flag = self.flag_that_chooses();
        if flag.is_some() {
            self.lift_built_in_passthrough(locks);
        }
        let Some(passthrough) = self.passthrough_by(Authority::Variable) else {
            return;
        };
        if !self.may_turn_off_every_key(locks) {
            self.turn_off_unlocked_keys(&passthrough.origin);
            self.refusals
                .push(Refusal::PassthroughUnderLocks(passthrough));
            return;
        }
        if let Some(flag) = flag {
            self.refusals
                .push(Refusal::FlagUnderPassthrough { flag, passthrough });
        }
    }

    /// A flag that chooses devices does this. A passthrough that someone has written stays.
    fn lift_built_in_passthrough(&mut self, locks: &Locks) {
        if locks.on(Key::Passthrough).is_none() {
            self.admitted
                .retain(|other| other.rank != Rank::BuiltInPassthrough);
        }
    }

    /// Only the site's own passthrough may turn its locked keys off.
    fn may_turn_off_every_key(&self, locks: &Locks) -> bool {
        locks.is_empty() || self.passthrough_by(Authority::Site).is_some()
    }

    /// The first flag of `vkpick run` that chooses devices, or changes what they offer.
    fn flag_that_chooses(&self) -> Option<Arc<Statement>> {
        let chooses =
            |other: &&Admitted| other.rank == Rank::Flag && other.key.row().affects.is_a_choice();
        let first = self
            .admitted
            .iter()
            .filter(chooses)
            .min_by_key(|flag| flag.key)?;
        Some(first.statement.clone())
    }

    /// What turns passthrough on, if only the sources up to this authority are heard.
    fn passthrough_by(&self, authority: Authority) -> Option<Arc<Statement>> {
        let strongest = self.strongest(Key::Passthrough, |other| {
            other.statement.authority() <= authority
        })?;
        turns_passthrough_on(strongest).then(|| strongest.statement.clone())
    }

    /// What a user's passthrough comes to where the site has locks.
    fn turn_off_unlocked_keys(&mut self, passthrough: &Origin) {
        let is_spared = |admitted: &Admitted| {
            let is_another_tools = matches!(admitted.rank, Rank::External | Rank::LoaderFilter);
            admitted.is_locked || admitted.key.row().traits.is_harmless || is_another_tools
        };
        // Each of the other keys goes back to its default.
        self.admitted
            .retain(|admitted| is_spared(admitted) || admitted.rank == Rank::Default);
        // Some defaults do something, so they must give way too.
        for default in &mut self.admitted {
            if !is_spared(default) && default.key.row().traits.off.is_some() {
                default.assignment =
                    Assignment::turning_off(default.key, passthrough, Rank::Default).into();
            }
        }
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
                    Rank::External => write!(f, "{}={} {because}", written.origin, written.value),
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
