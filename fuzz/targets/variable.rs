//! Any text in our variables and other tools'. Each line's first character picks its variable.

#![no_main]

mod machine;

use vkpick::core::policy::external::{OVERRIDE_VARIABLES};
use vkpick::core::policy::keys::{KEYS};
use vkpick::core::policy::{Lookups, Sources, Variables};
use vkpick::core::env_vars::{FORCE_DEFAULT};

const OTHERS: [&str; 7] = [
    FORCE_DEFAULT,
    "ROCR_VISIBLE_DEVICES",
    "HIP_VISIBLE_DEVICES",
    "ZE_AFFINITY_MASK",
    "CUDA_VISIBLE_DEVICES",
    "LOCAL_RANK",
    "VK_LOADER_VENDOR_ID_FILTER",
];

libfuzzer_sys::fuzz_target!(|text: &str| {
    let external = OVERRIDE_VARIABLES.iter().map(|(name, _)| *name).chain(OTHERS);
    let names: Vec<String> = KEYS
        .iter()
        .map(|key| key.variable())
        .chain(external.map(str::to_owned))
        .collect();
    let variable = |line: &str| {
        let mut rest = line.chars();
        Some((
            names[rest.next()? as usize % names.len()].clone(),
            rest.as_str().to_owned(),
        ))
    };
    machine::exercise(&Sources::new(
        Variables::default().with(text.lines().filter_map(variable)),
        Lookups::default(),
    ));
});
