//! Policies that are not what a policy should be. Each is refused within caps on memory and CPU time.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::world::*;

/// With 128 MiB of data, 256 KiB of stack and 5 seconds of CPU, so that a runaway is killed.
fn run_capped(world: &World, launcher: &[&str]) -> Outcome {
    let program = headless();
    let arguments = [
        &[
            "--data=134217728",
            "--stack=262144",
            "--cpu=5",
            "timeout",
            "60",
        ],
        launcher,
        &[program.to_str().unwrap()],
    ]
    .concat();
    let outcome = world.run(&[], "prlimit", &arguments).ok();
    assert_eq!(outcome.devices(), DESKTOP_FILTERED);
    outcome
}

#[test]
fn what_is_no_small_regular_file_is_skipped() {
    let world = World::with(Stack::System, DESKTOP);
    succeed(Command::new("mkfifo").arg(world.vacate(POLICY)));
    run_capped(&world, &[]).said_once(&["policy.toml: not a regular file; the file is skipped"]);
    for target in ["/dev/zero", "/"] {
        world.link(target, POLICY);
        run_capped(&world, &[]).said_once(&["not a regular file"]);
    }
    std::fs::File::create(world.vacate(POLICY))
        .unwrap()
        .set_len(1 << 36)
        .unwrap();
    run_capped(&world, &[]).said_once(&["larger than 1 MiB"]);
    run_capped(world.policy(" ".repeat((1 << 20) + 1)), &[]).said_once(&["larger than 1 MiB"]);
    assert_eq!(
        run_capped(world.policy(" ".repeat(1 << 20)), &[]).stderr,
        ""
    );

    std::fs::set_permissions(world.path(POLICY), PermissionsExt::from_mode(0o000)).unwrap();
    let without_root_powers: &[&str] = if is_root() {
        &["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
    } else {
        &[]
    };
    run_capped(&world, without_root_powers).said_once(&["Permission denied"]);
}

#[test]
fn what_is_no_toml_is_skipped() {
    let world = World::with(Stack::System, DESKTOP);
    let utf16: Vec<u8> = "\u{feff}limit = 1"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let dotted = format!("{{ {}a = ", "a.".repeat(70));
    for (content, cause) in [
        (std::fs::read("/bin/sh").unwrap(), "not UTF-8"),
        (utf16, "not UTF-8"),
        (vec![0; 1 << 20], "not valid TOML"),
        (
            format!("deny = {}", "[".repeat(1_000_000)).into(),
            "nested more than",
        ),
        (
            format!("{}a = 1", "a.".repeat(500_000)).into(),
            "nested more than",
        ),
        (
            format!("deny = {}1{}", dotted.repeat(70), "}".repeat(70)).into(),
            "nested more than",
        ),
    ] {
        run_capped(world.policy(content), &[]).said_once(&[
            "policy.toml:",
            cause,
            "the file is skipped",
        ]);
    }
}

#[test]
fn many_rules_many_mistakes_and_a_backtracking_glob_stay_cheap() {
    let world = World::with(
        Stack::System,
        &[
            "llvmpipe",
            "iris@0",
            "rtx3060@1",
            &format!("rtx4090@2, name_bytes = {:?}", [b'a'; 255]),
        ],
    );
    let glob = format!("'{}b',", "*a".repeat(100));
    assert_eq!(
        run_capped(world.policy(format!("deny = [{}]", glob.repeat(1000))), &[]).stderr,
        ""
    );
    let outcome = run_capped(
        world.policy(format!(
            "features = [{}]",
            (0..20_000)
                .map(|n| format!("'shaderInt{n}x',"))
                .collect::<String>()
        )),
        &[],
    );
    assert_eq!(
        (outcome.messages().len(), outcome.messages()[20]),
        (21, "and 19980 more; see `vkpick check`")
    );
}

#[test]
fn the_densest_files_stay_within_the_caps() {
    let world = World::with(Stack::System, DESKTOP);
    assert_eq!(
        run_capped(
            world.policy(format!("deny = [{}]", "'zzz',".repeat(99_000))),
            &[]
        )
        .stderr,
        ""
    );
    assert_eq!(
        run_capped(world.policy("\n".repeat(1 << 20)), &[]).stderr,
        ""
    );
    run_capped(
        world.policy(format!("deny = [{}]", "1,".repeat(99_000))),
        &[],
    )
    .said(&["a position"]);
    run_capped(
        world.policy(format!("deny = [{}]", "1,".repeat(500_000))),
        &[],
    )
    .said_once(&["more than 100000 keys and items"]);
}

#[test]
fn all_files_share_one_limit_and_the_users_cannot_drop_the_sites() {
    if !has_namespaces() {
        return;
    }
    let mut world = World::with(Stack::System, DESKTOP);
    let drop_in = |name: &str| format!("home/.config/vkpick/policy.d/{name}.toml");
    world.site_policy("lock = 'deny'\ndeny = 'zzz'");
    world.write(&drop_in("small"), "lmit = 1");
    for number in 0..4 {
        world.link(world.path("large.toml"), &drop_in(&number.to_string()));
    }
    for (large, cause) in [
        (
            format!("avoid = ['software', {}]", "'z',".repeat(99_000)),
            "1.toml:1: the policy has more than 100000 keys and items; the file is skipped",
        ),
        (
            "#".repeat(600_000),
            "1.toml: with it, the policy's files are larger than 1 MiB; the file is skipped",
        ),
    ] {
        world.write("large.toml", large);
        let outcome = run_capped(&world, &[]);
        outcome.said(&[cause]);
        outcome.said(&["small.toml", "did you mean `limit`"]);
        assert!(!outcome.stderr.contains("0.toml"), "{outcome:?}");
        assert_eq!(world.vkpick(&["check"]).code, Some(1));
    }

    world.site_policy(&format!(
        "{}\nlimit = 1\nlock = 'limit'",
        "#".repeat(600_000)
    ));
    let outcome = world.job(&[], json!({}));
    assert_eq!(outcome.devices(), ["rtx4090@2"]);
    outcome.said(&["0.toml: with it"]);
}
