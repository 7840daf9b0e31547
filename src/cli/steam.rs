//! Finds the Steam game that an ID or a part of a name stands for.

use anyhow::{Result, bail};
use steamlocate::{Library, SteamDir};
use vkpick::core::text::{joined, quoted};

const APP_ID: &str = "SteamAppId";
const GAME_ID: &str = "SteamGameId";
/// A non-Steam shortcut's own number has this bit set, and no app's has.
const FIRST_SHORTCUT: u64 = 1 << 31;

/// An app's ID, or the 64-bit ID under which Steam starts a non-Steam shortcut.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct GameId(pub u64);

impl GameId {
    fn of_shortcut(number: u32) -> Self {
        Self(u64::from(number) << 32 | 0x0200_0000)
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

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Game {
    pub name: Option<String>,
    pub id: GameId,
}

/// The games and shortcuts of every Steam on this machine, and what could not be read.
#[derive(Default)]
struct Catalogue {
    games: Vec<Game>,
    failures: Vec<String>,
}

impl Catalogue {
    fn read() -> Self {
        let mut catalogue = Self::default();
        for steam in steamlocate::locate_all().unwrap_or_default() {
            catalogue.add_apps(&steam);
            for shortcut in steam.shortcuts().into_iter().flatten() {
                if let Some(shortcut) = catalogue.noting_failure(shortcut) {
                    catalogue.games.push(Game {
                        name: Some(shortcut.app_name),
                        id: GameId::of_shortcut(shortcut.app_id),
                    });
                }
            }
        }
        // Steam's directories are often links to one another.
        catalogue.games.sort();
        catalogue.games.dedup();
        catalogue.failures.sort();
        catalogue.failures.dedup();
        catalogue
    }

    fn add_apps(&mut self, steam: &SteamDir) {
        let mut directories = self
            .noting_failure(steam.library_paths())
            .unwrap_or_default();
        directories.push(steam.path().to_owned());
        for directory in directories {
            let Some(library) = self.noting_failure(Library::from_dir(&directory)) else {
                continue;
            };
            for app in library.apps() {
                if let Some(app) = self.noting_failure(app) {
                    let name = app.name.unwrap_or(app.install_dir);
                    self.games.push(Game {
                        name: Some(name),
                        id: GameId(app.app_id.into()),
                    });
                }
            }
        }
    }

    fn noting_failure<T>(&mut self, result: steamlocate::Result<T>) -> Option<T> {
        if let Err(error) = &result {
            self.failures.push(error.to_string());
        }
        result.ok()
    }

    /// A whole name beats the longer names that hold it, or "Portal" could never be named.
    fn matching(&self, text: &str) -> Vec<&Game> {
        let wanted = text.to_lowercase();
        let name_of = |game: &Game| game.name.clone().unwrap_or_default().to_lowercase();
        let mut found: Vec<&Game> = self
            .games
            .iter()
            .filter(|game| name_of(game).contains(&wanted))
            .collect();
        if found.iter().any(|game| name_of(game) == wanted) {
            found.retain(|game| name_of(game) == wanted);
        }
        found
    }
}

impl Game {
    /// It has a name only if it is installed.
    pub fn with_id(id: GameId) -> Self {
        let mut games = Catalogue::read().games.into_iter();
        games
            .find(|game| game.id == id)
            .unwrap_or(Self { name: None, id })
    }

    pub fn find(text: &str) -> Result<Self> {
        let text = text.trim();
        match text.trim_start_matches("steam://rungameid/").parse::<u64>() {
            Ok(0) => {
                bail!("0 is no game's ID: launchers give it to every program that is not Steam's")
            }
            Ok(number) => Ok(Self::with_id(match u32::try_from(number) {
                Ok(shortcut) if number >= FIRST_SHORTCUT => GameId::of_shortcut(shortcut),
                _ => GameId(number),
            })),
            Err(_) if text.is_empty() => bail!("--steam takes a game's ID, or a part of its name"),
            Err(_) => Self::named(text),
        }
    }

    fn named(text: &str) -> Result<Self> {
        let catalogue = Catalogue::read();
        let found = catalogue.matching(text);
        let text = quoted(text);
        match found[..] {
            [game] => Ok(game.clone()),
            [] => {
                let failures: String = catalogue
                    .failures
                    .iter()
                    .map(|failure| format!(". {failure}"))
                    .collect();
                bail!(
                    "none of the {} installed Steam games has {text} in its name; \
                     its ID works too, and is the number in its store page's address{failures}",
                    catalogue.games.len()
                )
            }
            _ => {
                let describe = |game: &&Game| {
                    format!(
                        "{} ({})",
                        game.name.as_deref().unwrap_or_default(),
                        game.id.0
                    )
                };
                bail!(
                    "{text} fits several games: {}; give more of the name, or the ID",
                    joined(found.iter().map(describe), ", ")
                )
            }
        }
    }
}
