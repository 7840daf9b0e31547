//! Finds the Steam game that an ID or a part of a name stands for.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use steamlocate::{Library, SteamDir};
use vkpick::core::text::{joined, quoted, shortened};
use vkpick::system::platform;

use crate::diagnostic::Kind;
use crate::output;

pub const APP_ID: &str = "SteamAppId";
pub const GAME_ID: &str = "SteamGameId";
/// Both of those.
pub const ANY_ID: &str = "Steam*Id";
/// A non-Steam shortcut's own number has this bit set, and no app's has.
const FIRST_SHORTCUT: u64 = 1 << 31;

/// An app's ID, or the 64-bit ID under which Steam starts a non-Steam shortcut.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct GameId(pub u64);

impl GameId {
    fn of_shortcut(number: u32) -> Self {
        Self(u64::from(number) << 32 | 0x0200_0000)
    }

    /// The game that a number after `--steam` means. A shortcut's own number stands for its ID.
    pub fn typed(number: u64) -> Self {
        match u32::try_from(number) {
            Ok(shortcut) if number >= FIRST_SHORTCUT => Self::of_shortcut(shortcut),
            _ => Self(number),
        }
    }

    /// The game that a variable in a program's environment names.
    pub fn in_variable(name: &str, value: &str) -> Option<Self> {
        let id = Self(value.parse().ok()?);
        (id.0 != 0 && name.eq_ignore_ascii_case(id.variable())).then_some(id)
    }

    /// The variable that tells this game from others. A shortcut has no app ID.
    pub fn variable(self) -> &'static str {
        if self.0 > u32::MAX.into() {
            GAME_ID
        } else {
            APP_ID
        }
    }

    /// Every variable in which Steam gives a game this ID.
    pub fn all_variables(self) -> &'static [&'static str] {
        match self.variable() {
            APP_ID => &[APP_ID, GAME_ID, "STEAM_COMPAT_APP_ID"],
            _ => &[GAME_ID],
        }
    }
}

/// The package that a Steam came in. The last two see neither the user's install nor their policy.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Packaging {
    Native,
    Flatpak,
    Snap,
}

pub const FLATPAK_STEAM: &str = "com.valvesoftware.Steam";

