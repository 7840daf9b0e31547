//! `vkpick run --skip-drivers`: fewer drivers, and always the same list.

use crate::world::skipping::{CACHE, cache_file, driver, laptops};
use crate::world::*;

/// The drivers that are skipped, after checking that the job's list is the same as without the flag.
#[track_caller]
fn skipped_for(world: &World, variables: &[&str], flags: &[&str], job: Value) -> String {
    let with_flag = [flags, &["--skip-drivers"]].concat();
    assert_eq!(
        world.launch(variables, &with_flag, job.clone()).report(),
        world.launch(variables, flags, job).report()
    );
    let arguments = [
        &["run"],
        &with_flag[..],
        &["--", "printenv", "VK_LOADER_DRIVERS_DISABLE"],
    ]
    .concat();
    let output = world
        .run(variables, VKPICK, &arguments)
        .stdout
        .replace(".json", "");
    let mut names: Vec<&str> = output.trim().split(',').collect();
    names.sort_unstable();
    names.join(" ")
}

#[track_caller]
fn skipped(world: &World, variables: &[&str], flags: &[&str]) -> String {
    skipped_for(world, variables, flags, json!({ "api": 1 }))
}

#[test]
fn drivers_without_a_visible_device_are_not_loaded() {
    for world in laptops() {
        assert_eq!(skipped(&world, &[], &[]), "amd lvp");
        assert_eq!(skipped(&world, &[], &["--prefer", "llvmpipe"]), "amd");
        assert_eq!(
            skipped(&world, &[], &["--deny", "nvidia"]),
            "amd lvp nvidia"
        );
        // With a warm cache, neither the launcher nor the program touches a skipped driver.
        world.write("drivers/libnvidia.so.log", "").launch(
            &[],
            &["--deny", "nvidia", "--skip-drivers"],
            json!({}),
        );
        assert_eq!(world.read("drivers/libnvidia.so.log"), "");
    }
}

#[test]
fn nothing_is_skipped_under_the_users_own_passthrough() {
    for world in laptops() {
        assert_eq!(skipped(&world, &["VKPICK_PASSTHROUGH=true"], &[]), "");
        assert_eq!(skipped(&world, &[], &["--passthrough=true"]), "");
        world.policy("passthrough = true");
        assert_eq!(skipped(&world, &[], &[]), "");
        world
            .launch(&[], &["--skip-drivers"], json!({}))
            .said_once(&["skipping no driver", "passthrough = true"]);
    }
}

#[test]
fn a_hidden_device_that_others_are_counted_from_keeps_its_driver() {
    for world in laptops() {
        assert_eq!(skipped(&world, &[], &["--only", "1"]), "amd lvp");
        assert_eq!(
            skipped(
                &world,
                &["DRI_PRIME=1"],
                &["--limit", "1", "--order", "power", "--deny", "intel"]
            ),
            "amd intel lvp"
        );
        assert_eq!(
            skipped(&world, &["LOCAL_RANK=0"], &["--spread", "--limit", "1"]),
            "amd lvp"
        );
        assert_eq!(skipped(&world, &[], &["--deny", "*"]), "");
        assert_eq!(skipped(&world, &["VKPICK_DISABLE=1"], &[]), "");
    }
}

#[test]
fn sections_that_the_launcher_cannot_judge_keep_their_devices() {
    for world in laptops() {
        world.policy("only = 'nvidia'\n[[app]]\nmatch = { engine = 'DXVK' }\nonly = 'intel'\n[[app]]\nmatch = { name = 'ci' }\nprefer = 'llvmpipe'");
        assert_eq!(
            skipped_for(&world, &[], &[], json!({ "api": 1, "engine": "DXVK" })),
            "amd lvp"
        );
        // Only both sections together bring llvmpipe back.
        world.policy("only = 'nvidia'\n[[app]]\nmatch = { engine = 'DXVK' }\nonly = []\n[[app]]\nmatch = { name = 'ci' }\nprefer = 'llvmpipe'");
        assert_eq!(
            skipped_for(
                &world,
                &[],
                &[],
                json!({ "api": 1, "engine": "DXVK", "name": "ci" })
            ),
            "amd"
        );
        world.policy("limit = 1");
        assert_eq!(skipped(&world, &[], &[]), "amd lvp");
        assert_eq!(
            skipped_for(
                &world,
                &["GALLIUM_DRIVER=zink"],
                &[],
                json!({ "api": 1, "engine": "mesa zink" })
            ),
            "amd"
        );
        world.policy("[[app]]\nmatch = { name = 'x' }\nlimit = 1\n".repeat(30));
        assert_eq!(skipped(&world, &[], &[]), "amd lvp");
    }
}

