//! What holds for every mix of sources.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering};

use vkpick::core::decide::decide;
use vkpick::core::device::DeviceInfo;
use vkpick::core::loader::LoaderVersion;
use vkpick::core::policy::facts::Moment;
use vkpick::core::policy::keys::{KEYS, Shape};
use vkpick::core::policy::{Fact, Key, Policy, printed};
use vkpick::core::skip::cards::{Discovery, closed_cards};
use vkpick::core::skip::inventory::{Icd, IcdManifest, IcdStatus, Inventory, Stamped};
use vkpick::core::skip::{Reach, decide_icds};

use crate::decisions::machine;
use crate::mix::{Mix, SETTINGS};
use crate::{for_seeds, pick};

/// The key's value, also where a desktop program ignores the files' choice.
fn values_of(key: Key, policy: &Policy) -> [String; 2] {
    let excepted = policy.exception.as_ref().map_or(policy, |it| &it.fallback);
    [policy, excepted].map(|policy| policy.statement(key).to_string())
}

/// The rules in force of `deny` or `mask`, each with what it hides and where it was written.
fn rules_of(key: Key, policy: &Policy) -> BTreeSet<String> {
    if key == Key::Deny {
        return policy.deny.iter().map(|rule| format!("{rule:?}")).collect();
    }
    policy.mask.iter().map(|rule| format!("{rule:?}")).collect()
}

#[test]
fn no_source_of_the_users_changes_a_locked_key() {
    for_seeds(3000, |rng| {
        let (name, _) = pick(rng, SETTINGS);
        let mut mix = Mix::random(rng);
        mix.site = format!("lock = '{name}'\n{}", mix.site);
        let site_alone = Mix {
            site: mix.site.clone(),
            exe: mix.exe.clone(),
            engine: mix.engine.clone(),
            ..Mix::default()
        };
        let (key, policy, wanted) = (Key::named(name).unwrap(), mix.policy(), site_alone.policy());
        match key {
            // A user may add to these two.
            Key::Deny | Key::Mask => {
                let all = rules_of(key, &policy);
                assert!(rules_of(key, &wanted).is_subset(&all), "{mix:#?}");
            }
            _ => assert_eq!(values_of(key, &policy), values_of(key, &wanted), "{mix:#?}"),
        }
        let external = &policy.external;
        if key == Key::Prefer {
            assert!(!external.beats_prefer);
        }
        if key == Key::Limit {
            assert_eq!(policy.limit, wanted.limit);
            assert!(
                external.force_default.is_none()
                    && !external.overrides.iter().any(|it| it.exclusive)
            );
        }
    });
}

fn inventory_of(devices: Vec<DeviceInfo>) -> Inventory {
    let mut by_driver: BTreeMap<u32, Vec<DeviceInfo>> = BTreeMap::new();
    for device in devices {
        let id = device.driver.as_ref().unwrap().id;
        by_driver.entry(id).or_default().push(device);
    }
    let driver = |(id, devices)| Icd {
        manifests: vec![IcdManifest {
            file: Stamped {
                path: format!("{id}.json"),
                stamp: String::new(),
            },
            names: String::new(),
            library: None,
        }],
        outcome: IcdStatus::Devices(devices),
    };
    Inventory {
        loader: LoaderVersion([1, 4, 0]),
        bitness: 64,
        machine: String::new(),
        has_idle_gpu: false,
        drivers: by_driver.into_iter().map(driver).collect(),
    }
}

/// No section here sets `skip_drivers`, and no engine is a compositor's. That leaves one of the three
/// exceptions: a program that is known only by its engine may lose the software fallback.
#[test]
fn skipping_drivers_changes_no_list() {
    let skipped = AtomicUsize::new(0);
    for_seeds(400, |rng| {
        let mut mix = Mix::random(rng);
        mix.site = format!("skip_drivers = true\n{}", mix.site);
        // The layer skips nothing beside the loader's own filters.
        mix.variables.retain(|(name, _)| !name.ends_with("_FILTER"));
        let (sources, inventory) = (mix.sources(), inventory_of(machine(rng)));
        let early = mix.facts().at(Moment::Process);
        let Ok(decisions) = decide_icds(&sources, &early, Reach::Process, &inventory, 0) else {
            return;
        };
        let mut left = Vec::new();
        for (driver, decision) in inventory.drivers.iter().zip(&decisions) {
            if decision.is_skipped {
                skipped.fetch_add(1, Ordering::Relaxed);
            } else {
                left.extend_from_slice(driver.devices());
            }
        }
        let all: Vec<DeviceInfo> = inventory.devices().cloned().collect();
        let (policy, _) = sources.resolve(&mix.facts().with(Fact::Windowed, [rng.bool()]));
        let may_lose_fallback = ["GTK", "wgpu-hal"].contains(&&*mix.engine) && mix.exe != "mpv";
        let seen = |devices: &[DeviceInfo]| {
            let visible = decide(&policy, devices).visible;
            let mut seen: Vec<DeviceInfo> = visible.iter().map(|at| devices[*at].clone()).collect();
            seen.retain(|it| !(may_lose_fallback && it.identity.vendor_id == 0x10005));
            seen
        };
        assert_eq!(seen(&left), seen(&all), "{mix:#?}");
    });
    assert!(skipped.into_inner() > 100);
}