impl Packaging {
    fn of(steam: &SteamDir) -> Self {
        let path = steam.path().canonicalize().unwrap_or_default();
        let path = path.to_string_lossy();
        if path.contains(&format!("/.var/app/{FLATPAK_STEAM}/")) {
            Self::Flatpak
        } else if path.contains("/snap/steam/") {
            Self::Snap
        } else {
            Self::Native
        }
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Game {
    pub name: Option<String>,
    pub id: GameId,
}

/// The games and shortcuts of every Steam on this machine, and what could not be read.
#[derive(Default)]
pub struct Catalogue {
    games: BTreeMap<GameId, (String, Packaging)>,
    pub steams: BTreeSet<Packaging>,
    failures: BTreeSet<String>,
}

/// How deeply the blocks of one of Steam's text files nest.
fn depth(text: &[u8]) -> usize {
    let (mut depth, mut deepest, mut is_quoted) = (0_usize, 0, false);
    let mut bytes = text.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => is_quoted = !is_quoted,
            b'{' if !is_quoted => depth += 1,
            b'}' if !is_quoted => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

/// steamlocate would wait for a FIFO, and overflow its stack on a file that nests too deeply.
fn check_file(path: &Path) -> Result<()> {
    const MAX_DEPTH: usize = 64;
    let bytes = platform::read_small_file(path, 16).with_context(|| path.display().to_string())?;
    ensure!(
        depth(&bytes) <= MAX_DEPTH,
        "{}: it nests more than {MAX_DEPTH} deep",
        path.display()
    );
    Ok(())
}

/// A name as people type it: without case, spaces, punctuation or marks such as ™.
fn letters_of(name: &str) -> String {
    name.to_lowercase()
        .chars()
        .filter(|character| character.is_alphanumeric())
        .collect()
}

impl Catalogue {
    pub fn read() -> Self {
        let mut catalogue = Self::default();
        for steam in steamlocate::locate_all().unwrap_or_default() {
            let packaging = Packaging::of(&steam);
            catalogue.steams.insert(packaging);
            catalogue.add_apps(&steam, packaging);
            catalogue.add_shortcuts(&steam, packaging);
        }
        catalogue
    }

    /// Of several Steams that have a game, the one with the fewest obstacles counts.
    fn add(&mut self, id: GameId, name: &str, packaging: Packaging) {
        const MAX_NAME: usize = 200;
        let (_, known) = self
            .games
            .entry(id)
            .or_insert((shortened(name, MAX_NAME), packaging));
        *known = packaging.min(*known);
    }

    fn add_apps(&mut self, steam: &SteamDir, packaging: Packaging) {
        let list = steam.path().join("steamapps/libraryfolders.vdf");
        let others = check_file(&list).and_then(|()| Ok(steam.library_paths()?));
        let mut directories = self.noting_failure(others).unwrap_or_default();
        directories.push(steam.path().to_owned());
        directories.dedup();
        for directory in directories {
            let Some(library) = self.noting_failure(Library::from_dir(&directory)) else {
                continue;
            };
            for id in library.app_ids() {
                let manifest = directory.join(format!("steamapps/appmanifest_{id}.acf"));
                let app = check_file(&manifest).and_then(|()| Ok(library.app(*id).transpose()?));
                if let Some(Some(app)) = self.noting_failure(app) {
                    self.add(
                        GameId(app.app_id.into()),
                        &app.name.unwrap_or(app.install_dir),
                        packaging,
                    );
                }
            }
        }
    }

    fn add_shortcuts(&mut self, steam: &SteamDir, packaging: Packaging) {
        for user in steam
            .path()
            .join("userdata")
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
        {
            let file = user.path().join("config/shortcuts.vdf");
            if file.exists() && !file.is_file() {
                self.failures
                    .insert(format!("{}: not a regular file", file.display()));
                return;
            }
        }
        for shortcut in steam.shortcuts().into_iter().flatten() {
            if let Some(shortcut) = self.noting_failure(shortcut) {
                self.add(
                    GameId::of_shortcut(shortcut.app_id),
                    &shortcut.app_name,
                    packaging,
                );
            }
        }
    }

    fn noting_failure<T>(&mut self, result: Result<T, impl Display>) -> Option<T> {
        if let Err(error) = &result {
            self.failures.insert(format!("{error:#}"));
        }
        result.ok()
    }

    /// That of the Steam which has the game, or else of the likeliest to get it.
    pub fn packaging(&self, id: GameId) -> Packaging {
        match self.games.get(&id) {
            Some((_, packaging)) => *packaging,
            None => *self.steams.first().unwrap_or(&Packaging::Native),
        }
    }

    /// It has a name only if it is installed.
    pub fn with_id(&self, id: GameId) -> Game {
        let name = self.games.get(&id).map(|(name, _)| name.clone());
        Game { name, id }
    }

    /// A whole name beats the longer names that hold it, or "Portal" could never be named.
    fn matching(&self, text: &str) -> Vec<Game> {
        let (typed, letters) = (text.to_lowercase(), letters_of(text));
        let tests: [&dyn Fn(&str) -> bool; 4] = [
            &|name| name.to_lowercase() == typed,
            &|name| !letters.is_empty() && letters_of(name) == letters,
            &|name| !letters.is_empty() && letters_of(name).contains(&letters),
            &|name| name.to_lowercase().contains(&typed),
        ];
        for fits in tests {
            let fitting = self.games.iter().filter(|(_, (name, _))| fits(name));
            let found: Vec<Game> = fitting.map(|(id, _)| self.with_id(*id)).collect();
            if !found.is_empty() {
                return found;
            }
        }
        Vec::new()
    }

    /// The game that an ID or a part of a name stands for.
    pub fn find(&self, text: &str) -> Result<Game> {
        let text = text.trim();
        ensure!(
            !text.is_empty(),
            "--steam takes a game's ID, or a part of its name"
        );
        let Ok(number) = text.trim_start_matches("steam://rungameid/").parse::<u64>() else {
            return self.named(text);
        };
        ensure!(
            number != 0,
            "0 is no game's ID: launchers give it to every program that is not Steam's"
        );
        let game = self.with_id(GameId::typed(number));
        let namesakes = self.matching(text);
        if game.name.is_none() && !namesakes.is_empty() {
            let cause = format!("{number} is taken as an ID, which no installed game has");
            let cure = format!("if you meant {}, give its ID", describe(&namesakes, " or "));
            output::warn(&Kind::UnknownProgram.problem(cause).cure(cure));
        }
        Ok(game)
    }

    fn named(&self, text: &str) -> Result<Game> {
        let found = self.matching(text);
        let text = quoted(text);
        match &found[..] {
            [game] => Ok(game.clone()),
            [] => {
                let failures: String = self
                    .failures
                    .iter()
                    .map(|failure| format!(". {failure}"))
                    .collect();
                bail!(
                    "no Steam game here has {text} in its name ({} installed); \
                     its ID works too, and is the number in its store page's address{failures}",
                    self.games.len()
                )
            }
            _ => bail!(
                "{text} fits several games: {}; give more of the name, or the ID",
                describe(&found, ", ")
            ),
        }
    }
}

fn describe(games: &[Game], separator: &str) -> String {
    let name_and_id = |game: &Game| {
        format!(
            "{} ({})",
            game.name.as_deref().unwrap_or_default(),
            game.id.0
        )
    };
    joined(games.iter().map(name_and_id), separator)
}
