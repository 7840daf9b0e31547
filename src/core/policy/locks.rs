//! The keys that a site keeps to itself. `resolve::gate` applies them.

use super::keys::Key;
use super::syntax::error::{PolicyError, ValueError};
use super::syntax::origin::{Authority, Origin, Source};
use super::syntax::value::{Value, normal_key};

#[derive(Clone, Debug, Default)]
pub struct Locks(Vec<(Key, Origin)>);

fn locked_key(item: &Value, source: &Source) -> Result<Key, ValueError> {
    if source.authority() != Authority::Site {
        return Err(item.error(Key::MISPLACED_LOCK));
    }
    Key::named(&normal_key(item.text()?)).map_err(|cause| item.error(cause))
}

impl Locks {
    /// Locks add up.
    pub(crate) fn add(&mut self, value: &Value, source: &Source, errors: &mut Vec<PolicyError>) {
        for item in value.items() {
            match locked_key(item, source) {
                Ok(key) => self.0.push((key, source.at(item.line))),
                Err(error) => errors.push(error.within(source)),
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Where the key is locked.
    pub fn on(&self, key: Key) -> Option<&Origin> {
        let (_, origin) = self.0.iter().find(|(locked, _)| *locked == key)?;
        Some(origin)
    }

    /// The same, unless this authority may set it all the same.
    pub fn against(&self, authority: Authority, key: Key) -> Option<&Origin> {
        if authority <= Authority::Site || key.row().traits.grows_under_lock {
            return None;
        }
        self.on(key)
    }
}
