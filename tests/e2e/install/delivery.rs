//! `vkpick install`, `uninstall` and `run`, and the library that they deliver.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use crate::world::*;

#[test]
fn the_library_exports_only_its_hooks_and_needs_only_the_c_library() {
    let world = World::with(Stack::System, &[]);
    for library in [plain_library(), world.path(INSTALLED_LAYER)] {
        let exports = succeed(
            Command::new("nm")
                .args(["-D", "--defined-only", "--format=just-symbols"])
                .arg(&library),
        );
        let others: Vec<&str> = exports
            .lines()
            .filter(|name| !name.starts_with("vkpick_vkEnumerateInstance"))
            .collect();
        assert_eq!(
            (others, exports.lines().count()),
            (
                vec!["vkNegotiateLoaderLayerInterfaceVersion", "vkpick_report"],
                4
            )
        );
        let dynamic = succeed(Command::new("readelf").arg("-d").arg(&library));
        let needed: Vec<&str> = dynamic
            .lines()
            .filter(|line| line.contains("NEEDED"))
            .collect();
        let is_usual = |line: &&str| {
            ["libc.so", "libgcc_s.so", "ld-linux"]
                .iter()
                .any(|name| line.contains(name))
        };
        assert!(
            !needed.is_empty() && needed.iter().all(is_usual),
            "{needed:?}"
        );
    }
}

#[test]
fn the_library_is_never_unloaded_however_it_was_linked() {
    for world in worlds(DESKTOP) {
        for library in [None, Some(plain_library()), Some(DEBUG_LAYER.clone())] {
            if let Some(library) = &library {
                world.link(library, INSTALLED_LAYER);
            }
            let outcome = world.job(
                &["LD_DEBUG=files"],
                json!({ "scenario": "unload_then_exit_thread" }),
            );
            let loads = outcome
                .stderr
                .lines()
                .filter(|line| line.contains("calling init:") && line.ends_with("libvkpick.so"));
            assert_eq!((loads.count(), outcome.reports().len()), (1, 3));
        }
    }
}

#[test]
fn installing_over_a_running_program_does_not_crash_it() {
    for world in worlds(DESKTOP) {
        let mut program = world
            .command(headless())
            .arg(r#"{"scenario": "wait"}"#)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (mut output, mut first, mut second) = (
            BufReader::new(program.stdout.take().unwrap()),
            String::new(),
            String::new(),
        );
        output.read_line(&mut first).unwrap();
        for command in ["install", "uninstall", "install"] {
            world.vkpick(&[command]).ok();
        }
        writeln!(program.stdin.take().unwrap()).unwrap();
        output.read_to_string(&mut second).unwrap();
        assert!(
            program.wait().unwrap().success() && first == second && !first.contains("llvmpipe")
        );
    }
}

#[test]
fn uninstall_leaves_only_the_policy() {
    let world = World::with(Stack::System, DESKTOP);
    world
        .policy("limit = 1")
        .launch(&[], &["--skip-drivers"], json!({}));
    world
        .vkpick(&["install", "--opt-in", "--libdir", "elsewhere"])
        .ok();
    assert_eq!(
        world.files("home/.local"),
        [
            "share/vkpick/receipt.json",
            "share/vulkan/explicit_layer.d/VkLayer_vkpick_64.json",
            "share/vulkan/implicit_layer.d/VkLayer_vkpick_64.json"
        ]
    );
    assert_eq!(world.sees(&["VKPICK_ENABLE=1"]), ["rtx4090@2"]);
    world.vkpick(&["uninstall"]).ok();
    assert_eq!(world.files("home"), [".config/vkpick/policy.toml"]);
    world.vkpick(&["uninstall"]).ok().printed(&["no install"]);
}

#[test]
fn destdir_stages_a_package_that_everyone_can_read() {
    let world = World::bare(Stack::System);
    world
        .run(
            &[],
            "sh",
            &[
                "-c",
                "umask 077; $0 install --system --libdir /usr/lib/vkpick --destdir stage",
                VKPICK,
            ],
        )
        .ok();
    let files = [
        "etc/vulkan/implicit_layer.d/VkLayer_vkpick_64.json",
        "usr/lib/vkpick/libvkpick.so",
    ];
    assert_eq!(world.files("home/stage"), files);
    let manifest: Value =
        serde_json::from_str(&world.read(&format!("home/stage/{}", files[0]))).unwrap();
    assert_eq!(
        (
            &manifest["layer"]["library_path"],
            &manifest["layer"]["library_arch"]
        ),
        (&json!("/usr/lib/vkpick/libvkpick.so"), &json!("64"))
    );
    let mode = |path: &str| {
        world
            .path(&format!("home/stage/{path}"))
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777
    };
    assert_eq!(
        [files[0], files[1], "usr/lib/vkpick"].map(mode),
        [0o644, 0o644, 0o755]
    );
}

#[test]
fn a_read_only_target_gives_an_error_and_no_half_install() {
    let world = World::bare(Stack::System);
    world.write("home/.local/share/vulkan/implicit_layer.d/other.json", "{}");
    let install = "mount -n --bind -o ro $1 $1 && exec $0 install";
    if has_namespaces() {
        let outcome = world.mounting(install, &[VKPICK, ".local/share/vulkan"]);
        outcome.said_once(&["cannot write", "VkLayer_vkpick_64.json", "read-only"]);
        assert_eq!(outcome.code, Some(1));
        assert_eq!(
            world.files("home"),
            [".local/share/vulkan/implicit_layer.d/other.json"]
        );
        assert!(!world.path("home/.local/share/vkpick").exists());
    }
}

