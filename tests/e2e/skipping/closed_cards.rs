//! Drivers that load, but do not open a card which the program will not see.

use crate::world::new_mesa::{among_new_mesa, has_new_mesa};
use crate::world::skipping::Laptop;
use crate::world::*;

const SKIPPING: &str = "prefer = 'integrated'\ninsist = true\nskip_drivers = true\n";
const GAME: &str = "[[app]]\nmatch.name = 'game'\nprefer = 'discrete'\nshow_preferred = 'only'\n";
const UNFILTERED: &str = "VKPICK_SKIP_DRIVERS=0";

fn installed(laptop: Laptop, stack: Stack) -> World {
    let world = laptop.on(stack);
    world.policy(format!("{SKIPPING}{GAME}"));
    world.vkpick(&["install"]).ok();
    world
}

fn laptops(laptop: Laptop) -> impl Iterator<Item = World> {
    let stacks = stacks().filter(|_| has_namespaces());
    stacks.map(move |stack| installed(laptop, stack))
}

/// Whether the job opens the card, after checking that it is told the same as without the key.
#[track_caller]
fn wakes(world: &World, variables: &[&str], job: Value) -> bool {
    let (outcome, is_awake) = world.wakes_card(|| world.job(variables, job.clone()));
    let unfiltered = world.job(&[variables, &[UNFILTERED]].concat(), job.clone());
    assert_eq!(
        outcome.reports(),
        unfiltered.reports(),
        "{variables:?} {job}"
    );
    is_awake
}

#[test]
fn only_a_program_that_gets_the_card_opens_it() {
    for world in [Laptop::AmdAndAmd, Laptop::IntelAndAmd]
        .into_iter()
        .flat_map(laptops)
    {
        assert!(wakes(&world, &[UNFILTERED], json!({})));
        // No query comes first, and the game is known only by its name.
        for (job, is_awake) in [
            (json!({}), false),
            (
                json!({ "api": 3, "thorough": true, "requests": [{}] }),
                false,
            ),
            (json!({ "api": 1, "query": "layers" }), false),
            (json!({ "api": 3, "engine": "GTK" }), false),
            (json!({ "api": 3, "name": "game" }), true),
            (json!({ "api": 3, "engine": "wlroots" }), true),
        ] {
            assert_eq!(wakes(&world, &[], job.clone()), is_awake, "{job}");
        }
        for launcher in ["DRI_PRIME=1", "DXVK_FILTER_DEVICE_NAME=7900"] {
            assert!(wakes(
                &world,
                &[launcher],
                json!({ "api": 3, "engine": "DXVK" })
            ));
        }
    }
}

#[test]
fn intels_driver_leaves_the_card_closed_beside_a_driver_that_is_left_out() {
    for world in laptops(Laptop::IntelAndAmd) {
        world.policy(SKIPPING);
        let job = json!({ "query": "layers" });
        assert!(!wakes(&world, &[], job.clone()));
        assert!(!wakes(&world, &["VK_LOADER_DRIVERS_SELECT=*intel*"], job));

        let flags = ["--only", "integrated", "--skip-drivers"];
        let launch = || world.policy("").launch(&[], &flags, json!({})).devices();
        assert_eq!(world.wakes_card(launch), (vec!["iris@0".into()], false));
    }
}

#[test]
fn in_any_doubt_the_card_is_opened() {
    for world in laptops(Laptop::AmdAndAmd) {
        // A number would mean another GPU.
        world.policy("skip_drivers = true\nonly = 1");
        assert!(wakes(&world, &[], json!({})));
        world.policy(SKIPPING);
        assert!(wakes(world.connector(1, "enabled"), &[], json!({})));
        assert!(!wakes(world.connector(1, "disabled"), &[], json!({})));
        // After an update, the first program refreshes the inventory.
        world.mesa_like("radeon", &["780m@0", "rx7900@1"]);
        assert!(wakes(&world, &[], json!({})));
        assert!(!wakes(&world, &[], json!({})));
        world.loader_settings(&[LAYER]);
        assert!(wakes(&world, &[], json!({})));
    }
}

