//! The headings under which the help and the man pages group flags and keys.

use vkpick::core::policy::Key;
use vkpick::core::policy::keys::{Affects, KEYS};

pub const OUTPUT: &str = "Output";
pub const PROGRAM: &str = "Which programs";
pub const CHOOSING: &str = "Choosing devices";
pub const STARTING: &str = "Starting the program";
pub const SAVING: &str = "Saving a choice";
pub const SAVED: &str = "Listing and removing choices";
pub const SCOPE: &str = "For whom";
pub const PLACES: &str = "Where the files go";

pub fn of_keys(affects: Affects) -> &'static str {
    match affects {
        Affects::Devices => CHOOSING,
        Affects::Drivers | Affects::Launch => STARTING,
        Affects::Requests => "Adding features",
        Affects::Capabilities => "Hiding features",
        Affects::Properties => "Capping what a device reports",
        Affects::Messages => "Messages",
        Affects::Everything => "Turning the policy off",
    }
}

/// Every key, in the order of the table within each heading.
pub fn keys_by_heading() -> Vec<(&'static str, Vec<Key>)> {
    let mut groups: Vec<(&str, Vec<Key>)> = Vec::new();
    for &key in KEYS {
        let heading = of_keys(key.row().affects);
        match groups.iter_mut().find(|(known, _)| *known == heading) {
            Some((_, keys)) => keys.push(key),
            None => groups.push((heading, vec![key])),
        }
    }
    groups
}