#[test]
fn closing_cards_changes_no_list_in_any_order_and_spares_the_screens() {
    let closed_count = AtomicUsize::new(0);
    for_seeds(6000, |rng| {
        let (policy, inventory) = (Mix::random(rng).policy(), inventory_of(machine(rng)));
        let ways = [
            Discovery::Libdrm,
            Discovery::Libdrm,
            Discovery::Other,
            Discovery::NotLoaded,
        ];
        let discoveries = Vec::from_iter(inventory.drivers.iter().map(|_| pick(rng, &ways)));
        let closed = closed_cards(&policy, &inventory, &discoveries);
        let drivers = Vec::from_iter(discoveries.into_iter().zip(&inventory.drivers));
        let is_closed = |device: &DeviceInfo| device.pci.is_some_and(|it| closed.contains(&it));
        assert!(
            !inventory
                .devices()
                .any(|it| is_closed(it) && it.display == Some(true))
        );
        if closed.is_empty() {
            return;
        }
        let (mut all, mut left) = (Vec::new(), Vec::new());
        for (discovery, driver) in drivers.iter().filter(|(it, _)| *it != Discovery::NotLoaded) {
            for device in driver.devices() {
                all.push(device.clone());
                if *discovery == Discovery::Other || !is_closed(device) {
                    left.push(device.clone());
                }
            }
        }
        closed_count.fetch_add(usize::from(left.len() < all.len()), Ordering::Relaxed);
        let mut seen = |devices: &mut [DeviceInfo]| {
            rng.shuffle(devices);
            let visible = decide(&policy, devices).visible;
            Vec::from_iter(visible.iter().map(|at| devices[*at].clone()))
        };
        for _ in 0..4 {
            assert_eq!(seen(&mut left), seen(&mut all), "{policy:#?}");
        }
    });
    assert!(closed_count.into_inner() > 50);
}

fn printed_by_config(mix: &Mix) -> String {
    let sources = mix.sources();
    let top_level = printed::top_level(&sources, &mix.policy());
    [top_level, printed::sections(&sources)].concat().join("\n")
}

/// The devices, and then all else that a policy does to a program. A sum may repeat an item.
fn effect_of(mix: &Mix, devices: &[DeviceInfo]) -> (Vec<usize>, Vec<BTreeSet<String>>, [bool; 2]) {
    let policy = mix.policy();
    let values_of = |key: &Key| {
        if key.row().shape != Shape::Sum {
            return BTreeSet::from([policy.statement(*key).value.to_string()]);
        }
        let all = policy.assignments(*key);
        let items = all.flat_map(|assignment| assignment.statement.value.items());
        items.map(ToString::to_string).collect()
    };
    (
        decide(&policy, devices).visible,
        KEYS.iter().map(values_of).collect(),
        [Key::Record, Key::Avoid].map(|key| policy.is_written(key)),
    )
}

#[test]
fn what_config_prints_changes_nothing_for_any_program() {
    for_seeds(1500, |rng| {
        let (mut mix, devices) = (Mix::random(rng), machine(rng));
        let has_lock = rng.bool();
        if has_lock {
            mix.site = format!("lock = '{}'\n{}", pick(rng, SETTINGS).0, mix.site);
        }
        let text = printed_by_config(&mix);
        // Another program, with other variables.
        let before = Mix {
            site: mix.site,
            user: mix.user,
            choices: mix.choices,
            ..Mix::random(rng)
        };
        let mut after = before.clone();
        after.user = text.clone();
        // It stands in for the other files too, but for what only those can say.
        if !has_lock && !before.site.contains("passthrough") {
            after.site.clear();
        }
        if !before.choices.contains("[[app]]") && !has_lock {
            after.choices.clear();
        }
        assert_eq!(
            effect_of(&after, &devices),
            effect_of(&before, &devices),
            "{before:#?}\n{text}"
        );
    });
}
