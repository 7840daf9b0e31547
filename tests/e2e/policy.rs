//! The policy's keys, selectors and sources, as a program sees their effect.

use crate::world::*;

const ZOO: &[&str] = &[
    "iris@0, card = 0",
    "rtx4090@1, card = 1",
    "rx7900@3",
    "gtx660@4",
    "dozen4060",
    "llvmpipe15",
];
const ZOO_ORDER: [&str; 5] = ["rx7900@3", "rtx4090@1", "gtx660@4", "dozen4060", "iris@0"];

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

#[test]
fn sections_match_by_name_engine_exe_and_window() {
    let policy = "prefer = '3060'
        [[app]]\nmatch = { name = 'quake*', engine = ['id', 'other'] }\nonly = 'intel'
        [[app]]\nmatch = { exe = 'Game.EXE' }\nlimit = 1
        [[app]]\nmatch = { windowed = true }\ndeny = '3060'
        [[app]]\nmatch = { name = 'twice' }\nlimit = 1
        [[app]]\nmatch = { name = 'twice' }\nlimit = 2";
    for world in worlds(DESKTOP) {
        let sees = |job: Value| world.policy(policy).job(&[], job).devices().join(" ");
        assert_eq!(
            sees(json!({ "api": 1, "name": "Quake II", "engine": "ID" })),
            "iris@0"
        );
        assert_eq!(
            sees(json!({ "api": 1, "name": "Quake II", "engine": "id Tech" })),
            "rtx3060@1 rtx4090@2 iris@0"
        );
        assert_eq!(
            sees(json!({ "instance_extensions": ["VK_KHR_surface", WINDOW_SURFACE] })),
            "rtx4090@2 iris@0"
        );
        assert_eq!(
            sees(json!({ "instance_extensions": ["VK_KHR_surface"] })),
            "rtx3060@1 rtx4090@2 iris@0"
        );
        assert_eq!(
            sees(json!({ "api": 1, "name": "twice" })),
            "rtx3060@1 rtx4090@2"
        );
        assert_eq!(
            world
                .job(&["VKPICK_LIMIT=1"], json!({ "api": 1, "name": "twice" }))
                .devices(),
            ["rtx3060@1"]
        );
        let as_game = if ON_WINE {
            world.run(&[], world.headless_named("game"), &[])
        } else {
            world.run(
                &[],
                "bash",
                &[
                    "-c",
                    r"exec -a 'C:\Games\game.exe' $0",
                    headless().to_str().unwrap(),
                ],
            )
        };
        assert_eq!(as_game.devices(), ["rtx3060@1"]);
    }
}

#[test]
fn built_in_sections_leave_the_desktop_alone() {
    for world in worlds(DESKTOP) {
        world.policy("prefer = '4090'\nlimit = 1");
        let as_program = |field: &str, name: &str| {
            world.create(&[], json!({ "api": 1, field: name, "requests": [{}] }))
        };
        for (field, name) in [
            ("engine", "mesa zink"),
            ("engine", "wlroots"),
            ("name", "gamescope"),
        ] {
            let (outcome, calls) = as_program(field, name);
            assert_eq!(
                (outcome.devices(), &calls[0]["features"]),
                (DESKTOP_UNFILTERED.map(String::from).into(), &json!([]))
            );
        }
        let mut software_last = DESKTOP_UNFILTERED;
        software_last.sort_by_key(|label| *label == "llvmpipe");
        for (field, name) in [("engine", "GTK"), ("name", "Chromium")] {
            assert_eq!(as_program(field, name).0.devices(), software_last);
        }
        for (exe, count) in [("Xwayland", 4), ("mpv", 4), ("ffmpeg", 1)] {
            assert_eq!(
                world
                    .run(&[], world.headless_named(exe), &[])
                    .devices()
                    .len(),
                count
            );
        }
        world.policy("[[app]]\nmatch = { engine = 'mesa zink' }\npassthrough = false");
        assert_eq!(
            as_program("engine", "mesa zink").0.devices(),
            DESKTOP_FILTERED
        );
    }
}

