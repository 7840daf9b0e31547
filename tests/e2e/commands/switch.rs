//! `run --use` and `env`: one choice for Vulkan, OpenGL and the compute runtimes.

use crate::world::machines::{cuda_name, rocm_node, steering};
use crate::world::rendering::*;
use crate::world::*;

const OFFLOAD: &str = "__GLX_VENDOR_LIBRARY_NAME=nvidia __NV_PRIME_RENDER_OFFLOAD=1";

/// What desktops and launchers leave behind.
const LAUNCHERS: [&str; 6] = [
    "",
    "DRI_PRIME=1!",
    "__NV_PRIME_RENDER_OFFLOAD=1 __GLX_VENDOR_LIBRARY_NAME=nvidia __VK_LAYER_NV_optimus=NVIDIA_only",
    "DRI_PRIME=pci-0000_00_00_0 VK_LOADER_DRIVERS_SELECT=*intel*",
    "DXVK_FILTER_DEVICE_UUID=00 VKD3D_VULKAN_DEVICE=3 MESA_VK_DEVICE_SELECT=1002:1 __NV_PRIME_RENDER_OFFLOAD_PROVIDER=NVIDIA-G0",
    "LIBGL_ALWAYS_SOFTWARE=1 VK_ICD_FILENAMES=/another/vendor.json",
];

struct Case {
    gpus: &'static [&'static str],
    screen: Option<u8>,
    choice: &'static str,
    /// In the order of their names, with `#N` for the UUID of the GPU on bus N.
    variables: &'static str,
    vulkan: &'static str,
    warning: Option<&'static str>,
}

const fn case(
    gpus: &'static [&'static str],
    screen: Option<u8>,
    choice: &'static str,
    variables: &'static str,
    vulkan: &'static str,
) -> Case {
    Case {
        gpus,
        screen,
        choice,
        variables,
        vulkan,
        warning: None,
    }
}

const RADEONS: &[&str] = &["780m@5", "rx7900@3"];
const NODE: &[&str] = &["a100@1", "a100@2", "a100@3", "a100@4"];

#[rustfmt::skip]
const CASES: [Case; 10] = [
    case(LAPTOP, Some(0), "nvidia", "CUDA_VISIBLE_DEVICES=#1 OFFLOAD", "rtx3060@1"),
    case(LAPTOP, Some(0), "1", "DRI_PRIME=pci-0000_00_00_0 ZE_AFFINITY_MASK=0", "iris@0"),
    case(&["iris@0", "nvk3060@1"], Some(0), "discrete", "DRI_PRIME=pci-0000_01_00_0", "nvk3060@1"),
    case(RADEONS, Some(5), "7900", "DRI_PRIME=pci-0000_03_00_0 ROCR_VISIBLE_DEVICES=GPU-0000000000000abc", "rx7900@3"),
    case(RADEONS, Some(5), "igpu,dgpu", "DRI_PRIME=pci-0000_05_00_0 ROCR_VISIBLE_DEVICES=0,GPU-0000000000000abc", "780m@5 rx7900@3"),
    case(LAPTOP, Some(1), "nvidia", "CUDA_VISIBLE_DEVICES=#1", "rtx3060@1"),
    Case { warning: Some("neither GLX nor EGL"),
        ..case(LAPTOP, Some(1), "intel", "DRI_PRIME=pci-0000_00_00_0 ZE_AFFINITY_MASK=0", "iris@0") },
    Case { warning: Some("second NVIDIA card"),
        ..case(NODE, None, "2,0", "CUDA_VISIBLE_DEVICES=#3,#1", "a100@3 a100@1") },
    // HIP would read CUDA's variable, and lose the AMD GPUs.
    case(&["780m@5", "rx7900@3", "rtx3060@1"], Some(5), "nvidia", "CUDA_VISIBLE_DEVICES=#1 HIP_VISIBLE_DEVICES=0,1 OFFLOAD", "rtx3060@1"),
    case(&["llvmpipe"], None, "llvmpipe", "LIBGL_ALWAYS_SOFTWARE=1 __EGL_VENDOR_LIBRARY_FILENAMES=/usr/share/glvnd/egl_vendor.d/50_mesa.json __GLX_VENDOR_LIBRARY_NAME=mesa", "llvmpipe"),
];

