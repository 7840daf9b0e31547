//! What the layer asks of its process: system calls, the terminal, and work that is counted, not timed.

use std::collections::{BTreeMap, BTreeSet};

use crate::world::*;

const PAGE: &str = include_str!("../../../docs/internals/system-calls.md");

/// The calls in one row of the page's table.
fn documented_calls(when: &str) -> BTreeSet<String> {
    let start = format!("| {when} |");
    let Some(row) = PAGE.lines().find_map(|line| line.strip_prefix(&start)) else {
        panic!("the page has no row for {when:?}");
    };
    let calls = row.trim_end_matches('|').split(',');
    calls.map(|call| call.trim().to_owned()).collect()
}

/// How often a program makes each system call.
fn system_calls(world: &World, variables: &[&str]) -> BTreeMap<String, usize> {
    let job = json!({ "api": 3, "query": "layers", "requests": [{}], "instance_extensions": ["VK_KHR_surface", "VK_KHR_xcb_surface"] });
    let (program, trace) = (headless(), world.text_path("trace"));
    let arguments = ["-o", &trace, program.to_str().unwrap(), &job.to_string()];
    world.run(variables, "strace", &arguments).ok();
    let mut counts = BTreeMap::new();
    for line in world.read("trace").lines() {
        if let Some((call, _)) = line.split_once('(') {
            *counts.entry(call.to_owned()).or_default() += 1;
        }
    }
    counts
}

/// The test program and its driver make some of the same calls, so ours are those that become more.
fn calls_of_the_layer(world: &World, variables: &[&str]) -> BTreeSet<String> {
    let without = system_calls(world, &["VKPICK_DISABLE=1"]);
    let mut with = system_calls(world, variables);
    with.retain(|call, count| *count > without.get(call).copied().unwrap_or(0));
    with.into_keys().collect()
}

#[test]
fn the_layer_makes_only_the_system_calls_that_the_docs_list() {
    if !has("/usr/bin/strace") || !has_namespaces() {
        return;
    }
    let quiet = documented_calls("at a start with no message");
    let for_a_message = &documented_calls("to write a message")
        | &documented_calls("to write a message to anything but a regular file");
    let for_skipping = documented_calls("to skip drivers");
    let for_the_record = documented_calls("to make the record");
    for mut world in worlds(&["a100@1", "a100@2"]) {
        world
            .set("NODEVICE_SELECT", "1")
            .set("VKPICK_RECORD", "0")
            .vacate("drivers/libsim.so.log");
        // Skipping checks the rights to each render node.
        world.replace("/dev").write("root/dev/dri/renderD128", "");
        world.policy("deny = '/dev/dri/renderD200'\nprefer = 'display'");
        world.driver("idle", "").vkpick(&["list"]).ok();
        world.vacate("drivers/libidle.so.log");
        for (variables, further) in [
            (&[][..], &BTreeSet::new()),
            (&["VKPICK_RECORD=1"], &for_the_record),
            (&["VKPICK_LIMIT=x"], &for_a_message),
            (&["VKPICK_SKIP_DRIVERS=1"], &for_skipping),
        ] {
            let made = calls_of_the_layer(&world, variables);
            assert!(made.contains("openat"), "{variables:?}: {made:?}");
            assert_eq!(&(&made - &quiet), further, "{variables:?}");
        }
    }
}

#[test]
fn without_a_home_the_layer_does_not_ask_the_name_service() {
    if !has("/usr/bin/strace") || !has_namespaces() {
        return;
    }
    for mut world in worlds(DESKTOP) {
        // Without those variables, the loader finds the layer only in the system's directories.
        let installed = world.path("home/.local/share/vulkan/implicit_layer.d");
        world
            .replace("/etc")
            .link(installed, "root/etc/vulkan/implicit_layer.d");
        world.policy("limit = 1");
        let mut command = world.command("strace");
        for name in [
            "HOME",
            "XDG_CONFIG_DIRS",
            "XDG_DATA_DIRS",
            "XDG_RUNTIME_DIR",
        ] {
            command.env_remove(name);
        }
        command
            .args(["-o", &world.text_path("trace")])
            .arg(headless())
            .arg(r#"{"api": 3, "query": "layers"}"#)
            .env("VK_DRIVER_FILES", world.path(DRIVERS))
            .env("NODEVICE_SELECT", "1")
            // This has the layer look for its cache directory too.
            .env("VKPICK_SKIP_DRIVERS", "1");
        let outcome = Outcome::from(command.output().unwrap()).ok();
        assert_eq!(outcome.devices(), DESKTOP_FILTERED);
        let trace = world.read("trace");
        assert!(trace.contains("libvkpick.so"), "{trace}");
        for sign in ["socket(", "connect(", "/etc/passwd", "/etc/nsswitch.conf"] {
            assert!(!trace.contains(sign), "{sign} in {trace}");
        }
    }
}

#[test]
fn a_warning_does_not_stop_a_background_job() {
    for world in worlds(DESKTOP) {
        let job = format!(
            "stty tostop; set -m; {} >out & wait $!; echo status $?",
            headless().display()
        );
        let outcome = world.write("home/job", job).run(
            &["VKPICK_LIMIT=x"],
            "script",
            &["-qec", "bash job", "/dev/null"],
        );
        outcome.printed(&["vkpick: VKPICK_LIMIT", "status 0"]);
    }
}

/// What the program executes inside the layer.
fn instructions(world: &World) -> u64 {
    let (program, counts) = (
        headless(),
        format!("--callgrind-out-file={}", world.text_path("counts")),
    );
    let flags = [
        "--tool=callgrind",
        "--compress-strings=no",
        "--compress-pos=no",
        &counts,
    ];
    world
        .run(
            &["NODEVICE_SELECT=1"],
            "valgrind",
            &[&flags[..], &[program.to_str().unwrap(), r#"{"api": 3}"#]].concat(),
        )
        .ok();
    let (mut total, mut is_ours, mut is_call) = (0, false, false);
    for line in world.read("counts").lines() {
        if let Some(object) = line.strip_prefix("ob=") {
            is_ours = object.ends_with("libvkpick.so");
        } else if is_ours && !is_call && line.starts_with(|c: char| c.is_ascii_digit()) {
            total += line
                .split(' ')
                .nth(1)
                .map_or(0, |count| count.parse().unwrap());
        }
        is_call = line.starts_with("calls=");
    }
    assert!(total > 0);
    total
}

#[test]
fn ten_times_the_devices_are_at_most_twelve_times_the_work() {
    if has("/usr/bin/valgrind") {
        let world = World::with(Stack::System, &[]);
        let [few, many] = [6, 60].map(|count| {
            let gpus: Vec<String> = (0..count).map(|bus| format!("a100@{bus}")).collect();
            world
                .gpus(&gpus.iter().map(String::as_str).collect::<Vec<_>>())
                .vacate("drivers/libsim.so.log");
            instructions(&world)
        });
        assert!(many <= 12 * few, "{few} {many}");
    }
}
