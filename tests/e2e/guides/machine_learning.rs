//! docs/machine-learning.md.

use super::*;
use crate::world::machines::towers;
use crate::world::masks::{CARD, GIB, offers_job};

#[track_caller]
fn assert_not_started(outcome: Outcome) {
    outcome.said(&["only software devices"]);
    outcome.said(&["was not started", "llvmpipe", "deny = \"software\""]);
    assert_eq!((outcome.code, &*outcome.stdout), (Some(1), ""));
}

#[test]
fn container() {
    let [dockerfile] = steps("A container on NVIDIA");
    let (_, entry_point) = dockerfile.split_once("ENTRYPOINT").unwrap();
    let words = strings(&serde_json::from_str(entry_point).unwrap());
    let command = format!("{} ./program", words.join(" "));
    for world in stacks().map(World::bare) {
        assert_not_started(shell(world.gpus(&["llvmpipe"]), &[], &command, json!({})));
        assert_eq!(
            gets(world.gpus(&["llvmpipe", "a100@1"]), &[], &command),
            "a100@1"
        );
    }
}

#[test]
fn ci_with_only_llvmpipe() {
    let [pinned, refused] = steps("CI");
    for world in worlds(DESKTOP) {
        assert_eq!(
            [&pinned, &refused].map(|line| gets(&world, &[], line)),
            ["llvmpipe".to_owned(), DESKTOP_FILTERED.join(" ")]
        );
        assert_not_started(shell(world.gpus(&["llvmpipe"]), &[], &refused, json!({})));
    }
}

#[test]
fn python_and_notebooks() {
    let [server, script] = steps("Python and notebooks");
    for world in stacks().map(World::bare) {
        world.gpus(&["a100@1", "a100@2"]);
        assert_eq!(
            gets_in_both_apis(&world, &[], &server),
            ("a100@2".into(), cuda_name(2))
        );
    }
    let python = rig("wgpu/bin/python");
    for world in stacks()
        .filter(|_| has(&python))
        .map(World::rendering_laptop)
    {
        world.write("home/cell.py", &script);
        let line = format!("{} cell.py", python.display());
        shell(&world, &["__NV_PRIME_RENDER_OFFLOAD=1"], &line, json!({}))
            .ok()
            .printed(&["Intel", "Vulkan"]);
    }
}

#[test]
fn llama_on_several_gpus() {
    let [cards, by_position, without_a_screen] = steps("llama.cpp on several GPUs");
    for world in worlds(&["iris@0", "rtx3060@1", "nvk3060@1", "rtx4090@2"]) {
        assert_eq!(gets(&world, &[], &cards), "rtx3060@1 rtx4090@2 iris@0");
        assert_eq!(gets(&world, &[], &by_position), "rtx3060@1 rtx4090@2");
    }
    for world in towers("rtx4090@2") {
        assert_eq!(
            gets_in_both_apis(&world, &[], &without_a_screen),
            ("rtx4090@2".into(), cuda_name(2))
        );
        let exclusive = shell(
            world.gpus(&["rtx3060@1"]),
            &[],
            &without_a_screen,
            json!({}),
        );
        exclusive.said_once(&["was not started", "deny"]);
    }
}

#[test]
fn two_servers() {
    let [windowed, offscreen] = steps("Two servers on two cards");
    let with_windows = json!({ "instance_extensions": ["VK_KHR_surface", WINDOW_SURFACE] });
    for world in towers("rtx4090@2") {
        assert_eq!(
            shell(&world, &[], &windowed, with_windows.clone()).devices(),
            ["rtx3060@1"]
        );
        assert_eq!(gets(&world, &[], &offscreen), "rtx4090@2");
    }
    for world in stacks().map(World::bare) {
        world.gpus(&["rtx4090@1", "rtx4090@2"]);
        for (bus, command) in [(1, &windowed), (2, &offscreen)] {
            let as_a_service = format!("env -u HOME {command}");
            assert_eq!(
                gets_in_both_apis(&world, &[], &as_a_service),
                (format!("rtx4090@{bus}"), cuda_name(bus))
            );
        }
    }
}

#[test]
fn a_starved_desktop() {
    let [command, quirk] = steps("A model takes all the video memory");
    for world in towers("rtx4090@2") {
        let video_memory =
            |line: &str| [1, 0].map(|place| told(&world, line, place).numbers("heaps")[0]);
        let [bigger, with_screen] = video_memory("./program");
        assert_eq!(video_memory(&command), [4 * GIB; 2]);
        world.policy(&quirk);
        assert_eq!(video_memory("./program"), [bigger, with_screen * 8 / 10]);
    }
}

#[test]
fn garbage_from_a_model() {
    let [matrices, both, policy] = steps("A model gives garbage");
    for world in worlds(&[CARD]) {
        let cooperative = |line: &str| {
            extensions(shell(&world, &[], line, offers_job()))
                .matches("cooperative")
                .count()
        };
        assert_eq!(["./program", &matrices].map(cooperative), [2, 0]);
        let tried = shell(&world, &[], &both, offers_job()).ok();
        let saved = as_program(world.policy(&policy), "waifu2x-ncnn-vulkan", offers_job());
        let renamed = as_program(&world, "sd-server", offers_job());
        for outcome in [tried, saved, renamed] {
            let offer = &outcome.report()["offers"][0]["core"];
            assert_eq!(
                (&offer["1000082000"], &offer["1000083000"]),
                (&json!([1]), &json!([0, 1, 2, 3]))
            );
            assert!(!extensions(outcome).contains("cooperative"));
        }
    }
}

#[test]
fn slurm_and_mpi() {
    let [srun, mpirun, policy] = steps("Slurm and MPI");
    for mut world in worlds(&["a100@1", "a100@2", "a100@3", "a100@4"])
        .filter(|_| has("/usr/bin/mpirun") && has_namespaces())
    {
        assert_eq!(
            gets(&world, &["SLURM_JOB_ID=7", "CUDA_VISIBLE_DEVICES=2"], &srun),
            "a100@3"
        );
        let allowed = [
            "OMPI_ALLOW_RUN_AS_ROOT=1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
            "OMPI_MCA_rmaps_base_oversubscribe=1",
        ];
        let ranks = shell(&world, &allowed, &mpirun, json!({})).ok();
        assert!(
            (1..=4).all(|bus| ranks.stdout.matches(&format!("[\"a100@{bus}\"]")).count() == 2),
            "{ranks:?}"
        );
        assert_eq!(
            world
                .site_policy(&policy)
                .policy("limit = 0")
                .sees(&["CUDA_VISIBLE_DEVICES=2,3", "SLURM_LOCALID=1"]),
            ["a100@4"]
        );
    }
}
