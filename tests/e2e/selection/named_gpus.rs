//! A GPU that was named is the one that the program gets.

use fastrand::Rng;

use crate::world::machines::towers;
use crate::world::*;

fn launched(world: &World, flags: &str) -> String {
    let flags: Vec<&str> = flags.split(' ').collect();
    let outcome = world.launch(&[], &flags, json!({ "api": 3, "requests": [{}] }));
    assert!(!outcome.stderr.contains("vkpick: "), "{}", outcome.stderr);
    outcome.devices().join(" ")
}

fn seen_after(world: &World, choice: &str) -> String {
    world.choose("--reset --all").ok();
    world.choose(choice).ok();
    world.sees(&[]).join(" ")
}

#[test]
fn a_choice_for_some_programs_or_one_launch_shows_exactly_its_gpus() {
    for world in worlds(DESKTOP) {
        for (gpus, seen) in [
            ("3060", "rtx3060@1"),
            ("nvidia", "rtx4090@2 rtx3060@1"),
            ("intel,3060", "iris@0 rtx3060@1"),
            ("amd,4090", "rtx4090@2"),
        ] {
            for flags in ["--exe headless", "--windowed=false", "--only"] {
                assert_eq!(seen_after(&world, &format!("{gpus} {flags}")), seen);
            }
            let wgpu = world.job(&[], json!({ "api": 3, "engine": "wgpu-hal" }));
            assert_eq!(wgpu.devices().join(" "), seen);
            world.choose("llvmpipe --exe headless").ok();
            assert_eq!(launched(&world, &format!("--use {gpus}")), seen);
        }
        for choice in [
            "4090",
            "4090 --battery=false",
            "4090 --exe headless --no-insist",
        ] {
            assert_eq!(seen_after(&world, choice), DESKTOP_FILTERED.join(" "));
        }
        let only_ordered = launched(&world, "--use 4090 --insist off");
        assert_eq!(only_ordered, DESKTOP_FILTERED.join(" "));
    }
}

#[test]
fn a_choice_whose_gpus_are_absent_hides_nothing() {
    for world in worlds(DESKTOP) {
        for choice in ["amd --only", "amd --exe headless"] {
            assert_eq!(seen_after(&world, choice), DESKTOP_FILTERED.join(" "));
            let launched = world.sees(&["DRI_PRIME=8086:46a6"]);
            assert_eq!(launched, ["iris@0", "rtx4090@2", "rtx3060@1"]);
        }
    }
}

#[test]
fn no_weaker_rule_hides_a_gpu_that_was_named() {
    const BOTH: &str = "iris@0 rtx3060@1";
    for world in worlds(DESKTOP) {
        for policy in [
            "insist = true",
            "limit = 1",
            "prefer = 'intel'\nshow_preferred = 'only'",
        ] {
            world.policy(policy);
            assert_eq!(seen_after(&world, "intel,3060"), BOTH, "{policy}");
            for saved in ["intel", "intel --only", "intel --exe headless"] {
                seen_after(&world, saved);
                assert_eq!(launched(&world, "--use intel,3060"), BOTH);
                assert_eq!(launched(&world, "--check --only intel,3060"), BOTH);
            }
        }
        for flag in ["--use", "--only"] {
            let launchers = world.launch(&["DRI_PRIME=1!"], &[flag, "intel,3060"], json!({}));
            assert_eq!(launchers.devices().join(" "), BOTH);
            let limited = launched(&world, &format!("{flag} intel,3060 --limit 1"));
            assert_eq!(limited, "iris@0");
        }
        let switches = format!(
            "eval \"$({VKPICK} env 4090 --limit 1)\"; eval \"$({VKPICK} env intel,3060)\"; {}",
            headless().display()
        );
        assert_eq!(
            world.run(&[], "sh", &["-c", &switches]).devices().join(" "),
            BOTH
        );
    }
}

#[test]
fn strict_keys_and_locks_still_hide_it() {
    for mut world in worlds(DESKTOP).filter(|_| has_namespaces()) {
        for site in [
            "deny = '3060'",
            "limit = 1\nlock = 'limit'",
            "insist = true\nlock = 'insist'",
        ] {
            world.site_policy(site);
            assert_eq!(seen_after(&world, "intel,3060 --exe headless"), "iris@0");
            for flag in ["--use", "--only"] {
                let outcome = world.launch(&[], &[flag, "intel,3060"], json!({}));
                assert_eq!(outcome.devices(), ["iris@0"], "{site}");
            }
        }
    }
}

