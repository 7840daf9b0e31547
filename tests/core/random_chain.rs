//! Turns bytes into a device, a policy and a request, and checks the copy that the layer makes of
//! the request. The property test and the fuzzer share it.

use std::ffi::{CStr, c_void};
use std::sync::LazyLock;

use ash::vk;
use vkpick::core::device::{Device, DeviceInfo, Identity};
use vkpick::core::plan::{InstanceConfig, plan};
use vkpick::core::policy::Policy;
use vkpick::core::registry::rules::{CONFLICTS, GROUPS, TIES};
use vkpick::core::registry::{
    Api, BASE_FEATURES, Bit, EXTENSIONS, FEATURES, Feature, Level, STRUCTURES, Structure,
};
use vkpick::layer::chain::{read_request, rebuild};

const HEADER: usize = size_of::<vk::BaseInStructure<'_>>() / 4;
const LOADER_NODE: u32 = 48;
const UNKNOWN: [u32; 2] = [1_000_999_000, 999];
const COMMON: [u32; 11] = [
    49,
    51,
    53,
    55,
    BASE_FEATURES,
    1_000_083_000,
    1_000_177_000,
    1_000_082_000,
    1_000_257_000,
    UNKNOWN[0],
    UNKNOWN[1],
];

/// Each struct that an aggregate excludes, with that aggregate.
static EXCLUDED: LazyLock<Vec<(u32, u32)>> = LazyLock::new(|| {
    FEATURES
        .iter()
        .filter_map(|row| Some((row.own()?.stype, row.aggregate()?.stype)))
        .collect()
});

struct Bytes<'a>(std::slice::Iter<'a, u8>);

impl Bytes<'_> {
    fn below(&mut self, limit: usize) -> usize {
        let mut next = || usize::from(self.0.next().copied().unwrap_or(0));
        (if limit > 256 {
            next() << 8 | next()
        } else {
            next()
        }) % limit
    }

    fn pick<'t, T>(&mut self, items: &'t [T]) -> &'t T {
        &items[self.below(items.len())]
    }
}

fn words_of(stype: u32) -> usize {
    Structure::find(stype).map_or(if stype == LOADER_NODE { HEADER } else { 4 }, |known| {
        known.size() / 4 - HEADER
    })
}

/// A struct's type and the words after its header.
type Node = (u32, Vec<u32>);

unsafe fn read_chain(mut next: *const c_void) -> Vec<Node> {
    let mut nodes = Vec::new();
    // SAFETY: the chain is valid, and each struct has the size that `words_of` says.
    unsafe {
        while let Some(header) = next.cast::<vk::BaseInStructure<'_>>().as_ref() {
            let stype = header.s_type.as_raw() as u32;
            nodes.push((
                stype,
                std::slice::from_raw_parts(next.cast::<u32>().add(HEADER), words_of(stype))
                    .to_vec(),
            ));
            next = header.p_next.cast();
        }
    }
    nodes
}

fn random_nodes(bytes: &mut Bytes<'_>) -> Vec<Node> {
    let mut nodes: Vec<Node> = vec![(LOADER_NODE, vec![7; HEADER]); bytes.below(3)];
    for _ in 0..bytes.below(9) {
        let stype = if bytes.below(4) == 0 {
            bytes.pick(&STRUCTURES).stype
        } else {
            *bytes.pick(&COMMON)
        };
        let clashes = |(other, _): &Node| {
            *other == stype
                || EXCLUDED.contains(&(stype, *other))
                || EXCLUDED.contains(&(*other, stype))
        };
        if !nodes.iter().any(clashes) {
            let mut words = vec![0; words_of(stype)];
            for _ in 0..bytes.below(3) {
                words[bytes.below(words_of(stype))] = 1;
            }
            nodes.push((stype, words));
        }
    }
    nodes
}

