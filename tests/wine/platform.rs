//! What Windows and its users do differently.

use crate::world::*;

/// See tests/rig/wine/ordinary-user.c.
pub const ELEVATED: &str = "TEST_ELEVATED=1";
const CARD_FIRST: [&str; 2] = ["rtx3060@1", "iris@0"];
const DISPLAY_CLASS: &str = "{4d36e968-e325-11ce-bfc1-08002be10318}";
const SITE_POLICY: &str = "ProgramData/vkpick/policy.toml";

pub fn laptop() -> World {
    World::with(Stack::Wine, LAPTOP)
}

pub fn set_value(world: &World, key: &str, name: &str, kind: &str, value: &str) {
    world
        .run(
            &[],
            "reg",
            &["add", key, "/v", name, "/t", kind, "/d", value, "/f"],
        )
        .ok();
}

/// Where a display driver lists its manifests.
pub fn adapter_key(number: &str) -> String {
    format!(r"HKLM\System\CurrentControlSet\Control\Class\{DISPLAY_CLASS}\{number}")
}

/// Makes a card present, whose driver has the key of this number.
pub fn plug_in_adapter(world: &World, number: &str) {
    const CARD: &str = r"HKLM\System\CurrentControlSet\Enum\PCI\VEN_10DE&DEV_2520\0";
    set_value(world, CARD, "ClassGUID", "REG_SZ", DISPLAY_CLASS);
    set_value(
        world,
        CARD,
        "Driver",
        "REG_SZ",
        &format!(r"{DISPLAY_CLASS}\{number}"),
    );
}

#[test]
fn run_ends_with_the_programs_status() {
    let world = laptop();
    for status in [0, 1, 42] {
        let outcome = world.vkpick(&["run", "--", "cmd", "/c", &format!("exit {status}")]);
        assert_eq!((outcome.code, outcome.stderr.as_str()), (Some(status), ""));
    }
    // Linux would see only the low byte, so a Windows shell reads it.
    let vkpick = wine::windows_path(&wine::command_file());
    world.write(
        "home/try.bat",
        format!("@\"{vkpick}\" run -- cmd /c exit 70000\r\n@echo status %ERRORLEVEL%\r\n"),
    );
    world
        .run(&[], "cmd", &["/c", "try.bat"])
        .printed(&["status 70000"]);
    let missing = world.vkpick(&["run", "--", "nothing"]);
    missing.said_once(&["nothing"]);
    assert_eq!(missing.code, Some(127));
}

#[test]
fn a_program_is_named_with_or_without_exe() {
    let world = laptop();
    for (name, count) in [
        ("headless", 1),
        ("HeadLess.EXE", 1),
        ("head*", 1),
        ("headless.com", 2),
        ("exe", 2),
    ] {
        world.policy(format!("[[app]]\nmatch.exe = '{name}'\nonly = 'intel'"));
        assert_eq!(world.sees(&[]).len(), count, "{name}");
    }
    for name in ["headless", "headless.exe"] {
        world
            .policy("")
            .vkpick(&["use", "intel", "--exe", name])
            .ok();
        assert_eq!(world.sees(&[]), ["iris@0"]);
        world.vkpick(&["use", "--reset", "--all"]).ok();
    }
    // A built-in section keeps a browser's order.
    assert_eq!(
        world
            .policy("")
            .run(&[], world.headless_named("chrome"), &[])
            .devices(),
        LAPTOP
    );
}

#[test]
fn variables_are_named_in_any_case() {
    let world = laptop();
    for variable in ["vkpick_only=intel", "VkPick_Only=intel"] {
        assert_eq!(world.sees(&[variable]), ["iris@0"]);
    }
    assert_eq!(
        world
            .launch(&["vkpick_only=intel"], &["--only", "nvidia"], json!({}))
            .devices(),
        ["rtx3060@1"]
    );
    assert_eq!(world.sees(&["vkpick_disable=1"]), LAPTOP);
    assert_eq!(
        world
            .policy("[[app]]\nmatch.env.SteamAppId = '620'\nonly = 'intel'")
            .sees(&["STEAMAPPID=620"]),
        ["iris@0"]
    );
}

#[test]
fn a_policy_in_utf_16_is_named_with_its_fix() {
    let world = laptop();
    for bytes_of in [u16::to_le_bytes, u16::to_be_bytes] {
        world.policy(
            "\u{feff}only = 'intel'\r\n"
                .encode_utf16()
                .flat_map(bytes_of)
                .collect::<Vec<_>>(),
        );
        let outcome = world.job(&[], json!({}));
        assert_eq!(outcome.devices(), CARD_FIRST);
        for outcome in [outcome, world.vkpick(&["check"])] {
            outcome.said(&[&world.text_path(POLICY), "UTF-16", "save it as UTF-8"]);
        }
    }
}

#[test]
fn an_entry_in_graphics_settings_beats_our_default() {
    let world = laptop();
    let prefer = |program: &str, entry: &str| {
        set_value(
            &world,
            r"HKCU\Software\Microsoft\DirectX\UserGpuPreferences",
            program,
            "REG_SZ",
            entry,
        );
    };
    prefer(r"C:\Games\headless.exe", "GpuPreference=1;");
    assert_eq!(world.sees(&[]), CARD_FIRST);
    for (entry, policy, first) in [
        ("GpuPreference=1;", "", "iris@0"),
        ("SwapEffectUpgradeEnable=1;GpuPreference=1;", "", "iris@0"),
        ("GpuPreference=2;", "order = 'power'", "rtx3060@1"),
        ("GpuPreference=0;", "order = 'power'", "iris@0"),
        ("GpuPreference=1;", "only = 'nvidia'", "rtx3060@1"),
    ] {
        prefer(&wine::windows_path(&headless()), entry);
        assert_eq!(world.policy(policy).sees(&[])[0], first, "{entry} {policy}");
    }
}

