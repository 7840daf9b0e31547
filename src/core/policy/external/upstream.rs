//! The variables that take drivers or devices away before the layer sees them.

use std::sync::Arc;

use crate::core::env_vars::{DISABLE_DRIVERS, DRIVER_FILES, OFFLOAD, OPTIMUS_MODE, SELECT_DRIVERS};
use crate::core::policy::keys::Key;
use crate::core::policy::syntax::statement::Statement;
use crate::core::policy::variables::Variables;

/// Those that are set.
pub(super) fn read(variables: &Variables) -> Vec<Arc<Statement>> {
    let mut names = vec![SELECT_DRIVERS];
    names.extend(DRIVER_FILES);
    // `vkpick run` sets this one itself, and never for a driver that the policy needs.
    if !variables.is_flag(Key::SkipDrivers.name()) {
        names.push(DISABLE_DRIVERS);
    }
    // NVIDIA's layer is loaded only for offload.
    if variables.get(OFFLOAD).is_some_and(|text| text == "1") {
        names.push(OPTIMUS_MODE);
    }
    let mut set = Vec::new();
    for name in names {
        if let Some(text) = variables.get(name)
            && !text.is_empty()
        {
            set.push(Statement::external(Key::Only.name(), name, &text));
        }
    }
    set
}