/// Each struct is an allocation of its own, so that a sanitizer sees a read past its end.
fn lay_out(nodes: &[Node]) -> Vec<Vec<usize>> {
    let mut memory: Vec<Vec<usize>> = Vec::new();
    for (stype, words) in nodes.iter().rev() {
        let next = memory.last().map_or(0, |node| node.as_ptr() as usize);
        let body = words.chunks(size_of::<usize>() / 4).map(|chunk| {
            chunk
                .iter()
                .rev()
                .fold(0, |sum, word| sum << 16 << 16 | *word as usize)
        });
        memory.push([*stype as usize, next].into_iter().chain(body).collect());
    }
    memory
}

fn random_device(bytes: &mut Bytes<'_>) -> DeviceInfo {
    let salt = bytes.below(256);
    let is_there = |index: &usize| !(index * 31 + salt).is_multiple_of(7);
    DeviceInfo {
        identity: Identity {
            api_version: vk::make_api_version(0, 1, bytes.below(5) as u32, 0),
            ..Identity::default()
        },
        features: (0..FEATURES.len())
            .filter(is_there)
            .filter_map(|index| FEATURES[index].bits().next())
            .collect(),
        extensions: (0..EXTENSIONS.len())
            .filter(is_there)
            .map(|index| EXTENSIONS[index].name().to_owned())
            .collect(),
        ..DeviceInfo::default()
    }
}

fn random_policy(bytes: &mut Bytes<'_>) -> Policy {
    let mut policy = Policy::default();
    policy.features = [GROUPS[0].1, GROUPS[1].1].concat();
    for _ in 0..bytes.below(12) {
        let (left, right) = bytes.pick(CONFLICTS);
        let names = [
            bytes.pick(&FEATURES).name(),
            bytes.pick(&EXTENSIONS).name(),
            bytes.pick(TIES).0,
            bytes.pick(TIES).1,
            *bytes.pick(left),
            *bytes.pick(right),
        ];
        match *bytes.pick(&names) {
            name if !name.starts_with("VK_") => policy.features.push(name),
            name if EXTENSIONS
                .iter()
                .any(|row| row.name() == name && row.level == Level::Device) =>
            {
                policy.extensions.push(name)
            }
            _ => {}
        }
    }
    policy
}

/// The set bits, with those of `pEnabledFeatures` counted as Features2's.
fn set_bits(nodes: &[Node], base: Option<&[u32]>) -> Vec<Bit> {
    let bodies = nodes
        .iter()
        .map(|(stype, words)| (*stype, words.as_slice()))
        .chain(base.map(|words| (BASE_FEATURES, words)));
    bodies
        .flat_map(|(stype, words)| {
            (0..words.len())
                .filter(|index| words[*index] != 0)
                .map(move |index| Bit { stype, index })
        })
        .collect()
}

