//! What the gate turns away, and the sentence that says so.

use std::fmt;
use std::sync::Arc;

use crate::core::policy::assignment::{Assignment, Rank};
use crate::core::policy::syntax::origin::Origin;
use crate::core::policy::syntax::statement::Statement;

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
