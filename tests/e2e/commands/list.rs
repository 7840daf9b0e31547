//! `vkpick list`, and the generated documents.

use crate::selection::cases::CASES;
use crate::world::requests::SMALL_TYPES;
use crate::world::*;

fn listed(world: &World, variables: &[&str], flags: &[&str]) -> Vec<Value> {
    let output = world
        .run(variables, VKPICK, &[&["list", "--json"], flags].concat())
        .ok()
        .stdout;
    serde_json::from_str::<Value>(&output).unwrap()["devices"]
        .as_array()
        .unwrap()
        .clone()
}

/// The simulated driver keeps its label in the cache UUID.
fn label(device: &Value) -> String {
    let digits = device["pipeline_cache_uuid"]
        .as_str()
        .unwrap()
        .replace('-', "");
    let bytes = u128::from_str_radix(&digits, 16).unwrap().to_be_bytes();
    String::from_utf8_lossy(&bytes)
        .trim_end_matches('\0')
        .to_owned()
}

#[test]
fn the_json_equals_what_a_program_sees_and_gets() {
    let models: toml::Table = include_str!("../../fixtures/models.toml").parse().unwrap();
    let all_models: Vec<&str> = models.keys().map(String::as_str).collect();
    let cases = CASES
        .iter()
        .map(|case| (case.gpus, case.policy, case.variables, case.engine));
    let more = [
        (&all_models[..], "", &[][..], None),
        (
            DESKTOP,
            "",
            &["MESA_VK_DEVICE_SELECT_FORCE_DEFAULT_DEVICE=1"],
            None,
        ),
        (DESKTOP, "", &[], Some("mesa zink")),
    ];
    for (gpus, policy, variables, engine) in cases.chain(more) {
        for world in worlds(gpus) {
            let flags: Vec<&str> = engine
                .into_iter()
                .flat_map(|engine| ["--engine", engine])
                .collect();
            let devices = listed(world.policy(policy), variables, &flags);
            assert_eq!(devices.len(), gpus.len());
            let seen = world
                .job(
                    variables,
                    json!({ "api": 4, "engine": engine, "requests": [{}] }),
                )
                .devices();
            let (visible, hidden) = devices.split_at(seen.len());
            assert_eq!(visible.iter().map(label).collect::<Vec<_>>(), seen);
            assert!(
                visible
                    .iter()
                    .all(|device| device["visible"] == true && device["reason"].is_null())
            );
            assert!(hidden.iter().all(|device| device["visible"] == false
                && device["reason"].is_string()
                && device["position"].is_null()));
            let call = world.events("device").remove(0);
            let [mut promised, mut got] = [
                strings(&visible[0]["enables"]),
                [strings(&call["features"]), strings(&call["extensions"])].concat(),
            ];
            promised.sort();
            got.sort();
            assert_eq!(promised, got);
        }
    }
}

#[test]
fn list_and_the_layer_have_the_same_inputs() {
    const UNREADABLE: &[&str] = &["iris@0", "rtx4090@1, extensions_error = -13"];
    const TWINS: &[&str] = &["iris@0", "a100@2", "a100@1, extensions_error = -13"];
    const ONLY_IN_1_2: &str = "require = { features = 'subgroupBroadcastDynamicId' }";
    // The lengths of the list on the system's loader, which has no ID filters, and on the new one.
    for (gpus, policy, variable, api, lengths) in [
        (UNREADABLE, "", NO_VARIABLE, 4, [2, 2]),
        (UNREADABLE, "deny = '07:00.0'", NO_VARIABLE, 4, [1, 1]),
        (TWINS, "", NO_VARIABLE, 4, [2, 2]),
        (
            DESKTOP,
            "only = 'nvidia'",
            "VK_LOADER_DEVICE_ID_FILTER=0x2500:0x2530,0x46a6",
            4,
            [2, 1],
        ),
        (DESKTOP, "", "VK_LOADER_VENDOR_ID_FILTER=65541", 4, [4, 1]),
        (DESKTOP, "", "VK_LOADER_DRIVER_ID_FILTER=4", 4, [4, 2]),
        (
            &["iris@0, has = ['subgroupBroadcastDynamicId']"],
            ONLY_IN_1_2,
            NO_VARIABLE,
            1,
            [0, 0],
        ),
        (
            &["iris@0, has = ['subgroupBroadcastDynamicId']"],
            ONLY_IN_1_2,
            NO_VARIABLE,
            2,
            [1, 1],
        ),
        (DESKTOP, "only = '02:00.0'", NO_VARIABLE, 0, [1, 1]),
        (
            DESKTOP,
            "[[app]]\nmatch.exe = '*'\nlimit = 1",
            NO_VARIABLE,
            4,
            [1, 1],
        ),
        (DESKTOP, "limit = 1", "VKPICK_DISABLE=1", 4, [4, 4]),
    ] {
        for world in worlds(gpus) {
            // Loader 1.3.239 crashes while it sorts a device that cannot list its extensions.
            let variables = [variable, "NODEVICE_SELECT=1", "VK_LOADER_DISABLE_SELECT=1"];
            let devices = listed(
                world.policy(policy),
                &variables,
                &["--api", &format!("1.{api}")],
            );
            let visible: Vec<String> = devices
                .iter()
                .filter(|device| device["visible"] == true)
                .map(label)
                .collect();
            assert_eq!(
                visible,
                world.job(&variables, json!({ "api": api })).devices(),
                "{policy} {variable}"
            );
            assert_eq!(
                (devices.len(), visible.len()),
                (gpus.len(), lengths[world.stack as usize]),
                "{policy} {variable}"
            );
        }
    }
    let world = World::with(Stack::System, DESKTOP);
    world
        .run(&["VKPICK_DISABLE=1"], VKPICK, &["list", "--json"])
        .printed(&["disabled by VKPICK_DISABLE"]);
}

