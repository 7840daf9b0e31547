//! A device's extension list, fetched only as far as the questions about it need.

use ash::vk;

use super::queries::Target;

/// The array lengths to try before asking for everything. For each whole list, loader 1.3.239 clears
/// 8 KiB per extension and compares every pair; a list that is cut short goes straight through.
const PREFIXES: [u32; 4] = [128, 160, 192, 224];

#[derive(Default)]
pub(super) struct Extensions {
    /// Each followed by a zero byte.
    names: Vec<u8>,
    attempts: usize,
    /// Set once there is nothing more to ask.
    outcome: Option<vk::Result>,
}

impl Extensions {
    fn fetch_more(&mut self, target: &Target) {
        let (names, result) = target.extensions(PREFIXES.get(self.attempts).copied());
        self.attempts += 1;
        self.names = names;
        self.outcome = Some(result).filter(|result| *result != vk::Result::INCOMPLETE);
    }

    fn known(&self) -> impl Iterator<Item = &[u8]> {
        self.names.split(|byte| *byte == 0).filter(|name| !name.is_empty())
    }

    pub fn contains(&mut self, target: &Target, name: &str) -> bool {
        while !self.known().any(|listed| listed.eq_ignore_ascii_case(name.as_bytes())) {
            if self.outcome.is_some() {
                return false;
            }
            self.fetch_more(target);
        }
        true
    }

    pub fn all(&mut self, target: &Target) -> Vec<String> {
        while self.outcome.is_none() {
            self.fetch_more(target);
        }
        self.known().map(|name| String::from_utf8_lossy(name).into_owned()).collect()
    }

    pub fn failure(&self) -> Option<vk::Result> {
        self.outcome?.result().err()
    }
}