#[test]
fn run_becomes_the_program() {
    let world = World::bare(Stack::System);
    assert_eq!(
        world.vkpick(&["run", "--", "sh", "-c", "exit 7"]).code,
        Some(7)
    );
    assert_eq!(
        world
            .command(VKPICK)
            .args(["run", "sh", "-c", "kill -PIPE $$"])
            .status()
            .unwrap()
            .signal(),
        Some(libc::SIGPIPE)
    );
    assert_eq!(
        world
            .vkpick(&["run", "printf", "%s|", "--only", "a b", "$x"])
            .stdout,
        "--only|a b|$x|"
    );
    let missing = world.vkpick(&["run", "no-such-program"]);
    missing.said_once(&["cannot run no-such-program"]);
    assert_eq!(missing.code, Some(127));
}

#[test]
fn each_flag_of_run_sets_its_variable() {
    let world = World::bare(Stack::System);
    let flags = [
        "run",
        "--deny",
        "amd",
        "--deny=intel",
        "--follow-cuda",
        "off",
        "--log-file",
        "f",
        "--spread",
        "--",
        "env",
    ];
    world.vkpick(&flags).ok().printed(&[
        "VKPICK_DENY=amd,intel\n",
        "VKPICK_FOLLOW_CUDA=off\n",
        "VKPICK_LOG_FILE=f\n",
        "VKPICK_SPREAD=true\n",
    ]);
}

#[test]
fn run_works_without_a_writable_home_and_mends_its_cache() {
    let world = World::bare(Stack::System);
    assert_eq!(
        world
            .gpus(DESKTOP)
            .launch(&["HOME=/proc/nowhere"], &[], json!({}))
            .devices(),
        DESKTOP_FILTERED
    );
    world.launch(&[], &[], json!({}));
    for file in world.files("home/.cache") {
        let file = format!("home/.cache/{file}");
        let mut bytes = std::fs::read(world.path(&file)).unwrap();
        // The same length, and for the library a header that still loads.
        let spared = bytes.len().min(8192) / 2;
        bytes[spared..].fill(0xcc);
        world.write(&file, bytes);
    }
    assert_eq!(
        world.launch(&[], &[], json!({})).devices(),
        DESKTOP_FILTERED
    );
}

#[test]
fn run_uses_the_temporary_directory_if_the_home_cannot_serve() {
    for world in stacks().map(World::bare).filter(|_| has_namespaces()) {
        let with_colon = format!("HOME={}", world.text_path("home/a:b"));
        assert_eq!(
            world
                .gpus(DESKTOP)
                .launch(&[&with_colon], &[], json!({}))
                .devices(),
            DESKTOP_FILTERED
        );
        world
            .run(&[&with_colon], VKPICK, &["install"])
            .said_once(&["colon", "XDG_DATA_HOME"]);

        let noexec = |directories: &str, command: &str| {
            let script = format!(
                "for it in {directories}; do mount -n --bind -o noexec $it $it; done; exec $0 {command}"
            );
            world.mounting(&script, &[VKPICK, headless().to_str().unwrap()])
        };
        assert_eq!(noexec("$HOME", "run $1").ok().devices(), DESKTOP_FILTERED);
        for (directories, command) in [("$HOME $TMPDIR", "run $1"), ("$HOME", "install")] {
            let outcome = noexec(directories, command);
            outcome.said_once(&["noexec"]);
            assert_eq!((outcome.code, &*outcome.stdout), (Some(1), ""));
        }
    }
}

#[test]
fn run_hands_on_the_signals_that_it_inherited() {
    let world = World::bare(Stack::System);
    for traps in ["true", "trap '' PIPE", "trap '' INT HUP TTOU"] {
        let state = |launcher: &str| {
            let script =
                format!("{traps}; exec {launcher} grep -E '^Sig(Ign|Blk)' /proc/self/status");
            world.run(&[], "sh", &["-c", &script, VKPICK]).ok().stdout
        };
        assert_eq!(state("$0 run"), state(""), "{traps}");
    }
}

#[test]
fn a_users_install_is_on_beside_an_opt_in_one_of_the_systems() {
    for mut world in stacks().map(World::bare).filter(|_| has_namespaces()) {
        world
            .replace("/etc")
            .replace("/usr/local")
            .gpus(DESKTOP)
            .vkpick(&["install"])
            .ok();
        world
            .vkpick(&["install", "--system", "--opt-in"])
            .ok()
            .printed(&["`vkpick install` again"]);
        // An older loader takes the last manifest of a name, and so the user's.
        let is_hidden = || {
            world
                .vkpick(&["doctor"])
                .stdout
                .contains("opt-in install probably hides")
        };
        assert_eq!(is_hidden(), world.sees(&[]) != DESKTOP_FILTERED);
        assert_eq!(is_hidden(), world.stack == Stack::New);
        world.vkpick(&["install"]).ok();
        assert_eq!(world.sees(&[]), DESKTOP_FILTERED);
        assert!(!is_hidden());
        world.vkpick(&["uninstall"]).ok();
        assert_eq!(world.files("home"), [""; 0]);
        world.vkpick(&["install", "--system"]).ok();
        let warned = world.vkpick(&["install", "--opt-in"]).ok().stderr;
        assert_eq!(
            warned.contains("on without the variable too"),
            world.sees(&[]) == DESKTOP_FILTERED
        );
    }
}
