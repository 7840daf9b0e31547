//! `skip_drivers` in the installed layer: the card's driver is never mapped, and no list changes.

use crate::world::rendering::*;
use crate::world::skipping::{
    ALL, EVERYWHERE, cache_file, driver, installed_laptops, mapped, mapped_by,
};
use crate::world::*;

const DXVK: &str = "[[app]]\nmatch.engine = 'DXVK'\nprefer = 'discrete'\nlimit = 1\n";

#[test]
fn one_program_leaves_the_card_asleep() {
    const OWN: &str = "[[app]]\nmatch.exe = 'headless'\nonly = 'integrated'\nskip_drivers = true\n";
    for world in installed_laptops() {
        assert_eq!(mapped(&world, &[]), ALL);
        for query in ["layers", "extensions"] {
            assert_eq!(
                mapped_by(world.policy(OWN), &[], json!({ "query": query })),
                "intel"
            );
        }
        for query in [json!(null), json!("version")] {
            assert_eq!(mapped_by(&world, &[], json!({ "query": query })), ALL);
        }
        assert_eq!(
            mapped(world.policy(format!("{OWN}{DXVK}only = 'discrete'")), &[]),
            "intel"
        );
        assert_eq!(
            mapped(world.policy(OWN.replace("headless", "other")), &[]),
            ALL
        );
    }
}

#[test]
fn every_program_does_unless_it_may_need_the_card() {
    for world in installed_laptops() {
        assert_eq!(mapped(world.policy(EVERYWHERE), &[]), "intel");
        for variable in ["__NV_PRIME_RENDER_OFFLOAD=1", "DRI_PRIME=1"] {
            assert_eq!(mapped(&world, &[variable]), "intel nvidia");
            let (name, value) = variable.split_once('=').unwrap();
            assert_eq!(
                mapped_by(
                    &world,
                    &[],
                    json!({ "query": "layers", "sets_later": [[name, value]] })
                ),
                ALL
            );
        }
        for variable in [
            "VKPICK_SKIP_DRIVERS=0",
            "VKPICK_DISABLE=1",
            "VKPICK_PASSTHROUGH=1",
            "VK_LOADER_DRIVERS_SELECT=*",
        ] {
            assert_eq!(mapped(&world, &[variable]), ALL, "{variable}");
        }
        let by_variable = format!("{EVERYWHERE}[[app]]\nmatch.env.FAST = '1'\nonly = 'nvidia'");
        assert_eq!(
            mapped_by(
                world.policy(by_variable),
                &[],
                json!({ "query": "layers", "sets_later": [["FAST", "1"]] })
            ),
            ALL
        );
        let by_library =
            format!("{EVERYWHERE}[[app]]\nmatch.library = 'libplugin.so'\nonly = 'nvidia'");
        assert_eq!(mapped(world.policy(by_library), &[]), "intel nvidia");
        world.policy(EVERYWHERE);
        world
            .run(
                &[&format!(
                    "VK_DRIVER_FILES={}",
                    world.text_path(&format!("{DRIVERS}/amd.json"))
                )],
                VKPICK,
                &["list"],
            )
            .ok();
        assert_eq!(mapped(&world, &[]), "intel");
        assert_eq!(mapped(&world, &["GALLIUM_DRIVER=zink"]), "intel lvp nvidia");
        assert_eq!(
            mapped_by(
                world.policy(format!("{EVERYWHERE}{DXVK}")),
                &[],
                json!({ "api": 3, "engine": "DXVK" })
            ),
            "intel nvidia"
        );
        world.vkpick(&["list", "-v"]).printed(&[
            "nvidia.json loads: a section that cannot be judged yet",
            "lvp.json is skipped",
        ]);
        world.vkpick(&["doctor"]).printed(&[
            "intel.json loads: the program sees Intel",
            "amd.json is skipped: it has no device",
        ]);
        assert_eq!(
            mapped(
                world.policy(format!(
                    "{EVERYWHERE}[[app]]\nmatch.name = 'x'\nskip_drivers = false"
                )),
                &[]
            ),
            ALL
        );
        world
            .policy(format!("{DXVK}skip_drivers = true"))
            .vkpick(&["check"])
            .said_once(&["cannot match by `engine`"]);
    }
}