#[test]
fn a_program_that_lacks_the_other_driver_gets_the_card() {
    for world in laptops(Laptop::IntelAndAmd) {
        let [drivers, usual] = ["drivers", "lib"].map(|directory| world.text_path(directory));
        let with_path = format!("LD_LIBRARY_PATH={drivers}:{usual}");
        world.driver_manifest("intel", "libvulkan_intel.so");
        world.vkpick_with(&[&with_path], &["list"]).ok();
        assert!(!wakes(&world, &[&with_path], json!({})));
        // It finds the system's library of that name, which has no device here.
        assert_eq!(world.sees(&[]), ["rx7900@1"]);
        assert_eq!(
            world.sees(&["VK_LOADER_DRIVERS_SELECT=radeon*"]),
            ["rx7900@1"]
        );
    }
}

#[test]
fn so_does_one_that_leaves_it_out_once_it_is_loaded() {
    for world in laptops(Laptop::IntelAndAmd) {
        for variable in [
            ["VK_LOADER_DRIVERS_SELECT", "radeon*"],
            ["VK_LOADER_VENDOR_ID_FILTER", "0x1002"],
        ] {
            let job = json!({ "query": "extensions", "sets_later": [variable] });
            assert!(wakes(&world, &[], job));
        }
    }
}

#[test]
fn a_driver_that_may_have_found_a_gpu_since_is_a_doubt() {
    for mut world in laptops(Laptop::AmdAndAmd) {
        world.drm_gpu(2, ["10de", "2520"]).gpus(&[]);
        world.policy("prefer = ['nvidia', 'integrated']\ninsist = true\nskip_drivers = true");
        world.vkpick(&["list"]).ok();
        let found = format!("device = {}", fixture_list(&["rtx3060@2"]));
        assert!(wakes(
            world.write("drivers/libsim.so.toml", found),
            &[],
            json!({})
        ));
    }
}

#[test]
fn use_says_what_keeps_the_card_asleep() {
    for laptop in Laptop::ALL.into_iter().filter(|_| has_namespaces()) {
        let world = laptop.on(Stack::System);
        world.vkpick(&["install"]).ok();
        let told = match laptop {
            Laptop::AmdAndAmd => "No Vulkan driver opens AMD Radeon",
            _ => "now stay unloaded",
        };
        let answer = world.vkpick(&["use", "integrated", "--skip-drivers"]).ok();
        answer.printed(&[told]);
        assert!(!answer.stdout.contains("warning"), "{}", answer.stdout);
        // Only NVIDIA's driver wakes its card by being loaded.
        world.vkpick(&["use", "discrete", "--engine", "DXVK"]).ok();
        let is_awake = wakes(&world, &[], json!({ "query": "layers" }));
        assert_eq!(is_awake, laptop == Laptop::IntelAndNvidia);
        let listing = world.vkpick(&["list", "-v"]).ok();
        assert_eq!(listing.stdout.contains("No Vulkan driver opens"), !is_awake);
        world
            .vkpick(&["use", "integrated", "--steam", "7", "--skip-drivers"])
            .printed(&["does not hold in Steam's container"]);
    }
}

#[test]
fn a_program_that_is_left_with_no_device_hears_of_the_card() {
    for world in laptops(Laptop::AmdAndAmd) {
        let card_alone = format!("device = {}", fixture_list(&["rx7900@1"]));
        world.write("drivers/libvulkan_radeon.so.sim.toml", card_alone);
        let outcome = world.job(&[], json!({}));
        outcome.said_once(&["no Vulkan device", "left closed", UNFILTERED]);
    }
}

#[test]
fn a_library_that_stands_in_for_libdrm_is_not_passed_by() {
    for world in laptops(Laptop::AmdAndAmd) {
        world.write("lib/no-gpus.so", c_library("no_gpus.c", &[]));
        let outcome = world.job(&["LD_PRELOAD=no-gpus.so"], json!({}));
        assert_ne!(outcome.result(), 0);
    }
}