#[test]
fn a_section_may_name_its_program_by_path() {
    let (world, program) = (World::with(Stack::System, DESKTOP), headless());
    world.link(&program, "home/bin/game");
    let (real, linked) = (program.to_str().unwrap(), world.text_path("home/bin/game"));
    for (exe, count) in [
        (real, 1),
        (&linked, 3),
        ("examples/headless", 1),
        ("/*/head*", 1),
        ("/opt/headless", 3),
    ] {
        world.policy(format!("[[app]]\nmatch.exe = '{exe}'\nlimit = 1"));
        let visible = listed(&world, &[], &["--exe", real])
            .into_iter()
            .filter(|device| device["visible"] == true);
        assert_eq!(
            (world.sees(&[]).len(), visible.count()),
            (count, count),
            "{exe}"
        );
    }
}

#[test]
fn the_json_fields_are_fixed() {
    for world in worlds(&["rx7900@3", "gtx660@1"]) {
        let mut devices = listed(&world, &["VKPICK_PREFER=1"], &[]);
        assert_eq!(
            (&devices[0]["position"], &devices[0]["driver_version"]),
            (&json!(1), &json!("470.256.02"))
        );
        devices[1]["enables"]
            .as_array_mut()
            .unwrap()
            .sort_by_key(Value::to_string);
        let expected = json!({
            "name": "AMD Radeon RX 7900 XTX (RADV NAVI31)", "visible": true, "position": 0, "reason": null,
            "rule": { "key": "order", "value": "\"performance\"", "origin": "built-in" },
            "type": "discrete", "software": false, "vendor_id": 0x1002, "device_id": 0x744c, "driver": "radv",
            "driver_version": "25.0.5", "api": "1.4.305", "memory": 25_753_026_560_u64, "pci": "0000:03:00.0",
            "display": false,
            "uuid": "a3a3a3a3-a3a3-a3a3-a3a3-a3a3a3a3a3a3", "pipeline_cache_uuid": "72783739-3030-4033-0000-000000000000",
            "enables": SMALL_TYPES, "masked": [], "caps": [],
        });
        assert_eq!(devices[1], expected);
    }
}

#[test]
fn the_card_with_a_screen_is_marked() {
    for mut world in worlds(&["rtx4090@1", "rtx4090@2"]).filter(|_| has_namespaces()) {
        world.screen_on(2).connector(1, "disabled");
        let devices = listed(&world, &[], &[]);
        assert_eq!(label(&devices[0]), "rtx4090@2");
        assert_eq!(devices[0]["display"], true);
        assert_eq!(devices[1]["display"], false);

        let table = world.vkpick(&["list"]).ok().stdout;
        assert!(table.contains("02:00.0\n     drives a screen\n"), "{table}");
        assert_eq!(table.matches("drives a screen").count(), 1, "{table}");
    }
}

