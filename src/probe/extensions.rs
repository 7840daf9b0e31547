//! A device's extension list, fetched only as far as the questions about it need.

use ash::vk;

use super::queries::Target;
use crate::ffi::bytes_of;

/// The array lengths to try before asking for everything. For each whole list, loader 1.3.239 clears
/// 8 KiB per extension and compares every pair; a list that is cut short goes straight through.
const PREFIXES: [u32; 4] = [128, 160, 192, 224];

#[derive(Default)]
pub(super) struct Extensions {
    /// Each after a byte that gives its length.
    names: Vec<u8>,
    attempts: usize,
    /// Set once there is nothing more to ask.
    outcome: Option<vk::Result>,
}

impl Extensions {
    fn fetch_more(&mut self, target: &Target) {
        let (listed, result) = target.extensions(PREFIXES.get(self.attempts).copied());
        self.attempts += 1;
        let names = || listed.iter().map(|it| bytes_of(&it.extension_name[..u8::MAX.into()]));
        self.names = Vec::with_capacity(names().map(|name| name.len() + 1).sum());
        for name in names() {
            self.names.push(name.len() as u8);
            self.names.extend_from_slice(name);
        }
        self.outcome = Some(result).filter(|result| *result != vk::Result::INCOMPLETE);
    }

    fn known(&self) -> impl Iterator<Item = &[u8]> {
        let mut rest = &self.names[..];
        std::iter::from_fn(move || {
            let length = *rest.split_off_first()?;
            rest.split_off(..usize::from(length))
        })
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
