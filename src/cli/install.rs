//! `vkpick install` and `vkpick uninstall`.

use std::fs;
use std::io::ErrorKind;
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;

use vkpick::platform::host;

use crate::Result;
use crate::args::{InstallArgs, ScopeArgs};
use crate::files::{self, Batch, READABLE_BY_ALL, cannot};
use crate::manifests::Manifest;
use crate::output::Page;
use crate::payload::{self, ENABLE, LIBRARY_NAME, manifest_path};

/// Where an install lives. Both roots are searched before the folder of Mesa's layer.
pub struct Site {
    root: PathBuf,
    libdir: PathBuf,
    destdir: Option<PathBuf>,
}

fn absolute(path: &Path) -> Result<PathBuf> {
    path::absolute(path).map_err(|error| cannot("use", path, &error))
}

impl Site {
    pub fn new(scope: &ScopeArgs) -> Result<Self> {
        let destdir = scope.destdir.as_deref().map(absolute).transpose()?;
        if scope.system {
            return Ok(Self { root: "/etc".into(), libdir: "/usr/local/lib/vkpick".into(), destdir });
        }
        let root = xdg::BaseDirectories::new().get_data_home().filter(|root| root.is_absolute());
        let root = root.ok_or("HOME is not set to an absolute path")?;
        Ok(Self { libdir: root.join("vkpick"), root, destdir })
    }

    fn on_disk(&self, path: &Path) -> PathBuf {
        match &self.destdir {
            Some(destdir) => destdir.join(path.strip_prefix("/").unwrap_or(path)),
            None => path.to_owned(),
        }
    }

    /// What is installed now: the manifests, then the libraries that they name.
    pub fn files(&self) -> Vec<PathBuf> {
        let names = ["implicit", "explicit"]
            .into_iter()
            .flat_map(|kind| [64, 32].map(|size| manifest_path(&self.root, kind, size)));
        let mut files: Vec<PathBuf> =
            names.map(|path| self.on_disk(&path)).filter(|path| path.exists()).collect();
        let named =
            files.iter().flat_map(|path| Manifest::read(path)).filter_map(|manifest| manifest.library());
        let usual = payload::libraries().map(|library| library.path_in(&self.libdir));
        for library in named.chain(usual).map(|path| self.on_disk(&path)).collect::<Vec<_>>() {
            if library.is_absolute()
                && library.ends_with(LIBRARY_NAME)
                && library.exists()
                && !files.contains(&library)
            {
                files.push(library);
            }
        }
        files
    }

    /// Also removes the folders of ours that this empties.
    fn remove(&self, file: &Path) -> Result<()> {
        fs::remove_file(file).map_err(|error| cannot("remove", file, &error))?;
        // Under /etc, the loader's package owns the manifest folders.
        let is_ours = |folder: &&Path| {
            ["vkpick", "vkpick/lib32"].iter().any(|name| folder.ends_with(name))
                || (self.root != Path::new("/etc")
                    && folder.starts_with(self.on_disk(&self.root.join("vulkan"))))
        };
        file.ancestors().skip(1).take_while(is_ours).for_each(|folder| drop(fs::remove_dir(folder)));
        Ok(())
    }
}

fn with_advice(scope: &ScopeArgs) -> impl Fn(String) -> String {
    let may_need_root = scope.system && scope.destdir.is_none();
    move |error| match may_need_root && error.to_lowercase().contains("permission denied") {
        true => format!("{error}; --system needs root"),
        false => error,
    }
}

pub fn install(args: &InstallArgs) -> Result<ExitCode> {
    let site = Site::new(&args.scope)?;
    let libdir = args.libdir.as_deref().map_or(Ok(site.libdir.clone()), absolute)?;
    // Loader 1.3.239 does not enable an opt-in implicit layer that is named, so that takes both kinds.
    let kinds: &[&str] = if args.opt_in { &["explicit", "implicit"] } else { &["implicit"] };
    let mut files: Vec<(PathBuf, Vec<u8>)> = Vec::new();
    for library in payload::libraries() {
        // Libraries first, so that no manifest ever names a missing one.
        files.insert(0, (site.on_disk(&library.path_in(&libdir)), library.bytes.to_vec()));
        for kind in kinds {
            let manifest = library.manifest(&library.path_in(&libdir), args.opt_in && *kind == "implicit")?;
            files.push((site.on_disk(&manifest_path(&site.root, kind, library.word_size)), manifest.into()));
        }
    }
    let earlier = site.files();
    let mut batch = Batch::default();
    let staged = files.iter().try_for_each(|(path, content)| batch.add(path, content, READABLE_BY_ALL));
    staged.and_then(|()| batch.commit()).map_err(with_advice(&args.scope))?;
    let is_current =
        |old: &Path| files.iter().any(|(path, _)| path.canonicalize().ok() == old.canonicalize().ok());
    earlier.iter().filter(|old| !is_current(old)).try_for_each(|old| site.remove(old))?;

    let mut page = Page::new();
    files.iter().for_each(|(path, _)| page.line(&format!("wrote {}", path.display())));
    if site.destdir.is_none() {
        page.line(&match args.opt_in {
            true => format!("The layer is on for programs that start with {ENABLE}=1."),
            false => {
                "The layer is on for programs that start from now on. `vkpick list` shows what they see."
                    .to_owned()
            }
        });
    }
    page.print()
}

pub fn uninstall(scope: &ScopeArgs) -> Result<ExitCode> {
    let site = Site::new(scope)?;
    let mut page = Page::new();
    let files = site.files();
    for file in &files {
        site.remove(file).map_err(with_advice(scope))?;
        page.line(&format!("removed {}", file.display()));
    }
    let caches = [files::cache_folder(), Some(host::temporary_folder())];
    for cache in caches.into_iter().flatten().filter(|_| scope.destdir.is_none()) {
        match fs::remove_dir_all(&cache) {
            Ok(()) => page.line(&format!("removed {}", cache.display())),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => crate::output::warn(&cannot("remove", &cache, &error)),
        }
    }
    if files.is_empty() {
        page.line(if scope.system {
            "There is no system install."
        } else {
            "There is no install for this user; for the system's, add --system."
        });
    }
    page.print()
}
