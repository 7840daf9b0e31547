//! The record harms neither the program that has it nor the command that reads it. This is the release build.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::world::release::released_worlds;
use crate::world::running::*;
use crate::world::*;

#[test]
fn a_program_may_close_every_descriptor_and_reuse_the_numbers() {
    for world in released_worlds(LAPTOP) {
        world.write("home/data", "the program's own");
        let steps = json!([instance(), "hold", { "reuse_descriptors": "data" }, { "device": 0 }, instance(), { "device": 1 }]);
        let mut program = Held::start(&world, &[], steps);
        let record = program.records().pop().unwrap();
        program.resume();
        assert_eq!(fs::read_link(record).unwrap(), world.path("home/data"));
        let mut descriptors = program.descriptors();
        descriptors.retain(|(_, target)| target.ends_with("home/data"));
        assert_eq!(descriptors.len(), (3..64).len());
        program.has_no_record(&world, &["closed the record's descriptor"]);
        drop(program);
        assert_eq!(world.read("home/data"), "the program's own");
    }
}

#[test]
fn the_record_never_takes_a_standard_descriptor() {
    for world in released_worlds(LAPTOP) {
        let program = Held::start(
            &world,
            &[],
            json!([{ "without_standard_streams": takes(0) }]),
        );
        assert_eq!(program.reported("are_open"), &json!([false, false, false]));
        assert_eq!(program.row(&world)[0], rtx_cell());
    }
}

#[test]
fn the_record_does_not_survive_exec() {
    for world in released_worlds(LAPTOP) {
        let steps =
            json!([instance(), { "device": 0 }, "hold", { "exec": ["sh", "-c", HOLD_IN_SHELL] }]);
        let mut program = Held::start(&world, &[], steps);
        assert_eq!(program.records().len(), 1);
        program.resume();
        assert!(program.records().is_empty());
        assert!(program.rows(&world).is_empty());
    }
}

#[test]
fn the_record_does_not_grow_with_the_number_of_instances() {
    let footprint = |program: &Held| {
        let record = program.records()[0].metadata().unwrap();
        let maps = fs::read_to_string(format!("/proc/{}/maps", program.pid)).unwrap();
        (
            program.descriptors().len(),
            maps.matches("memfd:vkpick").count(),
            record.len(),
            record.blocks(),
        )
    };
    let memory = |program: &Held| program.reported("memory_kib").as_i64().unwrap();
    for world in released_worlds(LAPTOP) {
        world.vacate("drivers/libsim.so.log");
        let steps = json!([instance(), { "device": 1 }, { "churn": 20 }, "hold", { "churn": 300 }]);
        let mut program = Held::start(&world, &["NODEVICE_SELECT=1"], steps);
        let (footprint_before, memory_before) = (footprint(&program), memory(&program));
        program.resume();
        assert_eq!(footprint(&program), footprint_before);
        assert!(
            memory(&program) - memory_before < 100,
            "{memory_before} {}",
            memory(&program)
        );
        // Only the oldest instance has used the second GPU.
        assert_eq!(each(&program.json(&world), "used"), json!([true, true]));
    }
}

#[test]
fn a_limit_on_file_size_costs_only_the_record() {
    for world in released_worlds(LAPTOP) {
        world.vacate("drivers/libsim.so.log");
        let mut command = world.command("sh");
        command
            .args(["-c", "ulimit -f 0; exec \"$@\"", "sh"])
            .arg(headless());
        let program = Held::spawn(command.arg(job_of(takes(0))));
        assert_eq!(program.reported("used"), "rtx3060@1");
        assert!(program.records().is_empty());
        program.has_no_record(&world, &["probably", "ulimit -f"]);
    }
}

