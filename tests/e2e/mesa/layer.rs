//! What programs get from the layer on the real drivers.

use super::machine::*;
use crate::world::masks::{DISCRETE, GIB, INTEGRATED, Told};
use crate::world::requests::FLOAT16_INT8;
use crate::world::*;

#[test]
fn the_gpu_comes_first_and_llvmpipe_is_hidden() {
    // The loader and Mesa's layer would put the GPU first themselves.
    const UNSORTED: [&str; 2] = ["VK_LOADER_DISABLE_SELECT=1", "NODEVICE_SELECT=1"];
    for machine in on_both_loaders() {
        // Unsorted, the loader gives the last driver's devices first.
        let [gpu, llvmpipe] = [machine.driver.name, "lvp"].map(manifest_of);
        let files = format!("VK_DRIVER_FILES={}:{}", gpu.display(), llvmpipe.display());
        for api in APIS {
            assert!(machine.sees(&[NO_LAYER], api).contains(&"llvmpipe"));
            assert_eq!(machine.sees(&[], api), ["gpu"], "1.{api}");

            let unsorted =
                |variable| machine.sees(&[&UNSORTED[..], &[&files, variable]].concat(), api);
            assert_eq!(unsorted(NO_LAYER), ["llvmpipe", "gpu"], "1.{api}");
            assert_eq!(unsorted("VKPICK_AVOID="), ["gpu", "llvmpipe"], "1.{api}");
        }
    }
}

#[test]
fn a_pipeline_with_small_types_becomes_valid() {
    for machine in on_both_loaders() {
        let shader = machine.world.shader();
        for api in APIS {
            let job = json!({ "api": api, "layers": [VALIDATION], "requests": [{}], "shader": shader, "only_compiles": true });
            let without = machine.job(&[NO_LAYER], &job);
            assert!(without.devices()[0].contains(machine.driver.gpu));
            assert!(!without.validation_errors().is_empty());
            without.printed(&[
                "shaderInt8",
                "shaderFloat16",
                "storageBuffer8BitAccess",
                "storageBuffer16BitAccess",
            ]);

            let with = machine.job(&[], &job);
            assert!(with.devices()[0].contains(machine.driver.gpu));
            assert_eq!(
                (with.result(), with.validation_errors()),
                (0, vec![]),
                "1.{api}: {}",
                with.stdout
            );
            // So validation was there, and saw the features that were added.
            with.said(&["above the validation layer"]);
        }
    }
}

#[test]
fn a_mask_holds() {
    const STORAGE8: &str = "VK_KHR_8bit_storage";
    const FLOAT16: &str = "VK_KHR_shader_float16_int8";
    // No version makes it mandatory, and nothing depends on it.
    const CLIP_DISTANCE: usize = 37;
    const EXTENSION_NOT_PRESENT: i64 = -7;
    const FEATURE_NOT_PRESENT: i64 = -8;
    for machine in on_both_loaders() {
        machine.world.policy(format!(
            "mask = ['shaderClipDistance', 'shaderFloat16', '{STORAGE8}']"
        ));
        for api in APIS {
            let mut requests = vec![
                (json!({ "base": [CLIP_DISTANCE] }), FEATURE_NOT_PRESENT),
                (json!({ "extensions": [STORAGE8] }), EXTENSION_NOT_PRESENT),
            ];
            if api > 0 {
                let request = json!({ "chain": [[FLOAT16_INT8, 2, [0]]], "extensions": [FLOAT16] });
                requests.push((request, FEATURE_NOT_PRESENT));
            }
            let job = |requests: Value| json!({ "api": api, "glance": [[FLOAT16_INT8, 2, [[FLOAT16]]]], "requests": requests });
            let all = requests.iter().map(|(request, _)| request.clone());
            let real = machine.job(&[NO_LAYER], &job(all.collect()));
            let masked = machine.job(&[], &job(json!([{}])));
            assert_eq!((real.result(), masked.result()), (0, 0), "1.{api}");

            let (real, masked) = (real.report(), masked.report());
            let lost = |list: &str| {
                let [all, left] = [&real, &masked]
                    .map(|report| report["glance"].pointer(list).unwrap().as_array().unwrap());
                Value::from_iter(all.iter().filter(|item| !left.contains(item)).cloned())
            };
            assert_eq!(lost("/base"), json!([CLIP_DISTANCE]), "1.{api}");
            assert_eq!(lost("/extensions"), json!([STORAGE8]), "1.{api}");
            if api > 0 {
                assert_eq!(lost(&format!("/core/{FLOAT16_INT8}")), json!([0]));
            }
            for (request, refusal) in requests {
                let outcome = machine.job(&[], &job(json!([request])));
                assert_eq!(outcome.result(), refusal, "1.{api} {request}");
            }
        }
    }
}

/// RADV has two such heaps.
fn local_memory(told: &Told) -> u64 {
    const DEVICE_LOCAL: u64 = 1;
    let heaps = told
        .numbers("heaps")
        .into_iter()
        .zip(told.numbers("heap_flags"));
    let local = heaps.filter(|(_, flags)| flags & DEVICE_LOCAL != 0);
    local.map(|(size, _)| size).sum()
}

#[test]
fn caps_hold() {
    for machine in on_both_loaders() {
        for api in APIS {
            let job = json!({ "api": api, "figures": true, "requests": [{}] });
            let real = Told::to(&machine.job(&[NO_LAYER], &job), 0);
            assert!(local_memory(&real) > GIB && real.numbers("version")[1] > 1);
            let (word, other_type) = if real.get("type") == DISCRETE {
                ("integrated", INTEGRATED)
            } else {
                ("discrete", DISCRETE)
            };
            machine.world.policy(format!(
                "max_memory = '1GiB'\nmax_api = 1.1\nreport_type = '{word}'"
            ));

            let outcome = machine.job(&[], &job);
            assert_eq!((outcome.result(), outcome.messages()), (0, vec![]));
            let capped = Told::to(&outcome, 0);
            assert_eq!(local_memory(&capped), GIB, "1.{api}");
            assert_eq!(capped.numbers("version")[..2], [1, 1], "1.{api}");
            assert_eq!(capped.get("type"), other_type, "1.{api}");
            capped.assert_same(&real, &["identity", "heap_flags", "memory_types"]);
        }
    }
}
