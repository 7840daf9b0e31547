//! Reads the policy's sources for the layer.
//!
//! Most programs make a query and then an instance, and both need the policy. The query leaves what
//! it has parsed, and the instance takes that over if no file has changed.

use std::path::PathBuf;

use parking_lot::Mutex;

use crate::core::policy::{Authority, Sources};
use crate::system::platform::{self, OWN};
use crate::system::settings;

/// All that parsing the files depends on.
#[derive(PartialEq)]
struct Fingerprint {
    files: Vec<(Authority, PathBuf)>,
    stamps: Vec<String>,
    home: String,
    named: Option<PathBuf>,
}

pub struct Loaded {
    pub sources: Sources,
    fingerprint: Fingerprint,
}

/// It is only ever tried, so that a child forked while it was held does not wait for ever.
static LEFT: Mutex<Option<Loaded>> = Mutex::new(None);

impl Fingerprint {
    fn take() -> Self {
        let files = settings::policy_files(&OWN);
        Self {
            stamps: files
                .iter()
                .map(|(_, path)| platform::stamp(path))
                .collect(),
            files,
            home: platform::expand_home("~/"),
            named: settings::named_policy(&OWN),
        }
    }
}

pub fn load() -> Loaded {
    let fingerprint = Fingerprint::take();
    let left = LEFT.try_lock().and_then(|mut left| left.take());
    if let Some(mut left) = left
        && left.fingerprint == fingerprint
    {
        left.sources.set_variables(settings::variables(&OWN));
        return left;
    }
    Loaded {
        sources: settings::load_from(
            &OWN,
            &fingerprint.files,
            settings::variables(&OWN),
            settings::source_of,
        ),
        fingerprint,
    }
}

impl Loaded {
    pub fn leave_for_the_instance(self) {
        if let Some(mut left) = LEFT.try_lock() {
            *left = Some(self);
        }
    }
}
