//! The one form of whatever the command has to remark on: a kind, a severity, a cause and a cure.

use std::fmt;

use serde::Serialize;

/// What a diagnostic is about. Code and scripts go by this, and never by its sentences.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    // The policy and the choices.
    PolicyError,
    IneffectiveRule,
    AllHidden,
    AbsentGpu,
    UnknownProgram,
    OtherPolicy,
    Override,
    Exception,
    ProgramVariable,
    OtherApi,
    // Whether a program gets our layer.
    NotInstalled,
    Disabled,
    OptIn,
    Sandbox,
    Bitness,
    Elevated,
    LoaderSettings,
    StaleInstall,
    Untried,
    // Other layers.
    BelowMesa,
    OtherLayer,
    FaultyLayer,
    ListDiffers,
    // The loader and the drivers.
    NoLoader,
    NoDevice,
    MissingGpu,
    NoDriver,
    BrokenDriver,
    DuplicateManifest,
    DriverLeftOut,
    MissingLibrary,
    NoPermission,
    NotPassedIn,
    DriverGivesNoDevice,
    WrongKernelDriver,
    NoGraphicsCapability,
    Mig,
    SkipDrivers,
    // Installing and uninstalling.
    FileKept,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// It may well be meant.
    Note,
    Problem,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub kind: Kind,
    pub severity: Severity,
    pub cause: String,
    pub cure: Option<String>,
}

impl Kind {
    pub fn problem(self, cause: impl ToString) -> Diagnostic {
        Diagnostic {
            kind: self,
            severity: Severity::Problem,
            cause: cause.to_string(),
            cure: None,
        }
    }

    pub fn note(self, cause: impl ToString) -> Diagnostic {
        self.problem(cause).problem_if(false)
    }
}

impl Diagnostic {
    pub fn cure(self, cure: impl ToString) -> Self {
        Self {
            cure: Some(cure.to_string()),
            ..self
        }
    }

    /// Adds what the cause means for the task at hand.
    pub fn so(self, consequence: &str) -> Self {
        Self {
            cause: format!("{}, so {consequence}", self.cause),
            ..self
        }
    }

    /// Makes it a problem, or else a note.
    pub fn problem_if(self, is_problem: bool) -> Self {
        let severity = if is_problem {
            Severity::Problem
        } else {
            Severity::Note
        };
        Self { severity, ..self }
    }

    pub fn is_problem(&self) -> bool {
        self.severity == Severity::Problem
    }
}

/// On one line.
impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)?;
        match &self.cure {
            Some(cure) => write!(f, "; {cure}"),
            None => Ok(()),
        }
    }
}
