//! Whenever a command claims that the layer is on or that a program gets a GPU, a real program confirms it.
//! Whenever the layer arrives, no command says that it does not.

use fastrand::Rng;

use crate::world::damage::DAMAGES;
use crate::world::doctor::DOCTOR;
use crate::world::release::on_each_loader;
use crate::world::*;

/// For each loader.
const SEEDS: u64 = 40;
/// Each GPU's selector, and its label in the headless program's report.
const GPUS: [(&str, &str); 3] = [
    ("Iris", "iris@0"),
    ("3060", "rtx3060@1"),
    ("4090", "rtx4090@2"),
];
const INSTALLS: [&[&str]; 4] = [
    &["install"],
    &["install"],
    &["install", "--opt-in"],
    &["uninstall"],
];
/// Every kind of directory that the loader searches, but for /etc.
const ROOTS: [&str; 4] = ["home/.config", "xdg", "home/.local/share", "share"];
const SETTINGS: [&[&str]; 8] = [
    &["unlisted"],
    &["mesa"],
    &["mesa", "unlisted"],
    &["unlisted", "mesa"],
    &["off", "unlisted"],
    &["stale"],
    &["explicit", "unlisted"],
    &[],
];
const VARIABLES: [&str; 17] = [
    "VKPICK_DISABLE=1",
    "VKPICK_ENABLE=1",
    "VKPICK_ENABLE=yes",
    "VKPICK_PREFER=intel",
    "VKPICK_ONLY=nvidia",
    "VKPICK_PASSTHROUGH=1",
    "DRI_PRIME=1",
    "TEST_LAYER_FAULT=hide-all",
    "MESA_VK_DEVICE_SELECT=8086:46a6",
    "NODEVICE_SELECT=1",
    "VK_LOADER_LAYERS_DISABLE=~implicit~",
    "VK_LOADER_LAYERS_DISABLE=*vkpick*",
    "VK_LOADER_LAYERS_ENABLE=*vkpick*",
    "VK_LOADER_LAYERS_ALLOW=*vkpick*",
    "VK_IMPLICIT_LAYER_PATH=/none",
    "VK_INSTANCE_LAYERS=VK_LAYER_VKPICK_select",
    "VK_LOADER_VENDOR_ID_FILTER=0x10de",
];

const JOB: &str = r#"{"api":3}"#;
/// The ways in which a command says that a program does not get the layer.
const DENIALS: [&str; 9] = [
    "no effect yet",
    "do not get it",
    "is not installed",
    "does not load the layer",
    "is disabled",
    "is off here",
    "keeps the layer out",
    "leave the layer out",
    "hides the one that is on",
];

fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

fn label_in(line: &str) -> &'static str {
    GPUS.iter().find(|(name, _)| line.contains(name)).unwrap().1
}

struct Case {
    world: World,
    variables: Vec<&'static str>,
    install: &'static [&'static str],
    /// Whether the loader treats the headless program unlike any other.
    is_singled_out: bool,
    story: String,
}

impl Case {
    fn random(world: World, rng: &mut Rng) -> Self {
        let install = pick(rng, &INSTALLS);
        world
            .gpus(&GPUS.map(|(_, label)| label))
            .vkpick(install)
            .ok();
        let variables: Vec<&str> = (0..rng.u8(..3)).map(|_| pick(rng, &VARIABLES)).collect();
        let mut story = format!("{install:?} {variables:?}");
        let program = (rng.u8(..6) == 0).then(headless);
        if install != ["uninstall"] && rng.u8(..4) == 0 {
            let damage = pick(rng, &DAMAGES);
            world.damage(damage);
            story += &format!(" {damage:?}");
        }
        for _ in 0..pick(rng, &[0, 0, 0, 1, 1, 2]) {
            let (root, layers) = (pick(rng, &ROOTS), pick(rng, &SETTINGS));
            world.loader_settings_in(root, layers, program.clone());
            story += &format!(" settings {layers:?} in {root}");
        }
        match rng.u8(..8) {
            0 | 1 => {
                let (root, blacklist) =
                    (pick(rng, &ROOTS), pick(rng, &[&[LAYER][..], &[LAYER], &[]]));
                world.override_layer(root, blacklist, program.clone());
                story += &format!(" blacklist {blacklist:?} in {root}");
            }
            2 => {
                world.mesa(Mesa::Above);
                story += " Mesa above";
            }
            3 => {
                world.test_layer_above();
                story += " a layer above";
            }
            _ => {}
        }
        story += &format!(" for {program:?}");
        Self {
            world,
            variables,
            install,
            is_singled_out: program.is_some(),
            story,
        }
    }

    fn vkpick(&self, arguments: &[&str]) -> Outcome {
        self.world.vkpick_with(&self.variables, arguments)
    }

    /// What the headless program gets after this `launcher`, if it lives and has the layer.
    fn real(&self, launcher: &[&str], variable: &str) -> Option<Vec<String>> {
        let variables = [&self.variables[..], &["VKPICK_LOG=debug", variable]].concat();
        let program = headless().display().to_string();
        let outcome = match launcher {
            [] => self.world.run(&variables, &program, &[JOB]),
            _ => self
                .world
                .vkpick_with(&variables, &[launcher, &["--", &program, JOB]].concat()),
        };
        let has_layer = outcome.code == Some(0) && outcome.stderr.contains("this program's exe");
        has_layer.then(|| outcome.report().get("devices").map_or(Vec::new(), strings))
    }

