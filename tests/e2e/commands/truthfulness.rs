//! Whenever a command says without a warning that a program gets a GPU, the program gets it.

use fastrand::Rng;

use crate::world::*;

const SEEDS: u64 = 60;
/// Each GPU's selector, and its label in the headless program's report.
const GPUS: [(&str, &str); 3] = [
    ("Iris", "iris@0"),
    ("3060", "rtx3060@1"),
    ("4090", "rtx4090@2"),
];
const INSTALLS: [&[&str]; 4] = [
    &["install"],
    &["install"],
    &["install", "--opt-in"],
    &["uninstall"],
];
const SETTINGS: [&[&str]; 6] = [
    &["unlisted"],
    &["mesa"],
    &["mesa", "unlisted"],
    &["unlisted", "mesa"],
    &["off", "unlisted"],
    &[],
];
const VARIABLES: [&str; 16] = [
    "VKPICK_DISABLE=1",
    "VKPICK_ENABLE=1",
    "VKPICK_ENABLE=yes",
    "VKPICK_PREFER=intel",
    "VKPICK_ONLY=nvidia",
    "VKPICK_PASSTHROUGH=1",
    "DRI_PRIME=1",
    "MESA_VK_DEVICE_SELECT=8086:46a6",
    "NODEVICE_SELECT=1",
    "VK_LOADER_LAYERS_DISABLE=~implicit~",
    "VK_LOADER_LAYERS_DISABLE=*vkpick*",
    "VK_LOADER_LAYERS_ENABLE=*vkpick*",
    "VK_LOADER_LAYERS_ALLOW=*vkpick*",
    "VK_IMPLICIT_LAYER_PATH=/none",
    "VK_INSTANCE_LAYERS=VK_LAYER_VKPICK_select",
    "VK_LOADER_VENDOR_ID_FILTER=0x10de",
];

fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

fn label_in(line: &str) -> &'static str {
    GPUS.iter().find(|(name, _)| line.contains(name)).unwrap().1
}

/// Gives how many claims each of `use`, `list` and `run --check` has made.
fn check(seed: u64, stack: Stack) -> [bool; 3] {
    let rng = &mut Rng::with_seed(seed);
    let world = World::bare(stack);
    world.gpus(&GPUS.map(|(_, label)| label));
    let install = pick(rng, &INSTALLS);
    world.vkpick(install).ok();
    let settings = (rng.u8(..3) == 0).then(|| pick(rng, &SETTINGS));
    if let Some(layers) = settings {
        world.loader_settings(layers);
    }
    let variables: Vec<&str> = (0..rng.u8(..3)).map(|_| pick(rng, &VARIABLES)).collect();
    let (name, label) = pick(rng, &GPUS);
    let choice = format!("name={name}");
    let scope = pick(rng, &[&[][..], &["--exe", "headless"]]);
    let case =
        format!("seed {seed}: {stack:?} {install:?} {settings:?} {variables:?} {choice} {scope:?}");
    let vkpick = |arguments: &[&str]| world.run(&variables, VKPICK, arguments);

    let saved = vkpick(&[&["use", &choice], scope].concat()).ok();
    let real = world.sees(&variables);
    let claim = saved.stdout.lines().find(|line| line.contains(" now use"));
    let use_claims =
        claim.is_some() && saved.stderr.is_empty() && !saved.stdout.contains("warning:");
    if use_claims {
        assert_eq!(
            (label_in(claim.unwrap()), &*real[0]),
            (label, label),
            "{case}"
        );
    }

    let listing = vkpick(&["list", "--exe", "headless"]).ok();
    let list_claims = listing.stdout.starts_with('#');
    if list_claims {
        let rows = listing
            .stdout
            .lines()
            .filter(|line| line.starts_with(char::is_numeric));
        assert_eq!(rows.map(label_in).collect::<Vec<_>>(), real, "{case}");
    }

    let program = headless().display().to_string();
    let gated = vkpick(&[
        "run",
        "--check",
        "--use",
        &choice,
        "--",
        &program,
        r#"{"api":3}"#,
    ]);
    let run_claims = gated.code == Some(0) && gated.messages().is_empty();
    if run_claims {
        assert_eq!(gated.devices()[0], label, "{case}");
    }
    [use_claims, list_claims, run_claims]
}

#[test]
fn a_claim_without_a_warning_is_true() {
    let seeds = std::env::var("VKPICK_TESTS_SEEDS").map_or(SEEDS, |count| count.parse().unwrap());
    let mut claims = [0; 3];
    for seed in 0..seeds {
        // Only the new loader has a settings file.
        let stack = if seed % 3 == 0 {
            Stack::System
        } else {
            Stack::New
        };
        for (count, has_claimed) in claims.iter_mut().zip(check(seed, stack)) {
            *count += u64::from(has_claimed);
        }
    }
    // A command that always warned, or never did, would prove nothing.
    assert!(
        claims
            .iter()
            .all(|count| (seeds / 6..seeds).contains(count)),
        "{claims:?}"
    );
}
