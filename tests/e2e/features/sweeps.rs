//! Everything that lavapipe has, asked for one at a time, under both validation layers.

use std::collections::BTreeSet;

use crate::world::lavapipe::{Lavapipe, survey_with};
use crate::world::requests::shapes;
use crate::world::*;

/// From vulkaninfo, so that it does not rest on our own queries. Names that are newer than the
/// registry are left out: neither we nor the validation layer know them.
fn survey(world: &World) -> Lavapipe {
    survey_with(world, "VKPICK_DISABLE=1")
}

/// Asks for each name in turn, and returns those that were enabled.
fn sweep(
    world: &World,
    variable: &str,
    names: &BTreeSet<String>,
    api: u32,
    requests: &[Value],
) -> BTreeSet<String> {
    let job = json!({ "api": api, "layers": [VALIDATION], "requests": requests, "scenario": { "sweep": [variable, names] } });
    let outcome = world.job(
        &["VKPICK_FEATURES=", "VKPICK_LOG=info", "NODEVICE_SELECT=1"],
        job,
    );
    let rounds = outcome.stdout.split_inclusive("\"result\":0}\n");
    let failures: Vec<_> = names
        .iter()
        .zip(rounds)
        .filter(|(_, output)| output.contains("Validation Error"))
        .collect();
    assert!(
        failures.is_empty(),
        "{:?} 1.{api}: {failures:#?}",
        world.stack
    );
    assert_eq!(
        outcome
            .reports()
            .iter()
            .filter(|report| report["result"] == 0)
            .count(),
        names.len()
    );
    assert!(
        !outcome.stderr.contains("refused"),
        "{:#?}",
        outcome
            .messages()
            .iter()
            .filter(|line| line.contains("refused"))
            .collect::<Vec<_>>()
    );
    let enabled = outcome
        .messages()
        .into_iter()
        .filter_map(|line| line.strip_prefix("enabled "))
        .flat_map(|list| list.split(", "));
    let enabled: BTreeSet<String> = enabled.map(str::to_owned).collect();
    for name in names.difference(&enabled) {
        outcome.said(&[&format!("skipped {name} on")]);
    }
    enabled
}

fn sweep_all(
    stack: Stack,
    variable: &str,
    choose: fn(&Lavapipe) -> &BTreeSet<String>,
    never: &[&str],
) {
    if !has(stack.program("vulkaninfo")) {
        return;
    }
    let world = World::with(stack, &[]);
    let lavapipe = survey(world.lavapipe());
    let names = choose(&lavapipe);
    assert!(names.len() > 70, "{names:?}");
    let mut enabled = BTreeSet::new();
    for api in 0..=lavapipe.newest_api {
        // Bare, and with every aggregate that the version has.
        let aggregates = [(2, 49, 12), (2, 51, 47), (3, 53, 15), (4, 55, 21)]
            .into_iter()
            .filter(|(since, ..)| *since <= api);
        let chain: Vec<Value> = aggregates
            .map(|(_, stype, words)| json!([stype, words, []]))
            .collect();
        let requests = [json!({}), json!({ "chain": chain })];
        enabled = sweep(
            &world,
            variable,
            names,
            api,
            &requests[..if api < 2 { 1 } else { 2 }],
        );
    }
    let missed: Vec<_> = names
        .difference(&enabled)
        .filter(|name| !never.contains(&name.as_str()))
        .collect();
    assert!(
        missed.is_empty(),
        "not enabled at the newest version: {missed:?}"
    );
}

#[test]
fn each_feature_on_the_system_stack() {
    sweep_all(
        Stack::System,
        "VKPICK_FEATURES",
        |lavapipe| &lavapipe.features,
        &[],
    );
}

#[test]
fn each_feature_on_the_new_stack() {
    sweep_all(
        Stack::New,
        "VKPICK_FEATURES",
        |lavapipe| &lavapipe.features,
        &[],
    );
}

#[test]
fn each_extension_on_the_system_stack() {
    sweep_all(
        Stack::System,
        "VKPICK_EXTENSIONS",
        |lavapipe| &lavapipe.extensions,
        &[],
    );
}

#[test]
fn each_extension_on_the_new_stack() {
    sweep_all(
        Stack::New,
        "VKPICK_EXTENSIONS",
        |lavapipe| &lavapipe.extensions,
        &[],
    );
}

#[test]
fn each_request_shape_stays_valid() {
    for world in worlds(&[]) {
        let lavapipe = survey(world.lavapipe());
        let everything = [
            ("FEATURES", &lavapipe.features),
            ("EXTENSIONS", &lavapipe.extensions),
        ]
        .map(|(key, names)| {
            format!(
                "VKPICK_{key}={}",
                names.iter().cloned().collect::<Vec<_>>().join(",")
            )
        });
        for api in 0..=lavapipe.newest_api {
            let requests: Vec<Value> = shapes(api)
                .into_iter()
                .map(|(request, _)| request)
                .collect();
            let job = json!({ "api": api, "layers": [VALIDATION], "requests": requests });
            for variables in [&[][..], &[&*everything[0], &*everything[1]]] {
                let outcome = world.job(variables, job.clone());
                assert_eq!(
                    (outcome.validation_errors(), outcome.result()),
                    (vec![], 0),
                    "{:?} 1.{api}",
                    world.stack
                );
                assert!(!outcome.stderr.contains("refused"));
            }
        }
    }
}