#[test]
fn the_record_takes_none_of_a_programs_last_descriptors() {
    for world in released_worlds(LAPTOP) {
        world.policy("prefer = 'intel'");
        // The loader itself needs two.
        for free in [2, 8] {
            let steps = json!([{ "with_free_descriptors": [free, takes(0)] }, "hold", instance(), { "device": 0 }]);
            let mut program = Held::start(&world, &[], steps);
            assert_eq!(program.reported("used"), "iris@0");
            assert_eq!(program.reported("free"), free);
            program.has_no_record(&world, &["no descriptor to spare"]);
            program.resume();
            assert_eq!(program.row(&world)[0], iris_cell());
        }
        let steps = json!([instance(), { "with_free_descriptors": [0, [{ "device": 0 }]] }]);
        world.vacate("drivers/libsim.so.log");
        assert_eq!(Held::start(&world, &[], steps).row(&world)[0], iris_cell());
    }
}

fn filtered(filters: &[Value]) -> Value {
    let mut steps: Vec<Value> = filters
        .iter()
        .map(|filter| json!({ "filter": filter }))
        .collect();
    steps.extend([instance(), json!({ "device": 0 })]);
    steps.into()
}

/// It kills for the calls that only the record needs, and for asking the kernel about filters.
fn killer() -> Value {
    json!({ "kills": [libc::SYS_memfd_create, libc::SYS_ftruncate, libc::SYS_madvise, libc::SYS_prctl, libc::SYS_seccomp] })
}

#[test]
fn a_filter_that_fails_a_call_costs_only_the_record() {
    for world in released_worlds(LAPTOP) {
        world.policy("record = true\nprefer = 'intel'");
        for call in [
            libc::SYS_memfd_create,
            libc::SYS_ftruncate,
            libc::SYS_madvise,
        ] {
            let program = Held::start(&world, &[], filtered(&[json!({ "fails": [call] })]));
            assert_eq!(program.reported("used"), "iris@0");
            assert!(program.records().is_empty());
            program.has_no_record(&world, &["seccomp filter"]);
        }
    }
}

#[test]
fn under_a_filter_there_is_a_record_only_if_the_key_is_written() {
    let harmless = filtered(&[json!({})]);
    for world in released_worlds(LAPTOP) {
        for steps in [filtered(&[killer()]), harmless.clone()] {
            let program = Held::start(&world, &[], steps);
            assert_eq!(program.reported("used"), "rtx3060@1");
            program.has_no_record(&world, &["probably", "seccomp filter", "record = true"]);
        }
        world.policy("record = true");
        assert_eq!(
            Held::start(&world, &[], harmless.clone()).row(&world)[0],
            rtx_cell()
        );
        // Here the user was wrong, which also shows that the filter does kill.
        let outcome = world.run(&[], headless(), &[&job_of(filtered(&[killer()]))]);
        assert_eq!(outcome.code, None);
    }
}

#[test]
fn the_saved_output_of_config_keeps_the_caution_under_a_filter() {
    for world in released_worlds(LAPTOP) {
        world.policy(world.vkpick(&["config"]).ok().stdout);
        let program = Held::start(&world, &[], filtered(&[killer()]));
        assert_eq!(program.reported("used"), "rtx3060@1");
    }
}

#[test]
fn a_filter_on_the_calling_thread_alone_is_heeded() {
    // On a second thread, glibc itself calls madvise.
    let steps = filtered(&[json!({ "kills": [libc::SYS_memfd_create] })]);
    for world in released_worlds(LAPTOP) {
        let program = Held::start(&world, &[], json!([{ "thread": steps }]));
        assert_eq!(program.reported("used"), "rtx3060@1");
        assert!(program.records().is_empty());

        let program = Held::start(&world, &[], json!([{ "thread": takes(0) }]));
        assert_eq!(program.row(&world)[0], rtx_cell());
    }
}

#[test]
fn a_filter_that_comes_after_the_first_instance_leaves_the_record_working() {
    for world in released_worlds(LAPTOP) {
        let steps = json!([instance(), { "filter": killer() }, instance(), { "device": 1 }]);
        assert_eq!(Held::start(&world, &[], steps).row(&world)[0], iris_cell());
    }
}

