//! Each way of getting the layer into a program, and out again. scripts/checks/windows.sh repeats these at 32 bits.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use crate::world::*;

const POLICYS_LIST: [&str; 2] = ["rtx3060@1", "iris@0"];

fn desktop(user: &str) -> World {
    let world = World::windows_for(user);
    world
        .gpus(DESKTOP)
        .write(&POLICY.replace("tester", user), "deny = '4090'\n");
    world
}

#[track_caller]
fn assert_only_the_policy_is_left(world: &World, before: &[String]) {
    assert_eq!(world.sees(&[]), DESKTOP);
    assert_eq!(world.our_registry_entries(), [""; 0]);
    assert_eq!(world.windows_files(), before);
}

fn install_use_and_uninstall(world: &World, scope: &[&str]) {
    let before = world.windows_files();
    assert_eq!(
        world.vkpick(&[&["install"], scope].concat()).ok().stderr,
        ""
    );
    assert_eq!(world.sees(&[]), POLICYS_LIST);
    assert!(!world.our_registry_entries().is_empty());
    world.vkpick(&["use", "intel"]).ok();
    assert_eq!(world.sees(&[]), ["iris@0"]);
    world.vkpick(&["use", "--reset"]).ok();
    assert_eq!(world.sees(&[]), POLICYS_LIST);
    world.vkpick(&[&["uninstall"], scope].concat()).ok();
    assert_only_the_policy_is_left(world, &before);
}

#[test]
fn run_needs_no_install() {
    let world = desktop("tester");
    let before = world.windows_files();
    let outcome = world.launch(&[], &[], json!({}));
    assert_eq!(
        (outcome.devices(), outcome.stderr.as_str()),
        (POLICYS_LIST.map(String::from).into(), "")
    );
    assert_eq!(
        world
            .launch(&[], &["--only", "llvmpipe"], json!({}))
            .devices(),
        ["llvmpipe"]
    );
    world.vkpick(&["use", "intel"]).ok();
    assert_eq!(world.launch(&[], &[], json!({})).devices(), ["iris@0"]);
    assert_eq!(world.our_registry_entries(), [""; 0]);
    world.vkpick(&["use", "--reset"]).ok();
    world.vkpick(&["uninstall"]).ok();
    assert_only_the_policy_is_left(&world, &before);
}

#[test]
fn a_users_install_comes_and_goes() {
    install_use_and_uninstall(&desktop("tester"), &[]);
}

#[test]
fn a_system_install_comes_and_goes() {
    install_use_and_uninstall(&desktop("tester"), &["--system"]);
}

#[test]
fn an_opt_in_install_waits_to_be_asked() {
    for scope in [&[][..], &["--system"]] {
        let world = desktop("tester");
        let before = world.windows_files();
        world
            .vkpick(&[&["install", "--opt-in"], scope].concat())
            .ok();
        assert_eq!(world.sees(&[]), DESKTOP);
        assert_eq!(world.sees(&["VKPICK_ENABLE=1"]), POLICYS_LIST);
        assert_eq!(world.launch(&[], &[], json!({})).devices(), POLICYS_LIST);
        world.vkpick(&[&["uninstall"], scope].concat()).ok();
        assert_only_the_policy_is_left(&world, &before);
    }
}

#[test]
fn a_profile_may_have_any_name() {
    for user in ["Jürgen Groß", "小明"] {
        let world = desktop(user);
        assert_eq!(world.launch(&[], &[], json!({})).devices(), POLICYS_LIST);
        world.vkpick(&["uninstall"]).ok();
        install_use_and_uninstall(&world, &[]);
    }
}

#[test]
fn an_upgrade_succeeds_while_a_program_has_the_layer_loaded() {
    let world = desktop("tester");
    let before = world.windows_files();
    world.vkpick(&["install"]).ok();
    // Bytes after a DLL's end make it another version, and it still loads.
    let mut libraries = world.windows_files();
    libraries.retain(|file| file.ends_with("/vkpick.dll"));
    assert!(!libraries.is_empty());
    let read = |file: &String| std::fs::read(world.path(file)).unwrap();
    let current: Vec<Vec<u8>> = libraries.iter().map(read).collect();
    for file in &libraries {
        world.write(file, [read(file), b"older".into()].concat());
    }

    let mut program = world.command(headless());
    program
        .arg(json!({ "scenario": "wait" }).to_string())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut program = program.spawn().unwrap();
    let mut lines = BufReader::new(program.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    let expected = Some(format!("REPORT {}", json!({ "devices": POLICYS_LIST })));
    assert_eq!(lines.next(), expected);

    world.vkpick(&["install"]).ok();
    assert!(
        libraries.iter().map(read).eq(current),
        "the old layer is still there"
    );
    assert_eq!(world.sees(&[]), POLICYS_LIST);
    program.stdin.take().unwrap().write_all(b"\n").unwrap();
    assert_eq!(lines.next(), expected);
    assert!(program.wait().unwrap().success());
    world.vkpick(&["uninstall"]).ok();
    assert_only_the_policy_is_left(&world, &before);
}

/// An unpinned layer would use up the process's thread-local indices after about 1,080.
#[test]
fn two_thousand_instances_run_clean() {
    let world = desktop("tester");
    world.vkpick(&["install"]).ok();
    world.vacate("drivers/libsim.so.log");
    let outcome = world.job(
        &[],
        json!({ "api": 3, "requests": [{}], "scenario": { "repeat": 2000 } }),
    );
    assert_eq!(outcome.stderr, "");
    assert!(outcome.reports() == vec![json!({ "devices": POLICYS_LIST, "result": 0 }); 2000]);
}

#[test]
fn a_program_with_no_console_runs_clean() {
    let world = desktop("tester");
    world.vkpick(&["install"]).ok();
    let job = json!({ "requests": [{}], "scenario": { "detached": world.text_path("report") } });
    for log_file in ["", "~/log"] {
        let outcome = world.job(
            &["VKPICK_LOG=debug", &format!("VKPICK_LOG_FILE={log_file}")],
            job.clone(),
        );
        assert_eq!(outcome.stderr, "");
        assert_eq!(
            world.read("report"),
            json!({ "devices": POLICYS_LIST, "result": 0 }).to_string()
        );
        world.vacate("report");
    }
    assert!(
        world
            .read("home/log")
            .contains("hidden: NVIDIA GeForce RTX 4090")
    );
}
