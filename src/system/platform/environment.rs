//! An environment as a value, and the reading of the process's own.
//!
//! The layer reads every variable through here.
//! That lets it learn what a piece of work depends on. Drivers are chosen once, inside
//! `record_readings`. If the choice looked at HOME and DRI_PRIME, and the program later sets
//! DRI_PRIME, `Readings::still_hold` says no, and the choice is dropped. A change to any variable
//! that was not read cannot have changed the choice.

use std::ffi::OsString;
use std::process::Command;

use parking_lot::Mutex;

/// The variables of a program: this process's own with some changes, or all of another's.
#[derive(Clone, Default, PartialEq)]
pub struct Environment {
    /// In the order in which they were last made. `None` unsets a variable.
    changes: Vec<(String, Option<OsString>)>,
    /// Whether it has nothing but its changes.
    is_detached: bool,
}

/// This process's environment, as it is at each reading.
pub static OWN: Environment = Environment {
    changes: Vec::new(),
    is_detached: false,
};

impl Environment {
    /// One that has these variables and no others.
    pub fn detached(variables: &[(String, String)]) -> Self {
        let empty = Self {
            changes: Vec::new(),
            is_detached: true,
        };
        empty.with(variables)
    }

    pub fn with(&self, variables: &[(String, String)]) -> Self {
        let mut changed = self.clone();
        for (name, value) in variables {
            changed.set(name, value);
        }
        changed
    }

    fn change(&mut self, name: &str, value: Option<OsString>) {
        self.changes.retain(|(known, _)| known != name);
        self.changes.push((name.to_owned(), value));
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.change(name, Some(value.into()));
    }

    pub fn unset(&mut self, name: &str) {
        if self.has(name) {
            self.change(name, None);
        }
    }

    pub fn get_os(&self, name: &str) -> Option<OsString> {
        match self.changes.iter().find(|(known, _)| known == name) {
            Some((_, value)) => value.clone(),
            None if self.is_detached => None,
            None => variable(name),
        }
    }

    pub fn get(&self, name: &str) -> Option<String> {
        Some(self.get_os(name)?.to_string_lossy().into_owned())
    }

    pub fn non_empty(&self, name: &str) -> Option<String> {
        self.get(name).filter(|value| !value.is_empty())
    }

    pub fn has(&self, name: &str) -> bool {
        self.get_os(name).is_some()
    }

    /// The name and value of each such variable. On Windows names have no case, and come in capitals.
    pub fn starting_with(&self, prefix: &str) -> Vec<(String, String)> {
        let mut found = Vec::new();
        if !self.is_detached {
            found = variables_starting_with(prefix);
            found.retain(|(name, _)| self.changes.iter().all(|(changed, _)| changed != name));
        }
        for (name, value) in &self.changes {
            if let Some(value) = value
                && name.starts_with(prefix)
            {
                found.push((name.clone(), value.to_string_lossy().into_owned()));
            }
        }
        found
    }

    pub fn changes(&self) -> &[(String, Option<OsString>)] {
        &self.changes
    }

    /// Has a child process start with it.
    pub fn apply_to(&self, command: &mut Command) {
        if self.is_detached {
            command.env_clear();
        }
        for (name, value) in &self.changes {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
    }
}

/// One look at the environment, and what it found.
#[derive(PartialEq)]
enum Reading {
    Named {
        name: String,
        value: Option<OsString>,
    },
    StartingWith {
        prefix: String,
        found: Vec<(String, String)>,
    },
}

/// The variables that some work read, with the values that it saw.
#[derive(Default)]
pub struct Readings(Vec<Reading>);

/// `Some` while `record_readings` runs.
static RECORDING: Mutex<Option<Readings>> = Mutex::new(None);

pub fn variable(name: &str) -> Option<OsString> {
    let value = std::env::var_os(name);
    if let Some(readings) = RECORDING.lock().as_mut() {
        readings.add(Reading::Named {
            name: name.to_owned(),
            value: value.clone(),
        });
    }
    value
}

fn variables_starting_with(prefix: &str) -> Vec<(String, String)> {
    let found = scan(prefix);
    if let Some(readings) = RECORDING.lock().as_mut() {
        readings.add(Reading::StartingWith {
            prefix: prefix.to_owned(),
            found: found.clone(),
        });
    }
    found
}

/// Does some work, and tells which variables it read. Only one recording may run at a time.
/// What other threads read meanwhile is recorded too, which errs on the safe side.
pub fn record_readings<T>(work: impl FnOnce() -> T) -> (T, Readings) {
    *RECORDING.lock() = Some(Readings::default());
    let outcome = work();
    let readings = RECORDING.lock().take();
    (outcome, readings.unwrap_or_default())
}

impl Readings {
    fn add(&mut self, reading: Reading) {
        if !self.0.contains(&reading) {
            self.0.push(reading);
        }
    }

    /// Whether each reading would find the same now.
    pub fn still_hold(&self) -> bool {
        self.0.iter().all(|reading| match reading {
            Reading::Named { name, value } => std::env::var_os(name) == *value,
            Reading::StartingWith { prefix, found } => scan(prefix) == *found,
        })
    }
}

/// Reads the environment in place, as `getenv` does, and copies only what it finds.
#[cfg(unix)]
fn scan(prefix: &str) -> Vec<(String, String)> {
    use std::ffi::{CStr, c_char};

    unsafe extern "C" {
        static mut environ: *const *const c_char;
    }
    let mut found = Vec::new();
    // SAFETY: this only copies libc's pointer.
    let entries = unsafe { environ };
    if entries.is_null() {
        return found;
    }
    for index in 0.. {
        // SAFETY: the array ends in a null, at which the loop stops.
        let entry = unsafe { *entries.add(index) };
        if entry.is_null() {
            break;
        }
        // SAFETY: the entry is a C string, and no more of the prefix is read than its length.
        if unsafe { libc::strncmp(entry, prefix.as_ptr().cast(), prefix.len()) } != 0 {
            continue;
        }
        // SAFETY: the entry is a C string.
        let entry = unsafe { CStr::from_ptr(entry) }.to_string_lossy();
        if let Some((name, value)) = entry.split_once('=') {
            found.push((name.to_owned(), value.to_owned()));
        }
    }
    found
}

#[cfg(windows)]
fn scan(prefix: &str) -> Vec<(String, String)> {
    let mut found = Vec::new();
    for (name, value) in std::env::vars_os() {
        let name = name.to_string_lossy().to_uppercase();
        if name.starts_with(prefix) {
            found.push((name, value.to_string_lossy().into_owned()));
        }
    }
    found
}
