//! `env` and `run --use` beside the lists of a scheduler, or of an earlier switch.

use crate::world::machines::{cuda_name, rocm_node};
use crate::world::*;

const NODE: &[&str] = &["a100@1", "a100@2", "a100@3", "a100@4"];

/// Evaluates `vkpick env` for each choice in turn, then prints these variables.
fn after(world: &World, variables: &[&str], choices: &str, printed: &str) -> Outcome {
    let script =
        format!(r#"for gpu in {choices}; do eval "$("$0" env $gpu)"; done; printf %s "{printed}""#);
    world.run(variables, "sh", &["-c", &script, VKPICK]).ok()
}

#[test]
fn a_second_switch_moves_cuda_too() {
    let world = World::with(Stack::System, &[NODE, &["iris@0"]].concat());
    let cuda = |variables, choices| {
        let outcome = after(&world, variables, choices, "${CUDA_VISIBLE_DEVICES-unset}");
        (outcome.stdout, outcome.stderr.contains("scheduler"))
    };
    assert_eq!(cuda(&[], "0 1"), (cuda_name(2), false));
    assert_eq!(cuda(&[], "0 intel"), ("unset".to_owned(), false));
    const JOB: &[&str] = &["CUDA_VISIBLE_DEVICES=0,1"];
    assert_eq!(cuda(JOB, "0 1"), (cuda_name(2), false));
    assert_eq!(cuda(JOB, "0 3"), ("0,1".to_owned(), true));
    // A job that was started from a shell with a switch has a list of its own.
    let stale = format!("VKPICK_SET_CUDA_VISIBLE_DEVICES={}", cuda_name(1));
    let in_a_job = ["CUDA_VISIBLE_DEVICES=2", &stale];
    assert_eq!(cuda(&in_a_job, "1"), ("2".to_owned(), true));
}

#[test]
fn a_job_gets_its_own_gpu_first() {
    let world = World::with(Stack::System, NODE);
    const JOB: &[&str] = &["CUDA_VISIBLE_DEVICES=2"];
    let outcome = world.launch(JOB, &["--use", "nvidia"], json!({ "api": 3 }));
    assert_eq!(outcome.devices()[0], "a100@3");
    assert!(!outcome.stderr.contains("scheduler"));
    assert_eq!(
        after(&world, JOB, "nvidia", "$CUDA_VISIBLE_DEVICES").stdout,
        cuda_name(3)
    );
    after(&world, JOB, "0", "").said(&["leaves out", "0000:01:00.0"]);
}

#[test]
fn rocms_ordinal_is_never_widened() {
    if !has_namespaces() {
        return;
    }
    let mut world = World::with(Stack::System, &["rx7900@1", "rx7900@2"]);
    world.replace("/sys");
    rocm_node(&world, 1, 1, 0);
    rocm_node(&world, 2, 2, 0);
    const JOB: &[&str] = &["ROCR_VISIBLE_DEVICES=0,1", "GPU_DEVICE_ORDINAL=1"];
    const LISTS: &str = "$ROCR_VISIBLE_DEVICES/$GPU_DEVICE_ORDINAL";
    let outside = after(&world, JOB, "0", LISTS);
    outside.said_once(&["GPU_DEVICE_ORDINAL stays"]);
    assert_eq!(outside.stdout, "0,1/1");
    assert_eq!(after(&world, JOB, "1", LISTS).stdout, "1/");
    assert_eq!(after(&world, JOB, "1 0", LISTS).stdout, "0,1/1");
}

#[test]
fn a_selector_that_cannot_be_printed_becomes_an_id() {
    let world = World::with(
        Stack::System,
        &["iris@0", r#"rtx3060@1, name = "a\u202eb""#],
    );
    assert_eq!(
        after(&world, &[], "a\u{202e}b", "$VKPICK_PREFER").stdout,
        "10de:2520"
    );
}

const FOUR_CARDS: &[&str] = &["a100@1", "a100@2", "a100@3", "a100@4", "llvmpipe"];
const JOB: [&str; 2] = ["SLURM_JOB_ID=7", "CUDA_VISIBLE_DEVICES=3,2"];

fn launched(world: &World, variables: &[&str], flags: &[&str]) -> String {
    world
        .launch(variables, flags, json!({}))
        .devices()
        .join(" ")
}

#[test]
fn run_and_env_follow_a_jobs_lists() {
    const ALL: &str = "a100@1 a100@2 a100@3 a100@4";
    for world in worlds(FOUR_CARDS) {
        for (variables, flags, seen) in [
            (&JOB[..], &[][..], "a100@4 a100@3"),
            (&["PBS_JOBID=7.head", JOB[1]], &["--check"], "a100@4 a100@3"),
            (&JOB, &["--use", "1"], "a100@3"),
            (&JOB, &["--use", "nvidia"], "a100@4 a100@3"),
            (&JOB, &["--only", "llvmpipe"], "llvmpipe"),
            (&JOB, &["--follow-visible", "off"], ALL),
            (&JOB, &["--follow-cuda", "off"], ALL),
            (&JOB[1..], &[], ALL),
            (&JOB[..1], &[], ALL),
            (&[JOB[0], "CUDA_VISIBLE_DEVICES=-1"], &[], ALL),
            (
                &[JOB[0], "CUDA_VISIBLE_DEVICES=", "ROCR_VISIBLE_DEVICES=0"],
                &[],
                ALL,
            ),
        ] {
            assert_eq!(
                launched(&world, variables, flags),
                seen,
                "{variables:?} {flags:?}"
            );
        }
        assert_eq!(world.sees(&JOB).join(" "), ALL);
        let line = format!("eval \"$({VKPICK} env nvidia)\"; {}", headless().display());
        assert_eq!(
            world.run(&JOB, "sh", &["-c", &line]).devices(),
            ["a100@4", "a100@3"]
        );

        world.policy("[[app]]\nmatch.engine = 'mine'\nfollow_visible = false");
        assert_eq!(launched(&world, &JOB, &[]), "a100@4 a100@3");
        let its_own = world.launch(&JOB, &[], json!({ "api": 3, "engine": "mine" }));
        assert_eq!(its_own.devices().join(" "), ALL);
    }
}

#[test]
fn another_jobs_card_is_refused() {
    for world in worlds(FOUR_CARDS) {
        for gpu in ["01:00.0", "03:00.0,01:00.0"] {
            for command in [&["run", "--use", gpu, "--", "echo"][..], &["env", gpu]] {
                let outcome = world.run(&JOB, VKPICK, command);
                outcome.said_once(&["left out by CUDA_VISIBLE_DEVICES=3,2"]);
                assert_eq!((outcome.code, &*outcome.stdout), (Some(1), ""));
            }
        }
    }
}