#[test]
fn a_program_that_moves_its_policy_after_a_query_gets_every_driver() {
    for world in installed_laptops() {
        world
            .policy(EVERYWHERE)
            .write("elsewhere/.config/vkpick/policy.toml", "only = 'nvidia'");
        let after_setting = |name: &str, directory: &str| {
            let job =
                json!({ "query": "layers", "sets_later": [[name, world.text_path(directory)]] });
            // The loader must still find the installed layer when HOME has moved.
            let install = format!("XDG_DATA_HOME={}", world.text_path("home/.local/share"));
            let outcome = world.job(&[&install, "LD_DEBUG=files"], job);
            (outcome.drivers(), outcome.devices())
        };
        let moved = (ALL.to_owned(), vec!["rtx3060@1".to_owned()]);
        assert_eq!(after_setting("HOME", "elsewhere"), moved);
        assert_eq!(after_setting("XDG_CONFIG_HOME", "elsewhere/.config"), moved);
        assert_eq!(after_setting("UNRELATED", "elsewhere").0, "intel");
    }
}

#[test]
fn the_number_of_sections_does_not_matter() {
    let section = |nth| {
        format!(
            "[[app]]\nmatch.name = 'game {nth}'\ndeny = 'card {nth}'\nprefer = ['absent {nth}', 'igpu']\nlimit = {}\n",
            nth % 3
        )
    };
    for world in installed_laptops() {
        let many: String = (0..300).map(section).collect();
        assert_eq!(
            mapped(world.policy(format!("{EVERYWHERE}{many}")), &[]),
            "intel"
        );
        assert_eq!(
            mapped(world.policy(format!("{EVERYWHERE}{many}{DXVK}")), &[]),
            "intel nvidia"
        );
    }
}

