//! Several saved choices: which wins, and how they are listed and removed.

use crate::world::machines::OFFLOAD;
use crate::world::*;

fn desktop() -> World {
    World::with(Stack::System, DESKTOP)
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
        world.vacate(CHOICES);
        for (choice, _, _) in shuffled {
            world.choose(choice).ok();
        }
        for (_, flags, first) in choices {
            let flags: Vec<&str> = flags.split(' ').collect();
            let listed = world.vkpick(&[&["list"], &flags[..]].concat()).stdout;
            assert!(
                listed.lines().nth(1).unwrap().contains(first),
                "{}",
                world.choices()
            );
        }
    }
}

#[test]
fn an_unpinned_choice_takes_no_pin_from_a_wider_one() {
    let world = World::with(Stack::System, LAPTOP);
    let earlier = "[[app]]\nmatch = { exe = \"headless\" }\nprefer = [\"intel\"]  # vkpick use\ninsist = true  # vkpick use\n";
    world.policy(earlier);
    world.choose("intel --pin").ok();
    world.choose("intel --battery").ok();
    assert_eq!(world.sees(&[OFFLOAD])[0], "rtx3060@1");
    let pins: Vec<Value> = world
        .listed_choices()
        .iter()
        .map(|choice| choice["pin"].clone())
        .collect();
    assert_eq!(pins, [true, false, false]);
    world
        .run(&[OFFLOAD], VKPICK, &["list", "--battery"])
        .printed(&["which is not pinned"]);
    world.choose("--reset --exe HEADLESS").printed(&[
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
    world.choose("").ok().printed(&["No choice is saved"]);
    world.choose("2,1 --only").ok();
    assert_eq!(world.sees(&[]), ["iris@0", "rtx3060@1"]);
    world.choose("5090 --steam 620").ok();
    world.choose("-v").printed(&[
        "all programs",
        "Iris",
        "zz-vkpick-use.toml:3",
        "--steam 620",
        "matches no device",
    ]);
    let choices = world.listed_choices();
    assert_eq!(choices[0]["prefer"], json!(["8086:46a6", "10de:2520"]));
    assert!(choices[0]["gpu"].as_str().unwrap().contains("Iris"));
    assert_eq!(
        choices[1]["match"],
        json!({ "env": { "SteamAppId": ["620"] } })
    );
    assert_eq!(
        (&choices[1]["line"], &choices[1]["file"]),
        (&json!(9), &json!(world.text_path(CHOICES)))
    );
    assert_eq!(world.choose("--exe game").code, Some(1));
}

#[test]
fn a_slip_of_the_hand_is_refused_and_an_absent_gpu_is_not() {
    let world = desktop();
    world.choose("intel").ok();
    let before = world.choices();
    for (word, meant) in [
        ("nvidai", "nvidia"),
        ("adm", "amd"),
        ("Discreet", "discrete"),
        ("gefroce", "geforce"),
        ("intel,irsi", "iris"),
    ] {
        let outcome = world.choose(word);
        outcome.said_once(&[&format!("did you mean `{meant}`?")]);
        assert_eq!((outcome.code, world.choices()), (Some(1), before.clone()));
    }
    for word in ["5090", "4080", "amd", "arc", "gtx", "radeon", "name=nvidai"] {
        let outcome = world.write(CHOICES, &before).choose(word).ok();
        outcome.said_once(&["matches nothing", "in place of prefer = [\"intel\"]"]);
    }
}

#[test]
fn use_says_where_built_in_passthrough_beats_it() {
    let world = desktop();
    world
        .vkpick(&["use", "intel", "--engine", "mesa zink"])
        .said_once(&["no effect", "passthrough"]);
    for flags in ["--engine zink", "--engine *zink*"] {
        let said = world
            .choose(&format!("intel {flags}"))
            .stdout
            .to_lowercase();
        assert!(said.contains("built-in passthrough beats"), "{said}");
    }
    assert!(
        !world
            .choose("intel --exe game")
            .stdout
            .contains("passthrough")
    );
}

#[test]
fn the_same_gpu_in_any_words_keeps_the_earlier_flags() {
    let world = desktop();
    let flags = || {
        let listed = world.choose("-v").ok().stdout;
        ["only", "pinned", "skips drivers"].map(|word| listed.contains(word))
    };
    world.choose("intel --pin").ok();
    world.choose("Iris --skip-drivers").ok();
    world.choose("0 --only").ok().printed(&["stay"]);
    assert_eq!(flags(), [true, true, true]);
    world.choose("integrated --no-pin").ok();
    assert_eq!(flags(), [true, false, true]);
    world.choose("llvmpipe").ok();
    assert_eq!(flags(), [false, false, false]);
}

#[test]
fn the_undo_brings_back_a_replaced_choice_as_it_was() {
    let world = desktop();
    for (earlier, later) in [
        (&["intel --skip-drivers --pin"][..], "nvidia"),
        (&["intel"], "intel --skip-drivers --only --no-insist"),
        (&["3060,intel --only --no-pin --exe game"], "amd --exe GAME"),
        (&["['-x',\"it's\",'a,b']"], "intel"),
        (
            &["[{vendor='amd',api='1.3'}] --battery --pin"],
            "intel --battery",
        ),
        // Among equals, the last wins.
        (
            &["intel --exe game", "3060 --args fast", "4090 --name x"],
            "amd --exe game",
        ),
    ] {
        world.vacate(CHOICES);
        for line in earlier {
            world.choose(line).ok();
        }
        let before = world.choices();
        world.undo(&world.choose(later).ok());
        assert_eq!(world.choices(), before);
    }
}

#[test]
fn one_choices_limit_reaches_no_other_and_lifts_none_written_by_hand() {
    let world = desktop();
    world.choose("intel --only").ok();
    world.choose("nvidia --exe headless --no-insist").ok();
    assert_eq!(world.sees(&[]), DESKTOP_FILTERED);
    assert_eq!(world.policy("limit = 2").sees(&[]), DESKTOP_FILTERED[..2]);
}

#[test]
fn a_weaker_choice_keeps_no_driver_from_a_stronger_one() {
    for world in crate::world::skipping::installed_laptops() {
        world
            .choose("nvidia --only --pin --skip-drivers --battery=false")
            .ok();
        world.choose("nvidia --engine DXVK --no-insist").ok();
        let sees = |engine: &str| {
            world
                .job(
                    &[],
                    json!({ "api": 3, "engine": engine, "query": "layers" }),
                )
                .devices()
        };
        assert_eq!(sees(""), ["rtx3060@1"]);
        assert_eq!(sees("DXVK"), ["rtx3060@1", "iris@0"]);
    }
}

#[test]
fn the_listing_tells_which_stronger_choice_takes_a_choices_programs() {
    let world = desktop();
    for (own, stronger, is_beaten) in [
        ("--exe game", "--exe GAME --exe other", true),
        ("--exe game*", "--exe g*", true),
        ("--engine DXVK", "--exe *", true),
        ("--args --mode=fast", "--args *DE=f?st --exe *", true),
        ("--args --mode=fast", "--args --mode=fast --args x", true),
        ("--engine DXVK", "--engine vkd3d --engine dxvk", true),
        ("--steam 620", "--steam 70 --steam 620", true),
        ("--exe game", "--exe game --engine vkd3d", false),
        ("--exe game", "--exe game --env PATH=/usr/*", true),
        ("--exe game", "--exe game --windowed=false", true),
    ] {
        world.vacate(CHOICES);
        world.choose(&format!("intel {own}")).ok();
        world.choose(&format!("3060 {stronger}")).ok();
        let gpu = world.listed_choices()[0]["gpu"].to_string();
        assert_eq!(gpu.contains("3060"), is_beaten, "{stronger}");
    }
}

#[test]
fn commands_at_the_same_time_lose_no_choice() {
    let world = desktop();
    world.policy("log = 'warn'\nprefer = [\"3060\"]  # vkpick use\n");
    std::thread::scope(|scope| {
        for number in 0..16 {
            let world = &world;
            scope.spawn(move || world.choose(&format!("intel --exe game{number}")).ok());
        }
    });
    assert_eq!(
        (world.listed_choices().len(), &*world.read(POLICY)),
        (17, "log = 'warn'\n")
    );
}

#[test]
fn a_saved_exception_is_not_reported_as_an_obstacle() {
    let world = World::with(Stack::System, LAPTOP);
    world.choose("nvidia --exe game").ok();
    assert!(!world.choose("intel").ok().stdout.contains("beats"));
}
