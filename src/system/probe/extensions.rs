//! A device's extension list, fetched only as far as the questions about it need.

use std::sync::atomic::{AtomicUsize, Ordering};

use ash::vk;

use super::target::PhysicalDevice;
use crate::core::registry::Api;
use crate::system::ffi::bytes_of;

/// The array lengths to try before asking for everything. For each whole list, loader 1.3.239 clears
/// 8 KiB per extension and compares every pair; a list that is cut short goes straight through.
const PREFIXES: [u32; 4] = [128, 160, 192, 224];
const USUAL_LIST_BYTES: usize = 6000;

/// The attempt at which a name was last found. Identical GPUs have it at the same place, so they start there.
static LUCKY_ATTEMPT: AtomicUsize = AtomicUsize::new(0);

#[derive(Default)]
pub(super) struct Extensions {
    /// Each after a byte that gives its length.
    names: Vec<u8>,
    attempts: usize,
    /// Set once there is nothing more to ask.
    outcome: Option<vk::Result>,
}

impl Extensions {
    /// A driver of Vulkan 1.4 lists so many that the shortest prefix is of no use.
    pub fn of(api: Api) -> Self {
        Self {
            attempts: usize::from(api >= Api(1, 4)),
            ..Self::default()
        }
    }

    fn fetch_more(&mut self, physical: &PhysicalDevice) {
        self.attempts = self.attempts.max(LUCKY_ATTEMPT.load(Ordering::Relaxed));
        // The room comes first, so that each attempt's array can take the pages of the one before.
        self.names.clear();
        self.names.reserve(USUAL_LIST_BYTES);
        let (listed, result) = physical.extensions(PREFIXES.get(self.attempts).copied());
        self.attempts += 1;
        for extension in &listed {
            let name = bytes_of(&extension.extension_name[..u8::MAX.into()]);
            self.names.push(name.len() as u8);
            self.names.extend_from_slice(name);
        }
        if result != vk::Result::INCOMPLETE {
            self.outcome = Some(result);
        }
    }

    /// The names fetched so far.
    fn known(&self) -> impl Iterator<Item = &[u8]> {
        let mut rest = &self.names[..];
        std::iter::from_fn(move || {
            let (length, after_length) = rest.split_first()?;
            let (name, after_name) = after_length.split_at_checked(usize::from(*length))?;
            rest = after_name;
            Some(name)
        })
    }

    /// This search is most of what an identical GPU costs.
    fn is_known(&self, name: &[u8]) -> bool {
        let Some(last) = name.last() else {
            return false;
        };
        for known in self.known() {
            // Names start alike, so the last letter is the quickest to differ.
            let may_match =
                known.len() == name.len() && last.eq_ignore_ascii_case(&known[known.len() - 1]);
            if may_match && known.eq_ignore_ascii_case(name) {
                return true;
            }
        }
        false
    }

    pub fn contains(&mut self, physical: &PhysicalDevice, name: &str) -> bool {
        let attempts_before = self.attempts;
        while !self.is_known(name.as_bytes()) {
            if self.outcome.is_some() {
                return false;
            }
            self.fetch_more(physical);
        }
        let has_fetched = self.attempts > attempts_before;
        if has_fetched && self.attempts <= PREFIXES.len() {
            LUCKY_ATTEMPT.store(self.attempts - 1, Ordering::Relaxed);
        }
        true
    }

    /// Frees a part of the list, which is cheap to fetch again, so that the next device takes its pages.
    pub fn forget_a_part(&mut self) {
        if self.outcome.is_none() {
            *self = Self::default();
        }
    }

    pub fn all(&mut self, physical: &PhysicalDevice) -> Vec<String> {
        while self.outcome.is_none() {
            self.fetch_more(physical);
        }
        self.known()
            .map(|name| String::from_utf8_lossy(name).into_owned())
            .collect()
    }

    /// The error of a call made so far.
    pub fn failure(&self) -> Option<vk::Result> {
        self.outcome?.result().err()
    }
}
