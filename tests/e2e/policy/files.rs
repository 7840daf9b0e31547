//! Policy files as people save them, errors included.

use crate::world::machines::{ZOO, ZOO_ORDER};
use crate::world::*;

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
fn an_error_names_its_place_and_costs_only_itself() {
    let errors = [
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
        for (mistake, line, cause) in errors {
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
            ("VKPICK_PREFER=7", ["VKPICK_PREFER", "shows 5 of 6"]),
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
