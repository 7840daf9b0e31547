//! Puts a policy to work on a small machine, and checks what must hold for any policy.

use vkpick::core::decide::{decide, unmatched_rules};
use vkpick::core::device::ids::{Pci, Uuid};
use vkpick::core::device::names::{DeviceType};
use vkpick::core::device::{Driver, Identity, DeviceInfo};
use vkpick::core::policy::{Fact, Facts, Sources, Value, syntax};

const DEVICES: [(&str, DeviceType, u32, u32, u8); 5] = [
    (
        "llvmpipe (LLVM 15, 256 bits)",
        DeviceType::Cpu,
        0x10005,
        13,
        0,
    ),
    ("Intel(R) Iris(R) Xe", DeviceType::Integrated, 0x8086, 6, 1),
    ("NVIDIA RTX 4090", DeviceType::Discrete, 0x10de, 4, 2),
    ("NVIDIA RTX 4090 (NVK)", DeviceType::Discrete, 0x10de, 24, 2),
    ("NVIDIA RTX 4090", DeviceType::Discrete, 0x10de, 4, 3),
];

fn record((name, device_type, vendor_id, driver, bus): (&str, DeviceType, u32, u32, u8)) -> DeviceInfo {
    let uuid = Some(Uuid([0xa0 + bus; 16]));
    DeviceInfo {
        identity: Identity {
            name: name.into(),
            device_type,
            vendor_id,
            uuid,
            ..Identity::default()
        },
        driver: Some(Driver {
            id: driver,
            info: "535.183.01".into(),
        }),
        pci: Some(Pci {
            domain: 0,
            bus: bus.into(),
            device: 0,
            function: 0,
        }),
        memory: u64::from(bus) << 32,
        ..DeviceInfo::default()
    }
}

/// `vkpick config` prints values as TOML, and the output must be a policy again.
fn check_round_trip(value: &Value) {
    let printed = format!("key = {value}");
    let table = syntax::parse_file(&printed).unwrap_or_else(|error| panic!("{printed}: {error:?}"));
    assert_eq!(table.len(), 1, "{printed}");
}

pub fn exercise(sources: &Sources) {
    let devices = DEVICES.map(record);
    let program = Facts::default()
        .with(Fact::Exe, ["game"])
        .with(Fact::Name, ["a"]);
    let (policy, errors) = sources.resolve(&program);
    assert!(
        errors
            .iter()
            .take(3)
            .all(|error| !error.to_string().is_empty())
    );
    for statement in policy.statements() { check_round_trip(&statement.value); }

    let decision = decide(&policy, &devices);
    let mut listed: Vec<usize> = decision.listing().collect();
    listed.sort_unstable();
    assert_eq!(listed, [0, 1, 2, 3, 4]);
    let is_explained = |index: &usize| decision.reason(*index, &devices).is_some();
    assert!(
        listed
            .iter()
            .all(|index| is_explained(index) != decision.visible.contains(index))
    );
    let is_strict = policy.follow_cuda
        || policy.follow_visible
        || [&policy.deny, &policy.only, &policy.require]
            .iter()
            .any(|it| !it.is_empty());
    assert!(is_strict || !decision.visible.is_empty());
    unmatched_rules(&policy, &devices);
}
