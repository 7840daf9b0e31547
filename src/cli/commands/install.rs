//! `vkpick install`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use vkpick::platform::tooling;

use crate::args::InstallArgs;
use crate::files::{self, Batch, cannot};
use crate::install::location::{Holdings, Location, absolute, is_taken};
use crate::install::messages::{NOT_OURS, left, with_advice};
use crate::install::payload::{self, Activation, ENABLE, library_path, manifest_path};
use crate::install::receipt::Receipt;
use crate::output::{self, Page};
use crate::survey::inventory;
use crate::survey::manifests::Manifest;

/// Whether the other one of the user's and the system's installs is opt-in; `None` if there is none.
fn other_is_opt_in(location: &Location) -> Option<bool> {
    let manifests = Location::live(!location.is_system)
        .ok()
        .filter(|_| location.is_live())?
        .manifests();
    (!manifests.is_empty()).then(|| manifests.iter().any(Manifest::is_opt_in))
}

/// Libraries first, so that no manifest ever names a missing one.
fn files_to_write(
    location: &Location,
    libdir: &Path,
    opt_in: bool,
) -> Result<Vec<(PathBuf, Vec<u8>)>> {
    // In a sandbox, the runtime's folder for Mesa's layer comes before the data folder.
    let root = location
        .flatpak
        .as_ref()
        .map_or(&location.root, |flatpak| &flatpak.config);
    let mut places = vec![(
        root,
        if opt_in {
            Activation::OptIn
        } else {
            Activation::Always
        },
    )];
    if opt_in {
        // Loader 1.3.239 does not enable an opt-in implicit layer that is named, so that takes both kinds.
        places.insert(0, (root, Activation::ByName));
    } else if other_is_opt_in(location) == Some(true) {
        // Newer loaders take the first manifest of a name, which would be the system's.
        places.extend(
            location
                .foremost
                .iter()
                .map(|root| (root, Activation::Always)),
        );
    }
    let mut files = Vec::new();
    for library in payload::libraries()? {
        let path = library_path(libdir, library.word_size);
        files.insert(0, (location.on_disk(&path), library.bytes.into_owned()));
        for (root, activation) in &places {
            let kind = if *activation == Activation::ByName {
                "explicit"
            } else {
                "implicit"
            };
            let manifest = payload::manifest(&path, library.word_size, *activation)?;
            files.push((
                location.on_disk(&manifest_path(root, kind, library.word_size)),
                manifest.into(),
            ));
        }
    }
    Ok(files)
}

fn refuse_useless_folders(location: &Location, libdir: &Path) -> Result<()> {
    let obstacles = [
        (libdir, tooling::obstacle_to_loading(libdir), "--libdir"),
        (
            &location.root,
            tooling::obstacle_to_installing(&location.root),
            tooling::ROOT_VARIABLE,
        ),
    ];
    for (folder, obstacle, remedy) in obstacles.into_iter().filter(|_| location.destdir.is_none()) {
        if let Some(obstacle) = obstacle {
            bail!(
                "{} {obstacle}; choose another folder with {remedy}, or use `vkpick run`",
                folder.display()
            );
        }
    }
    Ok(())
}

fn is_same_file(a: &Path, b: &Path) -> bool {
    a == b
        || a.canonicalize()
            .is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

fn write_install(location: &Location, args: &InstallArgs, page: &mut Page) -> Result<()> {
    let libdir = args
        .libdir
        .as_deref()
        .map_or(Ok(location.libdir.clone()), absolute)?;
    refuse_useless_folders(location, &libdir)?;
    let mut files = files_to_write(location, &libdir, args.opt_in)?;
    let needed: Vec<PathBuf> = files.iter().map(|(path, _)| path.clone()).collect();
    let is_among =
        |paths: &[PathBuf], path: &Path| paths.iter().any(|known| is_same_file(known, path));

    let mut batch = Batch::new(location.is_system || location.destdir.is_some());
    let root = location.on_disk(&location.root);
    let _lock = batch
        .make_folder(&root)
        .and_then(|()| tooling::lock_folder(&root))
        .with_context(|| cannot("write", &root))?;
    let Holdings {
        receipt,
        ours,
        foreign,
        unproven,
    } = location.holdings();
    // An earlier install's library may be replaced where the user asks for the same folder again.
    let is_replaceable =
        |path: &Path| !is_taken(path) || is_among(&ours, path) || is_among(&unproven, path);
    // Somebody else's copy of this very library serves as it is, and stays theirs.
    files.retain(|(path, content)| is_replaceable(path) || !files::holds(path, content));
    if let Some(path) = foreign
        .iter()
        .chain(
            files
                .iter()
                .map(|(path, _)| path)
                .filter(|path| !is_replaceable(path)),
        )
        .next()
    {
        bail!(
            "{} is in the way: {NOT_OURS}; remove it first. Nothing was changed",
            path.display()
        );
    }

    // The receipt covers the old files and the new ones until the change is whole.
    if let Some(path) = location.receipt_path() {
        if is_taken(&path) && Receipt::read(&path).is_none() {
            bail!(
                "{} is damaged, or is no receipt of vkpick's; remove it first",
                path.display()
            );
        }
        batch.add(&path, &receipt.with(&files).to_json()?)?;
    }
    files
        .iter()
        .try_for_each(|(path, content)| batch.add(path, content))?;
    batch.commit()?;
    ours.iter()
        .filter(|old| !is_among(&needed, old))
        .try_for_each(|old| location.remove(old))?;
    location.register(&needed)?;
    if let Some(path) = location.receipt_path() {
        files::replace(&path, &Receipt::default().with(&files).to_json()?)?;
    }
    files
        .iter()
        .for_each(|(path, _)| page.line(&format!("wrote {}", path.display())));
    unproven
        .iter()
        .filter(|old| !is_among(&needed, old))
        .for_each(|path| page.line(&left(path)));
    Ok(())
}

pub fn install(args: &InstallArgs) -> Result<ExitCode> {
    let location = Location::new(&args.scope)?;
    let mut page = Page::default();
    write_install(&location, args, &mut page).map_err(|error| with_advice(&location, error))?;
    location
        .flatpak
        .iter()
        .try_for_each(|flatpak| flatpak.share_policy(&mut page))?;
    if location.destdir.is_none() {
        page.line(&match args.opt_in {
            false if location.flatpak.is_some() => {
                "The layer is on in that application from its next start, with your policy.".to_owned()
            }
            true => format!("The layer is on for programs that start with {ENABLE}=1."),
            false => {
                "The layer is on for programs that start from now on. `vkpick list` shows what they see."
                    .to_owned()
            }
        });
    }
    if location.is_live() && !location.is_system {
        inventory::prepare_for_layer();
    }
    if location.is_live() && !location.is_system && tooling::loader_ignores_user() {
        output::warn(
            &"this terminal is elevated, and programs started from it get no user's layer; --system reaches those",
        );
    }
    match (args.opt_in, location.is_system, other_is_opt_in(&location)) {
        (true, false, Some(false)) => output::warn(
            &"the system's install is not opt-in, so the layer may be on without the variable too",
        ),
        (false, false, Some(true)) if location.foremost.is_none() => output::warn(
            &"the system's install is opt-in and is found first, so the layer stays opt-in",
        ),
        (true, true, _) if tooling::foremost_root().is_some() => page.line(
            "A user who has an install of their own must run `vkpick install` again to keep it on.",
        ),
        _ => {}
    }
    page.print()
}
