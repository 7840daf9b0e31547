//! What holds for every device under any caps.

use fastrand::Rng;
use vkpick::core::device::names::DeviceType;
use vkpick::core::device::{DeviceInfo, Heap, Identity};
use vkpick::core::plan::heaps::fit_budget;
use vkpick::core::plan::{DeviceCaps, Mask};
use vkpick::core::registry::{Api, EXTENSIONS, Extension, Level};

use crate::{for_seeds, pick, policy};

const MIB: u64 = 1 << 20;
const BAR: u64 = 256 * MIB;

fn device(device_type: DeviceType, [major, minor, patch]: [u32; 3]) -> DeviceInfo {
    DeviceInfo {
        identity: Identity {
            name: "gpu".to_owned(),
            device_type,
            api_version: major << 22 | minor << 12 | patch,
            ..Identity::default()
        },
        ..DeviceInfo::default()
    }
}

/// The caps from one key that is set at the top level and in a quirk.
fn caps_on(device: &DeviceInfo, key: &str, [own, quirks]: [String; 2]) -> DeviceCaps {
    let text = format!(
        "{key} = '{own}'\n[[quirk]]\ndevice = 'name=gpu'\n{key} = '{quirks}'\n\
         [[quirk]]\ndevice = 'absent'\nmax_api = '1.0'\nmax_memory = '1MiB'\nmax_allocation = '1GiB'"
    );
    DeviceCaps::new(&policy(&text, &[]), device)
}

/// One or two heaps of video memory, up to two on the host, and perhaps a BAR heap.
fn random_heaps(rng: &mut Rng) -> Vec<Heap> {
    let mut heaps = Vec::new();
    for (count, is_device_local) in [(rng.u8(1..3), true), (rng.u8(..3), false)] {
        for _ in 0..count {
            heaps.push(Heap {
                size: rng.u64(1025 * MIB..100_000 * MIB),
                is_device_local,
            });
        }
    }
    if rng.bool() {
        heaps.push(Heap {
            size: BAR,
            is_device_local: true,
        });
    }
    rng.shuffle(&mut heaps);
    heaps
}

/// A value of `max_memory`, and the bytes that it stands for.
fn random_amount(rng: &mut Rng, total: u64) -> (String, u64) {
    if rng.bool() {
        let percent = rng.u64(1..=100);
        return (format!("{percent}%"), total * percent / 100);
    }
    let most = pick(rng, &[600, 8000, 300_000]);
    let mebibytes = rng.u64(1..most);
    (format!("{mebibytes}MiB"), mebibytes * MIB)
}

#[test]
fn heaps_come_to_the_lowest_cap_and_keep_their_shape() {
    for_seeds(3000, |rng| {
        let device_type = pick(
            rng,
            &[
                DeviceType::Discrete,
                DeviceType::Virtual,
                DeviceType::Integrated,
                DeviceType::Cpu,
            ],
        );
        let is_card = matches!(device_type, DeviceType::Discrete | DeviceType::Virtual);
        let counts = |heap: &Heap| heap.is_device_local || !is_card;
        let total = |heaps: &[Heap]| -> u64 {
            heaps
                .iter()
                .filter(|heap| counts(heap))
                .map(|heap| heap.size)
                .sum()
        };
        let real = random_heaps(rng);
        let (own, quirks) = (
            random_amount(rng, total(&real)),
            random_amount(rng, total(&real)),
        );
        let cap = own.1.min(quirks.1).min(total(&real));

        let told = caps_on(
            &device(device_type, [1, 3, 0]),
            "max_memory",
            [own.0, quirks.0],
        )
        .heaps(&real);
        assert_eq!((told.len(), total(&told)), (real.len(), cap));
        for (told, real) in told.iter().zip(&real) {
            assert_eq!(told.is_device_local, real.is_device_local);
            assert!((1..=real.size).contains(&told.size));
            assert!(counts(real) || told == real);
        }
        if is_card && let Some(bar) = real.iter().position(|heap| heap.size == BAR) {
            let local: Vec<&Heap> = told.iter().filter(|heap| heap.is_device_local).collect();
            assert_eq!(
                local
                    .iter()
                    .filter(|heap| heap.size <= told[bar].size)
                    .count(),
                1,
                "the BAR heap is the smallest"
            );
            if local.len() == 2 && cap > 2 * BAR {
                assert_eq!(told[bar].size, BAR);
            }
        }
    });
}

