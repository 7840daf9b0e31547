//! Faults from the driver, and from our own code. The program gets the right list or a legal error.

use crate::world::requests::{SMALL_TYPES, shapes};
use crate::world::*;

/// Twins and a rule by address, so that a wrong or missing fact shows in the list.
const GPUS: &[&str] = &["llvmpipe", "iris@0", "rx7900@1", "rx7900@2", "rx7900@3"];
const RIGHT: [&str; 3] = ["rx7900@1", "rx7900@3", "iris@0"];
const DENY_ONE: &str = "deny = '02:00.0'";
/// Without the loader's sorting and Mesa's layer, every query that reaches the driver is ours.
const ONLY_OURS: [&str; 2] = ["VK_LOADER_DISABLE_SELECT=1", "NODEVICE_SELECT=1"];
const OUT_OF_HOST_MEMORY: i64 = -1;
const INCOMPLETE: i64 = 5;

fn job() -> Value {
    json!({ "api": 1, "requests": [{}] })
}

#[test]
fn any_one_call_may_fail() {
    for world in worlds(GPUS) {
        world.policy(DENY_ONE);
        for call in [
            "vkCreateInstance",
            "vkEnumeratePhysicalDevices",
            "vkEnumerateDeviceExtensionProperties",
            "vkCreateDevice",
        ] {
            for (result, forever) in [
                (OUT_OF_HOST_MEMORY, false),
                (OUT_OF_HOST_MEMORY, true),
                (INCOMPLETE, false),
                (INCOMPLETE, true),
            ] {
                for nth in (1..).take_while(|_| result != INCOMPLETE || call.contains("Enumerate"))
                {
                    world.faulty_gpus(GPUS, &format!("fail = {{ call = '{call}', nth = {nth}, result = {result}, forever = {forever} }}"));
                    let outcome = world.job(&ONLY_OURS, job());
                    let context = format!(
                        "{:?} {call} {nth} {result} {forever}: {outcome:?}",
                        world.stack
                    );
                    let dropped = outcome.stderr.contains("fails to list its extensions");
                    let is_right = outcome.devices() == RIGHT
                        || (dropped
                            && !outcome.devices().is_empty()
                            && outcome
                                .devices()
                                .iter()
                                .all(|label| RIGHT.contains(&label.as_str())));
                    assert!(
                        is_right || (outcome.devices().is_empty() && outcome.result() < 0),
                        "{context}"
                    );
                    // The loader lists the extensions once more itself, and passes that call's result on.
                    let is_loaders = is_right && outcome.result() == result;
                    assert!(
                        [0, OUT_OF_HOST_MEMORY, INITIALIZATION_FAILED].contains(&outcome.result())
                            || is_loaders,
                        "{context}"
                    );
                    if world.events("fault").is_empty() {
                        assert!(nth > 1 && outcome.result() == 0, "{context}");
                        break;
                    }
                }
            }
        }
    }
}

/// Only the filling call fails: loader 1.4.341 never returns from a failed count, with or without us.
#[test]
fn listing_groups_may_fail() {
    for world in worlds(GPUS) {
        for result in [OUT_OF_HOST_MEMORY, INCOMPLETE] {
            let call = "vkEnumeratePhysicalDeviceGroups";
            let fault = format!(
                "fail = {{ call = '{call}', nth = 1, result = {result}, forever = true, fills_only = true }}"
            );
            let outcome = world
                .faulty_gpus(GPUS, &fault)
                .policy(DENY_ONE)
                .job(&ONLY_OURS, json!({ "api": 1, "thorough": true }));
            let acceptable = [
                json!(RIGHT.map(|label| [label])),
                json!(OUT_OF_HOST_MEMORY),
                json!(INITIALIZATION_FAILED),
            ];
            assert!(
                outcome.devices() == RIGHT && acceptable.contains(&outcome.report()["groups"]),
                "{outcome:?}"
            );
            assert!(!world.events("fault").is_empty());
        }
    }
}

#[test]
fn a_device_that_cannot_be_asked_costs_only_itself() {
    for world in worlds(&[
        "iris@0",
        "rx7900@1",
        "rx7900@2",
        "rx7900@3, extensions_error = -13",
    ]) {
        let outcome = world.policy(DENY_ONE).job(&ONLY_OURS, job());
        assert_eq!(
            (outcome.devices().join(" ").as_str(), outcome.result()),
            ("rx7900@1 iris@0", 0)
        );
        outcome.said_once(&["hidden: AMD", "fails to list its extensions"]);
    }
}

#[test]
fn a_lower_layer_may_misbehave() {
    for world in worlds(DESKTOP).filter(|_| has(rig("new-stack/include"))) {
        assert_eq!(
            world.test_layer().sees(&["TEST_LAYER_FAULT=incomplete"]),
            DESKTOP_FILTERED
        );
        let (outcome, calls) = world.create(&["TEST_LAYER_FAULT=late-failure"], job());
        assert_eq!((outcome.result(), calls.len()), (INITIALIZATION_FAILED, 1));
    }
}

