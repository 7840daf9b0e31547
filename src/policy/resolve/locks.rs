//! The keys that a site keeps to itself.

use crate::policy::keys::Key;
use crate::policy::syntax::fault::{Fault, Origin, Source, Tier};
use crate::policy::syntax::value::{Value, normal_key};

pub(crate) const MISPLACED: &str =
    "`lock` is valid only at the top level of the site's files, such as /etc/vkpick/policy.toml";

#[derive(Clone, Debug, Default)]
pub struct Locks(Vec<(Key, Origin)>);

impl Locks {
    /// Locks add up.
    pub(crate) fn add(&mut self, value: &Value, source: &Source, faults: &mut Vec<Fault>) {
        for item in value.items() {
            let key = match source.tier() {
                Tier::Site => item.text().and_then(|name| {
                    Key::named(&normal_key(name)).map_err(|cause| item.mistake(cause))
                }),
                _ => Err(item.mistake(MISPLACED)),
            };
            match key {
                Ok(key) => self.0.push((key, source.at(item.line))),
                Err(mistake) => faults.push(mistake.within(source)),
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Where the key is locked.
    pub fn on(&self, key: Key) -> Option<&Origin> {
        self.0
            .iter()
            .find(|(locked, _)| *locked == key)
            .map(|(_, origin)| origin)
    }

    /// The same, unless this tier may set it all the same. To add to `deny` or `mask` only takes more away.
    pub fn against(&self, tier: Tier, key: Key) -> Option<&Origin> {
        self.on(key)
            .filter(|_| tier > Tier::Site && !matches!(key, Key::Deny | Key::Mask))
    }

    /// What to tell someone who has tried.
    pub fn refusal(attempt: &dyn std::fmt::Display, key: Key, lock: &Origin) -> String {
        format!("{attempt} has no effect, because `{key}` is locked ({lock})")
    }
}
