//! docs/vulkan-tests.md.

use super::*;
use crate::world::masks::{CARD, GIB};

fn makes_a_device() -> Value {
    json!({ "api": 3, "requests": [{}] })
}

#[test]
fn validation_reports_a_forgotten_feature_and_fails_the_run() {
    let [command, settings] = steps("Validate");
    for world in worlds(&[]) {
        let job = json!({ "api": 1, "requests": [{}], "shader": world.lavapipe().shader() });
        let outcome = shell(&world, &[], &command, job.clone()).ok();
        assert!(!outcome.validation_errors().is_empty());

        world.write("home/vk_layer_settings.txt", &settings);
        let killed = shell(&world, &[], &command, job);
        assert_ne!(killed.code, Some(0));
        killed.printed(&["VUID-"]);
        shell(&world, &[], &command, makes_a_device()).ok();
    }
}

#[test]
fn every_device_in_turn() {
    let [script] = steps("Run on every device");
    for world in
        worlds(&["iris@0", "rtx3060@1", "nvk3060@1", "llvmpipe"]).filter(|_| has("/usr/bin/jq"))
    {
        save(&world, "vkpick use intel --only");
        let runs = shell(&world, &[], &script, json!({})).ok().reports();
        let mut seen: Vec<String> = runs
            .iter()
            .map(|run| strings(&run["devices"]).join(" "))
            .collect();
        let mut all = world.sees(&["VKPICK_DISABLE=1"]);
        seen.sort();
        all.sort();
        assert_eq!((seen.len(), seen), (4, all));
        assert_eq!(
            shell(&world, &[], &script.replace("./tests", "false"), json!({})).code,
            Some(1)
        );
        assert_eq!(
            shell(world.gpus(&[]), &[], &script, json!({})).code,
            Some(1)
        );
    }
}

#[test]
fn a_fallback_path() {
    let [command, list, lesser] = steps("Test a fallback path");
    for world in worlds(&[CARD]) {
        let ask = |bits: &[usize]| {
            shell(
                &world,
                &["LD_DEBUG=files"],
                &command,
                json!({ "api": 3, "requests": [{ "chain": [[51, 47, bits]] }] }),
            )
        };
        assert!(ask(&[8]).stderr.contains("khronos_validation"));
        assert!(
            strings(&world.events("device")[0]["features"])
                .iter()
                .all(|name| !name.contains("16"))
        );
        assert_eq!(ask(&[7]).result(), -8);
        shell(&world, &[], &list, json!({}))
            .ok()
            .printed(&["shaderFloat16"]);
        let told = told(world.gpus(&["rtx3060@1"]), &lesser, 0);
        assert_eq!(
            (told.numbers("version")[1], told.numbers("heaps")[0]),
            (1, 2 * GIB)
        );
    }
}

#[test]
fn capture_tools() {
    let [gfxreconstruct] = steps("RenderDoc and GFXReconstruct");
    for mut world in worlds(&[]).filter(|_| has(GFXRECONSTRUCT.library())) {
        let manifest = world.capture_layer(&GFXRECONSTRUCT);
        world.lavapipe().write(
            "share/vulkan/explicit_layer.d/capture.json",
            manifest.to_string(),
        );
        let captured = shell(
            &world,
            &["VKPICK_LOG=info"],
            &gfxreconstruct,
            makes_a_device(),
        );
        assert!(!captured.ok().stderr.contains("vkpick: enabled"));
        assert!(
            world
                .files("home")
                .iter()
                .any(|file| file.ends_with(".gfxr"))
        );
    }
}

#[test]
fn a_settings_file() {
    let [doctor, disabled] = steps("vkconfig");
    // The system's loader is older than such files.
    let world = World::with(Stack::New, DESKTOP);
    assert_eq!(shell(&world, &[], &disabled, json!({})).devices().len(), 4);
    world.loader_settings(&["mesa"]);
    shell(&world, &[], &doctor, json!({})).printed(&["vk_loader_settings.json", "vkconfig"]);
    assert_eq!(
        world.vkpick(&["run", "--check", "--", "true"]).code,
        Some(1)
    );
    world.loader_settings(&["unlisted", "mesa"]);
    assert_eq!(world.sees(&[]), DESKTOP_FILTERED);
}
