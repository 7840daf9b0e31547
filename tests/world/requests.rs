//! The shapes of a request for a device, and what the driver received of one.

use super::*;

pub const FEATURES2: i32 = 1_000_059_000;

pub const STORAGE16: i32 = 1_000_083_000;

pub const STORAGE8: i32 = 1_000_177_000;

pub const FLOAT16_INT8: i32 = 1_000_082_000;

pub const TIMELINE: i32 = 1_000_207_000;

pub const FUTURE: i32 = 1_000_999_000;

pub const SMALL_TYPES: [&str; 10] = [
    "shaderFloat16",
    "shaderInt16",
    "shaderInt8",
    "storageBuffer16BitAccess",
    "storageBuffer8BitAccess",
    "storageInputOutput16",
    "storagePushConstant16",
    "storagePushConstant8",
    "uniformAndStorageBuffer16BitAccess",
    "uniformAndStorageBuffer8BitAccess",
];

/// Requests that are valid at Vulkan 1.`api`, each with the features that it asks for itself.
pub fn shapes(api: u32) -> Vec<(Value, Vec<&'static str>)> {
    let features2 = json!([FEATURES2, 55, [0]]);
    let (v11, v12, v13, v14) = (
        json!([49, 12, []]),
        json!([51, 47, [37]]),
        json!([53, 15, [9]]),
        json!([55, 21, []]),
    );
    let (robust, timeline, sync) = (
        "robustBufferAccess",
        "timelineSemaphore",
        "synchronization2",
    );
    let all = [
        (0, json!({}), vec![]),
        (0, json!({ "base": [0] }), vec![robust]),
        (
            0,
            json!({ "extensions": ["VK_KHR_storage_buffer_storage_class"] }),
            vec![],
        ),
        (1, json!({ "chain": [features2] }), vec![robust]),
        (
            1,
            json!({ "base": [0], "chain": [[STORAGE16, 4, [0]]] }),
            vec![robust],
        ),
        (
            1,
            json!({ "chain": [[STORAGE8, 3, []], features2, [FLOAT16_INT8, 2, [1]]], "extensions": ["VK_KHR_8bit_storage", "VK_KHR_shader_float16_int8"] }),
            vec![robust],
        ),
        (2, json!({ "chain": [v11] }), vec![]),
        (
            2,
            json!({ "base": [], "chain": [v12, [STORAGE16, 4, []]] }),
            vec![timeline],
        ),
        (
            2,
            json!({ "chain": [features2, v11, v12] }),
            vec![robust, timeline],
        ),
        (
            2,
            json!({ "chain": [[TIMELINE, 1, [0]], [FLOAT16_INT8, 2, []], v11] }),
            vec![timeline],
        ),
        (
            3,
            json!({ "chain": [features2, v12, v13] }),
            vec![robust, timeline, sync],
        ),
        (
            4,
            json!({ "chain": [v14, v13, v12, v11, features2] }),
            vec![robust, timeline, sync],
        ),
    ];
    all.into_iter()
        .filter(|(since, ..)| *since <= api)
        .map(|(_, request, own)| (request, own))
        .collect()
}

pub fn sorted<'a>(names: impl IntoIterator<Item = &'a str>) -> Value {
    json!(names.into_iter().collect::<std::collections::BTreeSet<_>>())
}

pub fn small_types_without(missing: &[&str]) -> Value {
    sorted(
        SMALL_TYPES
            .into_iter()
            .filter(|name| !missing.contains(name)),
    )
}

/// The one call that reached the driver.
#[track_caller]
pub fn received(world: &World, variables: &[&str], api: u32, request: Value) -> (Outcome, Value) {
    let (outcome, mut calls) =
        world.create(variables, json!({ "api": api, "requests": [request] }));
    assert_eq!((outcome.result(), calls.len()), (0, 1), "{calls:#?}");
    (outcome, calls.remove(0))
}
