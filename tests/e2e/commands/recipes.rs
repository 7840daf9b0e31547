//! Every block of docs/recipes.md, taken from the page and checked by its effect.

use std::os::unix::fs::PermissionsExt;

use crate::world::machines::{OFFLOAD, cuda_name, towers};
use crate::world::masks::{CARD, DISCRETE, GIB, INTEGRATED, Told, figures_job, lost, offers_job};
use crate::world::skipping::laptops;
use crate::world::*;

const PAGE: &str = include_str!("../../../docs/recipes.md");
/// The programs that the recipes name. Each is the headless program here.
const STAND_INS: [&str; 8] = [
    "program",
    "game",
    "tests",
    "gpu-tests",
    "render",
    "solver",
    "llama-server",
    "sd-cli",
];

/// A recipe's policies, and each line of its commands. The caller's pattern must take them all.
fn steps<const COUNT: usize>(heading: &str) -> [String; COUNT] {
    let recipe = PAGE
        .split("\n## ")
        .find(|recipe| recipe.lines().next() == Some(heading))
        .unwrap();
    let blocks = recipe
        .split("```")
        .skip(1)
        .step_by(2)
        .map(|block| block.split_once('\n').unwrap());
    let steps = blocks.flat_map(|(language, text)| {
        if language == "sh" {
            text.lines().collect()
        } else {
            vec![text]
        }
    });
    steps
        .map(str::to_owned)
        .collect::<Vec<_>>()
        .try_into()
        .unwrap()
}

fn shell(world: &World, variables: &[&str], line: &str, job: Value) -> Outcome {
    for name in STAND_INS {
        let path = format!("home/{name}");
        world.write(
            &path,
            format!("#!/bin/sh\nexec {} '{job}'", headless().display()),
        );
        std::fs::set_permissions(world.path(&path), PermissionsExt::from_mode(0o755)).unwrap();
    }
    world.link(VKPICK, "home/vkpick");
    world.link("/usr/bin/env", "home/srun");
    let line = format!("PATH=$HOME:$PATH; {}", line.replace("%command%", "./game"));
    world.run(variables, "sh", &["-c", &line])
}

/// Runs a line that saves a choice.
fn save(world: &World, line: &str) {
    shell(world, &[], line, json!({})).ok();
}

fn gets(world: &World, variables: &[&str], line: &str) -> String {
    shell(world, variables, line, json!({ "api": 3 }))
        .ok()
        .devices()
        .join(" ")
}

fn as_program(world: &World, exe: &str, job: Value) -> Outcome {
    world.link(headless(), exe);
    world.run(&[], world.path(exe), &[&job.to_string()]).ok()
}

fn as_engine(world: &World, variables: &[&str], engine: &str) -> String {
    world
        .job(variables, json!({ "api": 3, "engine": engine }))
        .devices()
        .join(" ")
}

#[track_caller]
fn assert_not_started(outcome: Outcome) {
    outcome.said_once(&["was not started", "llvmpipe", "deny = \"software\""]);
    assert_eq!((outcome.code, &*outcome.stdout), (Some(1), ""));
}

#[test]
fn every_recipe_has_a_test() {
    let headings: Vec<&str> = PAGE
        .lines()
        .filter_map(|line| line.strip_prefix("## "))
        .collect();
    assert!(headings.len() >= 10);
    for heading in headings {
        assert!(
            include_str!("recipes.rs").contains(&format!("steps({heading:?})")),
            "{heading}"
        );
    }
}

