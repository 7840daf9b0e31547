//! The caps in a policy: which one applies, what it leaves alone, and how it is explained.

use crate::world::masks::{DISCRETE, GIB, INTEGRATED, MIB, Told, figures_job};
use crate::world::running::{Held, RTX, takes};
use crate::world::*;

/// The minor version, the first heap in MiB, the largest allocation in GiB, and the type.
fn summary(program: &Outcome, place: usize) -> [u64; 4] {
    let told = Told::to(program, place);
    [
        told.numbers("version")[1],
        told.numbers("heaps")[0] / MIB,
        told.numbers("allocation")[0] / GIB,
        told.get("type").as_u64().unwrap(),
    ]
}

const CAPS: &str =
    "max_api = '1.2'\nmax_memory = '4GiB'\nmax_allocation = '2GiB'\nreport_type = 'integrated'\n";
/// The summary of an RTX 3060, without `CAPS` and with them.
const REAL: [u64; 4] = [4, 6144, 4, DISCRETE];
const CAPPED: [u64; 4] = [2, 4096, 2, INTEGRATED];

#[test]
fn a_later_source_replaces_a_cap_or_turns_it_off() {
    let section = "[[app]]\nmatch.exe = 'headless'\nmax_api = '1.3'\nmax_memory = 'off'";
    for world in worlds(&["rtx3060@1"]) {
        assert_eq!(
            summary(&world.policy(CAPS).job(&[], figures_job()), 0),
            CAPPED
        );
        world.policy(format!("{CAPS}{section}"));
        assert_eq!(
            summary(&world.job(&[], figures_job()), 0),
            [3, 6144, 2, INTEGRATED]
        );

        let variables = [
            "VKPICK_MAX_API=OFF",
            "VKPICK_MAX_MEMORY=5GiB",
            "VKPICK_MAX_ALLOCATION=3GiB",
            "VKPICK_REPORT_TYPE=off",
        ];
        assert_eq!(
            summary(&world.job(&variables, figures_job()), 0),
            [4, 5120, 3, DISCRETE]
        );
        let flags = ["--max-memory", "off", "--max-allocation", "off"];
        assert_eq!(
            summary(&world.launch(&variables, &flags, figures_job()), 0),
            REAL
        );
    }
}

#[test]
fn beside_a_quirk_the_lower_figure_wins_and_the_quirks_type() {
    for world in worlds(&["rtx3060@1", "rtx3060@2"]) {
        for (quirk, expected) in [
            (
                "max_api = '1.1'\nmax_memory = '50%'\nmax_allocation = '1GiB'",
                [1, 3072, 1, INTEGRATED],
            ),
            (
                "max_api = '1.3'\nmax_memory = '90%'\nmax_allocation = '3GiB'",
                CAPPED,
            ),
            (
                "max_api = 'off'\nmax_memory = 'off'\nreport_type = 'off'",
                CAPPED,
            ),
            ("report_type = 'discrete'", [2, 4096, 2, DISCRETE]),
        ] {
            world.policy(format!("{CAPS}[[quirk]]\ndevice = '02:00.0'\n{quirk}"));
            let outcome = world.job(&[], figures_job());
            assert_eq!(
                [summary(&outcome, 0), summary(&outcome, 1)],
                [CAPPED, expected],
                "{quirk}"
            );
        }
        let outcome = world
            .policy(format!("[[quirk]]\ndevice = '02:00.0'\n{CAPS}"))
            .job(&[], figures_job());
        assert_eq!([summary(&outcome, 0), summary(&outcome, 1)], [REAL, CAPPED]);
    }
}

#[test]
fn an_impossible_value_is_an_error_with_its_cause() {
    for world in worlds(&["rtx3060@1"]) {
        for (key, value, cause) in [
            ("max_api", "0.9", "the first is 1.0"),
            ("max_api", "new", "expected a Vulkan version like"),
            ("max_memory", "0", "would leave no memory"),
            ("max_memory", "0GiB", "would leave no memory"),
            ("max_memory", "0%", "would leave no memory"),
            ("max_memory", "101%", "over 100%"),
            ("max_memory", "nan%", "expected a size like"),
            ("max_memory", "4096", "expected a size like"),
            (
                "max_allocation",
                "1023MiB",
                "under Vulkan's minimum of 1 GiB",
            ),
            ("max_allocation", "50%", "expected a size like"),
            ("report_type", "discreet", "did you mean `discrete`"),
        ] {
            for (before, line) in [("", ":1"), ("[[quirk]]\ndevice = 'nvidia'\n", ":3")] {
                let outcome = world
                    .policy(format!("{before}{key} = '{value}'"))
                    .job(&[], figures_job());
                outcome.said_once(&[&format!("policy.toml{line}"), cause]);
                assert_eq!(summary(&outcome, 0), REAL);
            }
            let flag = format!("--{}", key.replace('_', "-"));
            let refused = world
                .policy("")
                .vkpick(&["run", &flag, value, "--", "echo", "started"]);
            refused.said_once(&[&flag, cause]);
            assert_eq!(refused.stdout, "");
        }
    }
}

