//! What can happen to a user's install from the release build.

use std::fs;

use super::*;

/// The link that Debian's dynamic linker follows.
const OWN_LINK: &str = "home/.local/share/vkpick/lib/x86_64-linux-gnu/libvkpick.so";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Damage {
    Gone,
    /// The manifest is also where the loader finds it before the copy of `run`.
    GoneAndFoundFirst,
    Junk,
    CutShort,
    LinkGone,
    /// It still loads.
    Appended,
}

pub const DAMAGES: [Damage; 6] = [
    Damage::Gone,
    Damage::GoneAndFoundFirst,
    Damage::Junk,
    Damage::CutShort,
    Damage::LinkGone,
    Damage::Appended,
];

impl World {
    /// Gives the file that is damaged.
    pub fn damage(&self, damage: Damage) -> String {
        let bytes = fs::read(self.path(INSTALLED_LAYER)).unwrap();
        match damage {
            Damage::Gone => _ = self.vacate(INSTALLED_LAYER),
            Damage::GoneAndFoundFirst => {
                self.write(
                    &format!("{UPPER_LAYERS}/copy.json"),
                    self.read(PACKAGES_MANIFEST),
                );
                self.vacate(INSTALLED_LAYER);
            }
            Damage::Junk => _ = self.write(INSTALLED_LAYER, "junk"),
            Damage::CutShort => _ = self.write(INSTALLED_LAYER, &bytes[..bytes.len() / 2]),
            Damage::LinkGone => return self.vacate(OWN_LINK).display().to_string(),
            Damage::Appended => _ = self.write(INSTALLED_LAYER, [&bytes[..], b"x"].concat()),
        }
        self.text_path(INSTALLED_LAYER)
    }
}