#[test]
fn a_compositor_keeps_every_gpu_unless_its_own_section_says_otherwise() {
    for world in installed_laptops() {
        let as_program = |exe: &str| {
            world.link(headless(), exe);
            world
                .run(
                    &["LD_DEBUG=files"],
                    world.path(exe),
                    &[r#"{"query": "layers"}"#],
                )
                .ok()
                .drivers()
        };
        world.policy(EVERYWHERE);
        assert_eq!(
            ["labwc", "mpv"].map(as_program),
            ["intel lvp nvidia", "intel lvp"]
        );
        world.policy(format!(
            "[[app]]\nmatch.exe = 'labwc'\npassthrough = false\n{EVERYWHERE}"
        ));
        assert_eq!(as_program("labwc"), "intel");
    }
}

#[test]
fn threads_children_and_a_reloaded_loader_are_unharmed() {
    for world in installed_laptops() {
        for _ in 0..4 {
            let outcome = world.policy(EVERYWHERE).job(
                &["LD_DEBUG=files"],
                json!({ "query": "extensions", "scenario": "harassed" }),
            );
            let round = [
                json!({ "devices": ["iris@0"], "result": 0 }),
                json!({ "devices": ["iris@0"], "result": 0 }),
                json!({ "children": [0, 0] }),
            ];
            assert_eq!(
                (outcome.reports(), outcome.drivers()),
                ([&round[..]; 3].concat(), "intel".into())
            );
            assert_eq!(
                outcome
                    .stderr
                    .lines()
                    .filter(|line| line.contains("calling init:") && line.contains("libvulkan.so"))
                    .count(),
                3
            );
        }
    }
}

#[test]
fn the_layer_mends_the_inventory_after_an_update() {
    for world in installed_laptops() {
        world.policy(EVERYWHERE);
        driver(&world, "nvidia", &["rtx3060@1, driver = [4, 1, '999.1']"]);
        assert_eq!([(); 2].map(|()| mapped(&world, &[])), [ALL, "intel"]);
        world.policy("only = { driver_version = '<500' }\nskip_drivers = true");
        assert_eq!(mapped(&world, &[]), "intel nvidia");

        // Only the command can place a new driver, or a new GPU of an old one.
        for (name, gpu) in [("mali", "mali"), ("amd", "rx7900@3")] {
            driver(world.policy(EVERYWHERE), name, &[gpu]);
            assert_eq!(
                [(); 2].map(|()| mapped(&world, &[])),
                ["amd intel lvp mali nvidia"; 2]
            );
            world.vkpick(&["doctor"]);
            assert_eq!(mapped(&world, &[]), "intel mali");
        }
    }
}

#[test]
fn the_inventory_outlasts_a_reboot_and_a_bad_one_costs_only_the_skipping() {
    for world in installed_laptops().filter(|_| has_namespaces()) {
        let after = |mount: &str| {
            let script = format!("{mount}; LD_DEBUG=files exec $0 '{{\"query\": \"layers\"}}'");
            world
                .mounting(&script, &[headless().to_str().unwrap()])
                .ok()
                .drivers()
        };
        world
            .policy(EVERYWHERE)
            .write("home/boot", "another boot\n");
        assert_eq!(
            after("mount -n --bind boot /proc/sys/kernel/random/boot_id"),
            "intel"
        );
        driver(&world, "nvidia", &["rtx3060@1"]);
        assert_eq!(
            [(); 2].map(|()| after("mount -n --bind -o ro .cache .cache")),
            [ALL; 2]
        );
        assert_eq!(after("rm ../drivers/*.log; ulimit -f 0"), ALL);
        let file = cache_file(&world);
        assert_eq!(mapped(world.write(&file, "0011223344556677\n[]"), &[]), ALL);
        world.vacate(&file);
        world
            .job(&[], json!({ "query": "layers" }))
            .said_once(&["no effect until `vkpick list`"]);
        world.vkpick(&["install"]).ok();
        assert_eq!(mapped(&world, &[]), "intel");
    }
}

#[test]
fn one_line_rescues_a_machine_from_a_driver_that_crashes() {
    for world in installed_laptops() {
        world.driver("mali", "crash = true\ndevice = [{ model = 'mali' }]");
        let start = || world.run(&[], headless(), &[r#"{"query": "layers"}"#]);
        assert_eq!(start().code, None);
        world
            .vkpick(&["list"])
            .said_once(&["mali.json", "skip_drivers = true"]);
        world.policy("skip_drivers = true");
        assert_eq!(start().ok().devices(), ["rtx3060@1", "iris@0"]);
        world
            .vkpick(&["list", "-v"])
            .ok()
            .printed(&["mali.json is skipped: it crashed"]);

        // The failure passes, though none of the driver's files changes.
        world
            .write("drivers/libmali.so.toml", "device = [{ model = 'mali' }]")
            .vkpick(&["list"])
            .ok();
        assert_eq!(start().ok().devices().len(), 3);
        world
            .write(
                "drivers/libamd.so.toml",
                format!("device = {}", fixture_list(&["rx7900@3"])),
            )
            .vkpick(&["list"])
            .ok();
        assert_eq!(start().ok().devices().len(), 4);
    }
}

#[test]
fn a_section_can_match_by_battery_or_library() {
    for mut world in worlds(LAPTOP).filter(|_| has_namespaces()) {
        world
            .replace("/sys")
            .policy("[[app]]\nmatch.battery = true\nonly = 'intel'");
        for (supply, files, is_on_battery) in [
            (
                "mouse",
                "type=Battery scope=Device status=Discharging",
                false,
            ),
            ("BAT1", "type=Battery present=0 status=Discharging", false),
            ("BAT0", "type=Battery status=Full", false),
            ("BAT0", "status=Discharging", true),
            ("AC", "type=Mains online=0", true),
            (
                "port",
                "type=USB online=1 device/typec/port0/power_role=[source]",
                true,
            ),
            ("port", "device/typec/port0/power_role=[sink]", false),
        ] {
            assert_eq!(
                world.power_supply(supply, files).sees(&[]).len() == 1,
                is_on_battery,
                "{supply} {files}"
            );
            assert_eq!(
                world.vkpick(&["list"]).stdout.contains("hidden"),
                is_on_battery
            );
        }
        world.vkpick(&["list", "--battery"]).printed(&["hidden"]);
        for (library, count) in [("LIBVULKAN.so*", 1), ("libgtk-4.so*", 2)] {
            assert_eq!(
                world
                    .policy(format!(
                        "[[app]]\nmatch.library = '{library}'\nonly = 'intel'"
                    ))
                    .sees(&[])
                    .len(),
                count
            );
        }
    }
}

#[test]
fn real_programs_never_map_the_cards_driver() {
    for world in stacks().map(World::rendering_laptop) {
        world.policy(EVERYWHERE).vkpick(&["list"]).ok();
        for program in PROGRAMS
            .iter()
            .filter(|program| program.is_installed(world.stack))
        {
            let landing = world.land(program, &[]);
            landing.is_on(Gpu::Intel);
            assert_eq!(landing.loaded, [Gpu::Intel].into(), "{}", landing.story);
        }
    }
}
