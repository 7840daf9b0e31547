//! What the layer asks of its process: system calls, the terminal, and work that is counted, not timed.

use std::collections::BTreeSet;

use crate::world::*;

fn system_calls(world: &World, variables: &[&str]) -> BTreeSet<String> {
    let job = json!({ "api": 3, "query": "version", "requests": [{}], "instance_extensions": ["VK_KHR_surface", "VK_KHR_xcb_surface"] });
    let (program, trace) = (headless(), world.text_path("trace"));
    world
        .run(
            variables,
            "strace",
            &["-o", &trace, program.to_str().unwrap(), &job.to_string()],
        )
        .ok();
    // Only the calls that are ours can count: the test program and its driver make some of these too.
    let text = world.read("trace");
    let names = text
        .lines()
        .filter_map(|line| Some(line.split_once('(')?.0));
    let mut seen = std::collections::BTreeMap::new();
    names
        .map(|name| {
            format!(
                "{name} {}",
                seen.entry(name)
                    .and_modify(|count| *count += 1)
                    .or_insert(1)
            )
        })
        .collect()
}

#[test]
fn the_layer_makes_only_the_system_calls_that_the_docs_list() {
    const QUIET: &[&str] = &[
        "openat",
        "read",
        "close",
        "newfstatat",
        "fstat",
        "stat",
        "getdents64",
        "readlink",
        "mmap",
        "mprotect",
        "munmap",
        "brk",
        "getcwd",
    ];
    const FOR_A_MESSAGE: &[&str] = &["fcntl", "poll", "rt_sigprocmask", "write"];
    const FOR_SKIPPING: &[&str] = &["uname", "faccessat", "access"];
    for mut world in worlds(&["a100@1", "a100@2"]).filter(|_| has("/usr/bin/strace")) {
        world
            .set("NODEVICE_SELECT", "1")
            .vacate("drivers/libsim.so.log");
        world.policy("deny = '/dev/dri/renderD200'\nprefer = 'display'");
        world.driver("idle", "").vkpick(&["list"]).ok();
        world.vacate("drivers/libidle.so.log");
        let without = system_calls(&world, &["VKPICK_DISABLE=1"]);
        for (variables, allowed) in [
            (&[][..], QUIET.to_vec()),
            (&["VKPICK_LIMIT=x"], [QUIET, FOR_A_MESSAGE].concat()),
            (&["VKPICK_SKIP_DRIVERS=1"], [QUIET, FOR_SKIPPING].concat()),
        ] {
            let with = system_calls(&world, variables);
            let added: BTreeSet<&str> = with
                .difference(&without)
                .filter_map(|call| call.split(' ').next())
                .collect();
            assert!(
                added.contains("openat") && added.iter().all(|call| allowed.contains(call)),
                "{added:?}"
            );
        }
    }
}

#[test]
fn without_a_home_the_layer_does_not_ask_the_name_service() {
    for world in worlds(DESKTOP).filter(|_| has("/usr/bin/strace")) {
        world.policy("limit = 1");
        let mut command = world.command("strace");
        command
            .args(["-o", &world.text_path("trace")])
            .arg(headless())
            .arg(r#"{"api": 3, "query": "version"}"#)
            .env_remove("HOME")
            .env("XDG_DATA_HOME", world.path("home/.local/share"))
            .env("NODEVICE_SELECT", "1")
            // This has the layer look for its cache folder too.
            .env("VKPICK_SKIP_DRIVERS", "1");
        let outcome = Outcome::from(command.output().unwrap()).ok();
        assert_eq!(outcome.devices(), DESKTOP_FILTERED);
        let trace = world.read("trace");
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

/// Counting the edits to every name would make it some sixty times.
#[test]
fn a_misspelt_feature_costs_at_most_ten_times_a_misspelt_key() {
    if has("/usr/bin/valgrind") {
        let world = World::with(Stack::System, DESKTOP);
        // The first message also pays for setting up the log.
        let with = |text: &str| instructions(world.policy(format!("limt = 1\n{text}")));
        let base = with("features = []");
        let feature = with("features = ['shaderInt8', 'storageBufer16BitAccess']")
            - with("features = 'shaderInt8'");
        let key = with("features = []\nstorageBufer16BitAccess = 1") - base;
        assert!(feature < 10 * key, "{feature} {key}");
    }
}

#[test]
fn ten_times_the_devices_are_at_most_twelve_times_the_work() {
    if has("/usr/bin/valgrind") {
        let world = World::with(Stack::System, &[]);
        let [few, many] = [64, 640].map(|count| {
            let gpus: Vec<String> = (0..count).map(|bus| format!("a100@{bus}")).collect();
            world
                .gpus(&gpus.iter().map(String::as_str).collect::<Vec<_>>())
                .vacate("drivers/libsim.so.log");
            instructions(&world)
        });
        assert!(many <= 12 * few, "{few} {many}");
    }
}
