//! A program and all the sources of its policy, written out or drawn at random.

use fastrand::Rng;
use vkpick::core::policy::{Authority, Fact, Facts, Lookups, Policy, Source, Sources, Variables};

use crate::pick;

/// Keys, with values as TOML.
pub const SETTINGS: &[(&str, &[&str])] = &[
    ("deny", &["['intel']", "['gpu 2', 'radv']", "[]"]),
    ("only", &["['amd', 'discrete']", "[]"]),
    ("require", &["{ memory = '8GiB' }", "{}"]),
    ("avoid", &["[]", "['igpu']", "['nvidia', 'software']"]),
    ("prefer", &["['amd']", "['igpu', 'gpu 1']", "['software']"]),
    ("order", &["'keep'", "'power'", "['memory', 'api']"]),
    ("vendors", &["['intel']", "['nvidia', 'amd']"]),
    ("show_preferred", &["'first'", "'always'", "'only'"]),
    ("pin", &["true", "false"]),
    ("dedupe", &["true", "false"]),
    ("insist", &["true", "false"]),
    ("limit", &["0", "1", "2"]),
    ("spread", &["true", "false"]),
    ("follow_cuda", &["true", "false"]),
    ("features", &["[]", "['shaderInt64']"]),
    ("mask", &["['16bit']", "['shaderInt64', 'vk_nv_*']", "[]"]),
    ("max_memory", &["'4GiB'", "'50%'", "'off'"]),
    ("desktop", &["true", "false"]),
    ("passthrough", &["true", "false"]),
    ("log", &["'info'", "'off'"]),
];

const OTHER_TOOLS: &[(&str, &str)] = &[
    ("DRI_PRIME", "1"),
    ("DRI_PRIME", "0!"),
    ("MESA_VK_DEVICE_SELECT", "1002:1!"),
    ("__NV_PRIME_RENDER_OFFLOAD", "1"),
    ("MESA_VK_DEVICE_SELECT_FORCE_DEFAULT_DEVICE", "1"),
    ("VK_LOADER_VENDOR_ID_FILTER", "0x1002"),
    ("CUDA_VISIBLE_DEVICES", "1,0"),
    ("LOCAL_RANK", "1"),
    ("DXVK_FILTER_DEVICE_NAME", "gpu"),
];

#[derive(Clone, Debug, Default)]
pub struct Mix {
    pub site: String,
    pub user: String,
    /// The file of `vkpick use`.
    pub choices: String,
    pub variables: Vec<(String, String)>,
    pub flags: Vec<String>,
    pub exe: String,
    pub engine: String,
}

fn random_keys(rng: &mut Rng) -> String {
    let mut text = String::new();
    for (key, values) in SETTINGS {
        if rng.u8(..7) == 0 {
            text += &format!("{key} = {}\n", pick(rng, values));
        }
    }
    text
}

pub fn random_file(rng: &mut Rng) -> String {
    let mut text = random_keys(rng);
    for _ in 0..rng.u8(..3) {
        let condition = pick(rng, &["exe = 'game'", "exe = '*'", "engine = 'DXVK'"]);
        text += &format!("[[app]]\nmatch.{condition}\n{}", random_keys(rng));
    }
    text
}

/// Only one in four lacks `limit`, as a choice that was moved from an older policy may.
fn random_choices(rng: &mut Rng) -> String {
    let mut text = String::new();
    for condition in [
        "",
        "exe = '*'",
        "engine = 'DXVK'",
        "engine = 'D*'",
        "exe = 'game'",
    ] {
        if rng.u8(..3) > 0 {
            continue;
        }
        if !condition.is_empty() {
            text += &format!("[[app]]\nmatch.{condition}\n");
        }
        text += pick(rng, &["prefer = 'amd'\n", "prefer = 'igpu'\n"]);
        text += pick(
            rng,
            &[
                "show_preferred = 'always'\n",
                "show_preferred = 'only'\n",
                "",
            ],
        );
        text += pick(rng, &["insist = true\n", "insist = false\n", ""]);
        text += pick(rng, &["limit = 0\n", "limit = 0\n", "limit = 1\n", ""]);
        text += pick(rng, &["pin = true\n", ""]);
    }
    text
}

impl Mix {
    pub fn written(sources: &str) -> Self {
        let mut mix = Self::default();
        for source in sources.split_terminator(" | ") {
            match source.split_once(": ") {
                Some(("site", text)) => mix.site = text.replace("; ", "\n"),
                Some(("user", text)) => mix.user = text.replace("; ", "\n"),
                Some(("choices", text)) => mix.choices = text.replace("; ", "\n"),
                Some(("exe", name)) => mix.exe = name.to_owned(),
                Some(("engine", name)) => mix.engine = name.to_owned(),
                _ => mix.set(source),
            }
        }
        mix
    }

    pub fn random(rng: &mut Rng) -> Self {
        let mut mix = Self {
            site: random_file(rng),
            user: random_file(rng),
            choices: random_choices(rng),
            exe: pick(rng, &["game", "editor", "mpv", "sway"]).to_owned(),
            engine: pick(rng, &["", "DXVK", "GTK", "wgpu-hal"]).to_owned(),
            ..Self::default()
        };
        for line in random_keys(rng).lines() {
            let (key, value) = line.split_once(" = ").unwrap();
            let value = value.trim_matches('\'');
            if rng.bool() {
                mix.set(&format!("--{key}={value}"));
            } else {
                mix.set(&format!("VKPICK_{}={value}", key.to_uppercase()));
            }
        }
        for (name, value) in OTHER_TOOLS {
            if rng.u8(..8) == 0 {
                mix.set(&format!("{name}={value}"));
            }
        }
        mix
    }

    /// `--key=value` for a flag, or `NAME=value` for a variable.
    pub fn set(&mut self, assignment: &str) {
        let (name, value) = assignment.split_once('=').unwrap();
        let mut name = name.to_owned();
        if let Some(key) = name.strip_prefix("--") {
            self.flags.push(key.to_owned());
            name = format!("VKPICK_{}", key.to_uppercase());
        }
        self.variables.push((name, value.to_owned()));
    }

    pub fn sources(&self) -> Sources {
        let flags = (Variables::FLAGS.to_owned(), self.flags.join(","));
        let variables = Variables::default().with(self.variables.iter().cloned().chain([flags]));
        let mut sources = Sources::new(variables, Lookups::default());
        sources.add_file(Source::File(Authority::Site, "site".into()), &self.site);
        sources.add_file(Source::File(Authority::User, "user".into()), &self.user);
        sources.add_file(
            Source::File(Authority::Choice, "choices".into()),
            &self.choices,
        );
        sources
    }

    pub fn facts(&self) -> Facts {
        Facts::default()
            .with(Fact::Exe, [&self.exe])
            .with(Fact::Engine, [&self.engine])
    }

    pub fn policy(&self) -> Policy {
        self.sources().resolve(&self.facts()).0
    }
}
