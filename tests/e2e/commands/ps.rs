//! `vkpick ps` and `vkpick use --pid`, on programs that are running.

use std::fs;
use std::process::Command;

use crate::world::running::*;
use crate::world::*;

#[test]
fn a_program_that_takes_the_second_device_has_passed_over_the_first() {
    for world in worlds(LAPTOP) {
        let steps = json!([{ "instance": { "api": 3, "engine": "DXVK" } }, { "device": 1 }]);
        let program = Held::start(&world, &[], steps);
        assert_eq!(program.reported("used"), "iris@0");
        let why = format!("the program passed over the first device, {RTX}");
        assert_eq!(
            program.rows(&world),
            [["headless", "DXVK", &iris_cell(), &why]]
        );
        let table = world.vkpick(&["ps"]).ok().stdout;
        let header: Vec<&str> = table.split_whitespace().take(5).collect();
        assert_eq!(header, ["PID", "PROGRAM", "ENGINE", "GPU", "WHY"]);
    }
}

#[test]
fn twins_are_told_apart_even_in_a_vulkan_1_0_program() {
    for world in worlds(&["a100@1", "a100@2"]) {
        let steps = json!([{ "instance": {} }, { "device": 1 }, "hold", { "device": 0 }]);
        let mut program = Held::start(&world, &[], steps);
        assert_eq!(program.reported("used"), "a100@2");
        assert_eq!(program.row(&world)[0], "NVIDIA A100-SXM4-40GB (02:00.0)");
        assert_eq!(each(&program.json(&world), "used"), json!([false, true]));

        program.resume();
        assert_eq!(program.rows(&world).len(), 2);
        assert_eq!(
            each(&program.json(&world), "pci"),
            json!(["0000:01:00.0", "0000:02:00.0"])
        );
    }
}

#[test]
fn a_program_is_followed_from_its_loader_to_its_device() {
    for world in worlds(LAPTOP) {
        world.policy("prefer = 'intel'");
        let steps = json!(["hold", instance(), "hold", "list", "hold", { "device": 0 }]);
        let mut program = Held::start(&world, &[], steps);
        program.has_no_record(&world, &["probably"]);
        for used in [json!([]), json!([false, false])] {
            program.resume();
            assert_eq!(program.row(&world), ["-", "no device yet"]);
            let process = program.json(&world);
            assert_eq!(
                (&process["layer"], each(&process, "used")),
                (&json!(true), used)
            );
        }
        program.resume();
        let why = "prefer = \"intel\" (~/.config/vkpick/policy.toml:1)";
        assert_eq!(program.row(&world), [&iris_cell(), why]);
    }
}

#[test]
fn several_instances_give_one_row_for_each_gpu_used() {
    for world in worlds(LAPTOP) {
        world.policy("[[app]]\nmatch.engine = 'video'\nonly = 'intel'");
        let with_engine = |engine: &str| json!({ "instance": { "api": 3, "engine": engine } });
        let steps = json!([
            with_engine("game"), { "device": 0 },
            with_engine("video"), { "device": 0 },
            with_engine("game"), { "device": 0 },
            with_engine("probe"), "list",
        ]);
        let program = Held::start(&world, &[], steps);
        let rows = program.rows(&world);
        let engines_and_gpus: Vec<&[String]> = rows.iter().map(|row| &row[1..3]).collect();
        assert_eq!(
            engines_and_gpus,
            [["video", &iris_cell()], ["game", &rtx_cell()]]
        );
        assert!(rows[0][3].starts_with("only = \"intel\""), "{rows:?}");
        assert_eq!(each(&program.json(&world), "used"), json!([true, true]));
    }
}

