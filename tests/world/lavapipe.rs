//! All that lavapipe has, for the tests that go through it item by item.

use std::collections::BTreeSet;

use vkpick::core::registry::*;

use super::*;

pub struct Lavapipe {
    pub newest_api: u32,
    pub features: BTreeSet<String>,
    pub extensions: BTreeSet<String>,
}

pub fn survey_with(world: &World, variable: &str) -> Lavapipe {
    let text = world
        .run(&[variable], world.stack.program("vulkaninfo"), &[])
        .ok()
        .stdout;
    let text = &text[text.find("Device Properties and Extensions").unwrap()..];
    let pairs = |separator| {
        text.lines()
            .filter_map(move |line| line.split_once(separator))
            .map(|(name, value)| (name.trim(), value.trim()))
    };
    let features =
        pairs('=').filter(|(name, value)| *value == "true" && !Feature::named(name).is_empty());
    let extensions = pairs(':').filter(|(name, _)| Extension::named(name).is_some());
    Lavapipe {
        newest_api: pairs('=')
            .find(|(name, _)| *name == "apiVersion")
            .unwrap()
            .1[2..3]
            .parse()
            .unwrap(),
        features: features.map(|(name, _)| name.to_owned()).collect(),
        extensions: extensions.map(|(name, _)| name.to_owned()).collect(),
    }
}

/// The feature structs that may be chained together, each with the extensions that provide it.
pub fn feature_structs(api: Api) -> Vec<Value> {
    let is_absorbed = |stype: u32| {
        let rows = FEATURES
            .iter()
            .filter(|row| row.own().is_some_and(|bit| bit.stype == stype));
        let mut aggregates = rows.filter_map(|row| {
            STRUCTURES
                .iter()
                .find(|it| Some(it.stype) == row.aggregate().map(|bit| bit.stype))
        });
        aggregates.any(|aggregate| aggregate.needs.are_met(api, |_| false))
    };
    let extensions_of = |needs: &mut dyn Iterator<Item = Need>| -> Option<Vec<&str>> {
        let names = needs.map(|need| match need {
            Need::Version(version) => (api >= version).then_some(None),
            Need::Extension(name) => Some(Some(name)),
        });
        Some(
            names
                .collect::<Option<Vec<_>>>()?
                .into_iter()
                .flatten()
                .collect(),
        )
    };
    let structs = STRUCTURES
        .iter()
        .filter(|it| it.bits > 0 && it.stype != BASE_FEATURES && !is_absorbed(it.stype));
    structs
        .map(|it| {
            json!([
                it.stype,
                it.bits,
                it.needs
                    .alternatives()
                    .filter_map(|mut needs| extensions_of(&mut needs))
                    .collect::<Vec<_>>()
            ])
        })
        .collect()
}