#[test]
fn a_policy_as_people_save_it_means_the_same() {
    let clean = "deny = [\"dozen\"]\nprefer = [\"intel\", \"660\"]\n\n[[app]]\nmatch = { engine = \"DXVK\" }\nlimit = 3\n";
    let pasted = |selector: &str| clean.replace("660", selector);
    let variants = [
        clean.to_owned(),
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        format!("\u{feff}{}", clean.replace('\n', "  \r\n\t")),
        clean.to_uppercase(),
        clean
            .replace("\"intel\"", "\"  Intel \"")
            .replace("\"DXVK\"", "' dxvk'")
            .replace("= 3", "= \" 3\""),
        clean
            .replace("[\"dozen\"]", "\"dozen\"")
            .replace("[[app]]", "[app]")
            .trim_end()
            .to_owned(),
        pasted("NVIDIA  GeForce GTX 660"),
        pasted("\\tdeviceName         = NVIDIA GeForce GTX 660"),
        pasted("deviceUUID = a4a4a4a4-a4a4-a4a4-a4a4-a4a4a4a4a4a4"),
        pasted("GPU-A4A4A4A4-a4a4-a4a4-a4a4-a4a4a4a4a4a4"),
        pasted("00000000:04:00.0"),
        pasted("04:00.0 VGA compatible controller: NVIDIA Corporation GK106 (rev a1)"),
        pasted("[10DE:11C0]"),
    ];
    for world in worlds(ZOO) {
        for text in &variants {
            let outcome = world
                .policy(text)
                .job(&[], json!({ "api": 1, "engine": "DXVK" }));
            assert_eq!(
                (
                    outcome.devices().join(" ").as_str(),
                    outcome.stderr.as_str()
                ),
                ("iris@0 gtx660@4 rx7900@3", ""),
                "{text:?}"
            );
        }
    }
}

