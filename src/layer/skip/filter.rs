//! Answers the loader each time that it reads VK_LOADER_DRIVERS_DISABLE.
//!
//! Say that the choice skips nvidia.json, whose card is hidden, and mali.json, which crashes. The
//! loader reads both names. Then the program sets DRI_PRIME, so the card may be wanted after all.
//! From now on the loader reads only mali.json: a broken driver is broken under any policy.

use std::ffi::{CStr, CString};

use parking_lot::Mutex;

use super::{choice, loss};
use crate::system::platform::OWN;
use crate::system::skip::filter::with_users_names;

/// `None` leaves the loader with the real variable.
pub fn read() -> Option<&'static CStr> {
    let choice = choice::made()?;
    let still_holds = choice.readings.still_hold();
    loss::note_search(still_holds);
    if still_holds {
        return Some(&choice.filter);
    }
    kept_for_ever(&with_users_names(&OWN, &choice.broken)?)
}

/// What `getenv` gives is never freed. Each distinct text is kept once.
fn kept_for_ever(text: &str) -> Option<&'static CStr> {
    static KEPT: Mutex<Vec<&'static CStr>> = Mutex::new(Vec::new());
    let text = CString::new(text).ok()?;
    let mut kept = KEPT.lock();
    if let Some(known) = kept.iter().find(|known| **known == text.as_c_str()) {
        return Some(known);
    }
    let new = Box::leak(text.into_boxed_c_str());
    kept.push(new);
    Some(new)
}
