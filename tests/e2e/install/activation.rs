//! Every way of turning the layer on and off.

use crate::world::*;

const BY_NAME: &str = "VK_INSTANCE_LAYERS=VK_LAYER_VKPICK_select";

fn desktops() -> impl Iterator<Item = World> {
    stacks()
        .map(World::bare)
        .inspect(|world| assert_eq!(world.gpus(DESKTOP).sees(&[]), DESKTOP_UNFILTERED))
}

fn job() -> Value {
    json!({ "api": 3, "requests": [{}] })
}

/// Hiding and features hold in every arrangement. Order holds unless Mesa's layer is above, which gets a warning.
#[track_caller]
fn assert_hides_and_enables(world: &World, outcome: &Outcome) {
    assert!(
        strings(&world.events("device").pop().unwrap()["features"]).contains(&"shaderInt8".into())
    );
    let mut seen = outcome.devices();
    if !outcome.stderr.is_empty() {
        outcome.said_once(&["NODEVICE_SELECT=1", "vkpick run"]);
        seen.sort_by_key(|label| DESKTOP_FILTERED.iter().position(|known| known == label));
    }
    assert_eq!(seen, DESKTOP_FILTERED);
}

/// Mesa's layer would move the Iris to the front, if it had the last word.
#[track_caller]
fn assert_on_and_above_mesa(world: &World, run: impl Fn(&[&str]) -> Outcome) {
    let outcome = run(&["MESA_VK_DEVICE_SELECT=8086:46a6", "VKPICK_PREFER="]);
    assert_eq!(outcome.stderr, "");
    assert_hides_and_enables(world, &outcome);
}

#[track_caller]
fn assert_off(world: &World, outcome: Outcome) {
    assert_eq!(outcome.devices(), DESKTOP_UNFILTERED);
    assert_eq!(world.events("device").pop().unwrap()["features"], json!([]));
}

#[track_caller]
fn assert_disable_wins(world: &World, variables: &[&str]) {
    for disable in ["VKPICK_DISABLE=1", "VKPICK_DISABLE=0", "VKPICK_DISABLE="] {
        assert_off(world, world.job(&[variables, &[disable]].concat(), job()));
    }
}

#[test]
fn run_needs_no_install() {
    for world in desktops() {
        assert_on_and_above_mesa(&world, |variables| world.launch(variables, &[], job()));
        assert_off(&world, world.launch(&["VKPICK_DISABLE=1"], &[], job()));
        assert_off(&world, world.job(&[], job()));
    }
}

#[test]
fn run_holds_whatever_the_loaders_variables_say() {
    for world in desktops() {
        let replaced = format!("VK_IMPLICIT_LAYER_PATH={}", world.text_path(LOWER_LAYERS));
        for extra in [BY_NAME, "VK_LOADER_LAYERS_DISABLE=~implicit~", &replaced] {
            assert_on_and_above_mesa(&world, |variables| {
                world.launch(&[variables, &[extra]].concat(), &[], job())
            });
        }
    }
}

#[test]
fn run_beside_another_build_uses_its_own_layer() {
    for world in desktops() {
        for install in [&["install"][..], &["install", "--opt-in"]] {
            world.vkpick(install).ok();
            assert_on_and_above_mesa(&world, |variables| world.launch(variables, &[], job()));
            let library = std::fs::read(world.path(INSTALLED_LAYER)).unwrap();
            world.write(INSTALLED_LAYER, [library, vec![0]].concat());
            assert_on_and_above_mesa(&world, |variables| world.launch(variables, &[], job()));
            let loaded = world.launch(&["LD_DEBUG=files"], &[], job()).stderr;
            let is_run =
                |line: &&str| line.contains("calling init:") && line.ends_with("libvkpick.so");
            let copies: Vec<&str> = loaded.lines().filter(is_run).collect();
            assert!(
                copies.len() == 1 && copies[0].contains("/.cache/vkpick/"),
                "{copies:?}"
            );
        }
    }
}

#[test]
fn a_user_install_serves_every_program_until_it_is_removed_llp_9_20() {
    for world in desktops() {
        world.vkpick(&["install"]).ok();
        assert_on_and_above_mesa(&world, |variables| world.job(variables, job()));
        assert_disable_wins(&world, &[]);
        world.vkpick(&["uninstall"]).ok();
        assert_off(&world, world.job(&[], job()));
    }
}

