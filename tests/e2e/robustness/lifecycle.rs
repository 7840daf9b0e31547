//! The ways in which programs run and end.

use std::fs::File;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use crate::world::*;

/// So that the layer has something to say.
const TALKATIVE: [&str; 2] = ["VKPICK_LOG=debug", "VKPICK_LIMIT=x"];

#[test]
fn eight_threads_with_different_policies_neither_mix_nor_leak() {
    let policy: String = ["intel", "3060", "4090", "llvmpipe"]
        .map(|name| format!("[[app]]\nmatch = {{ name = '{name}*' }}\nonly = '{name}'\n"))
        .concat();
    let names = [
        "intel",
        "3060",
        "4090",
        "llvmpipe",
        "intel 2",
        "3060 2",
        "4090 2",
        "llvmpipe 2",
    ];
    for world in worlds(DESKTOP) {
        world.policy(&policy).vacate("drivers/libsim.so.log");
        // 5,000 instances and 5,000 devices after the warm-up.
        let report = world
            .job(
                &["NODEVICE_SELECT=1"],
                json!({ "api": 1, "scenario": { "threads": [names, 625] } }),
            )
            .report();
        assert_eq!(
            report["lists"],
            json!([["iris@0"], ["rtx3060@1"], ["rtx4090@2"], ["llvmpipe"]].repeat(2))
        );
        assert!(report["growth_kib"].as_i64().unwrap() < 1024, "{report}");
        println!("{:?}: {} KiB of growth", world.stack, report["growth_kib"]);
    }
}

#[test]
fn fork_atexit_and_unloading_are_survived() {
    for world in worlds(DESKTOP) {
        for (scenario, reports) in [
            ("fork", 4),
            ("destroy_at_exit", 1),
            ("unload_then_exit_thread", 3),
        ] {
            let outcome = world.job(
                &TALKATIVE,
                json!({ "api": 1, "requests": [{}], "scenario": scenario }),
            );
            assert_eq!(
                outcome
                    .reports()
                    .iter()
                    .map(|report| strings(&report["devices"]))
                    .collect::<Vec<_>>(),
                vec![DESKTOP_FILTERED; reports]
            );
            assert!(
                outcome.stderr.matches("vkpick: device 0:").count() >= 2
                    && !outcome.stderr.contains("internal error"),
                "{outcome:?}"
            );
        }
    }
}

#[test]
fn lookups_are_safe_last_in_the_chain_and_above_mesa() {
    for world in worlds(DESKTOP) {
        for place in [Mesa::Absent, Mesa::Below] {
            for api in [0, 3] {
                let job =
                    json!({ "api": api, "thorough": true, "tools": api == 3, "requests": [{}] });
                let outcome = world.mesa(place).job(&["VKPICK_DEBUG=utils"], job);
                assert_eq!(
                    (outcome.devices(), outcome.result()),
                    (strings(&json!(DESKTOP_FILTERED)), 0)
                );
            }
        }
    }
}

fn full_pipe() -> (std::io::PipeReader, Stdio) {
    let (reader, mut writer) = std::io::pipe().unwrap();
    // SAFETY: F_GETPIPE_SZ takes no pointer.
    let capacity = unsafe { libc::fcntl(writer.as_raw_fd(), libc::F_GETPIPE_SZ) };
    writer.write_all(&vec![0; capacity as usize]).unwrap();
    (reader, writer.into())
}

#[test]
fn an_unwritable_stderr_costs_only_the_message() {
    for world in worlds(DESKTOP) {
        let check = |command: &mut Command| {
            assert_eq!(
                Outcome::from(command.env("VKPICK_LIMIT", "x").output().unwrap())
                    .ok()
                    .devices(),
                DESKTOP_FILTERED
            )
        };
        let (_unread, full) = full_pipe();
        for stderr in [
            File::create("/dev/full").unwrap().into(),
            std::io::pipe().unwrap().1.into(),
            full,
        ] {
            check(world.command(headless()).stderr(stderr));
        }
        check(
            world
                .command("sh")
                .args(["-c", "ulimit -f 0; VKPICK_LOG_FILE=log exec $0 2>errors"])
                .arg(headless())
                .env("VK_DRIVER_FILES", quiet_driver(&world)),
        );
        succeed(Command::new("mkfifo").arg(world.path("home/fifo")));
        check(world.command(headless()).env("VKPICK_LOG_FILE", "fifo"));

        for successor in [None, Some("data")] {
            let outcome = world.job(
                &TALKATIVE,
                json!({ "scenario": { "close_stderr": successor } }),
            );
            assert_eq!(outcome.devices(), DESKTOP_FILTERED);
        }
        assert_eq!(world.read("home/data"), "");
    }
}

