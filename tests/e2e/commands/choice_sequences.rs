//! Random sequences of `use`, `--reset` and printed undos, against a plain model of the choices.

use fastrand::Rng;

use crate::world::choices::{LAUNCHER, PROGRAMS, Program};
use crate::world::*;

const SEEDS: u64 = 24;
const STEPS: usize = 12;

/// Best first, as the default order has them.
const RTX4090: &str = "rtx4090@2";
const RTX3060: &str = "rtx3060@1";
const IRIS: &str = "iris@0";

/// What is typed, and the devices that each item names.
const GPUS: [(&str, &[&[&str]]); 6] = [
    ("intel", &[&[IRIS]]),
    ("integrated", &[&[IRIS]]),
    ("3060", &[&[RTX3060]]),
    ("4090", &[&[RTX4090]]),
    ("nvidia", &[&[RTX4090, RTX3060]]),
    ("intel,3060", &[&[IRIS], &[RTX3060]]),
];

/// The flags, how narrow they are, and whom they fit.
type Audience = (&'static str, u8, fn(&Program) -> bool);

const AUDIENCES: [Audience; 7] = [
    ("", 0, |_| true),
    ("--battery=false", 1, |_| true),
    ("--engine DXVK", 2, |program| program.engine == "DXVK"),
    ("--exe g*", 3, |program| program.exe == "game"),
    ("--exe game", 4, |program| program.exe == "game"),
    ("--steam 620", 4, |program| {
        program.variables.contains(&"SteamAppId=620")
    }),
    ("--exe game --engine DXVK", 5, |program| {
        program.exe == "game" && program.engine == "DXVK"
    }),
];

/// The keys of a choice, or of a part of the user's policy.
#[derive(Clone, Copy, Debug, Default)]
struct Keys {
    prefer: Option<usize>,
    insist: Option<bool>,
    limit: Option<usize>,
    pin: Option<bool>,
    /// A choice has one: whether it shows only its own GPUs.
    is_only: Option<bool>,
}

impl Keys {
    fn random(rng: &mut Rng) -> Self {
        Self {
            prefer: rng.bool().then(|| rng.usize(..GPUS.len() - 1)),
            insist: (rng.u8(..4) == 0).then(|| rng.bool()),
            limit: (rng.u8(..4) == 0).then(|| rng.usize(1..3)),
            pin: (rng.u8(..4) == 0).then(|| rng.bool()),
            is_only: None,
        }
    }

    fn to_toml(self) -> String {
        let lines = [
            self.prefer.map(|gpu| {
                format!(
                    "Prefer = '{}'  # vkpick use would overwrite this\r\n",
                    GPUS[gpu].0
                )
            }),
            self.insist.map(|on| format!("insist = {on}\n")),
            self.limit.map(|limit| format!("limit={limit} # mine\n")),
            self.pin.map(|on| format!("pin = {on}\n")),
        ];
        lines.into_iter().flatten().collect()
    }

    fn over(self, weaker: Self) -> Self {
        Self {
            prefer: self.prefer.or(weaker.prefer),
            insist: self.insist.or(weaker.insist),
            limit: self.limit.or(weaker.limit),
            pin: self.pin.or(weaker.pin),
            is_only: self.is_only.or(weaker.is_only),
        }
    }
}

#[derive(Clone, Debug)]
struct Choice {
    audience: usize,
    gpu: usize,
    flags: Vec<&'static str>,
}

impl Choice {
    fn keys(&self) -> Keys {
        let is_for_some = AUDIENCES[self.audience].1 > 1;
        let asked_pin = self.flags.iter().rfind(|flag| flag.ends_with("pin"));
        let usual_pin = (is_for_some || GPUS[self.gpu].1[0] != [IRIS]).then_some(true);
        let hiding = self.flags.iter().rfind(|flag| !flag.ends_with("pin"));
        Keys {
            prefer: Some(self.gpu),
            insist: Some(hiding != Some(&"--no-insist")),
            limit: None,
            pin: asked_pin.map(|flag| *flag == "--pin").or(usual_pin),
            is_only: Some(hiding.map_or(is_for_some, |flag| *flag == "--only")),
        }
    }
}

struct Model {
    top_level: Keys,
    /// The user's section for `game`.
    section: Keys,
    /// In the order of their saving.
    choices: Vec<Choice>,
}

impl Model {
    fn save(&mut self, mut new: Choice) {
        if let Some(place) = self
            .choices
            .iter()
            .position(|old| old.audience == new.audience)
        {
            let old = self.choices.remove(place);
            if GPUS[old.gpu].1 == GPUS[new.gpu].1 {
                new.flags = [old.flags, new.flags].concat();
            }
        }
        self.choices.push(new);
    }

    /// Only the strongest choice counts. That for all programs is weaker than the user's section, whose
    /// keys come second if they beat it.
    fn keys_for(&self, program: &Program) -> (Keys, Keys) {
        let fitting = self
            .choices
            .iter()
            .filter(|it| AUDIENCES[it.audience].2(program));
        let section = if program.exe == "game" {
            self.section
        } else {
            Keys::default()
        };
        let (keys, stronger) = match fitting.max_by_key(|choice| AUDIENCES[choice.audience].1) {
            Some(choice) if choice.audience == 0 => (section.over(choice.keys()), section),
            Some(choice) => (choice.keys().over(section), Keys::default()),
            None => (section, section),
        };
        (keys.over(self.top_level), stronger)
    }

    fn seen_by(&self, program: &Program) -> Vec<&'static str> {
        let (keys, stronger) = self.keys_for(program);
        let preferred = keys.prefer.map_or(Vec::new(), |gpu| GPUS[gpu].1.concat());
        let is_pinned = keys.pin == Some(true) && !preferred.is_empty();
        let follows_launcher = program.variables.contains(&LAUNCHER) && !is_pinned;
        let mut seen = if follows_launcher {
            vec![RTX3060]
        } else {
            preferred.clone()
        };
        for device in [RTX4090, RTX3060, IRIS] {
            if !seen.contains(&device) {
                seen.push(device);
            }
        }
        let is_named = |device: &&str| keys.is_only.is_some() && preferred.contains(device);
        let first = seen[0];
        if keys.insist == Some(true) && first == IRIS {
            seen.retain(|it| *it == IRIS || (is_named(it) && stronger.insist.is_none()));
        }
        if keys.is_only == Some(true) && stronger.insist != Some(false) {
            seen.retain(|it| *it == first || is_named(it));
        }
        let mut kept = seen[..keys.limit.unwrap_or(3).min(seen.len())].to_vec();
        // The device that the launcher has displaced stays.
        if follows_launcher
            && let Some(displaced) = preferred.first().filter(|it| !kept.contains(it))
        {
            kept = vec![first, displaced];
        }
        seen.retain(|it| kept.contains(it) || (is_named(it) && stronger.limit.is_none()));
        seen
    }
}

