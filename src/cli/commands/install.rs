//! `vkpick install`.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, Result, anyhow, bail};
use vkpick::core::env_vars::VKPICK_ENABLE;
use vkpick::system::platform::tooling;

use crate::args::InstallArgs;
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Kind};
use crate::files::{self, Batch, NewFile, cannot};
use crate::install::installed_files::InstalledFiles;
use crate::install::location::{Location, NOT_OURS, absolute, is_taken, left, with_advice};
use crate::install::payload::{self, Activation, Library};
use crate::install::receipt::Receipt;
use crate::install::relocation::is_same_file;
use crate::loader::status::{BOTH_LAYERS, NotLoaded, layer_status};
use crate::manifests::Manifest;
use crate::output::{self, Page};

/// Whether the other one of the user's and the system's installs is opt-in; `None` if there is none.
fn other_is_opt_in(location: &Location) -> Option<bool> {
    if !location.is_live() {
        return None;
    }
    let other = Location::live(!location.is_system).ok()?;
    let manifests = other.manifests();
    if manifests.is_empty() {
        return None;
    }
    Some(manifests.iter().any(Manifest::is_opt_in))
}

/// The roots that get a manifest, and how each one turns the layer on.
fn manifest_places(location: &Location, opt_in: bool) -> Vec<(&PathBuf, Activation)> {
    let root = match &location.flatpak {
        // In a sandbox, the runtime's directory for Mesa's layer comes before the data directory.
        Some(flatpak) => &flatpak.config,
        None => &location.root,
    };
    let activation = if opt_in {
        Activation::OptIn
    } else {
        Activation::Always
    };
    let mut places = Vec::new();
    if opt_in {
        // Loader 1.3.239 does not enable an opt-in implicit layer that is named, so that takes both kinds.
        places.push((root, Activation::ByName));
    }
    places.push((root, activation));

    // Newer loaders take the first manifest of a name, which would be the system's.
    let is_shadowed = !opt_in && !location.is_system && other_is_opt_in(location) == Some(true);
    let is_found_late = location.is_live() && tooling::needs_priority_root();
    if (is_shadowed || is_found_late)
        && let Some(priority_root) = &location.priority_root
    {
        places.push((priority_root, activation));
    }
    places
}

/// Libraries first, so that no manifest ever names a missing one.
fn files_to_write<'a>(
    libraries: &'a [Library],
    location: &Location,
    libdir: &Path,
    opt_in: bool,
) -> Result<Vec<NewFile<'a>>> {
    let mut files = payload::library_files(libraries, libdir);
    for (root, activation) in manifest_places(location, opt_in) {
        files.extend(payload::manifest_files(
            libraries, libdir, root, activation,
        )?);
    }
    for file in &mut files {
        file.path = location.on_disk(&file.path);
    }
    Ok(files)
}

fn refuse_useless_directories(location: &Location, libdir: &Path) -> Result<()> {
    let refuse = |directory: &Path, obstacle: &str, remedy: &str| {
        bail!(
            "{} {obstacle}; choose another directory with {remedy}, or use `vkpick run`",
            directory.display()
        )
    };
    if let Some(obstacle) = tooling::obstacle_to_loading(libdir) {
        return refuse(libdir, obstacle, "--libdir");
    }
    if let Some(obstacle) = tooling::obstacle_to_installing(&location.root) {
        return refuse(&location.root, obstacle, tooling::ROOT_VARIABLE);
    }
    Ok(())
}

fn is_among(paths: &[PathBuf], path: &Path) -> bool {
    paths.iter().any(|known| is_same_file(known, path))
}

fn in_the_way(path: &Path) -> anyhow::Error {
    anyhow!(
        "{} is in the way: {NOT_OURS}; remove it first. Nothing was changed",
        path.display()
    )
}

/// The files that are ours to write. It is an error if somebody else's file is in the way.
fn claim<'a>(files: Vec<NewFile<'a>>, installed: &InstalledFiles) -> Result<Vec<NewFile<'a>>> {
    if let Some(path) = installed.theirs.first() {
        return Err(in_the_way(path));
    }
    let mut claimed = Vec::new();
    for file in files {
        let path = &file.path;
        // An earlier install's library may be replaced where the user asks for the same directory again.
        let is_replaceable = !is_taken(path)
            || is_among(&installed.ours, path)
            || is_among(&installed.unproven, path);
        if is_replaceable {
            claimed.push(file);
            continue;
        }
        // Somebody else's copy of this very library serves as it is, and stays theirs.
        if !file.exists() {
            return Err(in_the_way(path));
        }
    }
    Ok(claimed)
}

