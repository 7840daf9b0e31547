//! The policy's keys and selectors, as a program sees their effect.

use crate::world::machines::ZOO;
use crate::world::*;

#[test]
fn every_selector_finds_its_devices() {
    let selectors = [
        ("'igpu'", "iris@0"),
        ("'cpu'", "llvmpipe15"),
        ("'software'", "llvmpipe15"),
        (
            "{ software = false, type = ['integrated', 'virtual'] }",
            "iris@0",
        ),
        ("'nvidia'", "rtx4090@1 gtx660@4 dozen4060"),
        ("{ vendor = 0x1002 }", "rx7900@3"),
        ("{ vendor = '0x8086' }", "iris@0"),
        ("'driver=nvidia'", "rtx4090@1 gtx660@4"),
        ("'dozen'", "dozen4060"),
        ("{ driver = 3 }", "rx7900@3"),
        ("'lavapipe'", "llvmpipe15"),
        ("'10de:2684'", "rtx4090@1"),
        ("'0x10005:0x0'", "llvmpipe15"),
        ("'03:00.0'", "rx7900@3"),
        ("'0000:03:00.0'", "rx7900@3"),
        ("'pci-0000_03_00_0'", "rx7900@3"),
        ("'a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1'", "rtx4090@1"),
        ("'GPU-a4'", "gtx660@4"),
        ("'/dev/dri/renderD129'", "rtx4090@1"),
        ("{ node = '/dev/dri/card0' }", "iris@0"),
        ("'4090'", "rtx4090@1"),
        ("4090", "rtx4090@1"),
        ("'name=intel'", "iris@0"),
        ("'nvidia*'", "rtx4090@1 gtx660@4"),
        ("'*RTX 40?0'", "rtx4090@1"),
        ("{ api = 1.4 }", "rx7900@3 rtx4090@1 iris@0"),
        ("{ api = '>=1.1, <1.3' }", "gtx660@4 dozen4060"),
        ("'api<=1.2'", "gtx660@4 dozen4060"),
        ("{ memory = '24GiB' }", "rx7900@3 rtx4090@1"),
        ("'memory==24 GB'", "rx7900@3 rtx4090@1"),
        ("'memory=<4GiB'", "gtx660@4 llvmpipe15"),
        ("{ driver_version = '570' }", "rtx4090@1"),
        ("{ driver_version = '470.256.02' }", "gtx660@4"),
        (
            "{ driver = ['radv', 'anv', 'lavapipe'], driver_version = '<25.0.4' }",
            "iris@0 llvmpipe15",
        ),
        (
            "{ features = ['8bit', 'shaderFloat16'], software = false }",
            "rx7900@3 rtx4090@1 iris@0",
        ),
        ("{ features = '16bit' }", "rx7900@3"),
        (
            "{ extensions = ['VK_EXT_physical_device_drm', 'VK_KHR_maintenance5'] }",
            "rtx4090@1 iris@0",
        ),
    ];
    for world in worlds(ZOO) {
        // Device nodes are Linux's.
        for (selector, seen) in selectors
            .iter()
            .filter(|(selector, _)| !(ON_WINE && selector.contains("/dev/")))
        {
            let outcome = world
                .policy(format!("avoid = []\nonly = [{selector}]"))
                .job(&[], json!({ "api": 0 }));
            assert_eq!(
                (
                    outcome.devices().join(" ").as_str(),
                    outcome.stderr.as_str()
                ),
                (*seen, ""),
                "{selector}"
            );
        }
        if !ON_WINE {
            world.link("/dev/dri/renderD128", "by-path");
            assert_eq!(
                world.sees(&[&format!("VKPICK_ONLY={}", world.text_path("by-path"))]),
                ["iris@0"]
            );
        }
    }
}

