//! An install alone, or a default choice, costs no program the one device that it can use.

use crate::world::skipping::installed_laptops;
use crate::world::*;

const OLD_GPU: &str = "iris@0, api = [1, 2, 0]";

#[test]
fn software_stays_last_for_a_version_that_no_gpu_reaches() {
    for world in worlds(&["llvmpipe", "llvmpipe", OLD_GPU]) {
        let sees = |variable: &str, minor: u32| {
            let outcome = world.job(&[variable], json!({ "api": minor }));
            outcome.devices().join(" ")
        };
        assert_eq!(sees(NO_VARIABLE, 2), "iris@0");
        assert_eq!(sees(NO_VARIABLE, 3), "iris@0 llvmpipe");
        assert_eq!(sees("VKPICK_DENY=software", 3), "iris@0");
        assert_eq!(sees("VKPICK_LIMIT=1", 3), "iris@0");
        let on_software = json!({ "api": 3, "requests": [{}], "device": 1 });
        assert_eq!(world.job(&[], on_software).messages(), [""; 0]);

        world.vkpick(&["list"]).printed(&["1  llvmpipe"]);
        let for_older = world.vkpick(&["list", "--api", "1.2"]);
        assert!(!for_older.stdout.contains("1  llvmpipe"));
        assert_eq!(
            world.launch(&[], &["--only", "1"], json!({})).devices(),
            ["llvmpipe"]
        );

        world.gpus(&["llvmpipe", OLD_GPU, "rtx3060@1, api = [1, 3, 0]"]);
        assert_eq!(sees(NO_VARIABLE, 4), "rtx3060@1 iris@0");
        world.choose("intel").ok();
        assert_eq!(sees(NO_VARIABLE, 4), "iris@0 llvmpipe");
        world.choose("intel --only").ok();
        assert_eq!(sees(NO_VARIABLE, 4), "iris@0");
    }
}

/// Any library will do under that name.
fn preloading(world: &World, library: &str) -> String {
    world.write(&format!("lib/{library}"), c_library("layer.c", &[]));
    format!("LD_PRELOAD={library}")
}

#[test]
fn a_choice_for_all_programs_hides_no_gpu_from_one_that_uses_another_api() {
    for world in worlds(LAPTOP) {
        world.choose("intel").ok();
        for library in [
            "libcuda.so.1",
            "libopenxr_loader.so.1",
            "libopenvr_api.so",
            "vrclient.so",
        ] {
            assert_eq!(
                world.sees(&[&preloading(&world, library)]),
                LAPTOP,
                "{library}"
            );
        }
        for library in ["libicudata.so.72", "libcudatext.so"] {
            assert_eq!(world.sees(&[&preloading(&world, library)]), ["iris@0"]);
        }
        let cuda = preloading(&world, "libcuda.so.1");
        for (choice, count) in [
            ("intel --battery=false", 2),
            ("intel --only", 1),
            ("intel --battery=false --only", 1),
            ("intel --exe headless", 1),
        ] {
            world.choose("--reset --all").ok();
            world.choose(choice).ok();
            assert_eq!(world.sees(&[&cuda]), LAPTOP[..count], "{choice}");
        }
    }
    for world in installed_laptops() {
        world.choose("intel --skip-drivers").ok();
        let job = json!({ "api": 3, "query": "layers" });
        let cuda = preloading(&world, "libcuda.so.1");
        assert_eq!(world.job(&[&cuda], job).devices(), LAPTOP);
    }
}
