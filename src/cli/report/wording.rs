//! Speaks of choices, not of keys. Only a rule that someone wrote by hand is named, with `~` for the home.

use vkpick::core::decide::Reason;
use vkpick::core::device::Device;
use vkpick::core::policy::{Key, Source};
use vkpick::system::{platform, settings};

use super::view::View;
use crate::context::Context;
use crate::diagnostic::Diagnostic;

pub const YOUR_CHOICE: &str = "your choice";

#[derive(Default)]
pub struct Wording {
    /// Whether every rule is given in full.
    is_verbose: bool,
}

impl Wording {
    pub fn new(_: &Context, is_verbose: bool) -> Self {
        Self { is_verbose }
    }

    pub fn is_saved(&self, origin: &impl ToString) -> bool {
        !self.is_verbose && origin.to_string().contains(settings::CHOICES)
    }

    pub fn with_tilde(&self, text: &str) -> String {
        let home = platform::expand_home("~/");
        if self.is_verbose || home.trim_matches('/').is_empty() {
            return text.to_owned();
        }
        text.replace(&format!("({home}"), "(~/")
            .replace(&format!(" {home}"), " ~/")
    }

    /// A sentence that may quote the rules of this view.
    pub fn sentence(&self, view: &View, text: &str) -> String {
        let mut text = text.to_owned();
        for rule in &view.policy.prefer {
            if self.is_saved(&rule.statement.origin) {
                text = text.replace(
                    &rule.statement.to_string(),
                    &format!("{YOUR_CHOICE} of {}", rule.statement.value),
                );
            }
        }
        for rule in view.policy.statements() {
            if self.is_saved(&rule.origin) {
                text = text.replace(&rule.to_string(), YOUR_CHOICE);
            }
        }
        self.with_tilde(&text)
    }

    pub fn diagnostic(&self, view: &View, diagnostic: &Diagnostic) -> Diagnostic {
        Diagnostic {
            cause: self.sentence(view, &diagnostic.cause),
            ..diagnostic.clone()
        }
    }

    /// `None` for a visible device.
    pub fn why_hidden(&self, view: &View, index: usize) -> Option<String> {
        let verdict = &view.decision.verdicts[index];
        let is_built_in = verdict.rule.origin.source == Source::BuiltIn && !self.is_verbose;
        Some(match verdict.hidden? {
            _ if self.is_saved(&verdict.rule.origin) => {
                format!("hidden, so that programs keep to {YOUR_CHOICE}")
            }
            Reason::Duplicate(kept) if is_built_in => format!(
                "hidden, as a second entry for {}",
                view.devices[kept].name()
            ),
            Reason::Avoided if is_built_in && view.devices[index].is_software() => {
                "hidden, as a software renderer".to_owned()
            }
            _ => self.sentence(
                view,
                &format!("hidden: {}", view.decision.reason(index, &view.devices)?),
            ),
        })
    }

    /// `None` unless someone has asked for this visible device.
    pub fn why_placed(&self, view: &View, index: usize) -> Option<String> {
        let rule = &view.decision.verdicts[index].rule;
        if self.is_saved(&rule.origin) {
            return Some(YOUR_CHOICE.to_owned());
        }
        let is_asked_for =
            rule.origin.source != Source::BuiltIn && rule.key != Key::Passthrough.name();
        (is_asked_for || self.is_verbose).then(|| self.with_tilde(&format!("placed by {rule}")))
    }
}
