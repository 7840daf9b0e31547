//! A saved choice against the variables that launchers set.

use std::sync::atomic::{AtomicUsize, Ordering};

use vkpick::core::decide::{Reason, decide, same_gpu};
use vkpick::core::device::Device;

use crate::decisions::machine;
use crate::{for_seeds, pick, policy};

const CHOICES: [&str; 9] = [
    "amd", "nvidia", "intel", "discrete", "igpu", "gpu 1", "gpu 2", "nvk", "02:00.0",
];

/// Each row of the table in docs/policy.md, short of asking for a single device.
const VARIABLES: [&[(&str, &str)]; 12] = [
    &[("MESA_VK_DEVICE_SELECT", "1002:1")],
    &[("MESA_VK_DEVICE_SELECT", "8086:0")],
    &[("MESA_VK_DEVICE_SELECT", "igpu")],
    &[("DRI_PRIME", "10de:0")],
    &[("DRI_PRIME", "pci-0000_01_00_0")],
    &[("DRI_PRIME", "0")],
    &[("DRI_PRIME", "1")],
    &[("DRI_PRIME", "2")],
    &[("VK_LOADER_DEVICE_SELECT", "0x8086:0x1")],
    &[("__NV_PRIME_RENDER_OFFLOAD", "1")],
    &[
        ("__NV_PRIME_RENDER_OFFLOAD", "1"),
        ("__VK_LAYER_NV_optimus", "non_NVIDIA_only"),
    ],
    &[("__NV_PRIME_RENDER_OFFLOAD", "1"), ("DRI_PRIME", "1")],
];

fn random_choice(rng: &mut fastrand::Rng) -> String {
    let place = pick(rng, &["", "[[app]]\nmatch.exe = '*'\n"]);
    let (gpu, insist, limit) = (pick(rng, &CHOICES), rng.bool(), rng.u8(..3));
    format!("{place}prefer = '{gpu}'\ninsist = {insist}\nlimit = {limit}\n")
}

#[test]
fn no_launcher_makes_a_choice_hide_its_own_device() {
    let spared = AtomicUsize::new(0);
    for_seeds(4000, |rng| {
        let (devices, text, variables) = (machine(rng), random_choice(rng), pick(rng, &VARIABLES));
        let saved = policy(&text, &[]);
        let chosen = decide(&saved, &devices).visible[0];
        // It is `avoid` that hides a software device once it is no longer preferred.
        if !saved.prefer[0].selector.select(&devices).contains(&chosen)
            || devices[chosen].is_software()
        {
            return;
        }
        let launched = decide(&policy(&text, variables), &devices);
        let hidden = launched.verdicts[chosen].hidden;
        assert!(
            matches!(hidden, None | Some(Reason::Duplicate(_))),
            "{text} {variables:?}"
        );
        let is_it =
            |index: &usize| *index == chosen || same_gpu(&devices[*index], &devices[chosen]);
        assert!(launched.visible.iter().any(is_it), "{text} {variables:?}");

        // The variable's GPU comes first, as it would with `prefer` alone.
        let unenforced = policy(
            &text,
            &[variables, &[("VKPICK_INSIST", "0"), ("VKPICK_LIMIT", "0")]].concat(),
        );
        assert_eq!(
            launched.visible[0],
            decide(&unenforced, &devices).visible[0]
        );
        assert!(saved.limit == 0 || launched.visible.len() <= saved.limit.max(2));
        if saved.limit == 1 && launched.visible.len() == 2 {
            spared.fetch_add(1, Ordering::Relaxed);
        }
    });
    assert!(spared.into_inner() > 100);
}

#[test]
fn a_pinned_choice_that_matches_ignores_every_variable() {
    let exclusive: [&[(&str, &str)]; 2] = [
        &[("DRI_PRIME", "1!")],
        &[("MESA_VK_DEVICE_SELECT_FORCE_DEFAULT_DEVICE", "1")],
    ];
    for_seeds(2000, |rng| {
        let (devices, text) = (machine(rng), random_choice(rng));
        let variables = pick(rng, &[&VARIABLES[..], &exclusive].concat());
        let pinned = format!("{text}pin = true");
        let is_there = !policy(&text, &[]).prefer[0]
            .selector
            .select(&devices)
            .is_empty();
        let expected = policy(&text, if is_there { &[] } else { variables });
        assert_eq!(
            decide(&policy(&pinned, variables), &devices).visible,
            decide(&expected, &devices).visible,
            "{text} {variables:?}"
        );
    });
}