/// Whether the program has a record as the first process of a sandbox, in whose root the command `marker` has run.
#[track_caller]
fn has_record_in_sandbox(world: &World, marker: &str, filters: &[Value]) -> bool {
    let mut command = world.sandbox(marker, "-Urpf --mount-proc");
    command.env("VKPICK_LOG", "debug").arg(headless());
    let outcome = Outcome::from(command.arg(job_of(filtered(filters))).output().unwrap()).ok();
    outcome.said(&["made a device on", RTX]);
    !outcome.stderr.contains("keeping no record")
}

#[test]
fn only_a_known_sandboxs_own_filter_is_trusted() {
    let (flatpaks, runtimes) = (json!({}), json!({ "privileged": true }));
    let mut strict_profile = killer();
    strict_profile["privileged"] = json!(true);
    for world in released_worlds(LAPTOP).filter(|_| has_namespaces()) {
        for (marker, filters, has_record) in [
            ("touch .flatpak-info", vec![flatpaks.clone()], true),
            (
                "touch .flatpak-info",
                vec![flatpaks.clone(), killer()],
                false,
            ),
            ("touch .dockerenv", vec![runtimes.clone()], false),
            ("touch .dockerenv", vec![strict_profile.clone()], false),
            (
                "touch run/.containerenv",
                vec![strict_profile.clone()],
                false,
            ),
            ("touch .dockerenv", vec![runtimes.clone(), killer()], false),
            ("touch .dockerenv", vec![killer()], false),
            // Looking for it fails, but not because it is absent.
            ("ln -s .flatpak-info .flatpak-info", vec![killer()], false),
            ("touch unknown", vec![runtimes.clone()], false),
        ] {
            assert_eq!(
                has_record_in_sandbox(&world, marker, &filters),
                has_record,
                "{marker} {filters:?}"
            );
        }
    }
}

#[test]
fn protons_filter_is_trusted_alone_and_beside_a_sandboxs() {
    let harmless = json!({});
    for mut world in released_worlds(LAPTOP).filter(|_| has_namespaces()) {
        let ntdll = world.text_path("wine/ntdll.so");
        world.write("wine/ntdll.so", c_library("layer.c", &[]));
        let has_record = |world: &World, marker: &str, filters: &[&Value]| {
            let filters: Vec<Value> = filters.iter().copied().cloned().collect();
            has_record_in_sandbox(world, marker, &filters)
        };
        // Plain Wine, and then a native game of Steam's.
        world.set("LD_PRELOAD", &ntdll);
        assert!(!has_record(&world, "true", &[&killer()]));
        world
            .set("LD_PRELOAD", "")
            .set("STEAM_COMPAT_DATA_PATH", "/games");
        assert!(!has_record(&world, "true", &[&killer()]));

        world.set("LD_PRELOAD", &ntdll);
        assert!(has_record(&world, "true", &[]));
        assert!(has_record(&world, "true", &[&harmless]));
        assert!(!has_record(&world, "true", &[&harmless, &killer()]));
        let flatpak = "touch .flatpak-info";
        assert!(has_record(&world, flatpak, &[&harmless, &harmless]));
        assert!(!has_record(
            &world,
            flatpak,
            &[&harmless, &harmless, &killer()]
        ));
    }
}

#[test]
fn a_forked_child_neither_changes_nor_shares_its_parents_record() {
    for world in released_worlds(LAPTOP) {
        let child = json!([{ "device": 1 }, "hold", instance(), { "device": 1 }, "hold"]);
        let steps = json!([instance(), { "device": 0 }, "hold", { "fork": child }]);
        let mut program = Held::start(&world, &[], steps);
        let (parent, record) = (program.pid, program.records().pop().unwrap());
        let before = fs::read(&record).unwrap();

        program.resume();
        assert_ne!(program.pid, parent);
        program.has_no_record(&world, &["forked"]);
        program.resume();
        assert_eq!(program.row(&world)[0], iris_cell());

        program.resume();
        assert_eq!(program.pid, parent);
        assert!(fs::read(&record).unwrap() == before);
        assert_eq!(program.row(&world)[0], rtx_cell());
    }
}

