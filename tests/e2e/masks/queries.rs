//! `mask`: what it takes away, and what it says.

use crate::world::masks::{CARD, FEATURES2, lost, offer};
use crate::world::*;

const STORAGE16: &str = "1000083000";
const FLOAT16_INT8: &str = "1000082000";
const BFLOAT16: &str = "1000141000";
const EXTENSION_NOT_PRESENT: i64 = -7;
const FEATURE_NOT_PRESENT: i64 = -8;

#[test]
fn an_extension_takes_what_depends_on_it() {
    for world in worlds(&[CARD]) {
        for (mask, expected) in [
            (
                "VK_KHR_present_id",
                "VK_KHR_present_id VK_KHR_present_wait VK_NV_low_latency2",
            ),
            (
                "vk_nv_*",
                "VK_NV_low_latency2 VK_NV_newer_than_us VK_NV_cooperative_matrix2",
            ),
            ("shaderBFloat16Type", "VK_KHR_shader_bfloat16"),
            ("shaderFloat16", ""),
        ] {
            assert_eq!(
                lost(world.policy(format!("mask = '{mask}'")), &[], 0),
                expected
            );
        }
        // A masked extension's features go, unless they are core.
        let left = offer(
            world.policy("mask = ['*bfloat16', 'VK_KHR_shader_float16_int8']"),
            &[],
            0,
        );
        assert_eq!(
            (&left["core"][BFLOAT16], &left["core"][FLOAT16_INT8]),
            (&json!([]), &json!([0, 1]))
        );
    }
}

#[test]
fn a_group_is_cleared_in_every_struct_and_never_enabled() {
    for world in worlds(&[CARD]) {
        let before = offer(&world, &[], 0);
        assert_eq!(
            (&before["base"], &before["core"][STORAGE16]),
            (&json!([0, 40, 41]), &json!([0, 1, 2, 3]))
        );
        let left = offer(world.policy("mask = '16bit'"), &[], 0);
        let expected = json!({ FEATURES2: [0, 40], "49": [], "51": [2, 3, 4, 8, 37], STORAGE16: [], FLOAT16_INT8: [1], BFLOAT16: [0] });
        assert_eq!(
            (&left["core"], lost(&world, &[], 0).as_str()),
            (&expected, "VK_KHR_16bit_storage")
        );
        for api in [0, 3] {
            let (_, calls) = world.create(
                &["VKPICK_EXTENSIONS=VK_KHR_16bit_storage"],
                json!({ "api": api, "requests": [{}] }),
            );
            let enabled = [
                strings(&calls[0]["features"]),
                strings(&calls[0]["extensions"]),
            ]
            .concat();
            assert!(enabled.contains(&"shaderInt8".into()), "{enabled:?}");
            assert!(
                enabled
                    .iter()
                    .all(|name| !name.contains("16") || name == "VK_KHR_shader_float16_int8"),
                "{enabled:?}"
            );
        }
    }
}

#[test]
fn masks_add_up_and_a_quirk_masks_on_its_device_only() {
    for world in worlds(&[CARD, &CARD.replace("@1", "@2")]) {
        world.policy("[[quirk]]\ndevice = '02:00.0'\nmask = 'VK_KHR_present_wait'");
        assert_eq!(
            [0, 1].map(|device| lost(&world, &[], device)),
            ["", "VK_KHR_present_wait"]
        );
        world.policy("mask = 'VK_NVX_*'\n[[app]]\nmatch.exe = 'headless'\nmask = '*_wait'");
        assert_eq!(
            lost(&world, &["VKPICK_MASK=*newer*"], 0),
            "VK_KHR_present_wait VK_NV_newer_than_us VK_NVX_binary_import"
        );
        // Selectors judge what the device really has.
        assert_eq!(
            world
                .policy("mask = '16bit'\nrequire = { features = '16bit' }")
                .sees(&[])
                .len(),
            2
        );
    }
}