#[test]
fn the_cache_lapses_when_a_driver_is_added_updated_or_removed() {
    for world in laptops() {
        assert_eq!(skipped(&world, &[], &[]), "amd lvp");
        let manifest = world.read(&format!("{DRIVERS}/amd.json"));
        std::fs::copy(simulated_driver(), world.path("drivers/libamd.so")).unwrap();
        world.write(
            "drivers/libamd.so.toml",
            format!("device = {}", fixture_list(&["rx7900@3"])),
        );
        assert_eq!(skipped(&world, &[], &[]), "lvp");
        driver(&world, "nvk", &["nvk3060@1"]);
        assert_eq!(skipped(&world, &[], &[]), "lvp nvk");
        for name in ["amd", "intel", "nvidia", "nvk"] {
            world.vacate(&format!("{DRIVERS}/{name}.json"));
        }
        assert_eq!(skipped(&world, &[], &[]), "");
        world.write(&format!("{DRIVERS}/amd.json"), manifest);
        assert_eq!(skipped(&world, &[], &[]), "lvp");
    }
}

#[test]
fn the_cache_lapses_when_the_set_of_gpus_changes() {
    for mut world in laptops().filter(|_| has_namespaces()) {
        assert_eq!(skipped(world.replace("/sys"), &[], &[]), "amd lvp");
        world.write(
            "drivers/libamd.so.toml",
            format!("device = {}", fixture_list(&["rx7900@3"])),
        );
        assert_eq!(
            skipped(world.pci_device(3, ["030000", "1002", "744c"]), &[], &[]),
            "lvp"
        );
    }
}

#[test]
fn a_damaged_unwritable_or_contended_cache_loses_nothing() {
    for world in laptops() {
        skipped(&world, &[], &[]);
        let (file, good) = (
            cache_file(&world),
            std::fs::read(world.path(&cache_file(&world))).unwrap(),
        );
        let mut flipped = good.clone();
        flipped[good.len() / 2] ^= 1;
        for damaged in [&b""[..], b"\0\n{", &good[..good.len() / 2], &flipped] {
            assert_eq!(skipped(world.write(&file, damaged), &[], &[]), "amd lvp");
        }
        assert_eq!(skipped(&world, &["XDG_CACHE_HOME=/proc/nowhere"], &[]), "");

        std::fs::remove_dir_all(world.path(CACHE)).unwrap();
        std::thread::scope(|scope| {
            for _ in 0..6 {
                scope.spawn(|| {
                    assert_eq!(
                        world.launch(&[], &["--skip-drivers"], json!({})).devices(),
                        ["rtx3060@1", "iris@0"]
                    )
                });
            }
        });
        assert_eq!(skipped(&world, &[], &[]), "amd lvp");
    }
}

#[test]
fn the_users_own_filters_and_doubtful_drivers_are_kept() {
    for world in laptops() {
        assert_eq!(
            skipped(&world, &["VK_LOADER_DRIVERS_DISABLE=*nvidia*"], &[]),
            "*nvidia* amd lvp nvidia"
        );
        assert_eq!(
            skipped(&world, &["VK_LOADER_DRIVERS_SELECT=lvp.json"], &[]),
            ""
        );
        // The loader filters by file name, and a 32-bit child may need what we cannot load.
        world.vacate(&format!("{DRIVERS}/intel.json"));
        world.write("xdg/vulkan/icd.d/amd.json", json!({ "file_format_version": "1.0.0", "ICD": { "library_path": world.path("drivers/libintel.so"), "api_version": "1.4.0" } }).to_string());
        assert_eq!(
            skipped(
                world.driver_manifest("narrow", "/lib32/libvulkan_narrow.so"),
                &[],
                &[]
            ),
            "lvp"
        );
    }
}