#[test]
fn hybrid_laptop() {
    let [toolkits, battery, skip_drivers] = steps("Hybrid laptop");
    for mut world in laptops().filter(|_| has_namespaces()) {
        world
            .replace("/sys")
            .power_supply("BAT0", "type=Battery status=Full")
            .vkpick(&["install"])
            .ok();
        save(&world, &toolkits);
        save(&world, &battery);
        world
            .policy(format!("{skip_drivers}{}", world.read(POLICY)))
            .vkpick(&["list"])
            .ok();
        let start = |variables: &[&str]| {
            let outcome = world.job(
                &[variables, &["LD_DEBUG=files"]].concat(),
                json!({ "query": "layers" }),
            );
            (
                outcome.devices().remove(0),
                outcome.drivers().contains("nvidia"),
            )
        };
        world.link(simulated_driver(), "lib/libgtk-4.so.1");
        assert_eq!(
            start(&["LD_PRELOAD=libgtk-4.so.1"]),
            ("iris@0".into(), false)
        );
        assert_eq!(
            start(&["LD_PRELOAD=libgtk-4.so.1", "DRI_PRIME=1"]),
            ("rtx3060@1".into(), true)
        );
        world.link(simulated_driver(), "lib/libQt6Gui.so.6");
        assert_eq!(
            start(&["LD_PRELOAD=libQt6Gui.so.6"]),
            ("rtx3060@1".into(), true)
        );
        assert_eq!(start(&[]), ("rtx3060@1".into(), true));
        world.power_supply("BAT0", "status=Discharging");
        assert_eq!(start(&[]), ("iris@0".into(), false));
        for launcher in ["DRI_PRIME=1", OFFLOAD] {
            for preload in ["LD_PRELOAD=", "LD_PRELOAD=libgtk-4.so.1"] {
                assert_eq!(start(&[launcher, preload]), ("rtx3060@1".into(), true));
            }
        }
    }
}

#[test]
fn a_driver_that_crashes() {
    let [policy] = steps("Every Vulkan program crashes");
    for world in worlds(LAPTOP) {
        world
            .driver("mali", "crash = true\ndevice = [{ model = 'mali' }]")
            .policy(&policy)
            .vkpick(&["list"])
            .ok();
        assert_eq!(
            world.job(&[], json!({ "query": "layers" })).devices().len(),
            2
        );
    }
}

#[test]
fn proton_games_and_one_steam_game() {
    let [all_games] = steps("Proton game");
    let [one_game, launch_options] = steps("One Steam game");
    for world in worlds(LAPTOP) {
        world.policy("order = 'power'\n");
        save(&world, &one_game);
        save(&world, &all_games);
        for engine in ["DXVK", "vkd3d", "Damavand"] {
            assert_eq!(as_engine(&world, &["SteamAppId=70"], engine), "rtx3060@1");
            assert_eq!(as_engine(&world, &["SteamAppId=620"], engine), "iris@0");
            assert_eq!(
                as_engine(&world, &["SteamAppId=620", OFFLOAD], engine),
                "iris@0"
            );
            assert_eq!(
                shell(
                    &world,
                    &[],
                    &launch_options,
                    json!({ "api": 3, "engine": engine })
                )
                .devices(),
                ["iris@0"]
            );
        }
    }
}

#[test]
fn the_proton_recipe_keeps_the_card_under_a_launchers_variable() {
    let [command] = steps("Proton game");
    for world in towers("iris@0") {
        save(&world, &command);
        assert_eq!(
            as_engine(&world, &["DRI_PRIME=1"], "DXVK"),
            "iris@0 rtx3060@1"
        );
        save(&world, &command.replace(" --no-pin", ""));
        assert_eq!(as_engine(&world, &["DRI_PRIME=1"], "DXVK"), "rtx3060@1");
    }
}

fn extensions(outcome: Outcome) -> String {
    strings(&outcome.ok().report()["offers"][0]["extensions"]).join(" ")
}

#[test]
fn a_frozen_game() {
    let [command, quirk] = steps("A game freezes after a driver update");
    let with_twin = CARD.replace("has = [", "has = ['VK_KHR_present_wait2', ");
    for world in worlds(&[&with_twin]) {
        let left = extensions(shell(&world, &[], &command, offers_job()));
        assert!(
            left.contains("VK_KHR_present_id") && !left.contains("VK_KHR_present_wait"),
            "{left}"
        );
        assert_eq!(lost(world.policy(&quirk), &[], 0), "");
        assert_eq!(
            lost(world.gpus(&[&CARD.replace("rx7900", "rtx3060")]), &[], 0),
            "VK_KHR_present_wait"
        );
    }
}