#[test]
fn a_program_under_passthrough_is_shown_with_its_own_choice() {
    for world in worlds(LAPTOP) {
        world.policy("deny = 'intel'");
        let steps = json!([instance(), "hold", { "device": 1 }]);
        let mut program = Held::start(&world, &["VKPICK_PASSTHROUGH=1"], steps);
        let [gpu, why] = program.row(&world);
        assert!(gpu == "-" && why.contains("passthrough"), "{gpu} {why}");
        program.resume();
        assert_eq!(program.reported("used"), "iris@0");
        let [gpu, why] = program.row(&world);
        assert_eq!(gpu, iris_cell());
        assert!(
            why.starts_with("its own choice, under passthrough"),
            "{why}"
        );
        assert_eq!(
            program.json(&world)["devices"][0]["rule"]["origin"],
            "VKPICK_PASSTHROUGH"
        );
    }
}

#[test]
fn a_variable_is_shown_with_the_rule_that_it_beat() {
    for world in worlds(LAPTOP) {
        world.policy("# Save power.\n\nprefer = 'intel'");
        // The last instance lists nothing, so it must not change the reason.
        let steps = json!([instance(), { "device": 0 }, instance()]);
        let program = Held::start(&world, &["__NV_PRIME_RENDER_OFFLOAD=1"], steps);
        assert_eq!(
            program.row(&world),
            [&rtx_cell(), "__NV_PRIME_RENDER_OFFLOAD=1"]
        );
        program
            .details(&world)
            .printed(&["=1 beats prefer", "policy.toml:3"]);
    }
}

#[test]
fn json_has_the_fields_of_list_for_visible_and_hidden_devices() {
    for world in worlds(DESKTOP) {
        world.policy("deny = '4090'");
        let steps = json!([{ "instance": { "api": 3, "name": "Game", "engine": "Motor" } }, { "device": 0 }]);
        let program = Held::start(&world, &[], steps);
        let process = program.json(&world);
        assert_eq!(
            json!([
                process["exe"],
                process["name"],
                process["engine"],
                process["layer"]
            ]),
            json!([fs::canonicalize(headless()).unwrap(), "Game", "Motor", true])
        );
        assert!(
            strings(&process["remarks"])[0].starts_with(RTX),
            "{process}"
        );
        assert_eq!(each(&process, "used"), json!([true, false, false, false]));
        assert_eq!(each(&process, "visible"), json!([true, true, false, false]));

        let list: Value =
            serde_json::from_str(&world.vkpick(&["list", "--json"]).ok().stdout).unwrap();
        for field in ["name", "visible", "reason", "rule", "uuid"] {
            assert_eq!(each(&process, field), each(&list, field), "{field}");
        }
        assert_eq!(process["devices"][0]["pci"], "0000:01:00.0");
    }
}

#[test]
fn one_process_is_explained_in_full() {
    for world in worlds(DESKTOP) {
        world.policy("prefer = '3060'\ndeny = '4090'\nmask = 'shaderFloat16'\n[[app]]\nmatch.name = 'Game'\nprefer = 'intel'");
        let steps = json!([{ "instance": { "api": 3, "name": "Game", "engine": "Motor" } }, { "device": 0 }]);
        let program = Held::start(&world, &["SteamAppId=620"], steps);
        let file = world.text_path(POLICY);
        program.details(&world).printed(&[
            "headless\"",
            "Steam ID 620",
            "name \"Game\", engine \"Motor\"",
            &format!("0  {IRIS}"),
            &format!("1  {RTX}"),
            &format!("hidden: matches deny = \"4090\" ({file}:2)"),
            &format!("used: prefer = \"intel\" ({file}:6)"),
            "enabled shaderInt8",
            "masks shaderFloat16",
            &format!("vkpick use GPU --pid {}", program.pid),
        ]);

        let missing = world.vkpick(&["ps", "99999999"]);
        assert_eq!(missing.code, Some(1));
        missing.said_once(&["99999999", "no such process"]);
    }
}