/// Adds the files, with a receipt that covers the old ones too, until the change is whole.
fn stage_files(
    batch: &mut Batch,
    location: &Location,
    old_receipt: Receipt,
    files: &[NewFile<'_>],
) -> Result<()> {
    if let Some(path) = location.receipt_path() {
        if is_taken(&path) && location.receipt().is_none() {
            bail!(
                "{} is damaged, or is no receipt of vkpick's; remove it first",
                path.display()
            );
        }
        batch.add(&NewFile::new(path, old_receipt.with(files).to_json()?))?;
    }
    for file in files {
        batch.add(file)?;
    }
    Ok(())
}

/// Keeps other installs out for as long as the result lives.
fn lock_root(location: &Location, batch: &mut Batch) -> Result<File> {
    let root = location.on_disk(&location.root);
    let context = || cannot("write", &root);
    batch.make_directory(&root).with_context(context)?;
    tooling::lock_directory(&root).with_context(context)
}

fn write_install(location: &Location, args: &InstallArgs, page: &mut Page) -> Result<()> {
    let libdir = match &args.libdir {
        Some(libdir) => absolute(libdir)?,
        None => location.libdir.clone(),
    };
    if location.destdir.is_none() {
        refuse_useless_directories(location, &libdir)?;
    }
    let libraries = payload::libraries()?;
    let files = files_to_write(&libraries, location, &libdir, args.opt_in)?;
    let needed: Vec<PathBuf> = files.iter().map(|file| file.path.clone()).collect();

    let mut batch = Batch::new(location.is_system || location.destdir.is_some());
    let _lock = lock_root(location, &mut batch)?;
    let old = InstalledFiles::at(location);
    let files = claim(files, &old)?;
    stage_files(&mut batch, location, old.receipt, &files)?;
    batch.commit()?;
    for path in &old.ours {
        if !is_among(&needed, path) {
            location.remove(path)?;
        }
    }
    location.register(&needed)?;
    if let Some(path) = location.receipt_path() {
        files::replace(&path, &Receipt::default().with(&files).to_json()?)?;
    }

    if payload::drops_32_bit_layer(&libraries, &old.ours) {
        let cause =
            "this build has no 32-bit layer, so 32-bit programs lose the one that was installed";
        output::warn(&Kind::Bitness.problem(cause).cure(BOTH_LAYERS));
    }
    for file in files.iter().filter(|file| file.link_target.is_none()) {
        page.line(&format!("wrote {}", file.path.display()));
    }
    for path in &old.unproven {
        if !is_among(&needed, path) {
            page.line(&left(path));
        }
    }
    Ok(())
}

/// What keeps a program that starts from here from getting the layer, now that it is installed.
fn obstacle(context: &Context) -> Option<Diagnostic> {
    if context.prober.loader_version().is_none() {
        let problem = Kind::NoLoader.problem("the Vulkan loader cannot be loaded");
        return Some(problem.cure("`vkpick doctor` says why"));
    }
    match layer_status(context) {
        // The first was asked for, and the others have warnings of their own.
        Ok(_) | Err(NotLoaded::OptIn | NotLoaded::ShadowedByOptIn | NotLoaded::Elevated) => None,
        Err(not_loaded) => Some(not_loaded.diagnostic().problem_if(true)),
    }
}

fn say_when_it_is_on(location: &Location, opt_in: bool, page: &mut Page) {
    if opt_in {
        page.line(&format!(
            "The layer is on for programs that start with {VKPICK_ENABLE}=1."
        ));
    } else if location.flatpak.is_some() {
        page.line("The layer is on in that application from its next start, with your policy.");
    } else {
        page.line("The layer is on for programs that start from now on. `vkpick list` shows what they see.");
    }
}

fn warn_if_system_overrules(location: &Location, opt_in: bool) {
    let Some(system_is_opt_in) = other_is_opt_in(location) else {
        return;
    };
    if opt_in && !system_is_opt_in {
        output::warn(&Kind::OptIn.problem(
            "the system's install is not opt-in, so the layer may be on without the variable too",
        ));
    }
    if !opt_in && system_is_opt_in && location.priority_root.is_none() {
        output::warn(&Kind::OptIn.problem(
            "the system's install is opt-in and is found first, so the layer stays opt-in",
        ));
    }
}

pub fn install(args: &InstallArgs) -> Result<ExitCode> {
    let location = Location::new(&args.scope)?;
    let mut page = Page::default();
    write_install(&location, args, &mut page).map_err(|error| with_advice(&location, error))?;
    if let Some(flatpak) = &location.flatpak {
        flatpak.share_policy(&mut page)?;
    }
    let context = Context::new(None);
    if location.is_live()
        && let Some(obstacle) = obstacle(&context)
    {
        output::warn(&obstacle);
        page.line("The layer is installed, but programs that start from here do not get it yet.");
    } else if location.destdir.is_none() {
        say_when_it_is_on(&location, args.opt_in, &mut page);
    }
    if location.is_live() && !location.is_system {
        context.prober.prepare_for_layer(context.sources());
        if tooling::loader_ignores_user() {
            output::warn(&Kind::Elevated.problem("this terminal is elevated, and programs started from it get no user's layer; --system reaches those"));
        }
        warn_if_system_overrules(&location, args.opt_in);
    }
    if location.is_system && args.opt_in && tooling::priority_root(false).is_some() {
        page.line(
            "A user who has an install of their own must run `vkpick install` again to keep it on.",
        );
    }
    page.print()
}
