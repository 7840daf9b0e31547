//! `vkpick use`.

use std::os::unix::fs::{MetadataExt, PermissionsExt};

use crate::world::*;

fn desktop() -> World {
    World::with(Stack::System, DESKTOP)
}

#[test]
fn a_position_is_saved_as_a_lasting_identity() {
    let world = desktop();
    world
        .vkpick(&["use", "1"])
        .ok()
        .printed(&["now use NVIDIA GeForce RTX 3060"]);
    let lines = "prefer = [\"10de:2520\"]  # vkpick use: NVIDIA GeForce RTX 3060 Laptop GPU\n";
    assert!(world.choices().contains(lines), "{}", world.choices());
    assert_eq!(
        world.gpus(&["rx7900@1", "rtx3060@7"]).sees(&[]),
        ["rtx3060@7", "rx7900@1"]
    );

    for (gpus, seen) in [
        (["a100@1", "a100@2"], "a100@2"),
        (["a100@1, uuid = 0", "a100@2, uuid = 0"], "a100@2"),
        (["llvmpipe", "honeykrisp"], "llvmpipe"),
        (["radv6900@3", "amdvlk6900@3"], "radv6900@3"),
    ] {
        world.vacate(CHOICES);
        world
            .gpus(&gpus)
            .policy("avoid = []\ndedupe = false\norder = ['type', 'api']")
            .vkpick(&[
                "use",
                if seen.starts_with("radv") { "0" } else { "1" },
                "--only",
            ])
            .ok();
        assert_eq!(
            world.sees(&["VKPICK_ORDER=driver", "VKPICK_DRIVERS=amdvlk"]),
            [seen]
        );
    }
    let outcome = world.vkpick(&["use", "5"]);
    outcome.said_once(&["no position 5", "shows 2 of 2"]);
    assert_eq!(outcome.code, Some(1));
}

#[test]
fn only_and_exe_can_be_changed_and_reset() {
    let world = desktop();
    world.vkpick(&["use", "intel", "--only"]).ok();
    assert_eq!(world.sees(&[]), ["iris@0"]);
    world.vkpick(&["use", "1"]).ok();
    assert_eq!(world.sees(&[]), DESKTOP_FILTERED);
    world
        .vkpick(&["use", "igpu", "--only", "--exe", "headless"])
        .ok();
    world
        .vkpick(&["use", "3060", "--only", "--exe", "/usr/bin/headless"])
        .ok();
    assert_eq!(
        (world.sees(&[]), world.choices().matches("[[app]]").count()),
        (vec!["rtx3060@1".into()], 1)
    );
    world.vkpick(&["use", "--reset", "--exe", "headless"]).ok();
    world.vkpick(&["use", "--reset"]).ok();
    assert_eq!(world.files("home/.config"), [""; 0]);
    world
        .vkpick(&["use", "absent card"])
        .ok()
        .said_once(&["matches nothing"]);
}

#[test]
fn the_users_policy_is_never_touched_and_is_beaten_until_the_undo() {
    let world = desktop();
    for text in [
        &b"\xef\xbb\xbfPrefer = ['3060']  # vkpick use would overwrite this\r\n"[..],
        b"[app]\nmatch.exe = 'headless'\nprefer = '3060'",
        b"app = { match.exe = 'headless', prefer = '3060' }",
        b"prefer = [intel",
        b"# caf\xe9",
    ] {
        world.write("dotfiles/policy.toml", text);
        world.link(world.path("dotfiles/policy.toml"), POLICY);
        std::fs::set_permissions(world.path(POLICY), PermissionsExt::from_mode(0o444)).unwrap();
        // It sorts after our file.
        world.write(
            "home/.config/vkpick/policy.d/zzz.toml",
            "[[app]]\nmatch.exe = '*'\ninsist = false",
        );
        let state = || {
            let inode = world.path(POLICY).metadata().unwrap().ino();
            (
                inode,
                std::fs::read(world.path(POLICY)).unwrap(),
                world.path(POLICY).is_symlink(),
            )
        };
        let (file, seen) = (state(), world.sees(&[]));
        let saved = world.choose("intel --exe headless").ok();
        assert_eq!(world.sees(&[]), ["iris@0"]);
        world.undo(&saved);
        world.choose("--reset --all").ok();
        assert_eq!((state(), world.sees(&[])), (file, seen));
    }
}

