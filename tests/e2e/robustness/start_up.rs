//! Start-up does only this program's work.

use crate::world::*;

/// How often a program that makes a query and then an instance names `file` in one of these calls.
fn times_touched(world: &World, calls: &str, file: &str) -> usize {
    let program = headless();
    let (trace, job) = (
        format!("trace={calls}"),
        json!({ "api": 3, "query": "layers" }).to_string(),
    );
    let arguments = [
        "-f",
        "-o",
        "trace",
        "-e",
        &trace,
        program.to_str().unwrap(),
        &job,
    ];
    world.run(&[], "strace", &arguments).ok();
    world.read("home/trace").matches(file).count()
}

#[test]
fn an_unchanged_policy_is_read_once() {
    for world in worlds(LAPTOP) {
        world.policy("prefer = 'intel'");
        assert_eq!(
            times_touched(&world, "open,openat", "vkpick/policy.toml"),
            1
        );
    }
}

#[test]
fn a_section_for_another_program_touches_no_path() {
    for world in worlds(LAPTOP) {
        world.policy(
            "[[app]]\nmatch.exe = 'other'\nprefer = '/dead/mount/node'\nlog_file = '/dead/mount/log'\n\
             [[app]]\nmatch = { exe = '/dead/mount/game', engine = 'DXVK' }\nlimit = 1\n\
             [[app]]\nmatch.exe = '/dead/mount/*'\nlimit = 1",
        );
        assert_eq!(times_touched(&world, "%file", "/dead"), 0);
    }
}

#[test]
fn a_link_in_a_match_is_followed_once() {
    for world in worlds(LAPTOP) {
        world.link(headless(), "bin/game");
        world.policy(format!(
            "[[app]]\nmatch.exe = '{}'\nonly = 'intel'",
            world.text_path("bin/game")
        ));
        assert_eq!(world.sees(&[]), ["iris@0"]);
        assert_eq!(times_touched(&world, "readlink,readlinkat", "bin/game"), 1);
    }
}
