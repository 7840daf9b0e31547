//! Findings about our own layer.

use std::fs;
use std::path::Path;

use vkpick::core::loader::LoaderVersion;
use vkpick::system::platform::tooling;

use crate::context::{Context, Sandbox};
use crate::diagnostic::{Diagnostic, Kind};
use crate::install::payload::{VERSION, files_behind};
use crate::loader::status::{BOTH_LAYERS, check_install, check_sandbox, layer_status, placement};
use crate::loader::{VENDOR_LAYERS, VendorLayer};
use crate::manifests::Manifest;

/// What is wrong with an installed library, whose manifest gives this version.
fn library_defect(library: &Path, version: Option<&str>) -> Option<String> {
    if let Err(error) = fs::File::open(library) {
        return Some(format!("cannot be read: {error}"));
    }
    if tooling::bitness(library).is_none() {
        return Some("is damaged".to_owned());
    }
    // Only the first release left it out.
    let version = version.unwrap_or("0.1.0");
    if version != VERSION {
        return Some(format!(
            "is version {version}, and this command is {VERSION}"
        ));
    }
    None
}

fn how_to_reinstall(manifest: &Manifest) -> &'static str {
    let is_system =
        tooling::install_directories(true).is_some_and(|(root, _)| manifest.path.starts_with(root));
    if is_system {
        "upgrade its package, or run `vkpick install --system` as an administrator, with the flags that it had"
    } else {
        "run `vkpick install` with the flags that it had"
    }
}

fn stale(manifest: &Manifest) -> Option<Diagnostic> {
    // A distribution may name the library and leave its place to the dynamic linker.
    let library = manifest.library().filter(|library| library.is_absolute())?;
    let library = files_behind(library).swap_remove(0);
    let defect = library_defect(&library, manifest.vkpick_version.as_deref())?;
    let problem = format!(
        "the installed layer is stale: {} {defect}",
        library.display()
    );
    Some(
        Kind::StaleInstall
            .problem(problem)
            .cure(how_to_reinstall(manifest)),
    )
}

/// It is a problem whatever this machine's loader is, since programs bundle their own.
fn harmful_hook(manifest: &Manifest) -> Option<Diagnostic> {
    if !manifest.hooks_version_query() {
        return None;
    }
    let problem = format!(
        "{} is an old manifest, with which Vulkan loaders before {} lose other layers",
        manifest.path.display(),
        LoaderVersion::SURVIVES_A_VERSION_HOOK
    );
    Some(
        Kind::StaleInstall
            .problem(problem)
            .cure(how_to_reinstall(manifest)),
    )
}

fn uncovered_bitness(context: &Context, drivers: &[Manifest]) -> Option<Diagnostic> {
    let is_32_bit = |manifest: &Manifest| manifest.bitness() == Some(32);
    let keeps_one = |loader| loader < LoaderVersion::KEEPS_MANIFESTS_OF_ONE_NAME;
    let layers = context.layers();
    if layers.ours().any(is_32_bit) && context.prober.loader_version().is_some_and(keeps_one) {
        let cause = "this loader keeps only one manifest of a name, so either 32-bit or 64-bit programs lack the layer";
        return Some(
            Kind::Bitness
                .problem(cause)
                .cure("update the loader, or remove VkLayer_vkpick_32.json"),
        );
    }
    if drivers.iter().any(is_32_bit) && !layers.ours().any(|layer| layer.serves(32)) {
        let cause =
            "there are 32-bit drivers but no 32-bit vkpick layer, so 32-bit games are not covered";
        return Some(Kind::Bitness.note(cause).cure(BOTH_LAYERS));
    }
    None
}

fn interference_by(vendor: &VendorLayer, context: &Context) -> Option<Diagnostic> {
    if context.environment.has(vendor.switch) {
        return None;
    }
    let layers = context.layers();
    let place = layers.place_of(vendor.name_prefix)?;
    let layer = &layers.manifests[place];
    let is_above = !layers.has_ours_before(place);
    let when = if is_above {
        "after vkpick, so it has the last word"
    } else {
        "before vkpick sees them"
    };
    let cause = format!("{} {} {when}", layer.name(), vendor.effect);
    // It is no problem where the system puts it there, or where the user has switched it on.
    let is_problem = is_above && !tooling::VENDOR_LAYERS_COME_FIRST && !layer.is_opt_in();
    let found = Kind::OtherLayer.note(cause).problem_if(is_problem);
    Some(found.cure(format!("set {}=1", vendor.switch)))
}

fn sandboxed_steams(context: &Context) -> Vec<Diagnostic> {
    let mut findings = Vec::new();
    for packaging in &context.steam().steams {
        let mut in_steam = context.clone();
        in_steam.sandbox = Sandbox::of_steam(*packaging);
        if let Err(cause) = check_sandbox(&in_steam) {
            findings.push(
                cause
                    .diagnostic()
                    .so("the games of that Steam follow no choice")
                    .problem_if(false),
            );
        }
    }
    findings
}

pub(super) fn findings(context: &Context, drivers: &[Manifest]) -> Vec<Diagnostic> {
    let layers = context.layers();
    let installed: Vec<&Manifest> = layers.ours().filter(|layer| layer.is_native()).collect();
    if installed.is_empty() {
        return Vec::from_iter(check_install(context).err().map(|cause| cause.diagnostic()));
    }
    let mut findings: Vec<Diagnostic> = installed.into_iter().filter_map(stale).collect();
    findings.extend(layers.ours().filter_map(harmful_hook));
    findings.extend(layer_status(context).err().map(|cause| cause.diagnostic()));
    findings.extend(placement(context).diagnostic());
    findings.extend(sandboxed_steams(context));
    findings.extend(uncovered_bitness(context, drivers));
    for vendor in &VENDOR_LAYERS {
        findings.extend(interference_by(vendor, context));
    }
    findings
}