    #[track_caller]
    fn assert_no_denial(&self, outcome: &Outcome, has_layer: bool) {
        let text = format!("{}{}", outcome.stdout, outcome.stderr);
        let denial = DENIALS.iter().find(|words| text.contains(**words));
        assert!(!has_layer || denial.is_none(), "{}: {text}", self.story);
    }

    fn use_claims(&self, choice: &str, label: &str, scope: &[&str]) -> bool {
        let saved = self.vkpick(&[&["use", choice], scope].concat()).ok();
        let real = self.real(&[], NO_VARIABLE);
        self.assert_no_denial(&saved, real.is_some());
        let Some(claim) = saved.stdout.lines().find(|line| line.contains(" now use")) else {
            return false;
        };
        let first = real.as_ref().and_then(|devices| devices.first());
        assert_eq!(
            (label_in(claim), first.map(String::as_str)),
            (label, Some(label)),
            "{}",
            self.story
        );
        true
    }

    fn listing_claims(&self) -> bool {
        let listing: Value =
            serde_json::from_str(&self.vkpick(&["use", "--json"]).ok().stdout).unwrap();
        let (gpu, remark) = (
            &listing["choices"][0]["gpu"],
            &listing["choices"][0]["remark"],
        );
        let (Some(gpu), None) = (gpu.as_str(), remark.as_str()) else {
            return false;
        };
        assert_eq!(
            self.real(&[], NO_VARIABLE)
                .unwrap_or_default()
                .first()
                .map(String::as_str),
            Some(label_in(gpu)),
            "{}",
            self.story
        );
        true
    }

    fn list_claims(&self) -> bool {
        let (listing, real) = (
            self.vkpick(&["list", "--exe", "headless"]),
            self.real(&[], NO_VARIABLE),
        );
        self.assert_no_denial(&listing, real.is_some());
        if !listing.stdout.starts_with('#') {
            return false;
        }
        let rows = listing
            .stdout
            .lines()
            .filter(|line| line.starts_with(char::is_numeric));
        let listed = rows.map(|row| label_in(row).to_owned()).collect();
        assert_eq!(Some(listed), real, "{}", self.story);
        true
    }

    fn gate_claims(&self, choice: &str, label: &str) -> bool {
        let program = headless().display().to_string();
        let gated = self.vkpick(&["run", "--check", "--use", choice, "--", &program, JOB]);
        let real = self.real(&["run", "--use", choice], NO_VARIABLE);
        self.assert_no_denial(&gated, real.is_some());
        if gated.stderr.contains("was not started") {
            return false;
        }
        assert_eq!(
            real,
            Some(vec![label.to_owned()]),
            "{}: {gated:?}",
            self.story
        );
        true
    }

    fn doctor_claims(&self) -> bool {
        let (report, real) = (self.vkpick(DOCTOR), self.real(&[], NO_VARIABLE));
        self.assert_no_denial(&report, real.is_some());
        let is_off = ["\"disabled\"", "\"opt_in\""]
            .iter()
            .any(|kind| report.stdout.contains(kind));
        let claims = report.code == Some(0) && !is_off;
        assert!(!claims || real.is_some(), "{}: {report:?}", self.story);
        claims
    }

    /// It comes last, since it mends the install.
    fn install_claims(&self) -> bool {
        let installed = self.vkpick(self.install).ok();
        let is_opt_in = self.install.contains(&"--opt-in");
        let real = self.real(
            &[],
            if is_opt_in {
                "VKPICK_ENABLE=1"
            } else {
                NO_VARIABLE
            },
        );
        self.assert_no_denial(&installed, real.is_some());
        let claims = installed.stdout.contains("The layer is on");
        assert!(!claims || real.is_some(), "{}", self.story);
        claims
    }
}

/// Says which commands have made a claim.
fn check(world: World, seed: u64) -> [bool; 6] {
    let rng = &mut Rng::with_seed(seed);
    let mut case = Case::random(world, rng);
    let (name, label) = pick(rng, &GPUS);
    let choice = format!("name={name}");
    let mut scope = pick(rng, &[&[][..], &["--exe", "headless"]]);
    if case.is_singled_out {
        scope = &["--exe", "headless"];
    }
    case.story = format!("seed {seed}: {choice} {scope:?} {}", case.story);
    [
        case.use_claims(&choice, label, scope),
        case.listing_claims(),
        case.list_claims(),
        case.gate_claims(&choice, label),
        !case.is_singled_out && case.doctor_claims(),
        !case.is_singled_out && case.install_claims(),
    ]
}

#[test]
fn what_a_command_says_of_the_layer_is_true() {
    let seeds = std::env::var("VKPICK_TESTS_SEEDS").map_or(SEEDS, |count| count.parse().unwrap());
    let (mut claims, mut cases) = ([0; 6], 0);
    for _ in 0..seeds {
        for world in on_each_loader() {
            for (count, has_claimed) in claims.iter_mut().zip(check(world, cases)) {
                *count += u64::from(has_claimed);
            }
            cases += 1;
        }
    }
    // A command that always warned, or never did, would prove nothing.
    let is_mixed = |count: &u64| (cases / 12..cases * 11 / 12).contains(count);
    assert!(claims.iter().all(is_mixed), "{claims:?} of {cases}");
}