fn random_choice(rng: &mut Rng, audience: usize) -> Choice {
    let mut flags = vec![
        "--no-insist",
        "--only",
        rng.choice(["--pin", "--no-pin"]).unwrap(),
    ];
    flags.retain(|_| rng.u8(..3) == 0);
    Choice {
        audience,
        gpu: rng.usize(..GPUS.len()),
        flags,
    }
}

fn check(seed: u64) {
    let rng = &mut Rng::with_seed(seed);
    let mut model = Model {
        top_level: Keys::random(rng),
        section: Keys::random(rng),
        choices: Vec::new(),
    };
    let (top_level, section) = (model.top_level.to_toml(), model.section.to_toml());
    let policy = format!("\u{feff}# mine\n{top_level}[app]\nmatch.exe = 'game'\n{section}");
    let world = World::with(Stack::System, DESKTOP);
    world.policy(&policy);
    // Few audiences, so that choices often replace each other.
    let audiences = rng.choose_multiple(0..AUDIENCES.len(), 4);
    let (mut undos, mut history) = (Vec::new(), Vec::new());
    for _ in 0..STEPS {
        let audience = audiences[rng.usize(..audiences.len())];
        let whom = AUDIENCES[audience].0;
        match rng.u8(..10) {
            0 => {
                let all = rng.u8(..4) == 0;
                history.push(format!("--reset {}", if all { "--all" } else { whom }));
                world.choose(history.last().unwrap()).ok();
                model
                    .choices
                    .retain(|choice| !all && choice.audience != audience);
                undos.clear();
            }
            1..=3 if !undos.is_empty() => {
                let saved: Outcome;
                (saved, model.choices) = undos.pop().unwrap();
                world.undo(&saved);
                history.push(saved.stdout.lines().last().unwrap().to_owned());
            }
            _ => {
                let choice = random_choice(rng, audience);
                history.push(format!(
                    "{} {whom} {}",
                    GPUS[choice.gpu].0,
                    choice.flags.join(" ")
                ));
                undos.push((
                    world.choose(history.last().unwrap()).ok(),
                    model.choices.clone(),
                ));
                model.save(choice);
            }
        }
        // A desktop program has rules of its own, which the model leaves out.
        for program in PROGRAMS.iter().filter(|program| program.engine != "GTK") {
            let case = format!("seed {seed}: {program:?} after {history:#?} beside\n{policy}");
            assert_eq!(world.seen_by(program), model.seen_by(program), "{case}");
        }
        assert_eq!(world.read(POLICY), policy, "seed {seed}");
    }
    assert_eq!(
        world.listed_choices().len(),
        model.choices.len(),
        "seed {seed}"
    );
}

#[test]
fn programs_get_what_the_model_says_and_the_users_file_stays() {
    let seeds = std::env::var("VKPICK_TESTS_SEEDS").map_or(SEEDS, |count| count.parse().unwrap());
    for seed in 0..seeds {
        check(seed);
    }
}