#[test]
fn a_request_for_what_is_masked_fails_unless_it_is_mandatory() {
    for world in worlds(&[CARD]) {
        world.policy("\nmask = ['16bit', 'VK_KHR_present_id']");
        let ask = |request: Value| world.create(&[], json!({ "api": 3, "requests": [request] }));
        for chain in [json!([[51, 47, [7]]]), json!([[1_000_082_000, 2, [0]]])] {
            let (outcome, calls) = ask(json!({ "chain": chain }));
            assert_eq!((outcome.result(), calls.len()), (FEATURE_NOT_PRESENT, 0));
            outcome.said_once(&["shaderFloat16", "mask = \"16bit\"", "policy.toml:2"]);
        }
        assert_eq!(
            ask(json!({ "extensions": ["VK_KHR_present_wait"] }))
                .0
                .result(),
            EXTENSION_NOT_PRESENT
        );
        // shaderInt16 is mandatory in Vulkan 1.4, and not in 1.3.
        assert!(
            strings(&ask(json!({ "base": [41] })).1[0]["features"]).contains(&"shaderInt16".into())
        );
        world.gpus(&["rx7900@1, api = [1, 3, 0]"]);
        assert_eq!(ask(json!({ "base": [41] })).0.result(), FEATURE_NOT_PRESENT);
    }
}

#[test]
fn a_flag_masks_even_for_a_compositor() {
    for world in worlds(&[CARD]) {
        let job = json!({ "api": 3, "engine": "wlroots", "requests": [{ "extensions": ["VK_KHR_present_id"] }] });
        assert_eq!(world.job(&["VKPICK_MASK=*_id"], job.clone()).result(), 0);
        let outcome = world.launch(&[], &["--mask", "*_id,VK_AMD_*", "--log", "info"], job);
        assert_eq!(outcome.result(), EXTENSION_NOT_PRESENT);
        outcome.said(&[
            "masked on AMD",
            "VK_KHR_present_wait, which goes with VK_KHR_present_id",
        ]);
        outcome.said(&["VK_AMD_*", "masks nothing"]);
    }
}

#[test]
fn list_and_check_explain_a_mask() {
    let world = worlds(&[CARD]).next().unwrap();
    world.policy("mask = ['VK_KHR_present_id', 'shaderInt8', 'VK_KHR_present_wiat', '*radeon*']");
    world.vkpick(&["list", "-v"]).ok().printed(&[
        "masks VK_KHR_present_wait, which goes with VK_KHR_present_id, by mask = \"VK_KHR_present_id\"",
        "shaderInt8 is masked, but mandatory",
        "masks nothing; did you mean `VK_KHR_present_wait`?",
        "masks nothing; `mask` takes extensions and features, and `deny` hides a device",
    ]);
    let listed: Value = serde_json::from_str(&world.vkpick(&["--json"]).stdout).unwrap();
    let masked = listed["devices"][0]["masked"].as_array().unwrap();
    let wait = masked
        .iter()
        .find(|it| it["name"] == "VK_KHR_present_wait")
        .unwrap();
    assert_eq!(
        (&wait["goes_with"], &wait["rule"]["key"]),
        (&json!("VK_KHR_present_id"), &json!("mask"))
    );
    for name in ["nvidia", "llvmpipe", "RTX 4090", "01:00.0", "llvmpipe*"] {
        world
            .policy(format!("mask = '{name}'"))
            .vkpick(&["check"])
            .said_once(&["`deny` hides a device"]);
    }
    world
        .policy("mask = 'shaderFlaot16'")
        .vkpick(&["check"])
        .said_once(&["did you mean `shaderFloat16`"]);
    world
        .policy("mask = 'VK_KHR_surface'")
        .vkpick(&["check"])
        .said_once(&["instance extension"]);
}

#[test]
fn without_a_mask_its_hooks_are_not_in_the_chain() {
    for world in worlds(&[CARD]) {
        let hooked = |variable| {
            let outcome = world.test_layer_above().job(
                &[variable, "TEST_LAYER_FAULT=tell-next"],
                json!({ "api": 3 }),
            );
            outcome
                .stdout
                .lines()
                .filter(|line| line.starts_with("next ") && line.ends_with("libvkpick.so"))
                .count()
        };
        assert_eq!([hooked(NO_VARIABLE), hooked("VKPICK_MASK=8bit")], [0, 3]);
        let job = json!({ "api": 3, "requests": [{}], "resolve": ["vkCmdDraw"] });
        assert_eq!(
            world.job(&["VKPICK_MASK=8bit"], job).report()["resolved"]["vkCmdDraw"]["device"],
            "libsim.so"
        );
    }
}
