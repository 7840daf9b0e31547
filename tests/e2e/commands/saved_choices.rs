//! Several saved choices: which wins, and how they are listed and removed.

use crate::world::machines::OFFLOAD;
use crate::world::*;

fn desktop() -> World {
    World::with(Stack::System, DESKTOP)
}

fn choose(world: &World, line: &str) -> Outcome {
    let words: Vec<&str> = line.split_whitespace().collect();
    world.vkpick(&[&["use"], &words[..]].concat())
}

fn saved(world: &World) -> Vec<Value> {
    let listing: Value = serde_json::from_str(&choose(world, "--json").ok().stdout).unwrap();
    listing["choices"].as_array().unwrap().clone()
}

#[test]
fn the_narrower_choice_wins_in_whichever_order_they_were_saved() {
    let world = desktop();
    // Weakest first, each with flags for `list` that it is the strongest to match.
    let choices = [
        ("llvmpipe --battery", "--battery", "llvmpipe"),
        ("3060 --engine DXVK", "--battery --engine DXVK", "3060"),
        (
            "intel --exe game",
            "--battery --engine DXVK --exe game",
            "Iris",
        ),
        (
            "4090 --exe game --args fast",
            "--battery --engine DXVK --exe game --args fast",
            "4090",
        ),
    ];
    for seed in 0..6 {
        let mut shuffled = choices;
        fastrand::Rng::with_seed(seed).shuffle(&mut shuffled);
        world.policy("");
        for (choice, _, _) in shuffled {
            choose(&world, choice).ok();
        }
        for (_, flags, first) in choices {
            let flags: Vec<&str> = flags.split(' ').collect();
            let listed = world.vkpick(&[&["list"], &flags[..]].concat()).stdout;
            assert!(
                listed.lines().nth(1).unwrap().contains(first),
                "{}",
                world.read(POLICY)
            );
        }
    }
}

#[test]
fn an_unpinned_choice_takes_no_pin_from_a_wider_one() {
    let world = World::with(Stack::System, LAPTOP);
    let earlier = "[[app]]\nmatch = { exe = \"headless\" }\nprefer = [\"intel\"]  # vkpick use\ninsist = true  # vkpick use\n";
    world.policy(earlier);
    choose(&world, "intel --pin").ok();
    choose(&world, "intel --battery").ok();
    assert_eq!(world.sees(&[OFFLOAD])[0], "rtx3060@1");
    let pins: Vec<Value> = saved(&world)
        .iter()
        .map(|choice| choice["pin"].clone())
        .collect();
    assert_eq!(pins, [true, false, false]);
    world
        .run(&[OFFLOAD], VKPICK, &["list", "--battery"])
        .printed(&["which is not pinned"]);
    choose(&world, "--reset --exe HEADLESS").printed(&[
        "Removed",
        "remain",
        "all programs",
        "--battery",
    ]);
    assert_eq!(world.sees(&[OFFLOAD]), ["iris@0"]);
}

#[test]
fn bare_use_lists_each_choice_with_its_gpu_and_line() {
    let world = desktop();
    choose(&world, "").ok().printed(&["No choice is saved"]);
    world.policy("# mine\nlog = 'warn'\n");
    choose(&world, "2,1 --only").ok();
    assert_eq!(world.sees(&[]), ["iris@0", "rtx3060@1"]);
    choose(&world, "5090 --steam 620").ok();
    choose(&world, "-v").printed(&[
        "all programs",
        "Iris",
        "policy.toml:3",
        "--steam 620",
        "matches no device",
    ]);
    let choices = saved(&world);
    assert_eq!(choices[0]["prefer"], json!(["8086:46a6", "10de:2520"]));
    assert!(choices[0]["gpu"].as_str().unwrap().contains("Iris"));
    assert_eq!(
        choices[1]["match"],
        json!({ "env": { "SteamAppId": ["620"] } })
    );
    assert_eq!(
        (&choices[1]["line"], &choices[1]["file"]),
        (&json!(9), &json!(world.text_path(POLICY)))
    );
    assert_eq!(choose(&world, "--exe game").code, Some(1));
}

