//! `skip_drivers` when a driver or an inspection fails. It must never cost a GPU in silence.

use crate::skip_drivers::driver;
use crate::sleep::{ALL, EVERYWHERE, laptops, mapped};
use crate::world::*;

const BOTH: [&str; 2] = ["rtx3060@1", "iris@0"];
const CRASHING: &str = "crash = true\ndevice = [{ model = 'mali' }]";

fn query(world: &World, variables: &[&str]) -> Outcome {
    world.job(variables, json!({ "query": "version" }))
}

#[test]
fn a_driver_that_fails_only_when_inspected_alone_is_kept() {
    let fixture = "crash_if_set = 'VK_DRIVER_FILES'\ndevice = [{ model = 'rtx3060', bus = 1 }]";
    for world in laptops() {
        for command in [&["list"][..], &["use", "nvidia"]] {
            world
                .policy("skip_drivers = true")
                .driver("nvidia", fixture);
            let outcome = world.vkpick(command).ok();
            outcome.said(&["nvidia.json crashed", "inspected alone"]);
            assert_eq!(query(&world, &[]).devices()[0], "rtx3060@1");
            assert_eq!(mapped(&world, &["DRI_PRIME=1"]), ALL);
        }

        // A driver that really crashes is told apart from it.
        world.policy("skip_drivers = true").driver("mali", CRASHING);
        world.vkpick(&["list"]).ok();
        assert_eq!(query(&world, &[]).devices(), BOTH);
    }
}

#[test]
fn a_driver_that_hangs_is_skipped() {
    for world in laptops() {
        world
            .policy("skip_drivers = true")
            .driver("mali", "hang = true");
        let listing = world.vkpick(&["list", "-v"]).ok();
        listing.said_once(&["hung", "mali.json"]);
        listing.printed(&["mali.json is skipped: it hung"]);
        assert_eq!(query(&world, &[]).devices(), BOTH);
    }
}

#[test]
fn a_failed_inventory_leaves_the_old_one() {
    // Alone, the driver has no device. That looks like a driver which only the loader knows of.
    let fixture = "hidden_if_set = 'VK_DRIVER_FILES'\ndevice = [{ model = 'rx7900', bus = 3 }]";
    for world in laptops() {
        world
            .policy(EVERYWHERE)
            .write("drivers/libamd.so.toml", fixture);
        let listing = world.vkpick(&["list"]).ok();
        listing.said_once(&["left as it was", "one by one"]);
        assert_eq!(mapped(&world, &[]), "intel");
    }
}

#[test]
fn a_driver_that_crashes_stays_skipped_whatever_the_program_sets() {
    let policy = "skip_drivers = true\n[[app]]\nmatch.env.FAST = '1'\nlimit = 1";
    for world in laptops() {
        world.policy(policy).driver("mali", CRASHING);
        world.vkpick(&["list"]).ok();
        for (name, value, drivers) in [
            ("CUDA_MODULE_LOADING", "LAZY", ALL),
            ("VK_LOADER_DEBUG", "error", ALL),
            ("FOO", "1", ALL),
            ("VK_LOADER_DRIVERS_DISABLE", "nvidia.json", "amd intel lvp"),
        ] {
            let job = json!({ "query": "version", "sets_later": [[name, value]] });
            let outcome = world.job(&["LD_DEBUG=files"], job);
            assert_eq!(outcome.drivers(), drivers, "{name}");
        }
    }
}