#[test]
fn it_holds_through_threads_instances_forks_and_reloads() {
    for world in laptops(Laptop::AmdAndAmd) {
        for binding in ["-Wl,-z,now", "-Wl,-z,lazy"] {
            world.mesa_like_linked("radeon", &["780m@0", "rx7900@1"], binding);
            world.vkpick(&["list"]).ok();
            for scenario in [
                json!({ "repeat": 20 }),
                json!("unload_then_exit_thread"),
                json!("fork"),
                json!("destroy_at_exit"),
            ] {
                let job = json!({ "api": 1, "scenario": scenario });
                assert!(!wakes(&world, &[], job), "{scenario} {binding}");
            }
            // Each thread asserts that every instance of its own gets the same list.
            for (other, list, is_awake) in [("tool", "780m@0", false), ("game", "rx7900@1", true)] {
                let names = ["editor", other].repeat(8);
                let job = json!({ "api": 1, "scenario": { "threads": [names, 20] } });
                let (outcome, has_woken) = world.wakes_card(|| world.job(&[], job));
                let lists = json!([["780m@0"], [list]].repeat(8));
                assert_eq!((&outcome.report()["lists"], has_woken), (&lists, is_awake));
            }
        }
    }
}

#[test]
fn valgrind_finds_nothing() {
    for world in laptops(Laptop::AmdAndAmd).filter(|_| has("/usr/bin/valgrind")) {
        for scenario in [
            json!("unload_then_exit_thread"),
            json!({ "threads": [["a", "b"], 2] }),
        ] {
            let job = json!({ "api": 1, "scenario": scenario });
            assert!(!world.wakes_card(|| world.valgrind(&[], job)).1);
        }
    }
}

#[test]
fn with_and_without_the_filter_every_program_gets_the_same_list() {
    const KEYS: [&[&str]; 7] = [
        &[
            "prefer = 'integrated'",
            "prefer = 1",
            "prefer = '7900'",
            "prefer = 'software'",
        ],
        &[
            "insist = true",
            "show_preferred = 'only'",
            "limit = 1",
            "limit = 2",
        ],
        &["order = 'keep'", "order = 'power'"],
        &[
            "deny = '7900'",
            "only = ['780m', 'rx 580']",
            "only = 2",
            "avoid = 'discrete'",
        ],
        &["pin = true"],
        &["spread = true"],
        &["[[app]]\nmatch.engine = 'DXVK'\nprefer = 'discrete'"],
    ];
    const VARIABLES: [&str; 6] = [
        "DRI_PRIME=1",
        "DRI_PRIME=2",
        "DRI_PRIME=1!",
        "MESA_VK_DEVICE_SELECT=1002:744c",
        "ROCR_VISIBLE_DEVICES=1",
        "LOCAL_RANK=1",
    ];
    for mut world in laptops(Laptop::AmdAndAmd) {
        world.drm_gpu(2, ["1002", "67df"]);
        world.mesa_like("radeon", &["780m@0", "rx7900@1", "rx580@2"]);
        world.gpus(&["llvmpipe"]).vkpick(&["list"]).ok();
        let mut asleep = 0;
        for seed in 0..120 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut policy = vec!["skip_drivers = true"];
            for lines in KEYS {
                policy.extend(lines.get(rng.usize(..=lines.len())));
            }
            let variables = Vec::from_iter(VARIABLES.get(rng.usize(..12)).copied());
            let engine = rng.choice(["", "DXVK", "GTK", "wgpu-hal", "mesa zink"]);
            let job = json!({ "api": rng.u8(..4), "engine": engine, "thorough": true });
            asleep += usize::from(!wakes(world.policy(policy.join("\n")), &variables, job));
        }
        assert!(asleep > 20, "{asleep}");
    }
}

/// Runs a command among the libraries of Mesa 26.1, and gives the render nodes that it opened too.
fn with_new_mesa(world: &World, variables: &[&str], command: &[&str]) -> (Outcome, Vec<u8>) {
    let trace = world.text_path("trace");
    let mut strace = world.command("strace");
    strace.args(["-f", "-e", "trace=open,openat", "-o", &trace, "unshare"]);
    strace.args(among_new_mesa(variables, command));
    let outcome = Outcome::from(strace.output().unwrap());
    let trace = world.read("trace");
    let is_opened = |node: &u8| trace.contains(&format!("\"/dev/dri/renderD{node}\""));
    (outcome.ok(), (128..131).filter(is_opened).collect())
}