#[test]
fn high_performance_means_the_card_that_the_user_has_named() {
    const SETTINGS: &str = r"HKCU\Software\Microsoft\DirectX\UserGpuPreferences";
    let world = World::with(Stack::Wine, DESKTOP);
    let set = |name: &str, entry: &str| set_value(&world, SETTINGS, name, "REG_SZ", entry);
    let program = wine::windows_path(&headless());
    set(&program, "GpuPreference=2;");
    assert_eq!(world.sees(&[])[0], "rtx4090@2");
    set(
        "DirectXUserGlobalSettings",
        "VRROptimizeEnable=0;HighPerfAdapter=10DE&2520&00000000;",
    );
    assert_eq!(world.sees(&[])[0], "rtx3060@1");
    set(&program, "GpuPreference=1;");
    assert_eq!(world.sees(&[])[0], "iris@0");
    // The trial goes by the program's entry too.
    let gated = world.launch(&[], &["--check", "--limit", "1"], json!({ "api": 3 }));
    assert_eq!(gated.devices(), ["iris@0"]);
}

#[test]
fn an_elevated_terminal_is_warned_and_carries_on() {
    let world = World::bare(Stack::Wine);
    let outcome = world.gpus(LAPTOP).launch(&[ELEVATED], &[], json!({}));
    outcome.said_once(&["elevated", "install --system"]);
    assert_eq!(outcome.devices(), LAPTOP);
    world
        .run(&[ELEVATED], VKPICK, &["install"])
        .ok()
        .said_once(&["elevated", "--system"]);
    assert_eq!(world.sees(&[ELEVATED]), LAPTOP);
    assert_eq!(world.sees(&[]), CARD_FIRST);
    world
        .run(&[ELEVATED], VKPICK, &["doctor"])
        .printed(&["elevated"]);
}

#[test]
fn an_elevated_program_obeys_its_user_but_writes_no_log_file() {
    let world = World::bare(Stack::Wine);
    assert_eq!(
        world
            .gpus(LAPTOP)
            .run(&[ELEVATED], VKPICK, &["install", "--system"])
            .ok()
            .stderr,
        ""
    );
    world.policy("only = 'intel'\nlog = 'info'\nlog_file = '~/log'");
    assert_eq!(world.sees(&[ELEVATED]), ["iris@0"]);
    let outcome = world.launch(&[ELEVATED], &["--only", "nvidia"], json!({}));
    assert_eq!(outcome.devices(), ["rtx3060@1"]);
    assert!(!world.path("home/log").exists());
    assert_eq!(world.sees(&[]), ["iris@0"]);
    assert!(world.path("home/log").exists());
}

#[test]
fn the_sites_policy_counts_only_if_ordinary_users_cannot_write_it() {
    let world = laptop();
    // Wine derives a file's access list from its mode.
    let give_mode = |mode| {
        succeed(
            std::process::Command::new("chmod")
                .arg(mode)
                .arg(world.path(SITE_POLICY)),
        )
    };
    world.write(SITE_POLICY, "deny = 'nvidia'");
    give_mode("644");
    assert_eq!(world.sees(&[]), ["iris@0"]);
    give_mode("666");
    let outcome = world.job(&[], json!({}));
    outcome.said_once(&[&world.text_path(SITE_POLICY), "ordinary users can write it"]);
    assert_eq!(outcome.devices(), CARD_FIRST);
}

#[test]
fn skip_drivers_does_no_harm_where_it_cannot_work() {
    let world = laptop();
    let job = json!({ "query": "layers", "scenario": { "repeat": 3 } });
    let outcome = world.policy("skip_drivers = true").job(&[], job);
    assert_eq!(outcome.stderr, "");
    assert_eq!(outcome.devices(), CARD_FIRST);
    assert_eq!(world.launch(&[], &["--skip-drivers"], json!({})).stderr, "");
}

#[test]
fn the_other_commands_work() {
    let world = laptop();
    world.vkpick(&["list"]).ok().printed(&["RTX 3060", "Iris"]);
    world.policy("limit = 1").vkpick(&["check"]).ok();
    world
        .vkpick(&["config"])
        .ok()
        .printed(&[&world.text_path(POLICY)]);
    world.vkpick(&["doctor"]).ok();
    world
        .vkpick(&["completions", "powershell"])
        .ok()
        .printed(&["Register-ArgumentCompleter"]);
}

#[test]
fn use_and_env_move_vulkan_and_cuda() {
    let world = World::with(Stack::Wine, LAPTOP);
    assert_eq!(
        world.launch(&[], &["--use", "intel"], json!({})).devices(),
        ["iris@0"]
    );
    let printed = world.vkpick(&["env", "0", "--format", "powershell"]).ok();
    printed.printed(&[
        "$env:CUDA_VISIBLE_DEVICES = 'GPU-a1a1",
        "$env:VKPICK_PREFER = '10de:2520'",
    ]);
    assert!(!printed.stdout.contains("PRIME"));
    world.vkpick(&["ps"]).said_once(&["for Linux"]);
}