#[test]
fn a_count_may_change_between_calls() {
    for world in worlds(GPUS) {
        for times in 1..=3 {
            world
                .faulty_gpus(GPUS, &format!("undercounts = {times}"))
                .policy(DENY_ONE);
            let outcome = world.job(&ONLY_OURS, job());
            // Newer loaders drop a driver whose count changes, with or without us.
            let loader_gives_up = world
                .job(&["VKPICK_DISABLE=1", ONLY_OURS[1]], job())
                .result()
                == INITIALIZATION_FAILED;
            assert!(
                (outcome.devices() == RIGHT && outcome.result() == 0)
                    || (loader_gives_up && outcome.result() == INITIALIZATION_FAILED),
                "{outcome:?}"
            );
        }
    }
}

#[test]
fn a_hot_plug_that_reuses_handles_leaves_no_stale_facts() {
    let changes: [(&[&str], &[&str], &str, &str); 5] = [
        (
            &["rtx4090@1", "llvmpipe"],
            &["llvmpipe"],
            "rtx4090@1",
            "llvmpipe",
        ),
        (
            &["iris@0"],
            &["iris@0", "rtx4090@1"],
            "iris@0",
            "rtx4090@1 iris@0",
        ),
        (
            &["rx7900@1", "iris@0"],
            &["hd4600@0", "rx580@1"],
            "rx7900@1 iris@0",
            "rx580@1 hd4600@0",
        ),
        (
            &["a100@1", "a100@3"],
            &["a100@4", "a100@2"],
            "a100@1 a100@3",
            "a100@4",
        ),
        (
            &["a100@1, uuid = 9", "iris@0"],
            &["a100@2, uuid = 9", "iris@0"],
            "a100@1 iris@0",
            "iris@0",
        ),
    ];
    for world in worlds(&[]) {
        for (before, after, seen_before, seen_after) in changes {
            world
                .faulty_gpus(before, &format!("replugged = {}", fixture_list(after)))
                .policy(DENY_ONE);
            let (outcome, calls) = world.create(
                &["VK_LOADER_DISABLE_SELECT=1"],
                json!({ "api": 1, "scenario": "replug" }),
            );
            let lists: Vec<String> = outcome
                .reports()
                .iter()
                .map(|report| strings(&report["devices"]).join(" "))
                .collect();
            assert_eq!(lists, [seen_before, seen_after, seen_before]);
            assert!(
                calls.len() == 3 && calls.iter().all(|call| call["refused"] == false),
                "{calls:?}"
            );
        }
    }
}

#[test]
fn entry_points_may_be_missing() {
    let all = "'vkGetPhysicalDeviceProperties2', 'vkGetPhysicalDeviceFeatures2', 'vkEnumeratePhysicalDeviceGroups', 'vkEnumerateInstanceVersion', 'VK_KHR_get_physical_device_properties2', 'VK_KHR_external_memory_capabilities'";
    for world in worlds(&[]) {
        for missing in all.split(", ").chain([all]) {
            for api in [0, 3] {
                world.faulty_gpus(
                    &["llvmpipe", "iris@0", "rx7900@1"],
                    &format!("missing = [{missing}]"),
                );
                let outcome = world.job(
                    &ONLY_OURS,
                    json!({ "api": api, "thorough": true, "requests": [{}] }),
                );
                assert_eq!(
                    (outcome.devices().join(" ").as_str(), outcome.result()),
                    ("rx7900@1 iris@0", 0),
                    "{missing}"
                );
                assert_eq!(
                    outcome.report()["groups"],
                    json!([["rx7900@1"], ["iris@0"]])
                );
            }
        }
    }
}

fn absurd_gpus() -> [String; 3] {
    [
        format!("rx7900@1, name_bytes = {:?}", [b'x'; 256]),
        format!(
            "rx7900@2, heap_count = 4000000000, heaps = {:?}",
            [i64::MAX; 16]
        ),
        "rx7900@3, heap_count = 0, extension_count = 2000".to_owned(),
    ]
}

#[test]
fn absurd_facts_are_survived() {
    for world in worlds(&absurd_gpus().each_ref().map(String::as_str)) {
        assert_eq!(
            world.job(&ONLY_OURS, job()).devices(),
            ["rx7900@2", "rx7900@1", "rx7900@3"]
        );
        let exact_name = format!("VKPICK_ONLY={}?,03:00.0", "x".repeat(255));
        assert_eq!(
            world
                .job(&[ONLY_OURS[0], ONLY_OURS[1], &exact_name], job())
                .devices(),
            ["rx7900@1", "rx7900@3"]
        );
    }
}

#[test]
fn an_extension_is_found_wherever_the_list_is_cut() {
    let gpus: Vec<String> = (120..400)
        .step_by(3)
        .enumerate()
        .map(|(bus, count)| format!("a100@{bus}, extension_count = {count}"))
        .collect();
    for world in worlds(&gpus.iter().rev().map(String::as_str).collect::<Vec<_>>()) {
        let seen = world
            .policy(
                "require = { extensions = 'VK_EXT_simulated_119' }\ndeny = 'extensions=VK_EXT_simulated_390'",
            )
            .job(&ONLY_OURS, job());
        assert_eq!(
            seen.devices(),
            (0..=90)
                .map(|bus| format!("a100@{bus}"))
                .collect::<Vec<_>>()
        );
    }
}