#[test]
fn keys_and_variables_have_their_effect() {
    let cases: &[(&str, &[&str], &str)] = &[
        ("", &[], "rx7900@3 rtx4090@1 gtx660@4 dozen4060 iris@0"),
        (
            "order = 'power'",
            &[],
            "iris@0 rx7900@3 rtx4090@1 gtx660@4 dozen4060",
        ),
        (
            "order = ['memory']",
            &[],
            "rtx4090@1 rx7900@3 iris@0 dozen4060 gtx660@4",
        ),
        (
            "order = ['api', 'driver']",
            &[],
            "rx7900@3 rtx4090@1 iris@0 gtx660@4 dozen4060",
        ),
        (
            "order = 'pci'",
            &[],
            "iris@0 rtx4090@1 rx7900@3 gtx660@4 dozen4060",
        ),
        (
            "order = 'vendor'\nvendors = ['intel', 0x1002]",
            &[],
            "iris@0 rx7900@3 rtx4090@1 gtx660@4 dozen4060",
        ),
        (
            "order = 'driver'\ndrivers = ['dozen', 'anv']",
            &[],
            "dozen4060 iris@0 rtx4090@1 rx7900@3 gtx660@4",
        ),
        (
            "order = 'keep'",
            &["VK_LOADER_DISABLE_SELECT=1"],
            "iris@0 rtx4090@1 rx7900@3 gtx660@4 dozen4060",
        ),
        (
            "only = ['intel', 'llvmpipe', 'amd']\nprefer = 'amd'",
            &[],
            "iris@0 llvmpipe15 rx7900@3",
        ),
        (
            "avoid = ['nvidia', 'software']\nprefer = '660'",
            &[],
            "gtx660@4 rx7900@3 iris@0",
        ),
        (
            "avoid = ['660', 'software']\nprefer = 'nvidia'\nlimit = 3",
            &[],
            "rtx4090@1 dozen4060 rx7900@3",
        ),
        (
            "require = { api = '1.3', memory = '16GiB' }",
            &[],
            "rx7900@3 rtx4090@1",
        ),
        ("deny = 'nvidia'", &["VKPICK_DENY=amd"], "iris@0"),
        ("deny = 'nvidia'", &["VKPICK_DENY="], "rx7900@3 iris@0"),
        (
            "only = 'amd'\nlimit = 2",
            &["VKPICK_ONLY=", "VKPICK_LIMIT="],
            "rx7900@3 rtx4090@1",
        ),
        (
            "",
            &["VKPICK_ONLY=llvmpipe (LLVM 15.0.7, 256 bits), intel,"],
            "llvmpipe15 iris@0",
        ),
        ("", &["VKPICK_ONLY=api=>=1.1, <1.3"], "gtx660@4 dozen4060"),
        (
            "",
            &["VKPICK_ONLY=[{ vendor = 'nvidia', api = '1.4' }, 'amd']"],
            "rtx4090@1 rx7900@3",
        ),
        ("", &["VKPICK_REQUIRE={ type = 'integrated' }"], "iris@0"),
        ("", &["VKPICK_ONLY=4,1"], "iris@0 rtx4090@1"),
        (
            "prefer = 'intel'\nlimit = 1",
            &["VKPICK_PREFER=2"],
            "rtx4090@1",
        ),
        (
            "deny = '*'\npassthrough = true",
            &["VK_LOADER_DISABLE_SELECT=1"],
            "iris@0 rtx4090@1 rx7900@3 gtx660@4 dozen4060 llvmpipe15",
        ),
        (
            "limit = 1\npassthrough = true",
            &["VKPICK_PASSTHROUGH=Off"],
            "rx7900@3",
        ),
    ];
    for world in worlds(ZOO) {
        for (policy, variables, seen) in cases {
            let outcome = world.policy(policy).job(variables, json!({ "api": 1 }));
            assert_eq!(
                (
                    outcome.devices().join(" ").as_str(),
                    outcome.stderr.as_str()
                ),
                (*seen, ""),
                "{policy} {variables:?}"
            );
        }
    }
}

#[test]
fn dedupe_keeps_the_best_entry_gpu_by_gpu() {
    for world in worlds(&["amdvlk6900@3", "radv6900@3", "amdpro6900@4", "amdvlk6900@4"]) {
        assert_eq!(world.sees(&[]), ["radv6900@3", "amdvlk6900@4"]);
        assert_eq!(
            world.sees(&["VKPICK_PREFER=amd-pro"]),
            ["amdpro6900@4", "radv6900@3"]
        );
        assert_eq!(
            world.sees(&["VKPICK_DRIVERS=amdvlk"]),
            ["amdvlk6900@3", "amdvlk6900@4"]
        );
        assert_eq!(
            world.sees(&["VKPICK_DENY=radv"]),
            ["amdvlk6900@3", "amdvlk6900@4"]
        );
        assert_eq!(world.sees(&["VKPICK_DEDUPE=0"]).len(), 4);
    }
}

#[test]
fn the_card_with_a_screen_breaks_a_tie() {
    for mut world in worlds(&["rtx4090@1", "rtx4090@2"]).filter(|_| has_namespaces()) {
        world.screen_on(2).connector(1, "disabled");
        assert_eq!(world.sees(&[]), ["rtx4090@2", "rtx4090@1"]);
        assert_eq!(world.sees(&["VKPICK_DENY=display"]), ["rtx4090@1"]);
    }
}