#[test]
fn ps_loads_no_driver() {
    for world in worlds(LAPTOP) {
        let program = Held::start(&world, &[], takes(0));
        for arguments in [&["ps", "--all"], &["ps", &program.pid.to_string()]] {
            let outcome = world.run(&["LD_DEBUG=files"], VKPICK, arguments).ok();
            outcome.printed(&[RTX]);
            assert!(
                outcome.stderr.contains("calling init") && !outcome.stderr.contains("libvulkan")
            );
            assert_eq!(outcome.drivers(), "");
        }
    }
}

#[test]
fn an_ordinary_user_sees_its_own_programs_and_root_sees_all() {
    if !can_run(is_root(), "root, to be two users") {
        return;
    }
    for world in worlds(LAPTOP) {
        // The checkout may be closed to other users.
        let mut copies = vec![
            (headless(), "game"),
            (VKPICK.into(), "vkpick"),
            (simulated_driver(), "drivers/libsim.so"),
        ];
        if world.stack == Stack::New {
            copies.push((
                world.stack.prefix().join("lib/libvulkan.so.1"),
                "lib/libvulkan.so.1",
            ));
        }
        for (file, place) in copies {
            fs::copy(file, world.vacate(place)).unwrap();
        }
        succeed(
            Command::new("chmod")
                .args(["-R", "a+rwX"])
                .arg(world.path("")),
        );
        let as_nobody = |program: &str, arguments: &[&str]| {
            let mut command = world.command("setpriv");
            command.args(["--reuid=65534", "--regid=65534", "--clear-groups"]);
            command.arg(world.path(program)).args(arguments);
            command
        };
        let ps_as_nobody =
            |arguments: &[&str]| Outcome::from(as_nobody("vkpick", arguments).output().unwrap());

        let own = Held::spawn(&mut as_nobody("game", &[&job_of(takes(1))]));
        let roots = Held::start(&world, &[], takes(0));
        let table = ps_as_nobody(&["ps"]).ok();
        assert_eq!(rows_of(own.pid, &table)[0][2], iris_cell());
        assert!(rows_of(roots.pid, &table).is_empty(), "{table:?}");
        ps_as_nobody(&["ps", &roots.pid.to_string()]).said_once(&["another user's"]);
        assert_eq!(own.row(&world)[0], iris_cell());
    }
}

#[test]
fn a_program_in_other_namespaces_has_the_pid_that_the_caller_sees() {
    for world in worlds(LAPTOP).filter(|_| has_namespaces()) {
        let name = json!(world.path("unique"));
        let steps = json!([{ "instance": { "api": 3, "name": name } }, { "device": 1 }]);
        let mut command = world.command("unshare");
        command.args(["-Urpf", "--mount-proc"]).arg(headless());
        let mut program = Held::spawn(command.arg(job_of(steps)));
        assert_eq!(program.pid, 1);

        program.pid = json_of(&world, "name", &name)["pid"].as_u64().unwrap();
        let status = fs::read_to_string(format!("/proc/{}/status", program.pid)).unwrap();
        assert!(
            status.contains(&format!("NSpid:\t{}\t1\n", program.pid)),
            "{status}"
        );
        assert_eq!(program.row(&world)[0], iris_cell());
    }
}

/// A compiler maps such files while it builds vkpick.
#[test]
fn a_file_that_is_only_named_like_the_layer_lists_no_program() {
    for world in worlds(LAPTOP) {
        world.write("libvkpick-other.so", c_library("layer.c", &[]));
        let mut shell = world.command("sh");
        shell.env("LD_PRELOAD", world.path("libvkpick-other.so"));
        let program = Held::spawn(shell.args(["-c", HOLD_IN_SHELL]));
        let rows = program.rows(&world);
        assert!(rows.is_empty(), "{rows:?}");
    }
}