#[test]
fn a_machine_may_have_256_devices() {
    let labels: Vec<String> = (0..256).map(|bus| format!("a100@{bus}")).collect();
    for world in worlds(&labels.iter().rev().map(String::as_str).collect::<Vec<_>>()) {
        assert_eq!(world.job(&ONLY_OURS, job()).devices(), labels);
        assert_eq!(
            world
                .job(&["VKPICK_LIMIT=2"], json!({ "api": 1, "thorough": true }))
                .report()["groups"],
            json!([["a100@0"], ["a100@1"]])
        );
    }
}

#[test]
fn a_panic_passes_the_call_through_exactly_once() {
    for world in worlds(DESKTOP) {
        world.link(&*DEBUG_LAYER, INSTALLED_LAYER);
        for (place, devices, is_enabled) in [
            ("policy", &DESKTOP_UNFILTERED[..], false),
            ("decision", &DESKTOP_UNFILTERED, true),
            ("plan", &DESKTOP_FILTERED, false),
            ("report", &DESKTOP_FILTERED, true),
        ] {
            let outcome = world.gpus(DESKTOP).job(
                &[&format!("INJECT_PANIC={place}")],
                json!({ "api": 3, "thorough": true, "requests": [{}] }),
            );
            outcome.said_once(&[&format!("internal error in the {place}"), "unchanged"]);
            assert_eq!(
                (outcome.devices(), outcome.result()),
                (devices.iter().map(|label| label.to_string()).collect(), 0)
            );
            assert_eq!(
                world
                    .read("drivers/libsim.so.log")
                    .matches(r#""event":"instance""#)
                    .count(),
                1
            );
            let calls = world.events("device");
            assert_eq!(
                (calls.len(), calls[0]["features"] != json!([])),
                (1, is_enabled)
            );
        }
        // Two calls by the program, each a count and a fill by the loader: the fifth never comes.
        world.faulty_gpus(
            DESKTOP,
            "fail = { call = 'vkEnumeratePhysicalDevices', nth = 5, result = -1 }",
        );
        assert_eq!(
            world
                .job(&["INJECT_PANIC=decision", "NODEVICE_SELECT=1"], json!({}))
                .devices(),
            DESKTOP_UNFILTERED
        );
        assert!(world.events("fault").is_empty());
    }
}

#[test]
fn request_shapes_are_clean_under_valgrind() {
    for world in
        worlds(&["rx7900@1, group = 1", "rx7900@2, group = 1"]).filter(|_| has("/usr/bin/valgrind"))
    {
        for api in [0, 4] {
            let mut requests: Vec<Value> = shapes(api)
                .into_iter()
                .map(|(request, _)| request)
                .collect();
            requests.push(json!({ "chain": [[1_000_999_000, 4, []], [1_000_059_000, 55, []]] }));
            requests.push(json!({ "group": true }));
            let debug = if api == 0 {
                "VKPICK_DEBUG=report"
            } else {
                "VKPICK_DEBUG=utils"
            };
            assert_eq!(
                world.valgrind(&[debug],
                    json!({ "api": api, "thorough": true, "tools": api == 4, "requests": requests })
                )
                .result(),
                0
            );
            assert_eq!(
                world.events("device").pop().unwrap()["features"],
                json!(SMALL_TYPES)
            );
        }
    }
}

#[test]
fn faults_are_clean_under_valgrind() {
    let absurd = absurd_gpus();
    let replugged = format!("replugged = {}", fixture_list(&["iris@0"]));
    let cases: [(&[&str], &str, Value); 8] = [
        (
            GPUS,
            "fail = { call = 'vkEnumerateDeviceExtensionProperties', nth = 2, result = -1 }",
            job(),
        ),
        (
            GPUS,
            "fail = { call = 'vkEnumerateDeviceExtensionProperties', nth = 2, result = 5, forever = true }",
            job(),
        ),
        (
            GPUS,
            "fail = { call = 'vkEnumeratePhysicalDevices', nth = 3, result = -1 }",
            job(),
        ),
        (GPUS, "undercounts = 2", job()),
        (
            GPUS,
            "missing = ['vkGetPhysicalDeviceProperties2', 'vkGetPhysicalDeviceFeatures2']",
            job(),
        ),
        (GPUS, &replugged, json!({ "api": 1, "scenario": "replug" })),
        (&["rx7900@1, refuses = ['shaderInt8']"], "", job()),
        (&absurd.each_ref().map(String::as_str), "", job()),
    ];
    for world in worlds(&[]).filter(|_| has("/usr/bin/valgrind")) {
        for (gpus, fault, job) in &cases {
            assert!(
                !world
                    .faulty_gpus(gpus, fault)
                    .policy(DENY_ONE)
                    .valgrind(&ONLY_OURS, job.clone())
                    .reports()
                    .is_empty()
            );
        }
        world.gpus(GPUS).link(&*DEBUG_LAYER, INSTALLED_LAYER);
        assert_eq!(world.valgrind(&["INJECT_PANIC=plan"], job()).result(), 0);
    }
}
