//! The planner and the chain copier on random requests.

use ash::vk;
use vkpick::core::device::{DeviceInfo, Identity};
use vkpick::core::plan::{InstanceConfig, Request, plan};
use vkpick::core::policy::Policy;
use vkpick::core::registry::{Api, FEATURES, Feature, Structure};

use crate::random_chain;

#[test]
fn any_chain_stays_valid_and_whole() {
    let added = std::sync::atomic::AtomicUsize::new(0);
    crate::for_seeds(3000, |rng| {
        let bytes: Vec<u8> = (0..400).map(|_| rng.u8(..)).collect();
        added.fetch_add(
            random_chain::check(&bytes),
            std::sync::atomic::Ordering::Relaxed,
        );
    });
    assert!(
        added.into_inner() > 10_000,
        "the requests leave too little to add"
    );
}

/// Some structs stayed with their extension when the rest of it became core.
#[test]
fn a_core_version_stands_in_for_no_struct_that_it_lacks() {
    for minor in 0..=4 {
        let device = DeviceInfo {
            identity: Identity {
                api_version: vk::make_api_version(0, 1, minor, 0),
                ..Identity::default()
            },
            features: FEATURES.iter().flat_map(Feature::bits).collect(),
            ..DeviceInfo::default()
        };
        let instance = InstanceConfig {
            has_old_loader: false,
            api: Api(1, minor),
            extensions: Vec::new(),
        };
        let mut policy = Policy::default();
        policy.features = FEATURES.iter().map(Feature::name).collect();
        let added = plan(&policy, &instance, &[device], &[], &Request::default()).additions;
        let is_core = |stype| {
            Structure::find(stype)
                .unwrap()
                .needs
                .are_met(instance.api, |_| false)
        };
        let strays: Vec<_> = added
            .bits
            .iter()
            .filter(|bit| !is_core(bit.stype))
            .collect();
        assert!(
            strays.is_empty(),
            "Vulkan 1.{minor} without extensions has no {strays:?}"
        );
        assert_eq!(added.features.contains(&"shaderInt8"), minor >= 2);
    }
}
