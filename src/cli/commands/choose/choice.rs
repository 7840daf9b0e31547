//! One saved choice, and the flags of `use` that make it.

use vkpick::core::policy::facts::Focus;
use vkpick::core::policy::{Key, Value, ValueKind};
use vkpick::core::text::{joined, printable};

use crate::args::UseArgs;
use crate::gpu_selectors::GpuSelectors;
use crate::program_match::ProgramMatch;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Flags {
    pub only: bool,
    /// `--pin` or `--no-pin`.
    pub pin: Option<bool>,
    pub no_insist: bool,
    pub skip_drivers: bool,
}

impl Flags {
    /// These, with the ones of a command on top.
    pub fn and(self, args: &UseArgs) -> Self {
        Self {
            only: self.only || args.only,
            pin: (args.pin || args.no_pin).then_some(args.pin).or(self.pin),
            no_insist: self.no_insist || args.no_insist,
            skip_drivers: self.skip_drivers || args.skip_drivers,
        }
    }
}

/// A key that it leaves out has the value that was written by hand. Older releases left out more.
#[derive(Clone, Default)]
pub struct Choice {
    pub programs: ProgramMatch,
    pub prefer: Option<Value>,
    /// Those of the GPUs that were given by position.
    pub device_names: Option<String>,
    pub insist: Option<bool>,
    /// A section states it even if it is 0; see `Section::stands_alone`.
    pub limit: Option<usize>,
    pub pin: Option<bool>,
    pub skip_drivers: Option<bool>,
}

fn comment(text: Option<&str>) -> String {
    text.map_or(String::new(), |text| format!("  # {}", printable(text)))
}

impl Choice {
    pub fn new(programs: ProgramMatch, gpus: &GpuSelectors, flags: Flags) -> Self {
        let names = joined(gpus.0.iter().flat_map(|gpu| &gpu.name), ", ");
        let values = gpus.0.iter().map(|gpu| gpu.value.clone()).collect();
        // Whoever asks for only these several GPUs wants to see them all, whatever their types.
        let shows_several = flags.only && gpus.0.len() > 1;
        let mut choice = Self {
            programs,
            prefer: Some(Value {
                line: 0,
                kind: ValueKind::List(values),
            }),
            device_names: (!names.is_empty()).then_some(names),
            insist: Some(!flags.no_insist && !shows_several),
            limit: flags.only.then_some(gpus.0.len()),
            pin: flags.pin,
            skip_drivers: flags.skip_drivers.then_some(true),
        };
        if choice.is_pinned_unasked() {
            choice.pin.get_or_insert(true);
        }
        choice.stand_alone();
        choice
    }

    /// A wider choice is not, so that the desktop's "launch on the other GPU" still works.
    pub fn is_pinned_unasked(&self) -> bool {
        self.programs.focus() > Focus::Machine
    }

    /// From now on it takes nothing from a weaker choice.
    pub fn stand_alone(&mut self) {
        if !self.programs.is_every_program() {
            self.limit.get_or_insert(0);
        }
    }

    pub fn gpus(&self) -> &[Value] {
        self.prefer.as_ref().map_or(&[], Value::items)
    }

    pub fn flags(&self) -> Flags {
        let only = self.limit > Some(0);
        Flags {
            only,
            pin: self.pin.filter(|pin| !(*pin && self.is_pinned_unasked())),
            no_insist: self.insist == Some(false) && !(only && self.gpus().len() > 1),
            skip_drivers: self.skip_drivers == Some(true),
        }
    }

    /// `None` if a choice has no such key, or the value is bad.
    pub fn set(&mut self, key: Key, value: Value) -> Option<()> {
        match key {
            Key::Prefer => self.prefer = Some(value),
            Key::Insist => self.insist = Some(value.flag().ok()?),
            Key::Limit => self.limit = Some(value.text().ok()?.parse().ok()?),
            Key::Pin => self.pin = Some(value.flag().ok()?),
            Key::SkipDrivers => self.skip_drivers = Some(value.flag().ok()?),
            _ => return None,
        }
        Some(())
    }

    /// The keys that it states, with their values as TOML.
    pub fn settings(&self) -> Vec<(Key, String)> {
        let all = [
            (Key::Prefer, self.prefer.as_ref().map(Value::to_string)),
            (Key::Insist, self.insist.map(|flag| flag.to_string())),
            (Key::Limit, self.limit.map(|limit| limit.to_string())),
            (Key::Pin, self.pin.map(|flag| flag.to_string())),
            (
                Key::SkipDrivers,
                self.skip_drivers.map(|flag| flag.to_string()),
            ),
        ];
        let stated = all
            .into_iter()
            .filter_map(|(key, value)| Some((key, value?)));
        stated.collect()
    }

    /// Whether it leaves out a key that it would get from that choice, were both written by hand.
    pub fn takes_from(&self, weaker: &Self) -> bool {
        let lacks_one = (self.insist.is_none() && weaker.insist.is_some())
            || (self.limit <= Some(0) && weaker.limit > Some(0))
            || (self.pin.is_none() && weaker.pin.is_some());
        lacks_one && self.programs.may_overlap(&weaker.programs)
    }

    pub fn to_toml(&self) -> String {
        let mut text = "\n".to_owned();
        if !self.programs.is_every_program() {
            let title = comment(self.programs.title.as_deref());
            text += &format!("[[app]]\nmatch = {}{title}\n", self.programs.to_toml());
        }
        for (key, value) in self.settings() {
            let names = self.device_names.as_deref().filter(|_| key == Key::Prefer);
            text += &format!("{key} = {value}{}\n", comment(names));
        }
        text
    }
}
