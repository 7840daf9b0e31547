//! What a policy may ask of its surroundings: variables, and the machine where a rule calls for it.

use std::sync::Arc;

use crate::core::device::ids::{Node, RocmGpu};

/// Other tools' variables are asked for by name. A copy of the whole environment would cost time,
/// and would race with a thread of the program that changes it.
#[derive(Clone)]
pub struct Variables {
    /// All of ours, and any others that are to replace the process's.
    given: Vec<(String, String)>,
    outside: Arc<Ask>,
}

type Ask = dyn Fn(&str) -> Option<String> + Send + Sync;

impl Default for Variables {
    fn default() -> Self {
        Self::lazy(|_| None)
    }
}

impl Variables {
    pub const PREFIX: &str = "VKPICK_";

    /// Names the keys that came from flags of `vkpick run`, and not from a login's environment.
    pub const FLAGS: &str = "VKPICK_FLAGS";

    pub fn lazy(outside: impl Fn(&str) -> Option<String> + Send + Sync + 'static) -> Self {
        Self {
            given: Vec::new(),
            outside: Arc::new(outside),
        }
    }

    pub fn with(mut self, variables: impl IntoIterator<Item = (String, String)>) -> Self {
        for (name, value) in variables {
            self.given.retain(|(known, _)| *known != name);
            self.given.push((name, value));
        }
        self
    }

    pub fn get(&self, name: &str) -> Option<String> {
        let given = self.given.iter().find(|(known, _)| known == name);
        given
            .map(|(_, value)| value.clone())
            .or_else(|| (self.outside)(name))
    }

    /// The variable that holds what a switch of the command's has set another to, and after a colon what that
    /// was before. The colon is missing if it was unset.
    pub fn marker_of(name: &str) -> String {
        format!("{}SET_{name}", Self::PREFIX)
    }

    /// A variable's value before any switch. One that someone has changed since then stays.
    pub fn original(&self, name: &str) -> Option<String> {
        let Some(marker) = self.get(&Self::marker_of(name)) else {
            return self.get(name);
        };
        let (ours, original) = match marker.split_once(':') {
            Some((ours, original)) => (ours, Some(original)),
            None => (&*marker, None),
        };
        // A switch may unset a variable, but never empties one.
        if self.get(name).as_deref() != Some(ours).filter(|ours| !ours.is_empty()) {
            return self.get(name);
        }
        original.map(str::to_owned)
    }

    pub(super) fn before_any_switch(self) -> Self {
        Self::lazy(move |name| self.original(name))
    }

    /// Whether the variable for the key of this name came from a flag.
    pub(super) fn is_flag(&self, key: &str) -> bool {
        self.get(Self::FLAGS)
            .is_some_and(|flags| flags.split(',').any(|flag| flag == key))
    }

    /// The name, the name without its prefix, and the value of each variable of ours.
    pub(super) fn ours(&self) -> impl Iterator<Item = (&str, &str, &str)> {
        self.given
            .iter()
            .filter_map(|(name, value)| Some((&**name, name.strip_prefix(Self::PREFIX)?, &**value)))
    }
}

/// Finds the DRM node that a path stands for.
pub type FindNode = fn(&str) -> Option<Node>;

#[derive(Clone, Copy)]
pub struct Lookups {
    pub find_node: FindNode,
    /// Replaces a leading `~/`, and does not touch the disk.
    pub expand_home: fn(&str) -> String,
    /// In ROCm's order; `None` if the kernel does not say.
    pub rocm_gpus: fn() -> Option<Vec<RocmGpu>>,
    pub has_amd_layer: fn() -> bool,
}

/// With no file system.
impl Default for Lookups {
    fn default() -> Self {
        Self {
            find_node: |_| None,
            expand_home: str::to_owned,
            rocm_gpus: || None,
            has_amd_layer: || false,
        }
    }
}