#[test]
fn a_slip_of_the_hand_is_refused_and_an_absent_gpu_is_not() {
    let world = desktop();
    choose(&world, "intel").ok();
    let before = world.read(POLICY);
    for (word, meant) in [
        ("nvidai", "nvidia"),
        ("adm", "amd"),
        ("Discreet", "discrete"),
        ("gefroce", "geforce"),
        ("intel,irsi", "iris"),
    ] {
        let outcome = choose(&world, word);
        outcome.said_once(&[&format!("did you mean `{meant}`?")]);
        assert_eq!(
            (outcome.code, world.read(POLICY)),
            (Some(1), before.clone())
        );
    }
    for word in ["5090", "4080", "amd", "arc", "gtx", "radeon", "name=nvidai"] {
        let outcome = choose(world.policy(&before), word).ok();
        outcome.said_once(&["matches nothing", "in place of prefer = [\"intel\"]"]);
    }
}

#[test]
fn use_says_where_built_in_passthrough_beats_it() {
    let world = desktop();
    world
        .vkpick(&["use", "intel", "--engine", "mesa zink"])
        .said_once(&["no effect", "passthrough"]);
    for flags in [
        "--engine zink",
        "--engine *zink*",
        "--exe glxgears --env GALLIUM_DRIVER=zink",
    ] {
        let said = choose(&world, &format!("intel {flags}"))
            .stdout
            .to_lowercase();
        assert!(said.contains("built-in passthrough beats"), "{said}");
    }
    assert!(
        !choose(&world, "intel --exe game")
            .stdout
            .contains("passthrough")
    );
}

const PIECES: [&str; 12] = [
    "",
    "  ",
    "# a comment",
    "# vkpick use",
    "log = 'warn' # vkpick use",
    "deny = [\n  'a1', # prefer = 1\n\n]",
    "log_file = '''\n\n[[app]]\n'''",
    "require.memory = '1GiB'",
    "[[quirk]]\ndevice = 'x'",
    "[[app]]\nmatch.exe = 'game'\norder = 'keep'",
    "[[app]] # mine\n[app.match]\nengine = 'DXVK'",
    "[[App]]\nmatch = { battery = true }\navoid = []",
];

fn random_policy(rng: &mut fastrand::Rng) -> String {
    let mut text = if rng.u8(..4) == 0 { "\u{feff}" } else { "" }.to_owned();
    for piece in PIECES {
        if rng.u8(..3) == 0 {
            text += &format!("{}{piece}\n", rng.choice(["", "\n", "# note\n"]).unwrap());
        }
    }
    match rng.u8(..4) {
        0 => text.replace('\n', "\r\n"),
        1 => text.replacen('\n', "\r\n", 2),
        2 => text.trim_end_matches('\n').to_owned(),
        _ => text,
    }
}

#[test]
fn resetting_all_leaves_a_policy_as_it_was() {
    let world = World::with(Stack::System, LAPTOP);
    let actions = [
        "intel",
        "1,0 --only",
        "nvidia --pin",
        "0 --no-pin --no-insist",
        "--reset",
    ];
    let audiences = [
        "",
        "",
        "--exe game",
        "--engine DXVK",
        "--battery",
        "--steam 620",
        "--exe * --windowed=false",
    ];
    for seed in 0..60 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let before = random_policy(&mut rng);
        world.policy(&before);
        for _ in 0..rng.u8(1..6) {
            choose(
                &world,
                &format!(
                    "{} {}",
                    rng.choice(actions).unwrap(),
                    rng.choice(audiences).unwrap()
                ),
            )
            .ok();
        }
        let between = world.read(POLICY);
        choose(&world, "--reset --all").ok();
        assert_eq!(world.read(POLICY), before, "seed {seed}: {between:?}");
    }
}

#[test]
fn a_saved_exception_is_not_reported_as_an_obstacle() {
    let world = World::with(Stack::System, LAPTOP);
    choose(&world, "nvidia --exe game").ok();
    assert!(!choose(&world, "intel").ok().stdout.contains("beats"));
}
