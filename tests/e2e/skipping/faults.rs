//! `skip_drivers` when a driver or an inspection fails. It must never cost a GPU in silence.

use crate::world::skipping::{ALL, EVERYWHERE, driver, installed_laptops, laptops, mapped};
use crate::world::*;

const BOTH: [&str; 2] = ["rtx3060@1", "iris@0"];
const CRASHING: &str = "crash = true\ndevice = [{ model = 'mali' }]";

fn query(world: &World, variables: &[&str]) -> Outcome {
    world.job(variables, json!({ "query": "layers" }))
}

#[test]
fn a_driver_that_fails_only_when_inspected_alone_is_kept() {
    let fixture = "crash_if_set = 'VK_DRIVER_FILES'\ndevice = [{ model = 'rtx3060', bus = 1 }]";
    for world in installed_laptops() {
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
    for world in installed_laptops() {
        world
            .policy("skip_drivers = true")
            .driver("mali", "hang = true");
        let listing = world.vkpick(&["list", "-v"]).ok();
        listing.said_once(&["hung", "mali.json"]);
        listing.printed(&["mali.json is skipped: it hung"]);
        assert_eq!(query(&world, &[]).devices(), BOTH);
    }
}

/// Alone, the driver has no device. That looks like a driver which only the loader knows of, as conda's has.
const UNKNOWN_TO_US: &str =
    "hidden_if_set = 'VK_DRIVER_FILES'\ndevice = [{ model = 'rx7900', bus = 3 }]";

#[test]
fn no_program_is_told_to_make_an_inventory_that_cannot_be_made() {
    for world in laptops() {
        world
            .write("drivers/libamd.so.toml", UNKNOWN_TO_US)
            .vkpick(&["install"])
            .ok();
        world
            .vkpick(&["use", "intel", "--skip-drivers"])
            .said(&["one by one"]);
        assert_eq!(query(&world, &[]).messages(), [""; 0]);
    }
}

#[test]
fn a_failed_inventory_leaves_the_old_one() {
    for world in installed_laptops() {
        world
            .policy(EVERYWHERE)
            .write("drivers/libamd.so.toml", UNKNOWN_TO_US);
        let listing = world.vkpick(&["list"]).ok();
        listing.said_once(&["left as it was", "one by one"]);
        assert_eq!(mapped(&world, &[]), "intel");
    }
}

#[test]
fn a_driver_that_crashes_stays_skipped_whatever_the_program_sets() {
    let policy = "skip_drivers = true\n[[app]]\nmatch.env.FAST = '1'\nlimit = 1";
    for world in installed_laptops() {
        world.policy(policy).driver("mali", CRASHING);
        world.vkpick(&["list"]).ok();
        for (name, value, drivers) in [
            ("CUDA_MODULE_LOADING", "LAZY", ALL),
            ("VK_LOADER_DEBUG", "error", ALL),
            ("FOO", "1", ALL),
            ("VK_LOADER_DRIVERS_DISABLE", "nvidia.json", "amd intel lvp"),
        ] {
            let job = json!({ "query": "layers", "sets_later": [[name, value]] });
            let outcome = world.job(&["LD_DEBUG=files"], job);
            assert_eq!(outcome.drivers(), drivers, "{name}");
        }
    }
}

const ADVICE: [&str; 2] = ["nvidia.json", "VKPICK_SKIP_DRIVERS=0"];

#[test]
fn a_program_with_no_instance_or_no_device_hears_of_the_skipped_drivers() {
    let failing = "device = [{ model = 'iris', bus = 0 }]\n\
                   fail = { call = 'vkCreateInstance', nth = 1, result = -9, forever = true }";
    for world in installed_laptops() {
        world.policy(EVERYWHERE);
        for (fixture, loss) in [
            ("device = []", "no Vulkan device"),
            (failing, "no Vulkan instance"),
        ] {
            world.write("drivers/libintel.so.toml", fixture);
            query(&world, &[]).said_once(&[loss, ADVICE[0], ADVICE[1]]);
            let unskipped = query(&world, &["VKPICK_SKIP_DRIVERS=0"]);
            assert_eq!(unskipped.devices(), ["rtx3060@1"]);
        }

        // The driver fails in the program alone, and not in the command that starts it.
        let fixture = "hidden_if_set = 'FAIL'\ndevice = [{ model = 'iris', bus = 0 }]";
        world.write("drivers/libintel.so.toml", fixture);
        let launched = world.launch(&[], &["--skip-drivers"], json!({ "sets": [["FAIL", "1"]] }));
        launched.said_once(&["no Vulkan device", ADVICE[0], "without --skip-drivers"]);
    }
}

#[test]
fn so_does_one_whose_remaining_devices_are_hidden() {
    for world in installed_laptops() {
        // The policy shows this driver's usual GPU, but not the one that it has now.
        world.policy("only = 'intel'\nskip_drivers = true");
        world.write("drivers/libintel.so.toml", "device = [{ model = 'mali' }]");
        query(&world, &[]).said_once(&["every device is hidden", ADVICE[0], ADVICE[1]]);
    }
}

#[test]
fn a_second_install_brings_no_false_report() {
    if !has_namespaces() {
        return;
    }
    for mut world in installed_laptops() {
        world.replace("/etc").replace("/usr/local");
        world.set("XDG_CONFIG_DIRS", "/etc/xdg").policy(EVERYWHERE);
        world.vkpick(&["install", "--system"]).ok();
        world.vkpick(&["install"]).ok();
        let outcome = query(&world, &["LD_DEBUG=files"]);
        assert_eq!(outcome.drivers(), "intel");
        assert_eq!(outcome.messages(), [""; 0]);
    }
}

/// A driver with a manifest for each bitness.
fn add_twins(world: &World, name: &str, gpus: &[&str]) {
    driver(world, &format!("{name}.x86_64"), gpus);
    world.driver_manifest(&format!("{name}.i686"), format!("/lib32/lib{name}.so"));
}

#[test]
fn two_dozen_manifests_fit_the_filter() {
    for world in installed_laptops() {
        for nth in 0..12 {
            add_twins(&world, &format!("mesa{nth}_icd"), &[]);
        }
        // A glob for these would catch the manifest of Intel's driver, once that is renamed.
        add_twins(&world, "in", &[]);
        world
            .policy(EVERYWHERE)
            .vacate(&format!("{DRIVERS}/amd.json"));
        let manifest = world.read(&format!("{DRIVERS}/intel.json"));
        world.vacate(&format!("{DRIVERS}/intel.json"));
        world.write(&format!("{DRIVERS}/in.tel.json"), manifest);
        world.vkpick(&["list"]).ok();
        assert_eq!(mapped(&world, &[]), "intel");

        let flags = ["--skip-drivers"];
        let launched = world.launch(&[], &flags, json!({}));
        assert_eq!(launched.devices(), ["iris@0"]);
        let arguments = [
            "run",
            flags[0],
            "--",
            "printenv",
            "VK_LOADER_DRIVERS_DISABLE",
        ];
        let filter = world.vkpick(&arguments).ok().stdout;
        assert_eq!(filter.matches("_icd.*").count(), 12, "{filter}");
    }
}

#[test]
fn nvk_stays_while_its_card_drives_a_screen() {
    for mut world in installed_laptops().filter(|_| has_namespaces()) {
        world.replace("/sys").connector(1, "disabled");
        driver(&world, "nvidia", &["nvk3060@1"]);
        world.policy(EVERYWHERE).vkpick(&["list"]).ok();
        assert_eq!(mapped(&world, &[]), "intel");
        assert_eq!(mapped(world.connector(1, "enabled"), &[]), "intel nvidia");
    }
}

#[test]
fn a_sandbox_gets_no_advice_that_cannot_help() {
    for world in installed_laptops() {
        world.policy(EVERYWHERE);
        let own_cache = format!("XDG_CACHE_HOME={}", world.text_path("sandbox"));
        query(&world, &[&own_cache]).said_once(&["`vkpick list`"]);
        for mark in ["container=flatpak", "container=pressure-vessel"] {
            assert_eq!(mapped(&world, &[&own_cache, mark]), ALL);
            let told = query(&world, &[&own_cache, mark, "VKPICK_LOG=info"]);
            told.said(&["skipping no driver", "sandbox"]);
        }
    }
}

#[test]
fn past_the_bound_on_its_work_the_choice_skips_nothing_and_says_so() {
    let mut policy = "skip_drivers = true\nonly = 'intel'\n".to_owned();
    let mut settings = vec![
        "limit = 1".to_owned(),
        "limit = 2".to_owned(),
        "insist = true".to_owned(),
        "order = 'power'".to_owned(),
    ];
    settings.extend((2..10).map(|bus| format!("prefer = '0000:{bus:02x}:00.0'")));
    for (nth, setting) in settings.iter().enumerate() {
        policy += &format!("[[app]]\nmatch.engine = 'engine {nth}'\n{setting}\n");
    }
    let cards: Vec<String> = (2..200).map(|bus| format!("a100@{bus}")).collect();
    let cards: Vec<&str> = cards.iter().map(String::as_str).collect();
    for world in installed_laptops() {
        driver(&world, "nvidia", &cards[..8]);
        world.policy(&policy).vkpick(&["list"]).ok();
        assert_eq!(mapped(&world, &[]), "intel");

        driver(&world, "nvidia", &cards);
        let listing = world.vkpick(&["list", "-v"]).ok();
        listing.printed(&["No driver is skipped", "too long"]);
        let outcome = query(&world, &["LD_DEBUG=files"]);
        outcome.said_once(&["skipping no driver", "too long"]);
        assert_eq!(outcome.drivers(), ALL);
    }
}
