//! The command removes and replaces only what it wrote.

use crate::world::*;

const MANIFEST: &str = "home/.local/share/vulkan/implicit_layer.d/VkLayer_vkpick_64.json";
const SYSTEM_MANIFEST: &str = "root/etc/vulkan/implicit_layer.d/VkLayer_vkpick_64.json";

/// As release 0.1.0 wrote it.
fn old_manifest(library: &str) -> String {
    include_str!("../../fixtures/format-1-manifest.json").replace("@LIBRARY@", library)
}

#[test]
fn uninstall_takes_only_our_files_from_a_cache_directory() {
    let mut world = World::bare(Stack::System);
    let theirs = [
        "0123456789abcdef/notes",
        "Cargo.toml",
        "drivers-list.txt",
        "policy.toml",
        "src/libvkpick.so",
    ];
    let shared = world.text_path("scratch");
    world
        .set("XDG_CACHE_HOME", &shared)
        .set("XDG_CONFIG_HOME", &shared)
        .gpus(DESKTOP);
    for file in &theirs {
        world.write(&format!("scratch/vkpick/{file}"), "# mine");
    }
    world
        .write("kept/libvkpick.so", "mine")
        .link(world.path("kept"), "scratch/vkpick/fedcba9876543210");
    let before = world.files("scratch");
    world.launch(&[], &["--skip-drivers"], json!({}));
    assert!(world.files("scratch").len() > before.len());
    world.vkpick(&["uninstall"]).ok();
    assert_eq!(
        (world.files("scratch"), world.read("kept/libvkpick.so")),
        (before, "mine".into())
    );

    world
        .write("home/scratch/vkpick/Cargo.toml", "mine")
        .run(&["XDG_CACHE_HOME=scratch"], VKPICK, &["uninstall"])
        .ok();
    assert_eq!(world.files("home"), ["scratch/vkpick/Cargo.toml"]);
}

#[test]
fn a_library_that_the_user_named_in_the_manifest_stays() {
    for (command, has_receipt) in [
        ("install", true),
        ("uninstall", true),
        ("install", false),
        ("uninstall", false),
    ] {
        let world = World::bare(Stack::System);
        if has_receipt {
            world.vkpick(&["install"]).ok();
        }
        let own = world
            .write("build/libvkpick.so", "mine")
            .text_path("build/libvkpick.so");
        let outcome = world.write(MANIFEST, old_manifest(&own)).vkpick(&[command]);
        assert_eq!(
            (world.read("build/libvkpick.so"), outcome.code),
            ("mine".into(), Some(has_receipt.into()))
        );
        if has_receipt {
            outcome.said_once(&["VkLayer_vkpick_64.json", "not as vkpick wrote it"]);
            assert_eq!(world.read(MANIFEST), old_manifest(&own));
        } else {
            outcome.printed(&[&format!("left {own}")]);
        }
    }
    let world = World::bare(Stack::System);
    world
        .write("home/lib/libvkpick.so", "mine")
        .vkpick(&["install", "--libdir", "lib"])
        .said_once(&["in the way"]);
    assert_eq!(world.files("home"), ["lib/libvkpick.so"]);
}

#[test]
fn a_packages_files_stay() {
    let mut world = World::bare(Stack::System);
    if !has_namespaces() {
        return;
    }
    let root = world
        .replace("/etc")
        .replace("/usr/local")
        .text_path("root");
    let stage = |libdir| {
        world
            .vkpick(&[
                "install",
                "--system",
                "--libdir",
                libdir,
                "--destdir",
                &root,
            ])
            .ok()
    };
    let assert_untouched = || {
        let (files, manifest) = (world.files("root"), world.read(SYSTEM_MANIFEST));
        for command in ["install", "uninstall"] {
            let outcome = world.vkpick(&[command, "--system"]);
            outcome.said_once(&["a package owns it"]);
            assert_eq!(
                (
                    outcome.code,
                    &world.files("root"),
                    &world.read(SYSTEM_MANIFEST)
                ),
                (Some(1), &files, &manifest)
            );
        }
    };
    for libdir in ["/usr/local/lib/vkpick", "/usr/local/lib/packaged"] {
        stage(libdir);
        assert!(
            !world
                .files("root")
                .iter()
                .any(|file| file.contains("receipt"))
        );
        assert_untouched();
    }
    world.write(
        SYSTEM_MANIFEST,
        old_manifest("/usr/lib/vkpick/libvkpick.so"),
    );
    assert_untouched();
}

#[test]
fn an_install_and_a_cache_of_format_1_upgrade_and_uninstall() {
    for upgrade in [true, false] {
        let mut world = World::bare(Stack::System);
        if !has_namespaces() {
            return;
        }
        world.replace("/etc").replace("/usr/local").gpus(DESKTOP);
        let etc = world.files("root");
        world
            .write(INSTALLED_LAYER, "old")
            .write(MANIFEST, old_manifest(&world.text_path(INSTALLED_LAYER)));
        world.write("root/usr/local/lib/vkpick/libvkpick.so", "old");
        world.write(
            SYSTEM_MANIFEST,
            old_manifest("/usr/local/lib/vkpick/libvkpick.so"),
        );
        for file in [
            "libvkpick.so",
            "lib32/libvkpick.so",
            "last/vulkan/implicit_layer.d/VkLayer_vkpick_32.json",
        ] {
            world.write(
                &format!("home/.cache/vkpick/cbdf640ccfc8c4f1/{file}"),
                "old",
            );
        }
        world.write("home/.cache/vkpick/drivers-node7", "0011223344556677\n[]");
        for scope in [&[][..], &["--system"]] {
            if upgrade {
                world.vkpick(&[&["install"], scope].concat()).ok();
            }
        }
        assert_eq!(world.sees(&[]) == DESKTOP_FILTERED, upgrade);
        world.vkpick(&["uninstall"]).ok();
        world.vkpick(&["uninstall", "--system"]).ok();
        assert_eq!((world.files("home"), world.files("root")), (vec![], etc));
        assert!(!world.path("home/.cache/vkpick").exists());
    }
}

#[test]
fn installs_at_the_same_time_leave_one_whole_install() {
    let world = World::with(Stack::System, DESKTOP);
    for _ in 0..5 {
        std::thread::scope(|scope| {
            for libdir in ["a", "b", "c", "d"] {
                let world = &world;
                scope.spawn(move || world.vkpick(&["install", "--libdir", libdir]).ok());
            }
        });
        assert_eq!(world.sees(&[]), DESKTOP_FILTERED);
        assert_eq!(
            world
                .files("home")
                .iter()
                .filter(|file| file.ends_with(".so"))
                .count(),
            1
        );
    }
    world.vkpick(&["uninstall"]).ok();
    assert_eq!(world.files("home"), [""; 0]);
}
