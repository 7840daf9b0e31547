//! In a home that was copied or moved, `install` and `uninstall` act on that home alone.

use std::process::Command;

use crate::world::*;

const APP: &str = "org.example.App";

/// By way of a third place, since `to` may lie inside `from`.
fn copy(world: &World, from: &str, to: &str) {
    let staged = world.path("staged");
    succeed(
        Command::new("cp")
            .arg("-a")
            .arg(world.path(from))
            .arg(&staged),
    );
    std::fs::rename(staged, world.vacate(to)).unwrap();
}

fn copy_home(world: &World, to: &str) -> String {
    copy(world, "home", to);
    format!("HOME={}", world.text_path(to))
}

/// The name and content of each file, outside the caches and any nested copy.
fn contents(world: &World, directory: &str) -> Vec<(String, Vec<u8>)> {
    let mut files = world.files(directory);
    files.retain(|file| !file.starts_with("backup/") && !file.starts_with(".cache"));
    let read = |file: &str| std::fs::read(world.path(directory).join(file)).unwrap();
    files
        .iter()
        .map(|file| (file.clone(), read(file)))
        .collect()
}

#[test]
fn the_original_of_a_copy_stays_as_it_was() {
    for flags in [
        &[][..],
        &["--opt-in"],
        &["--libdir", "lib"],
        &["--libdir", "../outside"],
        &["--flatpak", APP],
    ] {
        for place in ["copy", "other/home", "home/backup"] {
            for reinstalls in [true, false] {
                let world = World::released(Stack::System);
                world.gpus(DESKTOP).write("outside/notes", "");
                world.vkpick(&[&["install"], flags].concat()).ok();
                let before = ["home", "outside"].map(|directory| contents(&world, directory));
                let home = copy_home(&world, place);
                if reinstalls {
                    let scope = if flags.contains(&APP) { flags } else { &[] };
                    world
                        .run(&[&home], VKPICK, &[&["install"], scope].concat())
                        .ok();
                }
                let outcome = world.run(&[&home], VKPICK, &["uninstall"]).ok();
                let case = format!("{flags:?} {place} {reinstalls}: {}", outcome.stdout);
                assert!(!outcome.stdout.contains("left"), "{case}");
                assert_eq!(world.files(place), [""; 0], "{case}");
                let after = ["home", "outside"].map(|directory| contents(&world, directory));
                assert!(after == before, "{case}");
            }
        }
    }
}

#[test]
fn a_moved_home_upgrades_and_uninstalls() {
    for has_receipt in [true, false] {
        for upgrades in [true, false] {
            let world = World::with(Stack::System, DESKTOP);
            // It stands for an older release's library.
            world.write(INSTALLED_LAYER, "old");
            if !has_receipt {
                world.vacate("home/.local/share/vkpick/receipt.json");
            }
            let home = copy_home(&world, "moved");
            std::fs::remove_dir_all(world.path("home/.local")).unwrap();
            if upgrades {
                world.run(&[&home], VKPICK, &["install"]).ok();
                assert_eq!(world.sees(&[&home]), DESKTOP_FILTERED);
            }
            world.run(&[&home], VKPICK, &["uninstall"]).ok();
            assert_eq!(world.files("moved"), [""; 0]);
        }
    }
}

#[test]
fn a_copied_data_directory_is_a_place_of_its_own_too() {
    let world = World::with(Stack::System, DESKTOP);
    copy(&world, "home/.local/share", "home/data");
    let variable = format!("XDG_DATA_HOME={}", world.text_path("home/data"));
    world.run(&[&variable], VKPICK, &["uninstall"]).ok();
    assert_eq!(world.files("home/data"), [""; 0]);
    assert_eq!(world.sees(&[]), DESKTOP_FILTERED);
}

#[test]
fn another_path_to_the_same_home_is_no_copy() {
    let world = World::bare(Stack::System);
    world
        .vkpick(&["install", "--libdir", &world.text_path("outside")])
        .ok();
    world.link("home", "alias");
    let home = format!("HOME={}", world.text_path("alias"));
    world.run(&[&home], VKPICK, &["uninstall"]).ok();
    assert_eq!([world.files("home"), world.files("outside")], [[""; 0]; 2]);
}
