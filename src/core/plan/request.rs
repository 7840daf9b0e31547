//! A program's request for an instance and a device, as plain data.

use super::Obstacle;
use super::instance::PROPERTIES2;
use crate::core::loader::LoaderVersion;
use crate::core::policy::{Policy, Source};
use crate::core::registry::{Api, BASE_FEATURES, Bit, FIRST_EXTENSION_TYPE};

/// An instance as it was created, with what we added.
#[derive(Clone, Debug)]
pub struct InstanceConfig {
    pub api: Api,
    pub extensions: Vec<String>,
    /// Whether the loader is one before `HEEDS_ADDED_EXTENSIONS`, so that no extension may be added.
    pub has_old_loader: bool,
}

impl InstanceConfig {
    /// Those of a program that enables no extension.
    pub fn bare(api: Api, loader: LoaderVersion) -> Self {
        Self {
            api,
            extensions: Vec::new(),
            has_old_loader: loader < LoaderVersion::HEEDS_ADDED_EXTENSIONS,
        }
    }

    /// Whether an old loader leaves the layer with only the queries of Vulkan 1.0.
    pub fn has_only_basic_queries(&self) -> bool {
        self.has_old_loader && self.api < Api(1, 1) && !self.enables(PROPERTIES2)
    }

    /// Why the policy cannot be applied to this instance, if one of its rules needs more than those.
    pub fn obstacle_to(&self, policy: &Policy) -> Option<String> {
        if !self.has_only_basic_queries() || policy.passthrough {
            return None;
        }
        let mut rules = policy
            .rules()
            .filter(|it| it.selector.needs_extended_queries());
        let mut quirks = policy
            .quirk
            .iter()
            .filter(|it| it.device.needs_extended_queries());
        let external = &policy.external;
        let mut lists = external.job_allocations.iter().flat_map(|it| &it.lists);
        let mut origins = Vec::from_iter(rules.next().map(|it| &it.statement.origin));
        origins.extend(
            quirks
                .find(|it| it.origin.source != Source::BuiltIn)
                .map(|it| &it.origin),
        );
        origins.extend(external.overrides.first().map(|it| &it.statement.origin));
        origins.extend(lists.next().map(|it| &it.statement.origin));
        let (origin, why) = (origins.first()?, Obstacle::OldLoader);
        Some(format!(
            "changing nothing, as {origin} needs more than Vulkan 1.0 tells of a device: {why}"
        ))
    }

    pub fn enables(&self, name: &str) -> bool {
        self.extensions.iter().any(|enabled| enabled == name)
    }
}

/// One struct of the `pNext` chain.
#[derive(Clone, Debug)]
pub struct ChainNode {
    pub stype: u32,
    /// `None` if it is newer than our table, and so cannot be copied.
    pub size: Option<usize>,
    /// Its feature booleans, if it has any.
    pub bits: Vec<bool>,
}

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub extensions: Vec<String>,
    /// `pEnabledFeatures`; empty if null.
    pub base_features: Vec<bool>,
    pub chain: Vec<ChainNode>,
}

impl Request {
    pub fn find(&self, stype: u32) -> Option<usize> {
        self.chain.iter().position(|link| link.stype == stype)
    }

    pub fn has(&self, bit: Bit) -> bool {
        let is_set = |bits: &[bool]| bits.get(bit.index) == Some(&true);
        if bit.stype == BASE_FEATURES && is_set(&self.base_features) {
            return true;
        }
        self.chain
            .iter()
            .any(|link| link.stype == bit.stype && is_set(&link.bits))
    }

    /// The first struct of unknown size that lies before the struct `stype`.
    pub fn obstacle_before(&self, stype: u32) -> Option<u32> {
        let earlier = &self.chain[..self.find(stype)?];
        unknown_types(earlier).next()
    }

    /// A struct from a future core version, which may be an aggregate.
    pub fn unknown_core_struct(&self) -> Option<u32> {
        unknown_types(&self.chain).find(|stype| *stype < FIRST_EXTENSION_TYPE)
    }
}

fn unknown_types(links: &[ChainNode]) -> impl Iterator<Item = u32> {
    let unknown = links.iter().filter(|link| link.size.is_none());
    unknown.map(|link| link.stype)
}
