//! What a command leaves when it is killed, or when it meets other files or a live `run`.

use crate::world::*;

#[test]
fn what_a_killed_command_leaves_troubles_no_program_and_no_later_command() {
    if !has("/usr/bin/strace") {
        return;
    }
    for killed in [
        &["install"][..],
        &["install", "--libdir", "elsewhere"],
        &["run", "--", "true"],
    ] {
        for time in 1..=3 {
            let world = World::bare(Stack::System);
            assert!(world.gpus(DESKTOP).kills_at("/^rename", time, killed));
            let outcome = world.job(&[], json!({ "api": 3 }));
            assert_eq!(
                (outcome.devices().len(), &*outcome.stderr),
                (DESKTOP.len(), "")
            );
            world.vkpick(&["install"]).ok();
            assert_eq!(world.sees(&[]), DESKTOP_FILTERED);
            world.vkpick(&["uninstall"]).ok();
            let left = world.files("home");
            assert!(
                left.iter().all(|file| file.contains("/.vkpick")),
                "{left:?}"
            );
        }
    }
}

#[test]
fn a_second_uninstall_finishes_one_that_was_killed_at_any_point() {
    if !has("/usr/bin/strace") {
        return;
    }
    let installs: [&[&str]; 3] = [
        &["install", "--opt-in"],
        &["install", "--libdir", "elsewhere"],
        &["install", "--flatpak", "org.example.App"],
    ];
    for install in installs {
        for call in ["/^unlink", "/^rmdir"] {
            for time in 1.. {
                let world = World::released(Stack::System);
                world.vkpick(install).ok();
                if !world.kills_at(call, time, &["uninstall"]) {
                    assert!(time > 1);
                    break;
                }
                let second = world.vkpick(&["uninstall"]).ok();
                let case = format!("{install:?} {call} {time}: {}", second.stdout);
                assert_eq!(world.files("home"), [""; 0], "{case}");
                assert!(!world.path("home/.local/share/vkpick").exists(), "{case}");
            }
        }
    }
    // Release 0.1.0 wrote no receipt.
    let world = World::with(Stack::System, DESKTOP);
    world.vacate("home/.local/share/vkpick/receipt.json");
    assert!(world.kills_at("/^unlink", 2, &["uninstall"]));
    world.vkpick(&["uninstall"]).ok();
    assert_eq!(world.files("home"), [""; 0]);
}

#[test]
fn no_file_is_removed_for_its_name() {
    let world = World::with(Stack::System, DESKTOP);
    let mut theirs = vec![".cache/vkpick/drivers-empty".to_owned()];
    for directory in [
        ".cache/vkpick",
        ".config/vkpick",
        ".config/vkpick/policy.d",
        ".local/share/vkpick",
        ".local/share/vulkan/implicit_layer.d",
    ] {
        for name in [".vkpickbackup", ".vkpickA1b2C3"] {
            theirs.push(format!("{directory}/{name}"));
        }
    }
    for file in &theirs {
        world.write(&format!("home/{file}"), "");
    }
    for command in ["use intel", "use --reset", "install", "uninstall"] {
        world.vkpick(&Vec::from_iter(command.split(' '))).ok();
    }
    theirs.sort();
    assert_eq!(world.files("home"), theirs);
}

#[test]
fn uninstall_leaves_the_copy_that_a_live_run_uses() {
    let world = World::bare(Stack::System);
    world.gpus(DESKTOP);
    let program = headless();
    let script = r#"env -u XDG_CONFIG_DIRS "$0" uninstall >&2; "$1" '{"api": 3}'"#;
    let run = ["run", "--only", "intel", "--", "sh", "-c", script, VKPICK];
    let outcome = world.vkpick(&[&run[..], &[program.to_str().unwrap()]].concat());
    outcome.said(&["still uses"]);
    assert_eq!(outcome.devices(), ["iris@0"]);
    world.vkpick(&["uninstall"]).ok();
    assert_eq!(world.files("home"), [""; 0]);
}
