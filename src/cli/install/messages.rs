//! What `install` and `uninstall` both say.

use std::io::{self, ErrorKind};
use std::path::Path;

use anyhow::anyhow;
use vkpick::system::platform::tooling;

use super::location::Location;

pub const NOT_OURS: &str = "a package owns it, or it is not as vkpick wrote it";

pub fn with_advice(location: &Location, error: anyhow::Error) -> anyhow::Error {
    let is_denied = error
        .downcast_ref::<io::Error>()
        .is_some_and(|cause| cause.kind() == ErrorKind::PermissionDenied);
    if is_denied && location.is_live_system() {
        return anyhow!("{error:#}; {}", tooling::NEEDS_RIGHTS);
    }
    error
}

pub fn left(library: &Path) -> String {
    format!(
        "left {}, since nothing shows that vkpick wrote it",
        library.display()
    )
}