/// The questions that reach the driver only if there is a record.
fn questions_for_the_record(world: &World, steps: &Value) -> BTreeSet<String> {
    let [mut with, without] = ["VKPICK_RECORD=1", "VKPICK_RECORD=0"].map(|variable| {
        drop(Held::start(
            world,
            &[variable, "NODEVICE_SELECT=1"],
            steps.clone(),
        ));
        world.events("query")
    });
    assert!(!without.is_empty());
    for question in without {
        if let Some(place) = with.iter().position(|other| *other == question) {
            with.remove(place);
        }
    }
    with.iter()
        .map(|question| question["what"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn for_the_record_a_driver_is_asked_only_for_the_used_devices_address() {
    for world in released_worlds(&[]) {
        world.faulty_gpus(&["llvmpipe", "iris@0", "rtx3060@1"], "logs_queries = true");
        for policy in [
            "",
            "features = []",
            "prefer = 'intel'\nlimit = 1\nmask = 'shaderInt8'",
            "passthrough = true",
        ] {
            world.policy(policy);
            let listing = json!([instance(), "list"]);
            assert_eq!(
                questions_for_the_record(&world, &listing),
                BTreeSet::new(),
                "{policy}"
            );
        }
        // The list of extensions says whether the address may be asked for, which comes with the basic properties.
        world.policy("features = []");
        assert_eq!(
            Vec::from_iter(questions_for_the_record(&world, &takes(0))),
            [
                "rtx3060@1: address",
                "rtx3060@1: extensions",
                "rtx3060@1: properties"
            ]
        );
    }
}

#[test]
fn names_stay_text_in_the_terminal_and_in_json() {
    const NAME: &str = "\u{1b}]0;x\u{7}\u{9b}2J\n1 \"\u{202e}";
    let gpu = format!("rtx3060@1, name_bytes = {:?}", NAME.as_bytes());
    for world in released_worlds(&[&gpu]) {
        let steps =
            json!([{ "instance": { "api": 3, "name": NAME, "engine": NAME } }, { "device": 0 }]);
        let mut command = world.command("bash");
        command
            .args(["-c", "exec -a \"$0\" \"$@\"", &format!("{NAME}.exe")])
            .arg(headless());
        let program = Held::spawn(command.arg(job_of(steps)));
        let pid = program.pid.to_string();
        for arguments in [&["ps"][..], &["ps", &pid], &["ps", "--json"]] {
            // With colours off, escape sequences would be stripped whether or not they were escaped.
            let text = world
                .run(&["CLICOLOR_FORCE=1"], VKPICK, arguments)
                .ok()
                .stdout;
            for raw in ["\u{1b}]", "\u{7}", "\u{9b}", "\n1 \"", "\u{202e}"] {
                assert!(!text.contains(raw), "{raw:?} in {text:?}");
            }
        }
        assert!(program.row(&world)[0].starts_with("\\u001B]0;x\\u0007"));
        let process = program.json(&world);
        assert_eq!(
            [
                &process["name"],
                &process["engine"],
                &process["devices"][0]["name"]
            ],
            [NAME; 3]
        );
    }
}

#[test]
fn a_long_name_does_not_push_other_rows_apart() {
    let world = World::with(Stack::System, LAPTOP);
    let steps =
        json!([{ "instance": { "api": 3, "engine": "e".repeat(100_000) } }, { "device": 0 }]);
    let program = Held::start(&world, &[], steps);
    assert_eq!(program.rows(&world)[0][1], format!("{}...", "e".repeat(64)));
}
