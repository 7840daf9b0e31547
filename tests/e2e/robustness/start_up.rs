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
fn a_section_for_another_program_touches_no_path() {
    for world in worlds(LAPTOP) {
        world.policy(
            "[[app]]\nmatch.exe = ['other', '/dead/mount/tool']\nprefer = '/dead/mount/node'\nlog_file = '/dead/mount/log'\n\
             [[app]]\nmatch = { exe = '/dead/mount/game', engine = 'DXVK' }\nlimit = 1\n\
             [[app]]\nmatch.exe = '/dead/mount/*'\nlimit = 1",
        );
        assert_eq!(times_touched(&world, "%file", "/dead"), 0);
    }
}

#[test]
fn a_match_fits_the_path_by_which_the_program_was_started() {
    for world in worlds(LAPTOP) {
        world.link(headless(), "home/bin/game");
        world.policy("[[app]]\nmatch.exe = '~/bin/game'\nonly = 'intel'");
        let search = format!("PATH={}:/usr/bin", world.text_path("home/bin"));
        for line in [
            "~/bin/game",
            "game",
            "./bin/game",
            "cd bin; ./game",
            "exec -a other game",
        ] {
            let started = world.run(&[&search], "/bin/bash", &["-c", line]);
            assert_eq!(started.devices(), ["iris@0"], "{line}");
        }
        let listed = world.run(&[&search], VKPICK, &["list", "--exe", "game"]);
        listed.printed(&["hidden: left out by only"]);
        assert_eq!(world.sees(&[]), ["rtx3060@1", "iris@0"]);
    }
}
