//! A choice reaches the program, or the user is told what beats it.

use crate::world::*;

const IGPU: [&str; 1] = ["iris@0"];
const CARD: [&str; 1] = ["rtx3060@1"];
/// In the loader's own order.
const BOTH: [&str; 2] = if ON_WINE {
    ["iris@0", "rtx3060@1"]
} else {
    ["rtx3060@1", "iris@0"]
};

fn engine(name: &str) -> Value {
    json!({ "api": 3, "engine": name })
}

fn windowed() -> Value {
    json!({ "api": 3, "instance_extensions": ["VK_KHR_surface", "VK_KHR_xcb_surface"] })
}

#[test]
fn every_program_gets_the_card_with_the_screen_first() {
    for mut world in worlds(&["gtx1060@1, heaps = [4096]", "gtx1060@2, heaps = [8192]"])
        .filter(|_| has_namespaces())
    {
        let first = |world: &World, variable, job| world.job(&[variable], job).devices().remove(0);
        world
            .replace("/sys")
            .write("root/sys/bus/pci/devices/0000:01:00.0/boot_vga", "1\n");
        assert_eq!(first(&world, NO_VARIABLE, windowed()), "gtx1060@1");
        world.screen_on(1);
        for (variable, job, expected) in [
            (NO_VARIABLE, windowed(), "gtx1060@1"),
            ("VKPICK_ORDER=power", windowed(), "gtx1060@1"),
            (NO_VARIABLE, json!({}), "gtx1060@1"),
            ("VKPICK_ORDER=type,memory", windowed(), "gtx1060@2"),
            ("VKPICK_ONLY=1", windowed(), "gtx1060@2"),
            ("VKPICK_ONLY=1", engine("GTK"), "gtx1060@2"),
        ] {
            assert_eq!(first(&world, variable, job), expected, "{variable}");
        }
    }
}

#[test]
fn run_survives_a_program_that_turns_implicit_layers_off() {
    let blender = json!({ "sets": [["VK_LOADER_LAYERS_DISABLE", "~implicit~"], ["VK_LOADER_LAYERS_ALLOW", "VK_LAYER_MESA_*"]] });
    for world in stacks().map(World::bare) {
        assert_eq!(
            world
                .gpus(LAPTOP)
                .launch(&[], &["--only", "intel"], blender.clone())
                .devices(),
            IGPU
        );
        world.vkpick(&["install"]).ok();
        let variable = format!("VK_LOADER_LAYERS_ENABLE={LAYER}");
        world
            .vkpick(&["use", "intel", "--exe", "blender"])
            .ok()
            .printed(&[&variable]);
        let for_another = world.vkpick(&["use", "intel", "--exe", "headless"]).ok();
        assert!(!for_another.stdout.contains("Blender"));
        assert_eq!(world.job(&[], blender.clone()).devices(), BOTH);
        assert_eq!(world.job(&[&variable], blender.clone()).devices(), IGPU);
    }
}

#[test]
fn use_insists_and_says_what_it_hid() {
    for world in worlds(&["mx150@1", "780m@5"]) {
        let outcome = world.vkpick(&["use", "amd", "-v"]).ok();
        outcome.printed(&["Hidden: NVIDIA GeForce MX150", "vkpick use --reset"]);
        assert_eq!(world.sees(&[]), ["780m@5"]);
        assert_eq!(world.sees(&["VKPICK_ONLY=1"]), ["mx150@1"]);
        assert_eq!(
            world.sees(&["VK_LOADER_VENDOR_ID_FILTER=0:0xffff"]).len(),
            2
        );
        world
            .vkpick(&["use", "amd", "--no-insist"])
            .ok()
            .printed(&["will still take NVIDIA"]);
        assert_eq!(world.sees(&[]), ["780m@5", "mx150@1"]);
        world.vkpick(&["use", "--reset"]).ok();
        assert_eq!(
            world.policy("prefer = [\"amd\"]  # vkpick use\n").sees(&[]),
            ["780m@5", "mx150@1"]
        );
    }
}

#[test]
fn use_wins_against_a_later_section_or_says_what_beats_it() {
    const PROTON: &str =
        "\n[[app]]\nmatch = { engine = ['DXVK', 'vkd3d'] }\nprefer = 'discrete'\nlimit = 1\n";
    for world in worlds(LAPTOP) {
        let for_game = ["use", "intel", "--only", "--exe", "headless"];
        world.vkpick(&for_game).ok();
        world.policy(PROTON);
        assert_eq!(world.job(&[], engine("DXVK")).devices(), IGPU);
        world.vkpick(&["use", "--reset", "--exe", "headless"]).ok();
        world
            .vkpick(&["use", "intel"])
            .ok()
            .printed(&["the section at", "beats this choice"]);

        for (policy, variable, flags, rival) in [
            ("deny = 'intel'", NO_VARIABLE, &[][..], "matches deny"),
            (
                "only = ['nvidia', 'intel']",
                NO_VARIABLE,
                &[],
                "only = \"nvidia\"",
            ),
            ("", "VKPICK_PREFER=nvidia", &[], "VKPICK_PREFER"),
            ("", "DRI_PRIME=1", &[], "DRI_PRIME"),
            (
                "",
                NO_VARIABLE,
                &["--exe", "gamescope"],
                "passthrough = true (built-in)",
            ),
        ] {
            let outcome =
                world
                    .policy(policy)
                    .run(&[variable], VKPICK, &[&["use", "intel"], flags].concat());
            outcome.said_once(&["the choice has no effect", rival]);
        }
        world.vkpick(&["uninstall"]).ok();
        world.vkpick(&["use", "intel"]).printed(&["not installed"]);
    }
}