#[test]
fn a_mistake_names_its_place_and_costs_only_itself() {
    let mistakes = [
        (
            "prefr = 'intel'",
            2,
            "unknown key `prefr`; did you mean `prefer`?",
        ),
        (
            "limit = 'many'",
            2,
            "expected a whole number, found \"many\"",
        ),
        ("limit = -1", 2, "expected a whole number"),
        ("dedupe = 'perhaps'", 2, "expected true or false"),
        (
            "order = 'fastest'",
            2,
            "unknown order `fastest`; expected one of performance, power",
        ),
        ("order = ['keep', 'type']", 2, "cannot be combined"),
        (
            "avoid = [\n'software',\n{ vendr = 'amd', type = 'discrete' }]",
            4,
            "unknown selector field `vendr`",
        ),
        ("avoid = ['software', '']", 2, "expected a selector"),
        ("avoid = ['software', {}]", 2, "expected a selector"),
        ("only = 'drivr=radv'", 2, "did you mean `driver`?"),
        ("require = { memory = 8 }", 2, "a size with its unit"),
        ("prefer = { pci = '1:2' }", 2, "expected a PCI address"),
        ("prefer = 1", 2, "a position works only in"),
        (
            "features = ['shaderInt88']",
            2,
            "did you mean `shaderInt8`?",
        ),
        (
            "extensions = ['VK_KHR_push_descriptors']",
            2,
            "did you mean `VK_KHR_push_descriptor`?",
        ),
        (
            "extensions = ['VK_KHR_surface']",
            2,
            "belongs in `instance_extensions`",
        ),
        (
            "[[app]]\nmatch = { program = '*' }\nlimit = 1",
            3,
            "unknown match field `program`",
        ),
        ("[[app]]\nlimit = 1", 2, "no `match`"),
        (
            "[[app]]\nmatch = { exe = 'other' }\nlimt = 1",
            4,
            "did you mean `limit`?",
        ),
        (
            "[[app]]\nmatch = { engine = '*' }\nlayers = 'VK_LAYER_x'",
            4,
            "cannot match by `engine`",
        ),
        ("[[quirk]]\nskip = '8bit'", 2, "no `device`"),
    ];
    for world in worlds(ZOO) {
        for (mistake, line, cause) in mistakes {
            let outcome = world
                .policy(format!("deny = 'amd'\n{mistake}"))
                .job(&[], json!({}));
            outcome.said_once(&[&format!("{}:{line}: ", world.text_path(POLICY)), cause]);
            assert_eq!(outcome.devices(), ZOO_ORDER[1..], "{mistake}");
        }
        for (variable, parts) in [
            ("VKPICK_LIMIT=one", ["VKPICK_LIMIT: ", "whole number"]),
            (
                "VKPICK_DENY=0",
                ["VKPICK_DENY: ", "a position works only in"],
            ),
            ("VKPICK_ONLY=['amd'", ["VKPICK_ONLY: ", "not valid TOML"]),
            (
                "VKPICK_ONLY=[\u{a0}'amd']",
                ["not valid TOML", "the line has a Unicode space"],
            ),
            (
                "VKPICK_ONLY=[“amd”]",
                ["not valid TOML", "the line has curly quotes"],
            ),
            (
                "VKPICK_PREFERS=intel",
                ["VKPICK_PREFERS: ", "did you mean VKPICK_PREFER?"],
            ),
            (
                "VKPICK_PREFER=7",
                ["VKPICK_PREFER", "of 6 devices 5 are visible"],
            ),
            (
                "VKPICK_PREFER=GPU-a",
                ["VKPICK_PREFER", "fits several GPUs"],
            ),
            (
                "VKPICK_CONFIG=/nowhere.toml",
                ["/nowhere.toml: ", "(os error 2)"],
            ),
        ] {
            let outcome = world.policy("").job(&[variable], json!({}));
            outcome.said_once(&parts);
            assert_eq!(outcome.devices(), ZOO_ORDER);
        }
    }
}

#[test]
fn the_working_directory_is_never_read() {
    for world in worlds(DESKTOP) {
        for file in [
            "home/policy.toml",
            "home/vkpick/policy.toml",
            "home/here/.config/vkpick/policy.toml",
        ] {
            world.write(file, "limit = 1");
        }
        let data = format!("XDG_DATA_HOME={}", world.text_path("home/.local/share"));
        assert_eq!(
            world.sees(&["XDG_CONFIG_HOME=.", "HOME=here", &data]),
            DESKTOP_FILTERED
        );
    }
}

#[test]
fn the_log_explains_each_verdict_and_can_go_to_a_file() {
    for world in worlds(DESKTOP) {
        let outcome = world
            .policy("\nprefer = 'intel'")
            .job(&["VKPICK_LOG=info"], json!({ "api": 3, "requests": [{}] }));
        outcome.said(&["device 0: Intel", "prefer = \"intel\"", "policy.toml:2"]);
        outcome.said(&[
            "device 1: NVIDIA GeForce RTX 4090",
            "order = \"performance\" (built-in)",
        ]);
        outcome.said(&["hidden: llvmpipe", "avoid = \"software\" (built-in)"]);
        outcome.said(&["enabled shaderInt8"]);

        world
            .write("home/log", "earlier\n")
            .policy("log_file = '~/log'\nlimit = 'x'");
        assert_eq!(world.job(&[], json!({})).stderr, "");
        assert!(
            world.read("home/log").starts_with("earlier\nvkpick: ")
                && world.read("home/log").contains("whole number")
        );
        world
            .job(&["VKPICK_LOG_FILE=/nowhere/log"], json!({}))
            .said(&["cannot write log_file /nowhere/log"]);
        assert_eq!(
            world
                .policy("limit = 'x'")
                .job(&["VKPICK_LOG=off"], json!({}))
                .stderr,
            ""
        );
    }
}