/// Starts a program in both ways. It prints its environment, and then its devices.
fn start_both_ways(world: &World, inherited: &str, choice: &str) -> [Outcome; 2] {
    let variables: Vec<&str> = inherited.split_whitespace().collect();
    let program = format!("env; {} '{}'", headless().display(), json!({ "api": 3 }));
    let evaluated =
        format!("changes=$({VKPICK} env \"$0\") && eval \"$changes\" && {{ {program}; }}");
    [
        world.run(
            &variables,
            VKPICK,
            &["run", "--use", choice, "--", "sh", "-c", &program],
        ),
        world.run(&variables, "sh", &["-c", &evaluated, choice]),
    ]
}

#[test]
fn each_machine_gets_its_variables_whatever_a_launcher_left() {
    for case in CASES.iter().filter(|_| has_namespaces()) {
        let mut expected = case.variables.replace("OFFLOAD", OFFLOAD);
        for bus in 1..5 {
            expected = expected.replace(&format!("#{bus}"), &cuda_name(bus));
        }
        for mut world in worlds(case.gpus) {
            world.replace("/sys").replace("/dev");
            rocm_node(&world, 1, 5, 0);
            rocm_node(&world, 2, 3, 0xabc);
            if !case.gpus.contains(&"rx7900@3") {
                std::fs::remove_dir_all(world.path("root/sys/class/kfd")).unwrap();
            }
            if let Some(bus) = case.screen {
                world.screen_on(bus);
            }
            // Without a display, nobody is told what OpenGL will do.
            assert_eq!(world.vkpick(&["env", case.choice]).messages(), [""; 0]);
            world.set("DISPLAY", ":99");
            for launcher in LAUNCHERS {
                for outcome in start_both_ways(&world, launcher, case.choice) {
                    assert_eq!(
                        steering(&outcome),
                        expected,
                        "{} under {launcher}",
                        case.choice
                    );
                    assert_eq!(outcome.devices().join(" "), case.vulkan);
                    match case.warning {
                        Some(warning) => outcome.said_once(&[warning]),
                        None => assert_eq!(outcome.messages(), [""; 0]),
                    }
                }
            }
        }
    }
}

#[test]
fn an_allocation_is_narrowed_but_never_widened() {
    let world = World::with(Stack::System, NODE);
    for (given, choice, stays) in [
        ("2,3", "3", false),
        ("2,3", "1", true),
        ("3", "a100", false),
        ("", "0", true),
        ("MIG-a1a1", "0", true),
    ] {
        for outcome in start_both_ways(&world, &format!("CUDA_VISIBLE_DEVICES={given}"), choice) {
            let expected = if stays {
                given.to_owned()
            } else {
                cuda_name(4)
            };
            outcome.printed(&[&format!("CUDA_VISIBLE_DEVICES={expected}\n")]);
            assert_eq!(
                outcome.stderr.contains("stays as it is"),
                stays,
                "{given} {choice}"
            );
        }
    }
}

#[test]
fn a_containers_driver_file_stays_while_it_has_the_gpu() {
    let world = World::with(Stack::System, &["iris@0"]);
    world.driver("card", "device = [{ model = 'rtx3060', bus = 1 }]");
    let files = format!(
        "VK_DRIVER_FILES={}",
        world.text_path(&format!("{DRIVERS}/card.json"))
    );
    for (choice, stays) in [("nvidia", true), ("intel", false)] {
        for outcome in start_both_ways(&world, &files, choice) {
            assert_eq!(outcome.ok().stdout.contains(&files), stays);
        }
    }
}

#[test]
fn nvidias_card_is_found_although_egl_was_left_to_mesa() {
    let world = World::with(Stack::System, &["iris@0"]);
    world.driver(
        "card",
        "egl_vendor = 'nvidia'\ndevice = [{ model = 'rtx3060', bus = 1 }]",
    );
    let vendors = "__EGL_VENDOR_LIBRARY_FILENAMES=/container/50_mesa.json";
    for (choice, first, stays) in [
        ("nvidia", "rtx3060@1", false),
        ("0", "rtx3060@1", false),
        ("intel", "iris@0", true),
    ] {
        for outcome in start_both_ways(&world, vendors, choice) {
            assert_eq!(outcome.devices()[0], first, "{choice}");
            assert_eq!(outcome.stdout.contains(vendors), stays, "{choice}");
        }
    }
}

