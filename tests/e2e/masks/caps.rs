//! The caps: what a program is told, by every form of each query.

use crate::world::masks::{GIB, MIB, Told, figures_job, lost};
use crate::world::*;

const ALL_CAPS: &str =
    "max_api = 1.3\nmax_memory = '1GiB'\nmax_allocation = '1GiB'\nreport_type = 'virtual'";

#[test]
fn memory_comes_to_the_cap_in_every_form() {
    // In MiB. The driver's budget is half of each real heap, and it has 2500 MiB of each in use.
    let cases: [(&str, &str, [&[u64]; 3]); 7] = [
        (
            "rtx3060@1",
            "4GiB",
            [&[4096, 23463], &[3072, 11731], &[2500, 2500]],
        ),
        (
            "rtx3060@1",
            "25%",
            [&[1536, 23463], &[1536, 11731], &[1536, 2500]],
        ),
        (
            "rtx3060@1",
            "64GiB",
            [&[6144, 23463], &[3072, 11731], &[2500, 2500]],
        ),
        // The last heap is the BAR.
        (
            "rx580@1",
            "1GiB",
            [&[768, 3930, 256], &[768, 1965, 128], &[768, 1965, 128]],
        ),
        (
            "rx580@1",
            "50%",
            [&[1792, 3930, 256], &[1792, 1965, 128], &[1792, 1965, 128]],
        ),
        (
            "rx580@1",
            "320MiB",
            [&[300, 3930, 20], &[300, 1965, 20], &[300, 1965, 20]],
        ),
        (
            "780m@1, heaps = [-4096, 8192]",
            "3GiB",
            [&[1024, 2048], &[1024, 2048], &[1024, 2048]],
        ),
    ];
    for world in worlds(&[]) {
        for (gpu, cap, expected) in cases {
            world.gpus(&[&format!(
                "{gpu}, has = ['VK_EXT_memory_budget'], usage = 2500"
            )]);
            let told = Told::to_all(&world, &[&format!("VKPICK_MAX_MEMORY={cap}")]);
            let in_mib =
                |name| -> Vec<u64> { told.numbers(name).iter().map(|bytes| bytes / MIB).collect() };
            assert_eq!(
                ["heaps", "budgets", "usage"].map(in_mib),
                expected,
                "{gpu} under {cap}"
            );
            let others = [
                "heap_flags",
                "memory_types",
                "identity",
                "version",
                "type",
                "allocation",
            ];
            told.assert_same(&Told::to_all(&world, &[]), &others);
        }
    }
}

#[test]
fn version_type_and_allocation_agree_in_every_form() {
    for world in worlds(&[]) {
        for (gpu, patch) in [("rtx3060@1", 303), ("rx580@1", 305), ("780m@1", 305)] {
            let real = Told::to_all(world.gpus(&[gpu]).policy(""), &[]);
            assert_eq!(real.numbers("allocation"), [4 * GIB; 2]);
            world.policy("max_api = '1.3'\nmax_allocation = '1GiB'\nreport_type = 'virtual'");
            let told = Told::to_all(&world, &[]);
            assert_eq!(told.numbers("version"), [1, 3, patch]);
            assert_eq!(told.get("type"), 3);
            for limits in ["allocation", "buffer", "ranges"] {
                assert_eq!(told.numbers(limits), [GIB; 2], "{limits}");
            }
            told.assert_same(&real, &["identity", "heaps", "heap_flags"]);
        }
    }
}

#[test]
fn a_cap_never_raises_a_figure() {
    for world in worlds(&["mx150@1"]) {
        let real = Told::to_all(&world, &[]);
        world.policy("max_api = '1.4'\nmax_memory = '100%'\nmax_allocation = '2TiB'");
        let all = ["version", "heaps", "allocation", "buffer", "ranges"];
        Told::to_all(&world, &[]).assert_same(&real, &all);

        let told = Told::to_all(
            world.policy("max_api = '1.3.100'\nmax_allocation = '2GiB'"),
            &[],
        );
        assert_eq!(told.numbers("version"), [1, 3, 100]);
        assert_eq!(told.numbers("ranges"), [2 * GIB, 1536 * MIB]);
    }
}

#[test]
fn lavapipe_is_capped_in_every_form() {
    for world in worlds(&[]) {
        let real = Told::to_all(world.lavapipe(), &[]);
        let told = Told::to_all(world.policy(ALL_CAPS), &[]);
        assert_eq!(told.numbers("heaps").iter().sum::<u64>(), GIB);
        assert_eq!(told.get("type"), 3);
        assert_eq!(told.numbers("allocation"), [GIB; 2]);
        assert_eq!(told.numbers("buffer"), [GIB; 2]);
        told.assert_same(&real, &["identity", "heap_flags", "memory_types"]);

        // Its budget follows the machine's free memory, so it may change between two queries.
        let with_budget: Vec<&Value> = told
            .0
            .iter()
            .filter(|form| form.get("budgets").is_some())
            .collect();
        assert!(world.stack == Stack::System || with_budget.len() == 4);
        for form in with_budget {
            let [size, budget, usage] =
                ["heaps", "budgets", "usage"].map(|name| form[name][0].as_u64().unwrap());
            assert!((1..=size).contains(&budget) && usage <= budget, "{form}");
        }

        for minor in 0..=2 {
            let told = Told::to_all(&world, &[&format!("VKPICK_MAX_API=1.{minor}")]);
            assert_eq!(
                told.numbers("version"),
                [1, minor, real.numbers("version")[2]]
            );
        }
    }
}