#[test]
fn a_desktop_program_follows_a_choice_anywhere_but_onto_the_card() {
    for world in worlds(&["iris@0", "rtx3060@1", "llvmpipe"]) {
        let sees = |variables: &[&str]| world.job(variables, engine("GTK")).devices().join(" ");
        let untouched = sees(&[]);
        world.vkpick(&["use", "intel"]).ok();
        assert_eq!(sees(&[]), "iris@0 llvmpipe");
        assert_eq!(
            sees(&["__NV_PRIME_RENDER_OFFLOAD=1"]),
            "rtx3060@1 iris@0 llvmpipe"
        );
        world.vkpick(&["use", "llvmpipe"]).ok();
        assert_eq!(sees(&[]), "llvmpipe");
        world
            .vkpick(&["use", "nvidia", "--only"])
            .ok()
            .printed(&["desktop programs"]);
        world
            .vkpick(&["list", "--engine", "GTK"])
            .printed(&["desktop program"]);
        assert_eq!(
            (sees(&[]), world.sees(&[])),
            (untouched, vec![CARD[0].into()])
        );
        assert_eq!(sees(&["VKPICK_PREFER=nvidia", "VKPICK_LIMIT=1"]), CARD[0]);
        world.policy("only = 'nvidia'");
        assert_eq!(sees(&[]), CARD[0]);
    }
}

#[test]
fn a_flag_beats_built_in_passthrough_but_not_the_users() {
    for world in worlds(LAPTOP) {
        for job in [
            engine("Monado"),
            engine("mesa zink"),
            json!({ "api": 3, "name": "gamescope" }),
        ] {
            assert_eq!(
                world
                    .policy("")
                    .launch(&[], &["--only", "nvidia"], job.clone())
                    .devices(),
                CARD
            );
            assert_eq!(
                world.job(&["VKPICK_ONLY=nvidia"], job.clone()).devices(),
                BOTH
            );
            assert_eq!(
                world
                    .launch(&["VKPICK_ONLY=nvidia"], &["--log", "warn"], job.clone())
                    .devices(),
                BOTH
            );
            assert_eq!(
                world
                    .policy("deny = 'nvidia'")
                    .launch(&[], &["--order", "power"], job.clone())
                    .devices(),
                IGPU
            );
            for policy in [
                "passthrough = true",
                "[[app]]\nmatch.exe = 'headless'\npassthrough = true",
            ] {
                let outcome = world
                    .policy(policy)
                    .launch(&[], &["--only", "nvidia"], job.clone());
                assert_eq!(outcome.devices(), BOTH);
                outcome.said_once(&["only = [\"nvidia\"]", "has no effect", "policy.toml:"]);
            }
        }
    }
}

#[test]
fn run_refuses_a_bad_flag_and_reports_a_vain_one() {
    for world in worlds(LAPTOP) {
        for flags in [
            &["--onyl", "intel"][..],
            &["--limit", "many"],
            &["--order", "fast"],
            &["--deny", "vendr=amd,intel"],
            &["--only", "{"],
        ] {
            let outcome = world.vkpick(&[&["run"], flags, &["--", "echo", "started"]].concat());
            assert!(
                outcome.code != Some(0)
                    && outcome.stdout.is_empty()
                    && outcome.stderr.contains(flags[0]),
                "{outcome:?}"
            );
        }
        world
            .launch(&[], &["--prefer", "amd"], json!({}))
            .said_once(&["amd", "has no effect"]);
        world
            .launch(&["VKPICK_DISABLE=1"], &["--only", "intel"], json!({}))
            .said_once(&["no effect", "VKPICK_DISABLE"]);
    }
}

#[test]
fn a_section_can_name_a_script_and_list_can_try_it() {
    for world in worlds(LAPTOP) {
        world.policy(
            "[[app]]\nmatch = { args = '*train.py', env.MODE = ['f*', 'x'] }\nonly = 'intel'",
        );
        for (argument, mode, count) in [
            ("/a/train.py", "MODE=fast", 1),
            ("test.py", "MODE=fast", 2),
            ("train.py", "OTHER=fast", 2),
        ] {
            assert_eq!(
                world
                    .run(&[mode], headless(), &["{}", "-v", argument])
                    .devices()
                    .len(),
                count
            );
            let listed = world
                .vkpick(&[
                    "list", "--json", "--args", "-v", "--args", argument, "--env", mode,
                ])
                .ok();
            assert_eq!(listed.stdout.matches("\"visible\": true").count(), count);
        }
        world
            .vkpick(&["--prefer", "intel", "--insist"])
            .ok()
            .printed(&["so insist = \"true\" (VKPICK_INSIST) hides it"]);
        world
            .vkpick(&["list", "--limit", "x"])
            .said_once(&["--limit: expected a whole number"]);
    }
}

#[test]
fn the_log_records_each_device_in_a_file_of_its_process() {
    for world in worlds(LAPTOP) {
        world.policy("log = 'debug'\nlog_file = '~/logs-%p'");
        for (engine, expected) in [
            ("any", "RTX 3060 Laptop GPU, PCI address 0000:01:00.0"),
            ("Monado", "RTX 3060"),
        ] {
            let job = json!({ "api": 3, "engine": engine, "requests": [{}, {}] }).to_string();
            let mut program = world
                .command(headless())
                .arg(job)
                .stdout(std::process::Stdio::null())
                .spawn()
                .unwrap();
            assert!(program.wait().unwrap().success());
            let log = world.read(&format!("home/logs-{}", program.id()));
            let made = format!(
                "Z: process {} (headless) made a device on NVIDIA GeForce {expected}",
                program.id()
            );
            assert_eq!(log.matches(&made).count(), 2, "{log}");
            assert!(
                log.contains(&format!("this program's engine: \"{engine}\""))
                    && !log.contains("Some("),
                "{log}"
            );
        }
    }
}
