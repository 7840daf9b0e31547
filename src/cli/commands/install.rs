//! `vkpick install`.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use vkpick::core::env_vars::VKPICK_ENABLE;
use vkpick::system::platform::{OWN, tooling};

use crate::args::InstallArgs;
use crate::context::Context;
use crate::diagnostic::Kind;
use crate::files::{self, Batch, NewFile, cannot};
use crate::install::damage::BOTH_LAYERS;
use crate::install::flatpak::{self, Flatpak};
use crate::install::installed_files::InstalledFiles;
use crate::install::location::{Location, NOT_OURS, absolute, is_taken, left, with_advice};
use crate::install::payload::{self, Activation, Library};
use crate::install::receipt::Receipt;
use crate::install::relocation::is_same_file;
use crate::install::removal::Removal;
use crate::loader::{guess, status};
use crate::manifests::{self, Manifest};
use crate::output::{self, Page};

fn system_is_opt_in() -> bool {
    Location::live(true).is_ok_and(|system| system.manifests().iter().any(Manifest::is_opt_in))
}

/// The roots that get a manifest, and how each one turns the layer on.
fn manifest_places(
    location: &Location,
    opt_in: bool,
    covers_flatpaks: bool,
) -> Vec<(&PathBuf, Activation)> {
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
    // Only that root is searched before Mesa's in a sandbox, and the loader would warn of a second manifest.
    if !covers_flatpaks || location.priority_root.is_none() {
        places.push((root, activation));
    }
    // Newer loaders take the first manifest of a name, which would be the system's.
    let is_shadowed = !opt_in && !location.is_system && location.is_live() && system_is_opt_in();
    let is_found_late = location.is_live() && tooling::needs_priority_root();
    if (is_shadowed || is_found_late || covers_flatpaks)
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
    places: Vec<(&PathBuf, Activation)>,
) -> Result<Vec<NewFile<'a>>> {
    let mut files = payload::library_files(libraries, libdir);
    for (root, activation) in places {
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

fn write_install(
    location: &Location,
    args: &InstallArgs,
    covers_flatpaks: bool,
    page: &mut Page,
) -> Result<()> {
    let libdir = match &args.libdir {
        Some(libdir) => absolute(libdir)?,
        None => location.libdir.clone(),
    };
    payload::refuse_linkers_tokens(&libdir)
        .map_err(|error| anyhow!("{error}; choose another directory with --libdir"))?;
    if location.destdir.is_none() {
        refuse_useless_directories(location, &libdir)?;
    }
    let libraries = payload::libraries()?;
    let places = manifest_places(location, args.opt_in, covers_flatpaks);
    let files = files_to_write(&libraries, location, &libdir, places)?;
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

/// Says what a trial shows, now that the layer is installed.
fn say_if_it_is_on(plain: &Context, opt_in: bool, page: &mut Page) {
    let (mut context, mut when) = (plain.clone(), "from now on".to_owned());
    if opt_in {
        context = plain.with_variables(&[(VKPICK_ENABLE.to_owned(), "1".to_owned())]);
        when = format!("with {VKPICK_ENABLE}=1");
    }
    if let Some(obstacle) = status::obstacle(&context) {
        let outcome = match obstacle.kind {
            Kind::NoLoader | Kind::NoDevice => "it cannot be tried yet",
            _ => "programs that start from here do not get it yet",
        };
        output::warn(&obstacle.problem_if(true));
        return page.line(&format!("The layer is installed, but {outcome}."));
    }
    let mut programs = "programs".to_owned();
    if manifests::has_32_bit_driver(&context.environment) {
        programs = format!("{}-bit programs", usize::BITS);
    }
    page.line(&format!(
        "The layer is on for {programs} that start {when}. `vkpick list` shows what they see."
    ));
    if let Some(uncovered) = guess::uncovered_bitness(&context) {
        page.remark(&uncovered);
    }
    if opt_in && status::obstacle(plain).is_none() && !plain.environment.has(VKPICK_ENABLE) {
        let cause = "the layer is on without the variable too, probably through another install";
        output::warn(&Kind::OptIn.problem(cause));
    }
}

fn warn_under_sudo(location: &Location) {
    let whose = OWN.get("USER").unwrap_or("root".to_owned());
    if let Some(caller) = OWN.non_empty("SUDO_USER")
        && caller != whose
    {
        let cause = format!(
            "under sudo, this is {whose}'s own install, in {}",
            location.root.display()
        );
        let cure = format!("for {caller}, run it without sudo, and for all users add --system");
        output::warn(&Kind::OtherPolicy.problem(cause).cure(cure));
    }
}

/// The user's install takes the place of the applications' own, wherever it can be shown.
fn cover_flatpaks(args: &InstallArgs, page: &mut Page) -> Result<()> {
    page.flush();
    let mut removal = Removal::default();
    for app in Flatpak::all() {
        if !app.has_own_manifests() {
            removal.remove_install(&Location::inside(app), false)?;
            continue;
        }
        app.keep_own_manifests(&mut removal.page)?;
        write_install(&Location::inside(app), args, false, &mut removal.page)?;
    }
    removal.page.flush();
    removal.warn_of_kept_files();
    flatpak::cover_all(page)
}

pub fn install(args: &InstallArgs) -> Result<ExitCode> {
    let location = Location::new(&args.scope)?;
    // An upgrade keeps them covered.
    let is_the_users = !location.is_system && location.destdir.is_none();
    let covers_flatpaks =
        args.scope.is_for_all_flatpaks() || (is_the_users && flatpak::are_all_covered());
    if covers_flatpaks && location.flatpak.is_some() {
        return output::print(
            "The layer is installed for all Flatpaks already; plain `vkpick install` upgrades it.\n",
        );
    }
    if covers_flatpaks {
        flatpak::check_sharing()?;
        ensure!(
            args.libdir.is_none(),
            "Flatpaks cannot be shown a --libdir; run `vkpick uninstall --flatpak all` first"
        );
    }
    let is_unknown = location.flatpak.as_ref().is_some_and(|app| !app.is_known());
    let mut page = Page::default();
    write_install(&location, args, covers_flatpaks, &mut page)
        .map_err(|error| with_advice(&location, error))?;
    if covers_flatpaks {
        cover_flatpaks(args, &mut page)?;
        page.line("The layer is installed for every Flatpak's next start, also for those that you install later.");
    }
    if is_unknown {
        output::warn(&Kind::Sandbox.problem(
            "no application of that ID is installed yet; `flatpak list --app` shows those that are",
        ));
    }
    if is_the_users {
        warn_under_sudo(&location);
    }
    if let Some(flatpak) = &location.flatpak {
        flatpak.share_policy(&mut page)?;
        page.line("The layer is installed for that application's next start. While it runs, `vkpick ps` shows its GPU.");
    }
    if location.is_live() {
        let context = Context::new(None);
        if !location.is_system {
            context.prober.prepare_for_layer(context.sources());
        }
        say_if_it_is_on(&context, args.opt_in, &mut page);
    }
    if location.is_system && args.opt_in && tooling::priority_root(false).is_some() {
        page.line(
            "A user who has an install of their own must run `vkpick install` again to keep it on.",
        );
    }
    page.print()
}