#[test]
fn garbage_from_a_model() {
    let [command] = steps("A model prints garbage");
    for world in worlds(&[CARD]) {
        assert_eq!(
            extensions(world.job(&[], offers_job()))
                .matches("cooperative")
                .count(),
            2
        );
        assert_eq!(
            extensions(shell(&world, &[], &command, offers_job()))
                .matches("cooperative")
                .count(),
            0
        );
    }
}

#[test]
fn a_corrupt_picture() {
    let [command, policy] = steps("A picture is corrupt");
    for world in worlds(&[CARD]) {
        let tried = shell(&world, &[], &command, offers_job()).ok();
        let saved = as_program(world.policy(&policy), "waifu2x-ncnn-vulkan", offers_job());
        let renamed = as_program(&world, "sd-server", offers_job());
        for outcome in [tried, saved, renamed] {
            let offer = &outcome.report()["offers"][0]["core"];
            assert_eq!(
                (&offer["1000082000"], &offer["1000083000"]),
                (&json!([1]), &json!([0, 1, 2, 3]))
            );
            assert!(!extensions(outcome).contains("cooperative"));
        }
    }
}

#[test]
fn a_fallback_path() {
    let [command] = steps("Testing a fallback path");
    for world in worlds(&[CARD]) {
        let ask = |bits: &[usize]| {
            shell(
                &world,
                &["LD_DEBUG=files"],
                &command,
                json!({ "api": 3, "requests": [{ "chain": [[51, 47, bits]] }] }),
            )
        };
        assert!(ask(&[8]).stderr.contains("khronos_validation"));
        assert!(
            strings(&world.events("device")[0]["features"])
                .iter()
                .all(|name| !name.contains("16") && !name.contains("8Bit"))
        );
        assert_eq!(ask(&[7]).result(), -8);
    }
}

/// What the device at this place tells the program that a line starts.
fn told(world: &World, line: &str, place: usize) -> Told {
    Told::to(&shell(world, &[], line, figures_job()).ok(), place)
}

#[test]
fn a_version_that_is_too_new() {
    let [command, policy] = steps("A program aborts on a new Vulkan version");
    for world in worlds(&["rtx3060@1"]) {
        assert_eq!(told(&world, &command, 0).numbers("version"), [1, 3, 303]);
        let saved = as_program(world.policy(&policy), "game", figures_job());
        assert_eq!(Told::to(&saved, 0).numbers("version"), [1, 3, 303]);
    }
}

#[test]
fn a_huge_allocation() {
    let [command] = steps("A program crashes on a huge allocation size");
    for world in worlds(&["rtx3060@1"]) {
        assert_eq!(
            told(&world, &command, 0).numbers("allocation"),
            [2 * GIB; 2]
        );
    }
}

#[test]
fn a_starved_desktop() {
    let [command, quirk] = steps("A program takes all the video memory");
    for world in towers("rtx4090@2") {
        let video_memory =
            |line: &str| [0, 1].map(|place| told(&world, line, place).numbers("heaps")[0]);
        let [bigger, with_screen] = video_memory("./program");
        assert_eq!(video_memory(&command), [4 * GIB; 2]);
        world.policy(&quirk);
        assert_eq!(video_memory("./program"), [bigger, with_screen * 8 / 10]);
    }
}

#[test]
fn a_refused_apu() {
    let [command] = steps("A program refuses an integrated GPU");
    for world in worlds(&["780m@1"]) {
        assert_eq!(told(&world, "./game", 0).get("type"), INTEGRATED);
        assert_eq!(told(&world, &command, 0).get("type"), DISCRETE);
    }
}

#[test]
fn llama_on_several_gpus() {
    let [cards, by_position] = steps("llama.cpp on several GPUs");
    for world in worlds(&["iris@0", "rtx3060@1", "nvk3060@1", "rtx4090@2"]) {
        assert_eq!(gets(&world, &[], &cards), "rtx3060@1 rtx4090@2 iris@0");
        assert_eq!(gets(&world, &[], &by_position), "rtx3060@1 rtx4090@2");
    }
}

