//! A library that cannot serve is named, and no command claims success beside it.

use crate::world::damage::{DAMAGES, Damage};
use crate::world::doctor::*;
use crate::world::release::{installed_on_each_loader, released_worlds};
use crate::world::running::{Held, takes};
use crate::world::*;

const CURE: &str = "`vkpick install`";

#[test]
fn the_damaged_file_is_named_and_an_install_mends_it() {
    for damage in DAMAGES {
        for world in released_worlds(LAPTOP) {
            let file = world.damage(damage);
            let report = world.vkpick(DOCTOR);
            assert_findings(report, &[&["problem stale_install", &file, CURE]]);
            // The loader still takes that one, so what the others say of it is true.
            if damage != Damage::Appended {
                for command in [&["use", "intel"][..], &["list"], &["env", "intel"]] {
                    let outcome = world.vkpick(command);
                    let text = format!("{}{}", outcome.stdout, outcome.stderr);
                    assert!(
                        text.contains(&file) && text.contains(CURE),
                        "{damage:?} {command:?}: {text}"
                    );
                    assert!(!text.contains(" now use"), "{text}");
                }
            }
            world.vkpick(&["install"]).ok().printed(&["is on"]);
            world.vkpick(&["use", "intel"]).printed(&["now use Intel"]);
            assert_eq!(world.sees(&[])[0], "iris@0");
        }
    }
}

#[test]
fn ps_names_it_for_a_program_that_went_without_it() {
    for damage in [Damage::Gone, Damage::Junk, Damage::LinkGone] {
        for world in released_worlds(LAPTOP) {
            let file = world.damage(damage);
            Held::start(&world, &[], takes(0)).has_no_record(&world, &[&file, CURE]);
        }
    }
}

#[test]
fn a_job_that_passes_the_gate_beside_it_has_the_layer() {
    for damage in DAMAGES {
        for world in installed_on_each_loader(&["iris@0", "llvmpipe"]) {
            let file = world.damage(damage);
            let program = headless().display().to_string();
            let gated = world.vkpick(&["run", "--check", "--deny", "intel", "--", &program, "{}"]);
            if gated.code == Some(0) {
                assert_eq!(gated.devices(), ["llvmpipe"], "{damage:?}");
            } else {
                gated.said(&["was not started", &file]);
            }
        }
    }
}

#[test]
fn a_path_that_the_linker_would_expand_is_refused() {
    for token in ["$LIB", "$ORIGIN", "${PLATFORM}"] {
        let mut world = World::released(Stack::New);
        let libdir = world.gpus(LAPTOP).text_path(&format!("a/{token}/b"));
        for staging in [&[][..], &["--destdir", "stage"]] {
            let refusal = world.vkpick(&[&["install", "--libdir", &libdir], staging].concat());
            refusal.said_once(&[token, "--libdir"]);
            assert_eq!(refusal.code, Some(1));
        }
        let home = format!("home/{token}");
        world.vacate(&format!("{home}/none"));
        world.set("HOME", &world.text_path(&home));
        world.vkpick(&["install"]).said_once(&[token]);
        assert_eq!(world.files("home"), [""; 0]);
        // `run` has other places for its copy.
        let job = world.launch(&[], &["--check", "--deny", "nvidia"], json!({}));
        assert_eq!(job.devices(), ["iris@0"]);
    }
}