/// Panics on an error. Returns how many things were added.
pub fn check(bytes: &[u8]) -> usize {
    let bytes = &mut Bytes(bytes.iter());
    let (device, policy, nodes) = (
        random_device(bytes),
        random_policy(bytes),
        random_nodes(bytes),
    );
    let instance = InstanceConfig {
        has_old_loader: false,
        api: Api(1, bytes.below(5) as u32),
        extensions: vec!["VK_KHR_get_physical_device_properties2".into()],
    };
    let has = |nodes: &[Node], stype: u32| nodes.iter().any(|(known, _)| *known == stype);
    let base: Option<[u32; 55]> = (bytes.below(2) == 0 && !has(&nodes, BASE_FEATURES))
        .then(|| std::array::from_fn(|index| u32::from(index % 9 == 4)));
    let memory = lay_out(&nodes);
    let pristine = memory.clone();
    let names = [c"VK_KHR_8bit_storage".as_ptr()];
    let mut info =
        vk::DeviceCreateInfo::default().enabled_extension_names(&names[..bytes.below(2)]);
    info.p_next = memory
        .last()
        .map_or(std::ptr::null(), |node| node.as_ptr().cast());
    info.p_enabled_features = base
        .as_ref()
        .map_or(std::ptr::null(), |words| words.as_ptr().cast());

    // SAFETY: `info` is valid, and so must the copy be.
    let (additions, arrived, arrived_base, extensions) = unsafe {
        let request = read_request(&info);
        let additions = plan(
            &policy,
            &instance,
            std::slice::from_ref(&device),
            &[],
            &request,
        )
        .additions;
        let copy = rebuild(&info, &request, &additions)
            .expect("the plan needs a struct that cannot be copied");
        let name = |index| {
            CStr::from_ptr(*copy.info.pp_enabled_extension_names.add(index))
                .to_str()
                .unwrap()
                .to_owned()
        };
        let extensions: Vec<String> = (0..copy.info.enabled_extension_count as usize)
            .map(name)
            .collect();
        (
            additions,
            read_chain(copy.info.p_next),
            copy.info
                .p_enabled_features
                .cast::<[u32; 55]>()
                .as_ref()
                .copied(),
            extensions,
        )
    };
    assert_eq!(memory, pristine, "the program's memory changed");

    let types = |nodes: &[Node]| nodes.iter().map(|(stype, _)| *stype).collect::<Vec<_>>();
    assert!(
        types(&arrived).ends_with(&types(&nodes)),
        "a struct was lost or moved"
    );
    let api = instance.api.min(device.api());
    let enables = |name: &str| extensions.iter().any(|enabled| enabled == name);
    for stype in &types(&arrived)[..arrived.len() - nodes.len()] {
        assert_eq!(
            arrived.iter().filter(|(known, _)| known == stype).count(),
            1,
            "a struct twice"
        );
        assert!(
            *stype > 1000 && Structure::find(*stype).unwrap().needs.are_met(api, enables),
            "{stype} may not be added"
        );
    }
    assert!(
        !EXCLUDED
            .iter()
            .any(|(single, aggregate)| has(&arrived, *single) && has(&arrived, *aggregate))
    );
    assert!(!(arrived_base.is_some() && has(&arrived, BASE_FEATURES)));

    let (theirs, all) = (
        set_bits(&nodes, base.as_ref().map(|it| &it[..])),
        set_bits(&arrived, arrived_base.as_ref().map(|it| &it[..])),
    );
    assert!(
        theirs
            .iter()
            .chain(&additions.bits)
            .all(|bit| all.contains(bit)),
        "a bit was lost"
    );
    for bit in all.iter().filter(|bit| !theirs.contains(bit)) {
        assert!(
            FEATURES
                .iter()
                .any(|row| row.bits().any(|known| known == *bit) && device.supports(row)),
            "{bit:?} is not supported"
        );
    }
    assert_eq!(
        extensions.len(),
        info.enabled_extension_count as usize + additions.extensions.len()
    );
    let is_on = |name: &&str| {
        enables(name)
            || Feature::named(name)
                .first()
                .is_some_and(|row| row.bits().any(|bit| all.contains(&bit)))
    };
    for name in &additions.extensions {
        assert!(
            device.lists_extension(name)
                && extensions.iter().filter(|enabled| enabled == name).count() == 1,
            "{name}"
        );
        for (_, tied) in TIES.iter().filter(|(extension, _)| extension == name) {
            assert!(
                !has(&arrived, Feature::named(tied)[0].aggregate().unwrap().stype) || is_on(tied),
                "{name} without {tied}"
            );
        }
    }
    for (left, right) in CONFLICTS
        .iter()
        .flat_map(|(left, right)| [(left, right), (right, left)])
    {
        assert!(
            !(additions
                .names()
                .any(|name| left.contains(&name) && is_on(&name))
                && right.iter().any(is_on)),
            "{left:?} beside {right:?}"
        );
    }
    additions.bits.len() + additions.extensions.len()
}
