//! What `run` says about the policy. The keys `log` and `log_file` apply to it, as they do to the layer.

use vkpick::core::policy::{LogLevel, Policy};
use vkpick::system::log::Log;

use crate::diagnostic::Diagnostic;
use crate::output;

pub struct Messages {
    pub log: Log,
    has_file: bool,
}

impl Messages {
    pub fn new(policy: &Policy) -> Self {
        Self {
            log: Log::new(policy),
            has_file: !policy.log_file.is_empty(),
        }
    }

    pub fn warn(&self, diagnostic: Diagnostic) {
        if self.has_file {
            self.log.warn(format_args!("{diagnostic}"));
        } else if self.log.shows(LogLevel::Warn) {
            output::warn(&diagnostic.problem_if(true));
        }
    }
}
