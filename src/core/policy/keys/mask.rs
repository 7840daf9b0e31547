//! The items of the `mask` key.

use std::sync::Arc;

use crate::core::policy::selector::Selector;
use crate::core::policy::syntax::error::{Cause, ValueError};
use crate::core::policy::syntax::pattern::Pattern;
use crate::core::policy::syntax::statement::Statement;
use crate::core::policy::syntax::value::Value;
use crate::core::policy::syntax::words;
use crate::core::registry::{Extension, Level};
use crate::core::text::strip_prefix_in_any_case;

pub const POINTER_TO_DENY: &str = "`mask` takes extensions and features, and `deny` hides a device";

#[derive(Clone, Debug)]
pub enum Masked {
    /// It may be newer than the registry.
    Extensions(Pattern),
    Features(Vec<&'static str>),
}

#[derive(Clone, Debug)]
pub struct MaskRule {
    pub what: Masked,
    pub statement: Arc<Statement>,
}

impl Masked {
    pub(crate) fn parse(value: &Value) -> Result<Self, ValueError> {
        let for_a_device = || {
            value.error(format!(
                "{value} is no extension or feature; {POINTER_TO_DENY}"
            ))
        };
        let text = value.text().map_err(|_| for_a_device())?;
        if let Some(extension) = Extension::named(text)
            && extension.level == Level::Instance
        {
            return Err(value.error(format!(
                "{} is an instance extension, which cannot be masked; \
                 if only a hidden driver has it, `skip_drivers` removes it",
                extension.name()
            )));
        }
        if text.starts_with(['*', '?']) || strip_prefix_in_any_case(text, "VK").is_some() {
            return Ok(Self::Extensions(Pattern::whole(text)));
        }
        words::features(value).map(Self::Features).map_err(|error| {
            if could_be_a_misspelt_feature(value, text) {
                Cause::Advised(error.cause.into(), POINTER_TO_DENY).at(error.line)
            } else {
                for_a_device()
            }
        })
    }
}

/// One word that means nothing as a selector either, except as a part of some name.
fn could_be_a_misspelt_feature(value: &Value, text: &str) -> bool {
    let Ok(Selector::Any(parts)) = Selector::parse(value, |_| None) else {
        return false;
    };
    text.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && matches!(parts[..], [Selector::Name(_)])
}
