//! What a command leaves when it is killed, or when it meets links or a live `run`.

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
    let mut left = world.files("home");
    left.retain(|file| !file.ends_with("policy.toml"));
    theirs.sort();
    assert_eq!(left, theirs);
}

#[test]
fn use_follows_a_chain_of_links_to_its_end() {
    let world = World::with(Stack::System, DESKTOP);
    world.link("../../dots/a", POLICY);
    world.link("deep/b", "home/dots/a");
    world.link("c", "home/dots/deep/b");
    world.vkpick(&["use", "intel"]).ok();
    for link in [POLICY, "home/dots/a", "home/dots/deep/b"] {
        assert!(world.path(link).is_symlink(), "{link}");
    }
    assert!(world.read("home/dots/deep/c").contains("intel"));
    assert_eq!(world.sees(&[])[0], "iris@0");

    world.link("b", "home/dots/deep/c");
    world
        .vkpick(&["use", "nvidia"])
        .said(&["policy.toml", "loop"]);
    assert!(world.path("home/dots/deep/c").is_symlink());
}

#[test]
fn a_policy_that_is_rewritten_in_place_outlasts_a_kill() {
    if !has("/usr/bin/strace") {
        return;
    }
    let world = World::with(Stack::System, DESKTOP);
    world.policy("limit = 2\n\n[[app]]\nmatch.exe = 'game'\nlimit = 1\n");
    world.vkpick(&["use", "intel"]).ok();
    std::fs::hard_link(world.path(POLICY), world.path("home/twin")).unwrap();
    assert!(world.kills_at("ftruncate", 1, &["use", "--reset"]));
    world.vkpick(&["check"]).ok();
    assert_eq!(world.sees(&[]), DESKTOP_FILTERED[..2]);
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
