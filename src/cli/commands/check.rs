//! `vkpick check`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use vkpick::core::policy::section::Section;
use vkpick::core::policy::{Authority, Facts, Variables};
use vkpick::system::platform::{self, OWN};
use vkpick::system::settings;

use crate::diagnostic::Kind;
use crate::output::{self, Page};
use crate::report::masks;

/// A file that is not the user's may be a draft of the site's.
fn authority_of(file: &Path) -> Authority {
    let real = |path: &Path| path.canonicalize().ok();
    let is_the_users = platform::user_directory(&OWN)
        .and_then(|directory| Some(real(file)?.starts_with(real(&directory)?)));
    if is_the_users == Some(true) {
        Authority::User
    } else {
        Authority::Site
    }
}

pub fn check(file: Option<PathBuf>) -> Result<ExitCode> {
    let (files, variables) = match file {
        Some(file) => (vec![(authority_of(&file), file)], Variables::default()),
        None => (settings::policy_files(&OWN), settings::variables(&OWN)),
    };
    let sources = settings::load_from(&OWN, &files, variables, settings::source_of);
    let (_, errors) = sources.resolve(&Facts::default());
    // Masks add up, so all sections at once give all of them.
    let all_sections: Vec<&Section> = sources.sections.iter().collect();
    let everything = sources.resolve_with(&Facts::default(), &all_sections, &mut Vec::new());
    let mut warnings = masks::warnings(&everything);
    if !sources.locks.is_empty() {
        warnings.extend(everything.refusals.iter().map(ToString::to_string));
    }
    for warning in warnings {
        output::warn(&Kind::IneffectiveRule.problem(warning));
    }
    for error in &errors {
        output::error(error);
    }
    if !errors.is_empty() {
        return Ok(ExitCode::FAILURE);
    }
    let mut page = Page::default();
    for (_, file) in &files {
        page.line(&format!("{}: ok", file.display()));
    }
    if files.is_empty() {
        page.line("There is no policy file; the built-in policy applies.");
    }
    page.print()
}