#[test]
fn absurd_heaps_neither_grow_nor_vanish() {
    for_seeds(1000, |rng| {
        let random_heap = |_| Heap {
            size: pick(rng, &[0, 1, BAR, u64::MAX - 1, u64::MAX]),
            is_device_local: rng.bool(),
        };
        let real: Vec<Heap> = (0..16).map(random_heap).collect();
        let real = &real[..rng.usize(..=16)];
        let device = device(
            pick(rng, &[DeviceType::Discrete, DeviceType::Cpu]),
            [1, 3, 0],
        );
        let values = [
            "off",
            pick(rng, &["1KiB", "256MiB", "0.000000001%", "99.9%", "100%"]),
        ];
        let told = caps_on(&device, "max_memory", values.map(str::to_owned)).heaps(real);
        assert_eq!(told.len(), real.len());
        for (told, real) in told.iter().zip(real) {
            assert!((real.size.min(1)..=real.size).contains(&told.size));
        }
    });
}

#[test]
fn a_budget_fits_its_heap_and_usage_fits_the_budget() {
    for_seeds(1000, |rng| {
        let (size, budget, usage) = (rng.u64(1..9), rng.u64(..9), rng.u64(..9));
        let (told_budget, told_usage) = fit_budget(size, budget, usage);
        assert!((1..=size).contains(&told_budget) && told_usage <= told_budget.min(usage));
        if (1..=size).contains(&budget) && usage <= budget {
            assert_eq!((told_budget, told_usage), (budget, usage));
        }
    });
}

#[test]
fn a_version_or_a_limit_is_the_lowest_of_all() {
    for_seeds(1000, |rng| {
        let real = [1, rng.u32(..5), rng.u32(..400)];
        let device = device(DeviceType::Discrete, real);
        let minors = [rng.u32(..6), rng.u32(..6)];
        let caps = caps_on(&device, "max_api", minors.map(|minor| format!("1.{minor}")));
        let lowest = real[1].min(minors[0]).min(minors[1]);
        assert_eq!(caps.version(real), [1, lowest, real[2]]);
        assert_eq!(caps.api(Api(1, real[1])), Api(1, lowest));

        let (sizes, limit) = (
            [rng.u64(1024..8192), rng.u64(1024..8192)],
            rng.u64(..8192 * MIB),
        );
        let caps = caps_on(
            &device,
            "max_allocation",
            sizes.map(|size| format!("{size}MiB")),
        );
        assert_eq!(
            caps.size_limit(limit),
            limit.min(sizes[0] * MIB).min(sizes[1] * MIB)
        );
    });
}

/// Whether a device with these extensions has all that this one needs.
fn can_enable(extension: &Extension, api: Api, listed: &[String]) -> bool {
    extension.needs.are_met(api, |name| {
        let needed = Extension::named(name).unwrap();
        needed.level == Level::Instance
            || needed.is_core_in(api)
            || listed.iter().any(|other| other == name)
    })
}

#[test]
fn every_extension_that_is_left_can_be_enabled_at_the_lowered_version() {
    for_seeds(24, |rng| {
        let mut device = device(DeviceType::Discrete, [1, 4, 0]);
        for extension in EXTENSIONS
            .iter()
            .filter(|extension| extension.level == Level::Device)
        {
            if rng.u8(..5) > 0 {
                device.extensions.push(extension.name().to_owned());
            }
        }
        let api = Api(1, rng.u32(..4));
        let mask = Mask::new(
            &policy(&format!("max_api = '{api}'"), &[]),
            Api(1, 4),
            &device,
        );
        let mut left = device.extensions.clone();
        left.retain(|name| mask.extension(name).is_none());
        for name in &device.extensions {
            let extension = Extension::named(name).unwrap();
            if can_enable(extension, Api(1, 4), &device.extensions) {
                assert_eq!(
                    left.contains(name),
                    can_enable(extension, api, &left),
                    "{name} at {api}"
                );
            }
        }
    });
}