#[test]
fn an_extension_that_needs_a_newer_version_goes() {
    let card = "rx7900@1, has = ['VK_KHR_spirv_1_4', 'VK_KHR_shader_float_controls', 'VK_EXT_mesh_shader', \
        'VK_KHR_swapchain', 'VK_KHR_shader_subgroup_extended_types', 'VK_KHR_maintenance6']";
    for world in worlds(&[card]) {
        assert_eq!(lost(&world, &["VKPICK_MAX_API=1.1"], 0), "");
        assert_eq!(
            lost(&world, &["VKPICK_MAX_API=1.0"], 0),
            "VK_KHR_spirv_1_4 VK_EXT_mesh_shader VK_KHR_shader_subgroup_extended_types VK_KHR_maintenance6"
        );
        let job = json!({ "api": 3, "requests": [{ "extensions": ["VK_KHR_spirv_1_4"] }] });
        assert_eq!(world.job(&["VKPICK_MAX_API=1.0"], job).result(), -7);
    }
}

#[test]
fn added_features_come_with_the_extensions_of_the_lowered_version() {
    for world in worlds(&["rx7900@1"]) {
        let enabled = |cap: &str| {
            let job = json!({ "api": 3, "requests": [{}] });
            let (_, calls) = world.create(&[&format!("VKPICK_MAX_API={cap}")], job);
            (
                calls[0]["features"].clone(),
                strings(&calls[0]["extensions"]).join(" "),
            )
        };
        let (features, _) = enabled("off");
        assert!(strings(&features).contains(&"shaderInt8".to_owned()));
        for (cap, extensions) in [
            ("1.2", ""),
            ("1.1", "VK_KHR_8bit_storage VK_KHR_shader_float16_int8"),
            (
                "1.0",
                "VK_KHR_16bit_storage VK_KHR_8bit_storage VK_KHR_shader_float16_int8 VK_KHR_storage_buffer_storage_class",
            ),
        ] {
            assert_eq!(
                enabled(cap),
                (features.clone(), extensions.to_owned()),
                "{cap}"
            );
        }
    }
}

#[test]
fn masks_reckon_with_the_lowered_version() {
    for world in worlds(&["rx7900@1"]) {
        // shaderInt16 is mandatory in Vulkan 1.4, and not in 1.3.
        world.policy("mask = 'shaderInt16'");
        let job = json!({ "api": 3, "requests": [{ "base": [41] }] });
        assert_eq!(world.job(&[], job.clone()).result(), 0);
        assert_eq!(world.job(&["VKPICK_MAX_API=1.3"], job).result(), -8);

        // Before Vulkan 1.2, shaderInt8 comes only with its extension.
        world.policy("mask = 'VK_KHR_shader_float16_int8'");
        let job = json!({ "api": 3, "requests": [{ "chain": [[1_000_082_000, 2, [1]]] }] });
        assert_eq!(world.job(&["VKPICK_MAX_API=1.2"], job.clone()).result(), 0);
        assert_eq!(world.job(&["VKPICK_MAX_API=1.1"], job).result(), -8);

        world.policy("mask = 'timelineSemaphore'\nmax_api = '1.2'");
        world.vkpick(&["list"]).ok().printed(&[
            "timelineSemaphore is masked, but mandatory",
            "with its Vulkan 1.2",
        ]);
    }
}

#[test]
fn only_the_queries_that_a_cap_changes_are_hooked() {
    const PROPERTIES: &str = "Properties Properties2";
    for world in worlds(&["rx7900@1"]) {
        world.test_layer_above();
        for (policy, expected) in [
            ("", ""),
            ("max_memory = 'off'", ""),
            ("max_memory = '1GiB'", "MemoryProperties MemoryProperties2"),
            (
                "[[quirk]]\ndevice = 'amd'\nmax_memory = '1GiB'",
                "MemoryProperties MemoryProperties2",
            ),
            ("max_allocation = '1GiB'", PROPERTIES),
            ("report_type = 'cpu'", PROPERTIES),
            (
                "max_api = '1.1'",
                "vkEnumerateDeviceExtensionProperties Features Features2 Properties Properties2",
            ),
            (&format!("passthrough = true\n{ALL_CAPS}"), ""),
        ] {
            let outcome = world
                .policy(policy)
                .job(&["TEST_LAYER_FAULT=tell-next"], json!({ "api": 3 }));
            assert_eq!(outcome.stdout.matches("next vk").count(), 7);
            let mut hooked = Vec::new();
            for line in outcome.stdout.lines() {
                if let ["next", query, library] = line.split(' ').collect::<Vec<_>>()[..]
                    && library.ends_with("libvkpick.so")
                {
                    hooked.push(query.trim_start_matches("vkGetPhysicalDevice"));
                }
            }
            assert_eq!(hooked.join(" "), expected, "{policy}");
        }
    }
}

#[test]
fn a_panic_under_a_cap_leaves_the_drivers_answer() {
    for world in worlds(&["rx7900@1"]) {
        let real = Told::to_all(&world, &[]);
        world.policy(ALL_CAPS).link(&*DEBUG_LAYER, INSTALLED_LAYER);
        let outcome = world.job(&["INJECT_PANIC=masking"], figures_job());
        outcome.said(&["internal error", "unchanged"]);
        Told::to(&outcome, 0).assert_same(&real, &["version", "type", "heaps", "allocation"]);
    }
}