#[test]
fn ci_with_only_llvmpipe() {
    let [pinned, refused] = steps("CI with only llvmpipe");
    for world in worlds(DESKTOP) {
        assert_eq!(
            [&pinned, &refused].map(|line| gets(&world, &[], line)),
            ["llvmpipe".to_owned(), DESKTOP_FILTERED.join(" ")]
        );
        assert_not_started(shell(world.gpus(&["llvmpipe"]), &[], &refused, json!({})));
    }
}

#[test]
fn container() {
    let [command] = steps("Container");
    for world in stacks().map(World::bare) {
        assert_not_started(shell(world.gpus(&["llvmpipe"]), &[], &command, json!({})));
        assert_eq!(
            gets(world.gpus(&["llvmpipe", "a100@1"]), &[], &command),
            "a100@1"
        );
    }
}

#[test]
fn slurm_and_mpi() {
    let [srun, mpirun, policy] = steps("Slurm and MPI");
    for mut world in worlds(&["a100@1", "a100@2", "a100@3", "a100@4"])
        .filter(|_| has("/usr/bin/mpirun") && has_namespaces())
    {
        assert_eq!(gets(&world, &["CUDA_VISIBLE_DEVICES=2"], &srun), "a100@3");
        let allowed = [
            "OMPI_ALLOW_RUN_AS_ROOT=1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
            "OMPI_MCA_rmaps_base_oversubscribe=1",
        ];
        let ranks = shell(&world, &allowed, &mpirun, json!({})).ok();
        assert!(
            (1..=4).all(|bus| ranks.stdout.matches(&format!("[\"a100@{bus}\"]")).count() == 2),
            "{ranks:?}"
        );
        assert_eq!(
            world
                .site_policy(&policy)
                .policy("limit = 0")
                .sees(&["CUDA_VISIBLE_DEVICES=2,3", "SLURM_LOCALID=1"]),
            ["a100@4"]
        );
    }
}

/// The devices and the CUDA GPUs of the program that a line starts.
fn gets_in_both_apis(world: &World, variables: &[&str], line: &str) -> (String, String) {
    let (launcher, _) = line.split_once(" -- ").unwrap();
    let asked = format!("{launcher} -- printenv CUDA_VISIBLE_DEVICES");
    let cuda = shell(world, variables, &asked, json!({})).ok().stdout;
    (gets(world, variables, line), cuda.trim().to_owned())
}

#[test]
fn in_place_of_prime_run() {
    let [options] = steps("In place of prime-run");
    for world in towers("iris@0") {
        let got = gets_in_both_apis(&world, &["DRI_PRIME=1!"], &options);
        assert_eq!(got, ("rtx3060@1 iris@0".into(), cuda_name(1)));
    }
}

#[test]
fn two_services() {
    let units: [String; 2] = steps("Two services on two cards");
    for world in stacks().map(World::bare) {
        world.gpus(&["rtx4090@1", "rtx4090@2"]);
        for (bus, unit) in (1..).zip(&units) {
            let command = unit
                .lines()
                .find_map(|line| line.strip_prefix("ExecStart=/usr/bin/"))
                .unwrap();
            let got = gets_in_both_apis(&world, &[], &format!("env -u HOME {command}"));
            assert_eq!(got, (format!("rtx4090@{bus}"), cuda_name(bus)));
        }
    }
}

#[test]
fn the_desktops_card_stays_free() {
    let [command] = steps("Leaving the desktop's card free");
    for world in towers("rtx4090@2") {
        assert_eq!(
            gets_in_both_apis(&world, &[], &command),
            ("rtx4090@2".into(), cuda_name(2))
        );
        let exclusive = shell(world.gpus(&["rtx3060@1"]), &[], &command, json!({}));
        exclusive.said_once(&["was not started", "deny"]);
    }
}
