//! Feature enabling for every shape of request. The headless program keeps each in read-only memory.

use crate::world::requests::{
    FEATURES2, FLOAT16_INT8, FUTURE, SMALL_TYPES, STORAGE16, received, shapes, small_types_without,
    sorted,
};
use crate::world::*;

#[test]
fn every_shape_gets_every_bit_and_keeps_its_own() {
    for world in worlds(&["rx7900@3"]) {
        for api in 0..=4 {
            for (request, own) in shapes(api) {
                let (outcome, call) = received(&world, &[], api, request.clone());
                assert_eq!(
                    call["features"],
                    sorted(SMALL_TYPES.into_iter().chain(own)),
                    "1.{api} {request}"
                );
                let arrived = call["chain"].as_array().unwrap();
                let theirs: Vec<Value> = request["chain"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .map(|link| link[0].clone())
                    .collect();
                assert!(arrived.ends_with(&theirs), "{arrived:?} {request}");
                assert_eq!(outcome.stderr, "");
            }
        }
    }
}

#[test]
fn bits_go_into_the_aggregate_that_the_program_chains() {
    for world in worlds(&["rx7900@3"]) {
        let (_, call) = received(
            &world,
            &[],
            3,
            json!({ "chain": [[FEATURES2, 55, []], [51, 47, []], [53, 15, []]] }),
        );
        assert_eq!(
            (&call["chain"], &call["base"]),
            (&json!([STORAGE16, FEATURES2, 51, 53]), &json!(false))
        );
        assert_eq!(
            (&call["features"], &call["extensions"]),
            (&json!(SMALL_TYPES), &json!([]))
        );
    }
}

#[test]
fn older_versions_get_the_extensions_and_their_dependencies() {
    let for_1_1 = ["VK_KHR_8bit_storage", "VK_KHR_shader_float16_int8"];
    let for_1_0 = sorted(for_1_1.into_iter().chain([
        "VK_KHR_16bit_storage",
        "VK_KHR_storage_buffer_storage_class",
    ]));
    for world in worlds(&["rx7900@3"]) {
        for (api, extensions) in [(0, &for_1_0), (1, &json!(for_1_1))] {
            let (_, call) = received(&world, &[], api, json!({ "base": [] }));
            assert_eq!(
                (&call["extensions"], &call["base"]),
                (extensions, &json!(true))
            );
        }
        // The device's version counts too.
        let (_, call) = received(
            world.gpus(&["rx7900@3, api = [1, 1, 0]"]),
            &[],
            3,
            json!({}),
        );
        assert_eq!(call["extensions"], json!(for_1_1));
        let (_, call) = received(
            world.gpus(&["rx7900@3, lacks = ['VK_KHR_8bit_storage']"]),
            &[],
            1,
            json!({}),
        );
        assert_eq!(
            call["features"],
            sorted(
                SMALL_TYPES
                    .into_iter()
                    .filter(|name| !name.contains("8Bit") && !name.ends_with("Constant8"))
            )
        );
    }
}

#[test]
fn an_unknown_struct_arrives_intact_and_shields_what_is_behind_it() {
    let future = json!([FUTURE, 4, [1, 3]]);
    for world in worlds(&["rx7900@3"]) {
        let (_, call) = received(&world, &[], 2, json!({ "chain": [[51, 47, []], future] }));
        assert_eq!(
            (&call["features"], &call["future"]),
            (&json!(SMALL_TYPES), &json!([0, 1, 0, 1]))
        );

        let (outcome, call) = received(
            &world,
            &["VKPICK_LOG=info"],
            2,
            json!({ "chain": [[FEATURES2, 55, []], future, [51, 47, [37]]] }),
        );
        let reachable = SMALL_TYPES
            .into_iter()
            .filter(|name| name.contains("16") && *name != "shaderFloat16");
        assert_eq!(
            (&call["features"], &call["future"]),
            (
                &sorted(reachable.chain(["timelineSemaphore"])),
                &json!([0, 1, 0, 1])
            )
        );
        assert_eq!(call["chain"], json!([STORAGE16, FEATURES2, FUTURE, 51]));
        outcome.said(&["skipped shaderInt8", "1000999000"]);

        let (_, call) = received(
            &world,
            &[],
            2,
            json!({ "chain": [future, [FEATURES2, 55, []]] }),
        );
        assert_eq!(
            (&call["features"], &call["base"]),
            (&small_types_without(&["shaderInt16"]), &json!(false))
        );
    }
}

#[test]
fn only_what_the_device_reports_is_added() {
    for world in worlds(&["rx580@1"]) {
        for api in 0..=4 {
            assert_eq!(
                received(&world, &[], api, json!({})).1["features"],
                small_types_without(&["shaderFloat16", "storageInputOutput16"])
            );
        }
        let (_, call) = received(world.gpus(&["hd4600@0"]), &[], 1, json!({}));
        assert_eq!(
            [&call["features"], &call["extensions"], &call["chain"]],
            [&json!([]); 3]
        );
    }
}

#[test]
fn a_refusal_is_retried_once_with_the_programs_own_request() {
    for world in worlds(&["rx7900@3"]) {
        for refusal in [
            "refuses = ['shaderInt8']",
            "refuses = ['VK_KHR_8bit_storage']",
            "refuses = ['shaderInt16'], refusal = -3",
        ] {
            world.gpus(&[&format!("rx7900@3, {refusal}")]);
            // With a layer below, which consumes the loader's link on the first try.
            let layers: &[&str] = if ON_WINE { &[] } else { &[VALIDATION] };
            let job = json!({ "api": 1, "layers": layers, "requests": [{ "base": [0] }] });
            let (outcome, calls) = world.create(&[], job);
            assert_eq!(outcome.result(), 0);
            assert_eq!(
                calls
                    .iter()
                    .map(|call| &call["refused"])
                    .collect::<Vec<_>>(),
                [true, false]
            );
            assert_eq!(
                (&calls[1]["features"], &calls[1]["extensions"]),
                (&json!(["robustBufferAccess"]), &json!([]))
            );
            outcome.said_once(&["refused", "shaderInt8"]);
        }
    }
}

#[test]
fn the_programs_own_mistake_stays_its_own() {
    for world in worlds(&["rx580@1"]) {
        let (outcome, calls) = world.create(
            &[],
            json!({ "api": 2, "requests": [{ "chain": [[FLOAT16_INT8, 2, [0]]] }] }),
        );
        assert_eq!(
            (outcome.result(), calls.len(), outcome.stderr.as_str()),
            (-8, 2, "")
        );
    }
}
