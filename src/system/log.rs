//! The layer's messages: on stderr or in the log file, each line starting with `vkpick: `.
//!
//! A message is a `tracing` event. Instances of one process may have different policies, yet they
//! share one subscriber, since a scoped one needs thread-locals, which are gone by `atexit`. So each
//! `Log` checks its own level, and its events carry its `file` as a field.

use std::fmt::{Arguments, Debug, Write};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Once;

use parking_lot::Mutex;
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use super::platform;
use crate::core::policy::{Key, LogLevel, Policy, PolicyError};
use crate::core::text::printable;

const MAX_ERRORS_SHOWN: usize = 20;
const MAX_REMEMBERED: usize = 1024;

static SUBSCRIBED: Once = Once::new();

/// One instance's level and destination.
#[derive(Clone, Debug, Default)]
pub struct Log {
    level: LogLevel,
    file: String,
    /// Whether someone has set either.
    is_asked_for: bool,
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
            is_asked_for: !file.is_empty() || policy.is_written(Key::Log),
            file,
        }
    }

    /// The log for a message that no rule of the user's has caused. It is silent if stderr is a regular
    /// file, since a program that was started without one may have opened its data there.
    pub fn unprompted(&self) -> Self {
        let mut log = self.clone();
        if !self.is_asked_for && platform::is_stderr_a_file() {
            log.level = LogLevel::Off;
        }
        log
    }

    pub fn prompted_if(&self, is_by_rule: bool) -> Self {
        if is_by_rule {
            self.clone()
        } else {
            self.unprompted()
        }
    }

    pub fn shows(&self, level: LogLevel) -> bool {
        self.level >= level
    }

    /// Said once in a process.
    pub fn error(&self, message: Arguments<'_>) {
        if self.starts_for(LogLevel::Error) {
            tracing::error!(file = %self.file, "{message}");
        }
    }

    /// Said once in a process.
    pub fn warn(&self, message: Arguments<'_>) {
        if self.starts_for(LogLevel::Warn) {
            tracing::warn!(file = %self.file, "{message}");
        }
    }

    pub fn info(&self, message: Arguments<'_>) {
        if self.starts_for(LogLevel::Info) {
            tracing::info!(file = %self.file, "{message}");
        }
    }

    pub fn debug(&self, message: Arguments<'_>) {
        if self.starts_for(LogLevel::Debug) {
            tracing::debug!(file = %self.file, "{message}");
        }
    }

    /// Writes one line whatever the level.
    pub fn line(&self, text: &str) {
        SUBSCRIBED.call_once(subscribe);
        tracing::info!(file = %self.file, "{text}");
    }

    pub fn errors(&self, errors: &[PolicyError]) {
        for error in errors.iter().take(MAX_ERRORS_SHOWN) {
            self.error(format_args!("{error}"));
        }
        if errors.len() > MAX_ERRORS_SHOWN {
            let more = errors.len() - MAX_ERRORS_SHOWN;
            self.error(format_args!("and {more} more; see `vkpick check`"));
        }
    }

    /// Whether the level is shown. The first message that is sets the subscriber up, so a quiet run pays nothing.
    fn starts_for(&self, level: LogLevel) -> bool {
        if self.shows(level) {
            SUBSCRIBED.call_once(subscribe);
        }
        self.shows(level)
    }
}

/// The subscriber is this library's own, apart from any that a Rust program has.
fn subscribe() {
    // The layer that is added last is asked first.
    let subscriber = tracing_subscriber::registry()
        .with(Writer)
        .with(SaidOnce::default());
    let _ = tracing::subscriber::set_global_default(subscriber);
}

/// The text of one field, which is empty if the event lacks it. No other field is formatted.
fn field_of(event: &Event<'_>, name: &str) -> String {
    let mut text = String::new();
    event.record(&mut |field: &Field, value: &dyn Debug| {
        if field.name() == name {
            let _ = write!(text, "{value:?}");
        }
    });
    text
}

/// Stops a repeated error or warning. Programs make several instances, and enumerate often.
#[derive(Default)]
struct SaidOnce {
    hashes: Mutex<Vec<u64>>,
}

impl<S: Subscriber> Layer<S> for SaidOnce {
    fn event_enabled(&self, event: &Event<'_>, _: Context<'_, S>) -> bool {
        if !matches!(*event.metadata().level(), Level::ERROR | Level::WARN) {
            return true;
        }
        let mut hasher = DefaultHasher::new();
        field_of(event, "message").hash(&mut hasher);
        field_of(event, "file").hash(&mut hasher);
        let hash = hasher.finish();

        let mut hashes = self.hashes.lock();
        if hashes.contains(&hash) {
            return false;
        }
        if hashes.len() < MAX_REMEMBERED {
            hashes.push(hash);
        }
        true
    }
}

/// In place of the `fmt` layer, which panics in an `atexit` handler and on an unwritable stderr.
struct Writer;

impl<S: Subscriber> Layer<S> for Writer {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let line = format!("vkpick: {}\n", printable(&field_of(event, "message")));
        let file = with_process_id(field_of(event, "file"));
        if file.is_empty() {
            platform::write_to_stderr(line.as_bytes());
        } else if let Err(error) = platform::append_to_file(&file, line.as_bytes()) {
            complain_once(&file, &error);
            platform::write_to_stderr(line.as_bytes());
        }
    }
}

/// Fills in `%p` at each write, since a child of `fork` keeps its parent's instance.
fn with_process_id(file: String) -> String {
    if !file.contains("%p") {
        return file;
    }
    file.replace("%p", &std::process::id().to_string())
}

fn complain_once(file: &str, error: &std::io::Error) {
    static COMPLAINED: Once = Once::new();
    COMPLAINED.call_once(|| {
        let file = printable(file);
        let complaint = format!("vkpick: cannot write log_file {file}: {error}\n");
        platform::write_to_stderr(complaint.as_bytes());
    });
}