#[test]
fn no_match_starts_nothing() {
    let world = World::with(Stack::System, LAPTOP);
    for (policy, choice, told) in [
        ("", "amd", "matches no device"),
        ("", "nvidai", "did you mean"),
        ("", "7", "no position"),
        ("deny = 'nvidia'", "nvidia", "matches deny"),
    ] {
        for outcome in start_both_ways(world.policy(policy), "", choice) {
            outcome.said_once(&[told]);
            assert_eq!((outcome.code, &*outcome.stdout), (Some(1), ""));
        }
    }
    let [without_gpus, _] = start_both_ways(&World::bare(Stack::System), "", "0");
    without_gpus.said_once(&["was not started"]);
}

#[test]
fn env_has_three_formats_and_names_the_gpu_by_what_lasts() {
    let world = World::bare(Stack::System);
    let env = |arguments: &[&str]| {
        world
            .run(&["DRI_PRIME=1"], VKPICK, &[&["env"], arguments].concat())
            .ok()
    };
    world.gpus(&["iris@0", r#"rtx3060@1, name = "a$(b) 'c' \"d\"""#]);
    let printed: Value = serde_json::from_str(&env(&["0", "--format", "json"]).stdout).unwrap();
    assert_eq!(
        (&printed["set"]["VKPICK_PREFER"], &printed["unset"]),
        (&json!("10de:2520"), &json!(["DRI_PRIME"]))
    );
    assert!(printed["set"].get("VKPICK_FLAGS").is_none());

    let plain = env(&["\"d\"", "--format", "plain"]);
    plain.printed(&["VKPICK_PREFER=10de:2520\n", "VKPICK_PIN=1\n"]);
    plain.said(&["DRI_PRIME must be unset"]);
    plain.said(&["not installed"]);
    env(&["'c'", "--format", "powershell"]).printed(&[
        "$env:VKPICK_PREFER = '[\"''c''\"]'",
        "$env:DRI_PRIME = $null",
    ]);

    world.vkpick(&["install", "--opt-in"]).ok();
    for outcome in start_both_ways(&world, "", "a$(b) 'c'") {
        assert_eq!(outcome.devices()[0], "rtx3060@1");
        outcome.printed(&["VKPICK_PREFER=[\"a$(b) 'c'\"]", "VKPICK_ENABLE=1"]);
    }
}

#[test]
fn only_use_sets_other_apis_variables_and_it_needs_no_install() {
    let world = World::bare(Stack::System);
    let preferred = world
        .gpus(LAPTOP)
        .vkpick(&["run", "--prefer", "nvidia", "--", "env"]);
    assert_eq!(steering(&preferred), "");
    let zink = json!({ "api": 3, "engine": "mesa zink" });
    assert_eq!(
        world.launch(&[], &["--use", "intel"], zink).devices(),
        ["iris@0"]
    );
    world.vkpick(&["install"]).ok();
    world
        .vkpick(&["use", "1"])
        .printed(&["for OpenGL", "`vkpick run -- PROGRAM`"]);
}

#[test]
fn opengl_goes_to_software_under_a_launchers_nvidia_variables() {
    if !has("/usr/bin/glxinfo") || !has("/usr/bin/eglinfo") || !has(XVFB) {
        return;
    }
    let world = World::with(Stack::System, LAPTOP);
    let screen = format!("DISPLAY={}", display());
    let mut variables: Vec<&str> = LAUNCHERS[2].split(' ').collect();
    variables.extend([
        &screen,
        "__EGL_VENDOR_LIBRARY_FILENAMES=/usr/share/glvnd/egl_vendor.d/10_nvidia.json",
    ]);
    assert!(
        !world
            .lavapipe()
            .run(&variables, "eglinfo", &[])
            .stdout
            .contains("Mesa")
    );
    for (program, told) in [
        ("glxinfo", "OpenGL renderer string: llvmpipe"),
        ("eglinfo", "EGL driver name: swrast"),
    ] {
        world
            .run(
                &variables,
                VKPICK,
                &["run", "--use", "llvmpipe", "--", program],
            )
            .printed(&[told]);
    }
}

#[test]
fn zink_lands_on_either_gpu() {
    for world in stacks()
        .filter(|stack| ZINK.is_installed(*stack))
        .map(World::rendering_laptop)
    {
        for (choice, gpu) in [("intel", Gpu::Intel), ("nvidia", Gpu::Nvidia)] {
            world
                .land_with_flags(&ZINK, &["DRI_PRIME=1"], &["--use", choice])
                .is_on(gpu);
        }
    }
}
