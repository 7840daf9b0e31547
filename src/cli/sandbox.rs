//! What may keep a program from seeing the files that we see.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::steam::{FLATPAK_STEAM, Packaging};

#[derive(Clone, Default, PartialEq)]
pub enum Sandbox {
    #[default]
    None,
    /// With the application's ID.
    Flatpak(String),
    Snap,
}

pub fn is_application_id(text: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    let is_part = |part: &str| !part.is_empty() && part.bytes().all(is_allowed);
    text.split('.').count() > 2 && text.split('.').all(is_part)
}

pub fn application_id(text: &str) -> Result<String> {
    ensure!(
        is_application_id(text),
        "{text} is no application ID like org.example.App; `flatpak list --app` shows them"
    );
    Ok(text.to_owned())
}

impl Sandbox {
    pub fn of_steam(packaging: Packaging) -> Self {
        match packaging {
            Packaging::Native => Self::None,
            Packaging::Flatpak => Self::Flatpak(FLATPAK_STEAM.to_owned()),
            Packaging::Snap => Self::Snap,
        }
    }

    /// The one that this command line enters.
    pub fn of_launch(program: &Path, arguments: &[OsString]) -> Self {
        let (directory, name) = (
            program.with_file_name(""),
            program.file_name().unwrap_or_default(),
        );
        if directory.ends_with("flatpak/exports/bin") {
            return Self::Flatpak(name.to_string_lossy().into_owned());
        }
        let mut words = arguments.iter().filter_map(|word| word.to_str());
        let says_run = words.find(|word| !word.starts_with('-')) == Some("run");
        if directory.ends_with("snap/bin") || (name == "snap" && says_run) {
            return Self::Snap;
        }
        // The ID may be part of a reference, as in `app/org.example.App/x86_64/stable`.
        let references = words.filter(|word| !word.starts_with('-'));
        let mut parts = references.flat_map(|word| word.split('/').take(2));
        match parts.find(|part| is_application_id(part)) {
            Some(app) if name == "flatpak" && says_run => Self::Flatpak(app.to_owned()),
            _ => Self::None,
        }
    }
}
