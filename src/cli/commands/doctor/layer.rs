//! Findings about our own layer.

use vkpick::core::text::shortened;

use crate::context::Context;
use crate::diagnostic::{Diagnostic, Kind};
use crate::install::damage::{damage, how_to_reinstall};
use crate::install::flatpak;
use crate::install::payload::VERSION;
use crate::loader::{guess, status};
use crate::manifests::{self, Manifest};
use crate::sandbox::Sandbox;

fn other_version(manifest: &Manifest) -> Option<Diagnostic> {
    // A distribution may name the library and leave its place to the dynamic linker.
    let library = manifest.library().filter(|library| library.is_absolute())?;
    // Only the first release left it out.
    let version = manifest.vkpick_version.as_deref().unwrap_or("0.1.0");
    let problem = format!(
        "the installed layer is stale: {} is version {version}, and this command is {VERSION}",
        library.display()
    );
    (version != VERSION).then(|| {
        Kind::StaleInstall
            .problem(problem)
            .cure(how_to_reinstall(manifest))
    })
}

fn sandboxes(context: &Context) -> Vec<Diagnostic> {
    let (mut findings, mut apps) = (Vec::new(), flatpak::uncovered());
    for packaging in &context.steam().steams {
        let mut in_steam = context.clone();
        in_steam.sandbox = Sandbox::of_steam(*packaging);
        if let Some(cause) = guess::out_of_reach(&in_steam) {
            findings.push(
                cause
                    .so("the games of that Steam follow no choice")
                    .problem_if(false),
            );
            apps.retain(|app| in_steam.sandbox != Sandbox::Flatpak(app.clone()));
        }
    }
    if !apps.is_empty() {
        let names = shortened(&apps.join(", "), 100);
        let note = Kind::Sandbox.note(format!(
            "these Flatpaks lack the layer, and follow no choice: {names}"
        ));
        findings.push(note.cure("run `vkpick install --flatpak all`"));
    }
    findings
}

/// `can_try` says that no driver or other layer keeps a trial from telling.
pub(super) fn findings(context: &Context, can_try: bool) -> Vec<Diagnostic> {
    let installs = manifests::ours(&context.environment);
    let mut findings = Vec::new();
    for manifest in installs.iter().filter(|manifest| manifest.is_native()) {
        findings.extend(damage(manifest).or_else(|| other_version(manifest)));
    }
    if can_try {
        findings.extend(status::obstacle(context));
    } else {
        findings.extend(guess::evident_cause(context));
    }
    findings.extend(status::below_mesa(context));
    if !installs.is_empty() {
        findings.extend(sandboxes(context));
    }
    findings.extend(guess::uncovered_bitness(context));
    findings
}
