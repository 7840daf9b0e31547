//! The layer's messages: on stderr or in the log file, each line starting with `vkpick: `.

use std::fmt::{Arguments, Debug, Write};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Once;

use parking_lot::Mutex;
use tracing::field::{Field, Visit};
use tracing::{Event, Subscriber};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::platform;
use crate::policy::{Fault, LogLevel, Policy};
use crate::text::printable;

const MAX_FAULTS_SHOWN: usize = 20;
const MAX_REMEMBERED: usize = 1024;

/// Hashes of the errors and warnings so far. Programs make several instances, and enumerate often.
static SAID: Mutex<Vec<u64>> = Mutex::new(Vec::new());

/// One instance's level and destination.
#[derive(Debug, Default)]
pub struct Log {
    level: LogLevel,
    file: String,
}

impl Log {
    pub fn new(policy: &Policy) -> Self {
        let file = if policy.log_file.is_empty() || !platform::may_write_log() {
            String::new()
        } else {
            platform::expand_home(&policy.log_file)
        };
        Self {
            level: policy.log,
            file,
        }
    }

    pub fn shows(&self, level: LogLevel) -> bool {
        self.level >= level
    }

    /// Said once in a process.
    pub fn error(&self, message: Arguments<'_>) {
        self.once(LogLevel::Error, message);
    }

    /// Said once in a process.
    pub fn warn(&self, message: Arguments<'_>) {
        self.once(LogLevel::Warn, message);
    }

    pub fn info(&self, message: Arguments<'_>) {
        if self.shows(LogLevel::Info) {
            self.line(&message.to_string());
        }
    }

    pub fn debug(&self, message: Arguments<'_>) {
        if self.shows(LogLevel::Debug) {
            self.line(&message.to_string());
        }
    }

    pub fn faults(&self, faults: &[Fault]) {
        faults
            .iter()
            .take(MAX_FAULTS_SHOWN)
            .for_each(|fault| self.error(format_args!("{fault}")));
        if faults.len() > MAX_FAULTS_SHOWN {
            self.error(format_args!(
                "and {} more; see `vkpick check`",
                faults.len() - MAX_FAULTS_SHOWN
            ));
        }
    }

    fn once(&self, level: LogLevel, message: Arguments<'_>) {
        if !self.shows(level) {
            return;
        }
        let text = message.to_string();
        let mut hasher = DefaultHasher::new();
        (&text, &self.file).hash(&mut hasher);
        let mut said = SAID.lock();
        if said.contains(&hasher.finish()) {
            return;
        }
        if said.len() < MAX_REMEMBERED {
            said.push(hasher.finish());
        }
        drop(said);
        self.line(&text);
    }

    /// Writes one line whatever the level.
    pub fn line(&self, text: &str) {
        // On first use, so that a quiet run pays nothing. The subscriber is this library's own,
        // apart from any that a Rust program has.
        static SUBSCRIBE: Once = Once::new();
        SUBSCRIBE.call_once(|| {
            drop(tracing::subscriber::set_global_default(
                tracing_subscriber::registry().with(Writer),
            ))
        });
        // Only now, since a child of `fork` keeps its parent's instance.
        let file = self
            .file
            .contains("%p")
            .then(|| self.file.replace("%p", &std::process::id().to_string()));
        tracing::info!(file = file.as_ref().unwrap_or(&self.file), "{text}");
    }
}

/// In place of the `fmt` layer, which panics in an `atexit` handler and on an unwritable stderr.
struct Writer;

#[derive(Default)]
struct Fields {
    file: String,
    message: String,
}

impl Visit for Fields {
    fn record_str(&mut self, _: &Field, file: &str) {
        file.clone_into(&mut self.file);
    }

    fn record_debug(&mut self, _: &Field, message: &dyn Debug) {
        let _ = write!(self.message, "{message:?}");
    }
}

impl<S: Subscriber> Layer<S> for Writer {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut fields = Fields::default();
        event.record(&mut fields);
        let line = format!("vkpick: {}\n", printable(&fields.message));
        if !fields.file.is_empty() {
            let Err(error) = platform::append_to_file(&fields.file, line.as_bytes()) else {
                return;
            };
            static COMPLAIN: Once = Once::new();
            let complaint = format!(
                "vkpick: cannot write log_file {}: {error}\n",
                printable(&fields.file)
            );
            COMPLAIN.call_once(|| platform::write_to_stderr(complaint.as_bytes()));
        }
        platform::write_to_stderr(line.as_bytes());
    }
}
