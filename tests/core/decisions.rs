//! What holds for every machine and policy.

use std::collections::BTreeSet;

use fastrand::Rng;
use vkpick::core::decide::groups::regroup;
use vkpick::core::decide::{Reason, decide};
use vkpick::core::device::ids::{Pci, Uuid};
use vkpick::core::device::names::DeviceType;
use vkpick::core::device::{DeviceInfo, Driver, Identity};
use vkpick::core::policy::Policy;

use crate::{for_seeds, parse, pick, policy};

const SEEDS: u64 = 1500;
const SELECTORS: [&str; 14] = [
    "amd",
    "nvidia",
    "intel",
    "discrete",
    "igpu",
    "software",
    "radv",
    "amdvlk",
    "02:00.0",
    "gpu 1",
    "api=1.3",
    "memory=<8GiB",
    "display",
    "absent",
];
const ORDERS: [&str; 9] = [
    "performance",
    "power",
    "vendor-first",
    "type",
    "memory",
    "api",
    "driver",
    "display",
    "native",
];

/// Entries named `gpu N` are of one real GPU. Few models, so that twins are common.
pub fn machine(rng: &mut Rng) -> Vec<DeviceInfo> {
    let mut entries = Vec::new();
    for gpu in 0..rng.u8(1..7) {
        let (vendor_id, drivers) = pick(
            rng,
            &[
                (0x1002, &[1, 2, 3, 23][..]),
                (0x10de, &[4, 24]),
                (0x8086, &[6]),
                (0x10005, &[13]),
            ],
        );
        let is_software = vendor_id == 0x10005;
        let device_type = if is_software {
            DeviceType::Cpu
        } else {
            pick(
                rng,
                &[
                    DeviceType::Discrete,
                    DeviceType::Integrated,
                    DeviceType::Virtual,
                ],
            )
        };
        let (memory, display, device_id) = (rng.u64(1..4) << 32, rng.bool(), rng.u32(..2));
        let pci = (!is_software).then_some(Pci {
            domain: 0,
            bus: gpu.into(),
            device: 0,
            function: 0,
        });
        for _ in 0..rng.u8(1..4) {
            let id = pick(rng, drivers);
            let uuid = Some(Uuid([gpu * 32 + id as u8; 16]));
            let api_version = 1 << 22 | (1 + id % 4) << 12;
            entries.push(DeviceInfo {
                identity: Identity {
                    name: format!("gpu {gpu}"),
                    device_type,
                    vendor_id,
                    device_id,
                    api_version,
                    uuid,
                    ..Identity::default()
                },
                driver: Some(Driver {
                    id,
                    info: String::new(),
                }),
                pci,
                memory,
                display: Some(display),
                ..DeviceInfo::default()
            });
        }
    }
    entries
}

fn selectors(rng: &mut Rng, most: usize) -> String {
    format!(
        "{:?}",
        (0..rng.usize(..=most))
            .map(|_| pick(rng, &SELECTORS))
            .collect::<Vec<_>>()
    )
}

fn soft_keys(rng: &mut Rng) -> String {
    let (avoid, prefer, order) = (selectors(rng, 4), selectors(rng, 2), pick(rng, &ORDERS));
    format!(
        "avoid = {avoid}\nprefer = {prefer}\norder = '{order}'\ndedupe = {}\nlimit = {}\nspread = {}\ninsist = {}\n",
        rng.bool(),
        rng.u8(..4),
        rng.bool(),
        rng.bool()
    )
}

fn launch(rng: &mut Rng) -> Vec<(&'static str, &'static str)> {
    let all = [
        ("DRI_PRIME", pick(rng, &["0", "1", "2!", "1002:1"])),
        ("LOCAL_RANK", "3"),
        ("__NV_PRIME_RENDER_OFFLOAD", "1"),
        ("VKPICK_PREFER", pick(rng, &["1", "9", "software"])),
    ];
    all.into_iter().filter(|_| rng.u8(..4) == 0).collect()
}

fn seen(policy: &Policy, devices: &[DeviceInfo]) -> Vec<DeviceInfo> {
    decide(policy, devices)
        .visible
        .iter()
        .map(|index| devices[*index].clone())
        .collect()
}

#[test]
fn the_order_is_total_and_ignores_the_incoming_order() {
    for_seeds(SEEDS, |rng| {
        let text = format!(
            "{}deny = {}\nonly = {}",
            soft_keys(rng),
            selectors(rng, 1),
            selectors(rng, 2)
        );
        let (policy, mut devices) = (policy(&text, &launch(rng)), machine(rng));
        let expected = seen(&policy, &devices);
        for _ in 0..4 {
            rng.shuffle(&mut devices);
            assert_eq!(seen(&policy, &devices), expected);
        }
    });
}

#[test]
fn a_size_is_read_in_any_unit_and_only_with_one() {
    let cards = [7, 8, 1024].map(|gib| DeviceInfo {
        memory: gib << 30,
        ..DeviceInfo::default()
    });
    let rule = |size| format!("dedupe = false\norder = 'keep'\nonly = {{ memory = '{size}' }}");
    for (size, expected) in [
        ("==8GiB", &[1][..]),
        ("== 8 gb", &[1]),
        ("==8.00G", &[1]),
        ("==8192MiB", &[1]),
        ("==8388608 K", &[1]),
        ("==1TiB", &[2]),
        ("7.5GiB", &[1, 2]),
        ("<7.001GiB", &[0]),
        (">.5T", &[2]),
    ] {
        assert_eq!(
            decide(&policy(&rule(size), &[]), &cards).visible,
            expected,
            "{size}"
        );
    }
    for size in [
        "8",
        "8B",
        "GiB",
        ".G",
        "-1G",
        "1.2.3G",
        "8 G G",
        "8é",
        "99999999T",
        ".+5G",
    ] {
        let errors = parse(&rule(size), &[]).1;
        assert!(
            errors.len() == 1 && errors[0].to_string().contains("a size with its unit"),
            "{size}"
        );
    }
}