fn can_trace_new_mesa() -> bool {
    has_new_mesa() && has("/usr/bin/strace")
}

#[test]
fn real_radv_and_anv_open_no_hidden_node() {
    for library in ["libvulkan_radeon.so", "libvulkan_intel.so"]
        .iter()
        .filter(|_| can_trace_new_mesa())
    {
        // They make no device on a stand-in, so a driver that opens nothing gives the two.
        let world = installed(Laptop::AmdAndAmd, Stack::System);
        world.vacate(&format!("{DRIVERS}/radeon.json"));
        world
            .gpus(&["780m@0", "rx7900@1"])
            .driver_manifest("real", library);
        with_new_mesa(&world, &[], &[VKPICK, "list"]);
        let program = headless().display().to_string();
        for (variable, nodes) in [(UNFILTERED, &[128, 129][..]), (NO_VARIABLE, &[128])] {
            let (outcome, opened) = with_new_mesa(&world, &[variable], &[&program]);
            assert_eq!(
                (outcome.devices(), &opened[..]),
                (vec!["780m@0".into()], nodes),
                "{library}"
            );
        }
    }
}

#[test]
fn real_radv_makes_a_device_under_the_filter() {
    if !can_trace_new_mesa() {
        return;
    }
    let world = World::with(Stack::System, &["iris@0", "rtx3060@1"]);
    world.driver_manifest("radeon", "libvulkan_radeon.so");
    let shim = [
        "LD_PRELOAD=libamdgpu_noop_drm_shim.so",
        "AMDGPU_GPU_ID=navi21",
        "VKPICK_LOG=info",
    ];
    with_new_mesa(&world, &shim, &[VKPICK, "list"]);
    let (program, job) = (
        headless().display().to_string(),
        json!({ "api": 3, "requests": [{}] }),
    );
    let start = |policy: &str| {
        world.policy(format!("skip_drivers = true\n{policy}"));
        with_new_mesa(&world, &shim, &[&program, &job.to_string()]).0
    };
    let on_radv = start("only = 'radv'");
    on_radv.said(&["do not open", "01:00.0"]);
    assert!(on_radv.devices()[0].contains("NAVI21"));
    assert_eq!(on_radv.result(), 0);

    let on_intel = start("only = 'intel'");
    on_intel.said(&["do not open", "04:00.0"]);
    assert!(!on_intel.stderr.contains("NAVI21"));
}

#[test]
fn a_flatpak_opens_the_card_once_and_then_knows_its_drivers() {
    for world in Laptop::ALL.into_iter().flat_map(laptops) {
        world.policy(SKIPPING).driver("other", "device = []");
        let cache = format!(
            "XDG_CACHE_HOME={}",
            world.write("app/.keep", "").text_path("app")
        );
        let sandbox = ["container=flatpak", &cache];
        let job = json!({ "api": 3, "query": "extensions" });
        // What a launcher has cut short is not remembered.
        world.job(
            &[&sandbox[..], &["VK_LOADER_DRIVERS_SELECT=*intel*"]].concat(),
            job.clone(),
        );
        assert_eq!(world.files("app"), [".keep"]);
        assert!(wakes(&world, &sandbox, job.clone()));
        assert!(!wakes(&world, &sandbox, job.clone()));
        assert!(wakes(
            &world,
            &[&sandbox[..], &["DRI_PRIME=1"]].concat(),
            job.clone()
        ));

        world.driver("of_a_new_runtime", "device = []");
        assert!(wakes(&world, &sandbox, job.clone()));
        assert!(!wakes(&world, &sandbox, job.clone()));
        // Nothing shows which library gives this one.
        world.gpus(&["mali"]);
        for _ in 0..2 {
            assert!(wakes(&world, &sandbox, job.clone()));
        }
    }
}