#[test]
fn the_table_gives_reasons_and_rules_that_match_nothing() {
    let world = World::with(Stack::System, &["deck@4", "llvmpipe"]);
    let outcome = world
        .policy("deny = 'cpu'\nprefer = ['AMD VANGOGH']\nlimit = 1")
        .vkpick(&["list", "-v"])
        .ok();
    let policy = world.text_path(POLICY);
    outcome.printed(&[
        &format!("hidden: matches deny = \"cpu\" ({policy}:1)"),
        &format!("prefer = \"AMD VANGOGH\" ({policy}:2) matches nothing"),
    ]);
    outcome.printed(&["id 1002:163f, uuid a4a4a4a4-", "enables shaderInt8, "]);
    world
        .policy("[[app]]\nmatch = { exe = 'game', name = 'Doom' }\ndeny = 'amd'")
        .vkpick(&["--exe", "game", "--name", "doom"])
        .printed(&["deny = \"amd\""]);
}

#[test]
fn colour_is_only_for_a_terminal_that_wants_it() {
    let world = World::with(Stack::System, DESKTOP);
    let on_terminal = |variables: &[&str]| {
        world
            .run(
                &[&["TERM=xterm"], variables].concat(),
                "script",
                &["-qec", VKPICK, "/dev/null"],
            )
            .ok()
            .stdout
    };
    assert!(on_terminal(&[]).contains("\x1b[32m0  NVIDIA"));
    assert!(!on_terminal(&["NO_COLOR=1"]).contains('\x1b'));
    assert!(!world.vkpick(&[]).stdout.contains('\x1b'));
}

#[test]
fn hostile_names_stay_text() {
    let name = b"Evil \"GPU\" \\ \x1b[2J\n\xff\xc2\x9b]\nlimit = 1 #";
    let gpu = format!(
        "llvmpipe, id = [0, 0], uuid = 0, driver = [0, 0, ''], type = 'virtual', name_bytes = {name:?}"
    );
    let world = World::with(Stack::System, &["iris@0", &gpu]);
    assert_eq!(
        listed(&world, &[], &[])[1]["name"],
        String::from_utf8_lossy(name).as_ref()
    );
    assert!(
        !world
            .vkpick(&["--json"])
            .stdout
            .contains(['\x1b', '\u{9b}'])
    );
    let table = world.vkpick(&["-v"]).ok().stdout;
    let saved = world.vkpick(&["use", "1", "--no-insist"]).ok().stdout;
    let logged = world.job(&["VKPICK_LOG=info"], json!({}));
    for text in [
        &table,
        &saved,
        &logged.stderr,
        &world.choices(),
        &world.vkpick(&["config"]).stdout,
    ] {
        assert!(
            text.contains(r"\u001B[2J\u000A") && !text.contains(['\x1b', '\u{9b}']),
            "{text}"
        );
    }
    assert_eq!(logged.devices(), ["llvmpipe", "iris@0"]);
    assert_eq!(world.choices().parse::<toml::Table>().unwrap().len(), 3);
}

#[test]
fn completions_and_the_man_page_know_every_flag() {
    let world = World::bare(Stack::System);
    for shell in ["bash", "zsh", "fish"] {
        world.vkpick(&["completions", shell]).ok().printed(&[
            "skip-drivers",
            "follow-cuda",
            "doctor",
        ]);
    }
    world.vkpick(&["man"]).ok().printed(&[
        ".TH vkpick 1",
        r"\-\-skip\-drivers",
        r"\-\-follow\-cuda",
        "VKPICK DOCTOR",
    ]);
}

#[test]
fn the_help_is_short_and_puts_examples_first() {
    let world = World::with(Stack::System, DESKTOP);
    let help = world.vkpick(&["--help"]).ok().stdout;
    assert!(help.lines().count() <= 50, "{help}");
    assert!(help.find("Examples:").unwrap() < help.find("Usage:").unwrap());

    let table = world.vkpick(&["--prefer", "intel"]).ok().stdout;
    assert!(table.lines().nth(1).unwrap().contains("Intel"), "{table}");
}

#[test]
fn a_layer_that_is_filtered_out_fails_no_program() {
    const FILTER: &[&str] = &["VK_LOADER_LAYERS_DISABLE=~implicit~"];
    for world in worlds(&["llvmpipe"]) {
        world.policy("deny = 'llvmpipe'");
        assert_eq!(world.sees(FILTER), ["llvmpipe"]);
        let listing = world.run(FILTER, VKPICK, &["list"]).ok().stdout;
        assert!(listing.contains("VK_LOADER_LAYERS_DISABLE") && !listing.contains("will fail"));
    }
}
