//! What a command leaves when it is killed, or when it meets other files or a live `run`.

use crate::world::*;

fn temporary_files(world: &World) -> Vec<String> {
    let mut files = world.files("home");
    files.retain(|file| file.contains(".vkpick"));
    files
}

#[test]
fn a_later_command_removes_the_temporary_files_of_a_killed_one() {
    if !has("/usr/bin/strace") {
        return;
    }
    let cases: [(&[&str], &[&str]); 6] = [
        (&["install"], &["install"]),
        (&["install", "--opt-in"], &["uninstall"]),
        (&["install", "--libdir", "elsewhere"], &["uninstall"]),
        (&["install", "--libdir", "elsewhere"], &["install"]),
        (&["run", "--", "true"], &["uninstall"]),
        (&["use", "intel"], &["use", "nvidia"]),
    ];
    for (killed, later) in cases {
        let world = World::bare(Stack::System);
        world.gpus(DESKTOP);
        assert!(world.kills_at("/^rename", 1, killed), "{killed:?}");
        assert!(!temporary_files(&world).is_empty(), "{killed:?}");
        world.write("home/elsewhere/.vkpick-notes", "mine");
        world.vkpick(later).ok();
        let left = temporary_files(&world);
        assert_eq!(left, ["elsewhere/.vkpick-notes"], "{killed:?}");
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
        for name in [".vkpickbackup", ".vkpick-0123456789abcdef-backup"] {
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