#[test]
fn all_adds_those_that_only_have_a_node_open() {
    if !has_namespaces() {
        return;
    }
    let mut world = World::with(Stack::System, LAPTOP);
    world
        .replace("/dev")
        .replace("/sys")
        .write("root/dev/dri/renderD128", "");
    world.link(
        "../../../bus/pci/devices/0000:01:00.0",
        "root/sys/class/drm/renderD128/device",
    );
    let script = format!("exec 3</dev/dri/renderD128; {HOLD_IN_SHELL}");
    let program = Held::spawn(world.command("bash").args(["-c", &script]));
    assert!(program.rows(&world).is_empty());
    assert_eq!(
        rows_of(program.pid, &world.vkpick(&["ps", "--all"]).ok()),
        [[
            "bash",
            "-",
            "has open /dev/dri/renderD128 (0000:01:00.0)",
            "it has no Vulkan loader"
        ]]
    );
}

#[track_caller]
fn move_to_intel(world: &World, program: &Held) {
    let outcome = world
        .vkpick(&["use", "intel", "-v", "--pid", &program.pid.to_string()])
        .ok();
    outcome.printed(&["pin = true", "must start again"]);
}

#[test]
fn use_pid_pins_a_plain_program_by_its_executable() {
    for world in worlds(LAPTOP) {
        let game = world.path("game");
        fs::copy(headless(), &game).unwrap();
        let start = || {
            Held::spawn(
                world
                    .command("env")
                    .arg("__NV_PRIME_RENDER_OFFLOAD=1")
                    .arg(&game)
                    .arg(job_of(takes(0))),
            )
        };
        let program = start();
        assert_eq!(program.reported("used"), "rtx3060@1");
        move_to_intel(&world, &program);
        assert_eq!(start().reported("used"), "iris@0");
        assert_eq!(world.sees(&[])[0], "rtx3060@1");
    }
}

#[test]
fn use_pid_names_a_game_by_its_steam_id() {
    for world in worlds(LAPTOP) {
        move_to_intel(&world, &Held::start(&world, &["SteamAppId=620"], takes(0)));
        assert_eq!(world.sees(&["SteamAppId=620"])[0], "iris@0");
        assert_eq!(world.sees(&["SteamAppId=400"])[0], "rtx3060@1");
    }
}

#[test]
fn use_pid_names_a_python_program_by_its_script() {
    const SCRIPT: &str = include_str!("../../fixtures/hold.py");
    for world in worlds(LAPTOP) {
        world
            .write("home/train.py", SCRIPT)
            .write("home/other.py", SCRIPT);
        let start = |arguments: &[&str]| Held::spawn(world.command("python3").args(arguments));
        let first_of = |script: &str| start(&[script]).json(&world)["devices"][0]["name"].clone();
        move_to_intel(&world, &start(&["-W", "ignore", "train.py"]));
        assert_eq!(first_of("train.py"), IRIS);
        assert_eq!(first_of(&world.text_path("home/train.py")), IRIS);
        assert_eq!(first_of("other.py"), RTX);

        move_to_intel(&world, &start(&["-m", "other", "train.py"]));
        assert!(world.choices().contains(r#"args = ["other", "*/other"]"#));

        let inline = start(&["-c", SCRIPT]);
        let refused = world.vkpick(&["use", "intel", "--pid", &inline.pid.to_string()]);
        assert_eq!(refused.code, Some(1));
        refused.said_once(&["no script"]);
    }
}

#[test]
fn a_program_with_a_number_for_its_name_is_found() {
    let world = World::with(Stack::System, LAPTOP);
    // The first is the ID of a process without Vulkan, and the second that of none.
    for name in [std::process::id().to_string(), "20480000".to_owned()] {
        world.write(&name, std::fs::read(headless()).unwrap());
        std::fs::set_permissions(
            world.path(&name),
            headless().metadata().unwrap().permissions(),
        )
        .unwrap();
        let program = Held::spawn(world.command(world.path(&name)).arg(job_of(takes(0))));
        let heading = format!("Process {}, exe", program.pid);
        world.vkpick(&["ps", &name]).ok().printed(&[&heading]);
    }
}