#[test]
fn a_choice_of_a_card_is_pinned_and_one_of_the_integrated_gpu_is_not() {
    for world in towers("iris@0") {
        for (choice, launcher, first) in [
            ("discrete", "DRI_PRIME=1", "rtx3060@1"),
            ("amd,nvidia", "DRI_PRIME=1!", "rtx3060@1"),
            ("nvidia --battery=false", "DRI_PRIME=1", "rtx3060@1"),
            ("nvidia --no-pin", "DRI_PRIME=1", "iris@0"),
            ("nvidia --exe headless --no-pin", "DRI_PRIME=1", "iris@0"),
            ("integrated", "DRI_PRIME=0", "rtx3060@1"),
            ("amd,intel", "DRI_PRIME=0", "rtx3060@1"),
        ] {
            seen_after(&world, choice);
            assert_eq!(world.sees(&[launcher])[0], first, "{choice}");
        }
        seen_after(&world, "amd");
        world.gpus(&["iris@0", "rx7900@1"]);
        assert_eq!(world.sees(&["DRI_PRIME=1"])[0], "rx7900@1");
    }
}

/// Each with the words that name it.
const GPUS: [(&str, &[&str]); 7] = [
    ("iris@0", &["intel", "integrated"]),
    ("780m@5", &["amd", "integrated", "05:00.0"]),
    ("rtx3060@1", &["nvidia", "discrete", "3060"]),
    ("rtx4090@2", &["nvidia", "discrete", "4090", "02:00.0"]),
    ("rtx4090@4", &["nvidia", "discrete", "4090", "04:00.0"]),
    ("rx7900@3", &["amd", "discrete", "7900"]),
    ("llvmpipe", &["llvmpipe"]),
];

const LAUNCHERS: [&str; 8] = [
    "DRI_PRIME=1",
    "DRI_PRIME=0!",
    "DRI_PRIME=pci-0000_03_00_0",
    "MESA_VK_DEVICE_SELECT=8086:46a6!",
    "MESA_VK_DEVICE_SELECT=igpu",
    "MESA_VK_DEVICE_SELECT_FORCE_DEFAULT_DEVICE=1",
    "VK_LOADER_DEVICE_SELECT=0x10de:0x2520",
    "__NV_PRIME_RENDER_OFFLOAD=1",
];

fn random_words(rng: &mut Rng) -> Vec<&'static str> {
    let words = GPUS.iter().flat_map(|(_, words)| words.iter().copied());
    let count = rng.usize(1..3);
    let mut words = rng.choose_multiple(words, count);
    rng.shuffle(&mut words);
    words
}

/// A program that sees no other GPU cannot take one, whether it goes by place, type or power.
#[test]
fn a_pinned_choice_of_its_own_leaves_a_program_no_other_gpu() {
    let mut checked = 0;
    for (seed, stack) in (0..40).zip(stacks().collect::<Vec<_>>().into_iter().cycle()) {
        let rng = &mut Rng::with_seed(seed);
        let count = rng.usize(2..=GPUS.len());
        let machine = rng.choose_multiple(GPUS, count);
        let labels: Vec<&str> = machine.iter().map(|(label, _)| *label).collect();
        let world = World::with(stack, &labels);
        world.policy(
            rng.choice(["", "limit = 1", "insist = false\norder = 'power'"])
                .unwrap(),
        );

        let own = random_words(rng);
        let mut choices = vec![format!("{} --exe headless", own.join(","))];
        for whom in ["", "--battery=false", "--engine DXVK", "--exe head*"] {
            let flag = rng.choice(["", "--only", "--no-insist", "--no-pin", "--pin"]);
            choices.push(format!(
                "{} {whom} {}",
                random_words(rng).join(","),
                flag.unwrap()
            ));
        }
        choices.truncate(rng.usize(1..=choices.len()));
        rng.shuffle(&mut choices);
        for choice in &choices {
            world.choose(choice).ok();
        }

        let is_named = |(_, words): &&(&str, &[&str])| words.iter().any(|word| own.contains(word));
        let mut named: Vec<&str> = machine
            .iter()
            .filter(is_named)
            .map(|(label, _)| *label)
            .collect();
        named.sort();
        if named.is_empty() {
            continue;
        }
        for engine in ["DXVK", "wgpu-hal", "GTK"] {
            let count = rng.usize(..3);
            let variables = rng.choose_multiple(LAUNCHERS, count);
            let mut seen = world
                .job(&variables, json!({ "api": 3, "engine": engine }))
                .devices();
            seen.sort();
            assert_eq!(
                seen, named,
                "seed {seed}: {engine} {variables:?} {choices:?}"
            );
            checked += 1;
        }
    }
    assert!(checked > 60);
}