/// No software device comes back for such a program.
fn for_vulkan_1_0(mut policy: Policy) -> Policy {
    policy.api = Some(vkpick::core::registry::Api(1, 0));
    policy
}

#[test]
fn keep_keeps_the_incoming_order() {
    for_seeds(SEEDS, |rng| {
        let mut devices = machine(rng);
        rng.shuffle(&mut devices);
        assert!(
            decide(&for_vulkan_1_0(policy("order = 'keep'", &[])), &devices)
                .visible
                .is_sorted()
        );
    });
}

#[test]
fn soft_keys_never_empty_a_list() {
    for_seeds(SEEDS, |rng| {
        assert!(!seen(&policy(&soft_keys(rng), &launch(rng)), &machine(rng)).is_empty())
    });
}

#[test]
fn what_a_strict_key_hides_is_never_visible() {
    for_seeds(SEEDS, |rng| {
        let strict =
            "deny = 'radv'\nonly = ['discrete', 'software']\nrequire = { memory = '8GiB' }";
        let devices = machine(rng);
        let decision = decide(&policy(&(soft_keys(rng) + strict), &launch(rng)), &devices);
        for (index, (device, verdict)) in devices.iter().zip(&decision.verdicts).enumerate() {
            let strict_reason = [
                (device.driver.as_ref().unwrap().id == 3, Reason::Denied),
                (device.memory < 8 << 30, Reason::Unqualified),
                (
                    !matches!(
                        device.identity.device_type,
                        DeviceType::Discrete | DeviceType::Cpu
                    ),
                    Reason::NotChosen,
                ),
            ];
            if let Some((_, reason)) = strict_reason.into_iter().find(|(applies, _)| *applies) {
                assert_eq!(
                    (
                        verdict.hidden,
                        verdict.rule.origin.to_string().starts_with("test:")
                    ),
                    (Some(reason), true)
                );
            }
            assert_eq!(
                decision
                    .visible
                    .iter()
                    .filter(|visible| **visible == index)
                    .count(),
                usize::from(verdict.hidden.is_none())
            );
        }
    });
}

#[test]
fn dedupe_leaves_each_gpu_exactly_once() {
    for_seeds(SEEDS, |rng| {
        let devices = machine(rng);
        let gpus: BTreeSet<&str> = devices
            .iter()
            .map(|device| device.identity.name.as_str())
            .collect();
        let visible = seen(
            &policy(&format!("avoid = []\nprefer = {}", selectors(rng, 3)), &[]),
            &devices,
        );
        let mut names: Vec<&str> = visible
            .iter()
            .map(|device| device.identity.name.as_str())
            .collect();
        names.sort_unstable();
        assert_eq!(names, Vec::from_iter(gpus));
    });
}

#[test]
fn each_visible_device_is_in_exactly_one_group() {
    for_seeds(SEEDS, |rng| {
        let mut visible: Vec<u8> = (0..12).filter(|_| rng.bool()).collect();
        rng.shuffle(&mut visible);
        // Some devices are in no group of the system's, and some in two.
        let system: Vec<Vec<u8>> = (0..rng.u8(..6))
            .map(|_| (0..12).filter(|_| rng.u8(..4) == 0).collect())
            .collect();
        let groups = regroup(
            &visible,
            &system.iter().map(Vec::as_slice).collect::<Vec<_>>(),
        );
        let place = |device: &u8| visible.iter().position(|known| known == device).unwrap();
        let mut places: Vec<usize> = groups
            .iter()
            .flat_map(|group| &group.members)
            .map(place)
            .collect();
        places.sort_unstable();
        assert_eq!(places, Vec::from_iter(0..visible.len()));
        assert!(groups.is_sorted_by_key(|group| place(&group.members[0])));
        for group in groups {
            assert!(group.members.is_sorted_by_key(place));
            assert!(
                group.members.len() == 1
                    || group
                        .members
                        .iter()
                        .all(|member| system[group.source.unwrap()].contains(member))
            );
        }
    });
}

#[test]
fn insist_keeps_the_first_device_first_under_a_sort_by_type() {
    for_seeds(SEEDS, |rng| {
        let (keys, variables, devices) = (soft_keys(rng), launch(rng), machine(rng));
        let [loose, firm] = ["false", "true"].map(|insist| {
            policy(
                &keys,
                &[&variables[..], &[("VKPICK_INSIST", insist)]].concat(),
            )
        });
        let firm = for_vulkan_1_0(firm);
        let mut insisted = seen(&firm, &devices);
        let first = insisted[0].clone();
        assert_eq!(first, seen(&loose, &devices)[0]);
        let is_there =
            |rule: &vkpick::core::policy::Rule| !rule.selector.select(&devices).is_empty();
        if firm.prefer.is_empty() || firm.prefer.iter().any(is_there) {
            insisted.sort_by_key(|device| device.identity.device_type as u8);
            assert_eq!(insisted[0], first);
        }
    });
}