/// The simulated driver, without the log that it would write.
fn quiet_driver(world: &World) -> std::path::PathBuf {
    world.vacate("drivers/libsim.so.log");
    world.path(&format!("{DRIVERS}/sim.json"))
}

#[test]
fn the_programs_allocator_reaches_the_driver_llp_14() {
    for world in worlds(&["rx7900@1, refuses = ['shaderInt8']"]) {
        world.job(&[], json!({ "allocator": true, "requests": [{}] }));
        let log = world.read("drivers/libsim.so.log");
        let calls: Vec<&str> = log
            .lines()
            .filter(|line| line.contains("allocator"))
            .collect();
        assert!(
            calls.len() == 5 && calls.iter().all(|call| call.contains("\"allocator\":4242")),
            "{calls:#?}"
        );
    }
}

#[test]
fn per_frame_commands_resolve_into_the_driver_and_unknown_ones_to_null_llp_18() {
    let per_frame = ["vkCmdDraw", "vkCmdDispatch", "vkQueueSubmit"];
    let others = [
        "vkEnumeratePhysicalDeviceGroupsKHR",
        "vkCreateSwapchainKHR",
        "vkNoSuchCommand",
    ];
    for world in worlds(&[]) {
        let job = json!({ "api": 1, "requests": [{}], "resolve": ([per_frame, others].concat()) });
        let outcome = world.lavapipe().job(&["VKPICK_LOG=info"], job.clone());
        outcome.said(&["enabled shaderInt8"]);
        let resolved = &outcome.report()["resolved"];
        assert!(
            per_frame
                .iter()
                .all(|name| resolved[name]["device"] == "libvulkan_lvp.so"),
            "{resolved}"
        );
        assert_eq!(
            resolved["vkNoSuchCommand"],
            json!({ "instance": null, "device": null })
        );
        assert_eq!(
            *resolved,
            world.job(&["VKPICK_DISABLE=1"], job).report()["resolved"]
        );
    }
}

#[test]
fn a_setuid_program_obeys_only_etc() {
    const NOBODY: u32 = 65534;
    if !can_run(is_root(), "root, to make a setuid program") || !has_namespaces() {
        return;
    }
    let mut world = World::bare(Stack::System);
    world
        .replace("/etc")
        .replace("/usr/local/lib")
        .gpus(DESKTOP)
        .vkpick(&["install", "--system"])
        .ok();
    // In a privileged process the loader ignores the XDG variables too.
    std::fs::copy(
        world.path(&format!("{DRIVERS}/sim.json")),
        world.vacate("root/etc/vulkan/icd.d/sim.json"),
    )
    .unwrap();
    std::fs::copy(simulated_driver(), world.vacate("drivers/libsim.so")).unwrap();
    world.vacate(&format!("{DRIVERS}/sim.json"));
    world.vacate("drivers/libsim.so.log");
    let log = world.text_path("tmp/log");
    let system_policy = format!(
        "deny = '3060'\nlog = 'info'\nlog_file = '{log}'\n[[app]]\nmatch = {{ exe = 'trusted' }}\ndeny = 'amd'\npassthrough = true"
    );
    world
        .write("root/etc/vkpick/policy.toml", system_policy)
        .policy("deny = '4090'");
    std::fs::copy(headless(), world.path("program")).unwrap();
    succeed(
        Command::new("chmod")
            .args(["-R", "a+rwX"])
            .arg(world.path("")),
    );

    let run = |mode: u32, name: &str| {
        std::fs::set_permissions(world.path("program"), PermissionsExt::from_mode(mode)).unwrap();
        let user = [format!("--reuid={NOBODY}"), format!("--regid={NOBODY}")];
        let mut command = world.command("setpriv");
        command.args(user).args([
            "--clear-groups",
            "bash",
            "-c",
            "exec -a $1 $0",
            &world.text_path("program"),
            name,
        ]);
        Outcome::from(
            command
                .env("VKPICK_PREFER", "llvmpipe*20*")
                .env("VKPICK_LOG_FILE", &log)
                .output()
                .unwrap(),
        )
        .ok()
    };
    let privileged = run(0o4755, "trusted");
    assert_eq!(privileged.devices(), ["rtx4090@2", "iris@0"]);
    privileged.said(&["device 0"]);
    assert!(!world.path("tmp/log").exists());
    assert_eq!(run(0o755, "plain").devices(), ["llvmpipe", "iris@0"]);
    assert!(world.path("tmp/log").exists());
}
