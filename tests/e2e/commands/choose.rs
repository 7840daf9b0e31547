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
    assert_eq!(
        world.read(POLICY),
        "prefer = [\"10de:2520\"]  # vkpick use: NVIDIA GeForce RTX 3060 Laptop GPU\ninsist = true  # vkpick use\n"
    );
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
        (
            world.sees(&[]),
            world.read(POLICY).matches("[[app]]").count()
        ),
        (vec!["rtx3060@1".into()], 1)
    );
    world.vkpick(&["use", "--reset", "--exe", "headless"]).ok();
    world.vkpick(&["use", "--reset"]).ok();
    assert_eq!(world.read(POLICY).trim(), "");
    world
        .vkpick(&["use", "absent card"])
        .ok()
        .said_once(&["matches nothing"]);
}

#[test]
fn everything_else_in_the_file_stays() {
    let world = desktop();
    let before = "\u{feff}# My laptop\r\n\r\n# why\r\nPrefer = [ # inside\r\n  'amd#1',\r\n] # after\r\nlimit = 2 # mine\r\n\r\n[[app]]\r\nmatch.name = 'x'\r\nprefer = 'amd'";
    world
        .write("dotfiles/policy.toml", before)
        .link(world.path("dotfiles/policy.toml"), POLICY);
    std::fs::set_permissions(world.path(POLICY), PermissionsExt::from_mode(0o600)).unwrap();
    world.vkpick(&["use", "intel"]).ok();
    let with = |choice: &str| {
        before.replace(
            "Prefer = [ # inside\r\n  'amd#1',\r\n] # after\r\n",
            &format!("# inside\r\n# after\r\n{choice}"),
        )
    };
    assert_eq!(
        world.read(POLICY),
        with("Prefer = [\"intel\"]  # vkpick use\r\n")
            .replace("mine\r\n", "mine\r\ninsist = true  # vkpick use\r\n")
    );
    assert_eq!(world.sees(&[]), ["iris@0"]);
    world.vkpick(&["use", "--reset"]).ok();
    assert_eq!(world.read(POLICY), with(""));
    assert!(world.path(POLICY).is_symlink());
    assert_eq!(
        world.path(POLICY).metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );

    for start in [
        "# only a comment",
        "\u{feff}[[app]]\nmatch = { exe = 'x' }\nlimit = 1",
    ] {
        world.policy(start).vkpick(&["use", "intel"]).ok();
        assert!(
            world
                .read(POLICY)
                .contains(start.trim_start_matches('\u{feff}'))
        );
        assert_eq!(world.sees(&[])[0], "iris@0");
    }
}

#[test]
fn a_file_that_cannot_be_edited_safely_is_left_alone() {
    let world = desktop();
    for (text, arguments, cause) in [
        (
            &b"limit = 1\nprefer = [intel"[..],
            &["use", "intel"][..],
            "policy.toml:2: not valid TOML",
        ),
        (
            b"# caf\xe9",
            &["use", "--reset"],
            "policy.toml:1: not UTF-8",
        ),
        (
            b"app = 3",
            &["use", "intel", "--exe", "x"],
            "other than sections",
        ),
        (b"limit = 1", &["use", "vendr=amd"], "did you mean `vendor`"),
    ] {
        let outcome = world.policy(text).vkpick(arguments);
        outcome.said_once(&[cause]);
        assert_eq!(
            (outcome.code, std::fs::read(world.path(POLICY)).unwrap()),
            (Some(1), text.to_vec())
        );
    }
}

#[test]
fn every_layout_that_the_layer_reads_can_be_edited() {
    let world = desktop();
    for layout in [
        "[app] # note\nmatch = { exe = 'EXE' }\ndeny = '3060'",
        "[app]\ndeny = '3060' # note\n[app.match]\nexe = 'EXE'",
        "[[App]]\n# note\nMatch.Exe = 'EXE'\ndeny = '3060'",
        "[[App]]\nmatch.exe = 'EXE' # note\ndeny = '3060'\n[[app]]\nmatch.name = 'x'\nlimit = 1",
        "app = [ # note\n  { match = { exe = 'EXE' }, deny = '3060' },\n]\nlog = 'warn'",
        "# note\napp = { match.exe = 'EXE', deny = '3060' }",
        "app.match.exe = 'EXE' # note\napp.deny = '3060'",
        "app = [] # note\n[[APP]]\nmatch.exe = 'EXE'\ndeny = '3060'",
        "[prefer] # note\nvendor = 'amd'\n[[app]]\nmatch.exe = 'EXE'\ndeny = '3060'",
        "prefer.vendor = 'amd' # note\n[[app]]\nmatch.exe = 'EXE'\ndeny = '3060'\n[[app.prefer]]\nvendor = 'amd'",
    ] {
        for (exe, is_denied) in [("headless", true), ("other", false)] {
            world
                .policy(layout.replace("EXE", exe))
                .vkpick(&["use", "nvidia"])
                .ok();
            world
                .vkpick(&["use", "intel", "--only", "--exe", "headless"])
                .ok();
            assert_eq!(world.sees(&[]), ["iris@0"], "{}", world.read(POLICY));
            world.vkpick(&["use", "--reset", "--exe", "headless"]).ok();
            world.vkpick(&["check"]).ok();
            let text = world.read(POLICY);
            assert_eq!(
                world.sees(&[]).len(),
                if is_denied { 2 } else { 3 },
                "{text}"
            );
            assert!(text.contains("# note") && text.contains("3060"), "{text}");
        }
    }
}

#[test]
fn the_file_keeps_its_owner_links_and_protection() {
    let world = desktop();
    let (path, mode) = (world.path(POLICY), |path: &str| {
        world.path(path).metadata().unwrap().mode() & 0o777
    });
    world
        .run(&[], "sh", &["-c", "umask 077; $0 use intel", VKPICK])
        .ok();
    assert_eq!(["home/.config/vkpick", POLICY].map(mode), [0o700, 0o600]);

    if can_run(is_root(), "root, to give a file away") {
        std::os::unix::fs::chown(&path, Some(1234), Some(4321)).unwrap();
        world.vkpick(&["use", "4090"]).ok();
        assert_eq!(
            path.metadata()
                .map(|file| (file.uid(), file.gid()))
                .unwrap(),
            (1234, 4321)
        );
    }
    std::fs::hard_link(&path, world.path("twin")).unwrap();
    world.vkpick(&["use", "3060"]).ok();
    assert!(world.read("twin").contains("3060") && world.read("twin") == world.read(POLICY));

    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o444)).unwrap();
    world
        .vkpick(&["use", "intel"])
        .said_once(&["read-only", "nothing was changed"]);
    assert!(world.read(POLICY).contains("3060"));
}