#[test]
fn under_a_named_policy_use_lists_and_changes_nothing() {
    let world = desktop();
    let text = "prefer = [\"3060\"]  # vkpick use\n";
    let named = format!(
        "VKPICK_CONFIG={}",
        world
            .write("home/.vkpickconfig", text)
            .text_path("home/.vkpickconfig")
    );
    for arguments in [&["use", "intel"][..], &["use", "--reset"]] {
        let outcome = world.run(&[&named], VKPICK, arguments);
        outcome.said_once(&["VKPICK_CONFIG", ".vkpickconfig", "unset"]);
        assert_eq!(
            (outcome.code, &*world.read("home/.vkpickconfig")),
            (Some(1), text)
        );
    }
    world
        .run(&[&named], VKPICK, &["use"])
        .ok()
        .printed(&["all programs", "3060 Laptop"]);
    assert_eq!(world.choices(), "");
}

#[test]
fn nothing_that_was_added_to_our_file_by_hand_is_lost() {
    let world = desktop();
    world.choose("intel --exe game").ok();
    let saved = world.choices();
    for (addition, cause) in [
        (
            "deny = 'amd'\n",
            "zz-vkpick-use.toml has more than choices, at `deny = 'amd'`",
        ),
        ("skip_drivers = 'maybe'\n", "`skip_drivers = 'maybe'`"),
        (
            "[[app]]\nmatch.exee = 'a'\nprefer = 'amd'\n",
            "`prefer = 'amd'`",
        ),
        ("[[app]]\nmatch.exe = 'a'\n", "`match.exe = 'a'`"),
        ("prefer = [\n", "not valid TOML"),
    ] {
        let outcome = world
            .write(CHOICES, saved.clone() + addition)
            .choose("nvidia");
        outcome.said_once(&[cause, "nothing was changed"]);
        assert_eq!(
            (outcome.code, world.choices()),
            (Some(1), saved.clone() + addition)
        );
    }
    world.write(
        CHOICES,
        saved.replace("limit = 0", "# above\nlimit = 0  # beside"),
    );
    world.choose("--reset --all").ok();
    assert!(
        world.choices().ends_with("# above\n# beside\n"),
        "{}",
        world.choices()
    );
}

#[test]
fn our_file_keeps_its_link_and_its_mode() {
    let world = desktop();
    world
        .run(&[], "sh", &["-c", "umask 077; $0 use intel", VKPICK])
        .ok();
    std::fs::rename(world.path(CHOICES), world.vacate("dotfiles/choices")).unwrap();
    world.link(world.path("dotfiles/choices"), CHOICES);
    for line in ["--reset", "3060"] {
        world.choose(line).ok();
        assert!(world.path(CHOICES).is_symlink());
        assert_eq!(
            world.path(CHOICES).metadata().unwrap().mode() & 0o777,
            0o600
        );
    }
    std::fs::set_permissions(world.path(CHOICES), PermissionsExt::from_mode(0o444)).unwrap();
    world
        .choose("intel")
        .said_once(&["read-only", "nothing was changed"]);
    assert_eq!(world.sees(&[])[0], "rtx3060@1");
}

#[test]
fn a_name_with_a_hash_leaves_no_stray_comment() {
    let world = World::with(Stack::System, &["iris@0", "rtx3060@1, name = 'Card # 2'"]);
    world.choose("0").ok();
    world.choose("intel --exe game").ok();
    assert!(world.choices().contains("]  # vkpick use: Card #2\n"));
    world.choose("--reset --all").ok();
    assert_eq!(world.files("home/.config"), [""; 0]);
}
