//! Machines that go wrong in public bug reports, and the right answer for each.

use crate::world::*;

pub struct Case {
    pub gpus: &'static [&'static str],
    pub policy: &'static str,
    pub variables: &'static [&'static str],
    pub engine: Option<&'static str>,
    pub seen: &'static [&'static str],
}

const PLAIN: Case = Case {
    gpus: &[],
    policy: "",
    variables: &[],
    engine: None,
    seen: &[],
};
const DXVK_ON_IGPU: &str =
    "[[app]]\nmatch = { engine = 'DXVK' }\nprefer = ['integrated']\nlimit = 1";
const STEAM_GAME: &str = "[[app]]\nmatch.env = { SteamAppId = '620' }\nonly = 'intel'";
const OLD_CARD_FIRST: &[&str] = &["rx580@1", "rtx4090@2"];

macro_rules! cases {
    ($($name:ident: $case:expr,)*) => {
        pub const CASES: &[Case] = &[$($case),*];
        $(#[test] fn $name() { check(&$case) })*
    };
}

cases! {
    an_upscaler_leaves_the_cpu: Case { gpus: &["llvmpipe15", "gtx1060@1"], seen: &["gtx1060@1"], ..PLAIN },
    a_card_beats_an_igpu_with_more_memory: Case { gpus: &["uhd630@0", "mx150@1", "llvmpipe"], seen: &["mx150@1", "uhd630@0"], ..PLAIN },
    ci_keeps_its_only_device: Case { gpus: &["llvmpipe"], seen: &["llvmpipe"], ..PLAIN },
    one_card_with_three_drivers_is_radv: Case { gpus: &["amdpro6900@3", "amdvlk6900@3", "radv6900@3"], seen: &["radv6900@3"], ..PLAIN },
    a_gpu_listed_twice_is_one: Case { gpus: &["rtx4090@1", "rtx4090@1"], seen: &["rtx4090@1"], ..PLAIN },
    twins_are_told_apart_by_address: Case { gpus: &["rtx4090@1", "rtx4090@2"], variables: &["VKPICK_ONLY=02:00.0"], seen: &["rtx4090@2"], ..PLAIN },
    wsl_gets_the_real_gpu: Case { gpus: &["llvmpipe", "dozen-cpu", "dozen4060, api = [1, 3, 0]"], seen: &["dozen4060"], ..PLAIN },
    the_better_card_beats_the_first_slot: Case { gpus: OLD_CARD_FIRST, seen: &["rtx4090@2", "rx580@1"], ..PLAIN },
    vendor_first_puts_amd_first: Case { gpus: OLD_CARD_FIRST, policy: "order = 'vendor-first'", seen: OLD_CARD_FIRST, ..PLAIN },
    a_stale_name_costs_nothing: Case { gpus: &["deck@4"], policy: "prefer = ['AMD VANGOGH']\nlimit = 1", seen: &["deck@4"], ..PLAIN },
    a_cluster_job_follows_cuda: Case { gpus: &["a100@1", "a100@2", "a100@3", "a100@4"], policy: "follow_cuda = true", variables: &["CUDA_VISIBLE_DEVICES=2,1"], seen: &["a100@3", "a100@2"], ..PLAIN },
    a_game_that_sorts_gets_one_device: Case { gpus: LAPTOP, policy: DXVK_ON_IGPU, engine: Some("DXVK"), seen: &["iris@0"], ..PLAIN },
    other_programs_keep_both: Case { gpus: LAPTOP, policy: DXVK_ON_IGPU, seen: &["rtx3060@1", "iris@0"], ..PLAIN },
    the_desktops_choice_is_obeyed: Case { gpus: &["780m@5", "rx7900@3"], variables: &["DRI_PRIME=pci-0000_05_00_0"], seen: &["780m@5", "rx7900@3"], ..PLAIN },
    a_requirement_beats_avoiding_software: Case { gpus: &["hd4600@0", "llvmpipe"], policy: "require = { features = ['storageBuffer16BitAccess'] }", seen: &["llvmpipe"], ..PLAIN },
    llvmpipe_is_software_whatever_it_claims: Case { gpus: &["llvmpipe-virt", "mali, api = [1, 3, 0]"], seen: &["mali"], ..PLAIN },
    honeykrisp_is_apple_hardware: Case { gpus: &["llvmpipe", "honeykrisp"], policy: "only = ['apple']", seen: &["honeykrisp"], ..PLAIN },
    a_native_driver_beats_a_translating_one: Case { gpus: &["dozen4060", "mx150@1"], seen: &["mx150@1", "dozen4060"], ..PLAIN },
    one_luid_is_one_gpu: Case { gpus: &["dozen4060, luid = 7", "rtx3060@1, luid = 7, id = [0x10de, 0x28a0]"], seen: &["rtx3060@1"], ..PLAIN },
    partitions_of_a_card_all_stay: Case { gpus: &["a100@1, uuid = 1", "a100@1, uuid = 2"], seen: &["a100@1", "a100@1"], ..PLAIN },
    moltenvk_shares_uuids_between_gpus: Case { gpus: &["moltenvk", "moltenvk"], seen: &["moltenvk", "moltenvk"], ..PLAIN },
    webgpu_keeps_its_cpu_adapter: Case { gpus: &["llvmpipe", "iris@0", "rtx3060@1"], engine: Some("wgpu-hal"), seen: &["rtx3060@1", "iris@0", "llvmpipe"], ..PLAIN },
    the_fallback_is_last_under_any_order: Case { gpus: &["llvmpipe", "iris@0"], policy: "order = 'memory'", engine: Some("Dawn"), seen: &["iris@0", "llvmpipe"], ..PLAIN },
    an_editor_keeps_its_fallback: Case { gpus: &["llvmpipe", "gtx660@1"], engine: Some("blade"), seen: &["gtx660@1", "llvmpipe"], ..PLAIN },
    the_users_avoid_beats_the_fallback: Case { gpus: &["llvmpipe", "gtx1060@1"], policy: "avoid = 'software'", engine: Some("ANGLE"), seen: &["gtx1060@1"], ..PLAIN },
    nvidias_other_variable: Case { gpus: LAPTOP, variables: &["__NV_PRIME_RENDER_OFFLOAD=1", "__VK_LAYER_NV_optimus=non_NVIDIA_only"], seen: LAPTOP, ..PLAIN },
    insist_holds_against_sorting: Case { gpus: LAPTOP, policy: "order = 'power'\ninsist = true", seen: &["iris@0"], ..PLAIN },
    an_offload_variable_still_reaches_the_card: Case { gpus: LAPTOP, policy: "prefer = 'intel'\ninsist = true", variables: &["DRI_PRIME=1"], seen: &["rtx3060@1", "iris@0"], ..PLAIN },
    an_unplugged_egpu_lifts_insist: Case { gpus: LAPTOP, policy: "prefer = 'amd'\norder = 'power'\ninsist = true", seen: LAPTOP, ..PLAIN },
    a_steam_game_is_named_by_its_variable: Case { gpus: LAPTOP, policy: STEAM_GAME, variables: &["SteamAppId=620"], seen: &["iris@0"], ..PLAIN },
    another_steam_game_is_not: Case { gpus: LAPTOP, policy: STEAM_GAME, variables: &["SteamAppId=6200"], seen: &["rtx3060@1", "iris@0"], ..PLAIN },
    hasvk_is_told_from_anv: Case { gpus: &["hd4600@0", "llvmpipe"], policy: "deny = 'driver=hasvk'", seen: &["llvmpipe"], ..PLAIN },
    anv_is_not_hasvk: Case { gpus: &["hd4600@0", "iris@1"], policy: "only = 'anv'\nprefer = 'driver=hasvk'", seen: &["hd4600@0", "iris@1"], ..PLAIN },
    newer_driver_ids_are_known: Case { gpus: &["mali, driver = [30, 1, '']", "rtx4090@1, driver = [29, 1, '']", "mx150@2"], seen: &["mx150@2", "rtx4090@1"], ..PLAIN },
    a_vulkan_1_0_device_is_sorted_too: Case { gpus: &["hd4600@0, api = [1, 0, 5]", "gtx660@1"], seen: &["gtx660@1", "hd4600@0"], ..PLAIN },
}

/// For programs of every version, whether or not the loader sorts first, with groups that agree.
fn check(case: &Case) {
    for world in worlds(case.gpus) {
        world.policy(case.policy);
        for api in [None, Some(0), Some(1), Some(3)]
            .into_iter()
            .filter(|api| api.is_some() || case.engine.is_none())
        {
            // Only Linux's loader sorts.
            let sortings = ["VK_LOADER_DISABLE_SELECT=1", "VK_LOADER_DISABLE_SELECT=0"];
            for sorting in sortings.into_iter().take(if ON_WINE { 1 } else { 2 }) {
                let outcome = world.job(
                    &[case.variables, &[sorting]].concat(),
                    json!({ "api": api, "engine": case.engine, "thorough": true }),
                );
                assert_eq!(outcome.devices(), case.seen, "{:?} {api:?}", world.stack);
                assert_eq!(
                    outcome.report()["groups"],
                    case.seen
                        .iter()
                        .map(|label| json!([label]))
                        .collect::<Value>()
                );
                assert_eq!(
                    (outcome.stderr.as_str(), outcome.stdout.lines().count()),
                    ("", 1)
                );
            }
        }
    }
}

#[test]
fn nothing_left_is_an_error_with_one_message() {
    for world in worlds(&["llvmpipe"]) {
        for place in [Mesa::Absent, Mesa::Above, Mesa::Below]
            .into_iter()
            .take(if ON_WINE { 1 } else { 3 })
        {
            let outcome = world
                .mesa(place)
                .policy("\ndeny = ['llvmpipe*']")
                .job(&[], json!({ "api": 1, "thorough": true }));
            assert_eq!(outcome.result(), INITIALIZATION_FAILED);
            assert_eq!(outcome.report()["groups"], INITIALIZATION_FAILED);
            outcome.said_once(&[
                "every device is hidden",
                "llvmpipe (LLVM",
                "deny = \"llvmpipe*\"",
                "policy.toml:2",
            ]);
        }
    }
}

#[test]
fn groups_shrink_and_follow_the_order() {
    for world in worlds(&[
        "iris@0",
        "a100@1, group = 1",
        "a100@2, group = 1",
        "a100@3, group = 1",
        "llvmpipe",
    ]) {
        for (variable, groups) in [
            (
                "VKPICK_DENY=02:00.0",
                json!([["a100@1", "a100@3"], ["iris@0"]]),
            ),
            (
                "VKPICK_PREFER=intel,03:00.0",
                json!([["iris@0"], ["a100@3", "a100@1", "a100@2"]]),
            ),
            ("VKPICK_LIMIT=1", json!([["a100@1"]])),
        ] {
            for api in [0, 1] {
                assert_eq!(
                    world
                        .job(&[variable], json!({ "api": api, "thorough": true }))
                        .report()["groups"],
                    groups
                );
            }
        }
    }
}

#[test]
fn a_last_resort_warns_once_and_only_when_it_is_used() {
    for world in worlds(&["llvmpipe"]) {
        let job = json!({ "requests": [{}, {}], "scenario": { "sweep": ["ROUND", ["1", "2"]] } });
        world
            .job(&[], job.clone())
            .said_once(&["llvmpipe", "vkpick doctor"]);
        assert_eq!(world.job(&["VKPICK_PREFER=llvmpipe"], job).stderr, "");
    }
}

#[test]
fn a_broken_policy_gives_one_message_and_the_program_runs() {
    for world in worlds(DESKTOP) {
        let outcome = world.policy("limit = 1\nprefer = [intel\n").job(
            &[],
            json!({ "thorough": true, "requests": [{}], "scenario": { "sweep": ["ROUND", ["1", "2"]] } }),
        );
        outcome.said_once(&[&format!("{}:2: not valid TOML", world.text_path(POLICY))]);
        assert_eq!(
            (outcome.devices(), outcome.result()),
            (DESKTOP_FILTERED.map(String::from).into(), 0)
        );
    }
}