#[test]
fn a_system_install_comes_before_mesa_and_reads_etc() {
    for mut world in desktops().filter(|_| has_namespaces()) {
        world
            .replace("/etc")
            .replace("/usr/local/lib")
            .vkpick(&["install", "--system"])
            .ok();
        assert!(
            world
                .path("root/etc/vulkan/implicit_layer.d/VkLayer_vkpick_64.json")
                .exists()
        );
        assert_on_and_above_mesa(&world, |variables| world.job(variables, job()));
        assert_hides_and_enables(&world, &world.job(&[BY_NAME], job()));
        assert_disable_wins(&world, &[]);

        world
            .write(
                "root/etc/vkpick/policy.toml",
                "deny = 'intel'\nprefer = '3060'",
            )
            .policy("prefer = []");
        assert_eq!(world.sees(&[]), ["rtx4090@2", "rtx3060@1"]);
        assert_eq!(
            world
                .write("other.toml", "")
                .sees(&[&format!("VKPICK_CONFIG={}", world.text_path("other.toml"))]),
            DESKTOP_FILTERED
        );

        world.vkpick(&["uninstall", "--system"]).ok();
        assert_off(&world, world.job(&[], job()));
        assert_eq!(world.files("root/usr"), [""; 0]);
    }
}

#[test]
fn an_opt_in_install_waits_for_exactly_1() {
    for world in desktops() {
        world.vkpick(&["install", "--opt-in"]).ok();
        assert_off(&world, world.job(&[], job()));
        assert_off(&world, world.job(&["VKPICK_ENABLE=true"], job()));
        assert_on_and_above_mesa(&world, |variables| {
            world.job(&[variables, &["VKPICK_ENABLE=1"]].concat(), job())
        });
        assert_disable_wins(&world, &["VKPICK_ENABLE=1"]);
    }
}

#[test]
fn naming_the_layer_works_after_any_install() {
    for world in desktops() {
        for install in [&["install"][..], &["install", "--opt-in"]] {
            world.vkpick(install).ok();
            for place in [Mesa::Above, Mesa::Below, Mesa::Absent] {
                assert_hides_and_enables(&world, &world.mesa(place).job(&[BY_NAME], job()));
                assert_disable_wins(&world, &[BY_NAME]);
                let named = json!({ "api": 3, "requests": [{}], "layers": [LAYER] });
                assert_hides_and_enables(&world, &world.job(&[], named.clone()));
                assert_off(&world, world.job(&["VKPICK_DISABLE=1"], named));
            }
        }
    }
}

#[test]
fn layer_json_works_from_a_built_checkout_llp_3_to_6() {
    for world in desktops() {
        world.write("checkout/layer.json", include_str!("../../../layer.json"));
        world.link(plain_library(), "checkout/target/release/libvkpick.so");
        let checkout = format!("VK_ADD_LAYER_PATH={}", world.text_path("checkout"));
        let below_mesa = world.job(&[BY_NAME, &checkout], job());
        below_mesa.said_once(&["NODEVICE_SELECT=1", "vkpick run"]);
        assert_hides_and_enables(&world, &below_mesa);
        assert_on_and_above_mesa(&world, |variables| {
            world.job(
                &[variables, &[BY_NAME, &checkout, "NODEVICE_SELECT=1"]].concat(),
                job(),
            )
        });
        assert_eq!(
            world
                .job(&[BY_NAME, &checkout, "VKPICK_LIMIT=1"], job())
                .stderr,
            ""
        );
        assert_disable_wins(&world, &[BY_NAME, &checkout]);
    }
}

#[test]
fn a_missing_library_fails_open() {
    for world in worlds(DESKTOP) {
        world.vacate(INSTALLED_LAYER);
        assert_off(&world, world.job(&[], job()));
    }
}

#[test]
fn run_beside_a_current_install_draws_no_warning_from_the_loader() {
    for world in worlds(DESKTOP) {
        let flags = ["--only", "intel"];
        for install in [&["install"][..], &["install", "--opt-in"]] {
            world.vkpick(install).ok();
            let outcome = world.launch(&["VK_LOADER_DEBUG=warn"], &flags, json!({}));
            assert_eq!(outcome.devices(), ["iris@0"]);
            assert!(!outcome.stderr.contains(LAYER), "{}", outcome.stderr);
        }
        let program = headless().display().to_string();
        let in_another_home = [
            "run",
            "--only",
            "intel",
            "--",
            "env",
            "HOME=/none",
            &program,
        ];
        assert_eq!(world.vkpick(&in_another_home).devices(), ["iris@0"]);

        world.write(INSTALLED_LAYER, "damaged");
        assert_eq!(world.launch(&[], &flags, json!({})).devices(), ["iris@0"]);
    }
}