#[test]
fn rules_and_positions_judge_the_real_device() {
    for world in worlds(&["iris@0", "rtx3060@1", "rtx4090@2"]) {
        let disguises = "[[quirk]]\ndevice = 'intel'\nreport_type = 'discrete'\n\
            [[quirk]]\ndevice = '4090'\nreport_type = 'cpu'\nmax_memory = '1GiB'\nmax_api = '1.0'";
        world.policy(disguises);
        for (variables, expected) in [
            (&[][..], "rtx4090@2 rtx3060@1 iris@0"),
            (&["VKPICK_ONLY=discrete"], "rtx4090@2 rtx3060@1"),
            (&["VKPICK_REQUIRE={memory='20GiB',api='1.4'}"], "rtx4090@2"),
            (&["VKPICK_PREFER=intel", "VKPICK_INSIST=1"], "iris@0"),
            (&["VKPICK_ONLY=2,0"], "iris@0 rtx4090@2"),
        ] {
            assert_eq!(world.sees(variables).join(" "), expected);
        }
        // So do the quirks.
        world.policy("report_type = 'cpu'\nmax_api = '1.1'\n[[quirk]]\ndevice = 'discrete'\nmax_memory = '1GiB'");
        assert_eq!(summary(&world.job(&[], figures_job()), 0)[1], 1024);
    }
}

#[test]
fn doctor_knows_a_capped_device_again() {
    for world in worlds(LAPTOP) {
        world.policy(CAPS).vkpick(&["doctor"]).ok().printed(&[RTX]);
    }
}

#[test]
fn passthrough_turns_caps_off_unless_it_is_built_in_and_meets_a_flag() {
    for world in worlds(&["rtx3060@1"]) {
        let mut compositor = figures_job();
        compositor["engine"] = json!("wlroots");
        world.policy(CAPS);
        assert_eq!(
            summary(&world.job(&["VKPICK_PASSTHROUGH=1"], figures_job()), 0),
            REAL
        );
        assert_eq!(
            summary(
                &world.job(&["VKPICK_MAX_MEMORY=1GiB"], compositor.clone()),
                0
            ),
            REAL
        );
        for flag in [
            "--max-api=1.2",
            "--max-memory=4GiB",
            "--max-allocation=2GiB",
            "--report-type=integrated",
        ] {
            assert_eq!(
                summary(&world.launch(&[], &[flag], compositor.clone()), 0),
                CAPPED,
                "{flag}"
            );
        }
        let outcome =
            world
                .policy("passthrough = true")
                .launch(&[], &["--max-api=1.2"], compositor);
        outcome.said_once(&["max_api", "passthrough"]);
        assert_eq!(summary(&outcome, 0), REAL);
    }
}

#[test]
fn list_the_log_and_ps_give_both_figures_and_the_rule() {
    let sentences = [
        "reports its Vulkan version as 1.2.303 in place of 1.4.303, by max_api = \"1.2\" (",
        "reports its memory as 4 GiB in place of 6 GiB, by max_memory = \"4GiB\" (",
        "reports its largest allocation as 2 GiB in place of 4 GiB, by max_allocation = \"2GiB\" (",
        "reports its type as integrated in place of discrete, by report_type = \"integrated\" (",
    ];
    for world in worlds(&["rtx3060@1"]) {
        world
            .policy(CAPS)
            .vkpick(&["list", "-v"])
            .ok()
            .printed(&sentences);
        Held::start(&world, &[], takes(0))
            .details(&world)
            .printed(&sentences);
        let logged = world.job(&["VKPICK_LOG=info"], json!({}));
        for (line, sentence) in (1..).zip(sentences) {
            logged.said(&[RTX, sentence, &format!("policy.toml:{line}")]);
        }
        assert_eq!(world.job(&[], json!({})).stderr, "");
    }
}

#[test]
fn the_json_keeps_the_real_figures_and_lists_the_caps() {
    let world = worlds(&["rtx3060@1"]).next().unwrap();
    let list = |policy: &str| -> Value {
        serde_json::from_str(&world.policy(policy).vkpick(&["--json"]).ok().stdout).unwrap()
    };
    let device = &list(CAPS)["devices"][0];
    assert_eq!(
        json!([device["api"], device["memory"], device["type"]]),
        json!(["1.4.303", 6 * GIB, "discrete"])
    );
    let row = |cap: &Value| json!([cap["key"], cap["real"], cap["reported"]]);
    assert_eq!(
        device["caps"]
            .as_array()
            .unwrap()
            .iter()
            .map(row)
            .collect::<Value>(),
        json!([
            ["max_api", "1.4.303", "1.2.303"],
            ["max_memory", 6 * GIB, 4 * GIB],
            ["max_allocation", 4 * GIB, 2 * GIB],
            ["report_type", "discrete", "integrated"],
        ])
    );
    assert_eq!(
        device["caps"][1]["rule"]["origin"],
        format!("{}:2", world.text_path(POLICY))
    );

    let idle = list("max_memory = '8GiB'");
    assert_eq!(idle["devices"][0]["caps"], json!([]));
}
