//! One saved choice.

use vkpick::core::device::names::DeviceType;
use vkpick::core::device::{Device, DeviceInfo};
use vkpick::core::policy::{Key, ShowPreferred, Value};
use vkpick::core::text::{joined, printable, quoted};

use crate::args::UseArgs;
use crate::gpu_selectors::GpuSelectors;
use crate::program_match::ProgramMatch;

/// A key that it leaves out has the value that was written by hand. Older releases left out more.
#[derive(Clone, Default)]
pub struct Choice {
    pub programs: ProgramMatch,
    pub prefer: Vec<Value>,
    /// Those of the GPUs that were given by position.
    pub device_names: Option<String>,
    pub show_preferred: Option<ShowPreferred>,
    pub insist: Option<bool>,
    /// A section states it even if it is 0; see `Section::stands_alone`.
    pub limit: Option<usize>,
    pub pin: Option<bool>,
    pub skip_drivers: Option<bool>,
}

/// In the form of the older releases' mark, after which ` # ` starts a comment of the user's.
fn comment(note: Option<&str>) -> String {
    match note.unwrap_or_default() {
        "" => String::new(),
        note => format!("  # vkpick use: {}", printable(note).replace(" # ", " #")),
    }
}

impl Choice {
    /// The flags that `earlier` was saved with count too, so that to follow one hint does not undo another.
    pub fn new(
        programs: ProgramMatch,
        gpus: &GpuSelectors,
        args: &UseArgs,
        earlier: Self,
        devices: &[DeviceInfo],
    ) -> Self {
        let only_ordered = earlier.insist == Some(false) && !earlier.is_only();
        let insists = args.only || !(args.no_insist || only_ordered);
        let is_only = args.only || earlier.is_only() || programs.is_for_some();
        let show_preferred = if insists && is_only {
            ShowPreferred::Only
        } else {
            ShowPreferred::Always
        };
        let asked_pin = (args.pin || args.no_pin).then_some(args.pin);
        let usual_pin = is_pinned_unasked(&programs, gpus, devices).then_some(true);
        let mut choice = Self {
            programs,
            prefer: gpus.0.iter().map(|gpu| gpu.value.clone()).collect(),
            device_names: Some(joined(gpus.0.iter().flat_map(|gpu| &gpu.name), ", ")),
            show_preferred: Some(show_preferred),
            insist: Some(insists),
            limit: None,
            pin: asked_pin.or(earlier.pin).or(usual_pin),
            skip_drivers: args.skip_drivers.then_some(true).or(earlier.skip_drivers),
        };
        choice.stand_alone();
        choice
    }

    /// From now on it takes nothing from a weaker choice.
    pub fn stand_alone(&mut self) {
        if !self.programs.is_every_program() {
            self.limit.get_or_insert(0);
        }
    }

    /// Older releases saved `--only` as a limit.
    pub fn is_only(&self) -> bool {
        self.show_preferred == Some(ShowPreferred::Only) || self.limit > Some(0)
    }

    /// `None` if a choice has no such key, or the value is bad.
    pub fn set(&mut self, name: &str, value: &Value, note: &Option<String>) -> Option<()> {
        match Key::named(name).ok()? {
            Key::Prefer if !value.items().is_empty() => {
                (self.prefer, self.device_names) = (value.items().to_vec(), note.clone());
            }
            Key::ShowPreferred => self.show_preferred = Some(ShowPreferred::parse(value).ok()?),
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
        let mut all = Vec::new();
        if !self.prefer.is_empty() {
            all.push((Key::Prefer, format!("[{}]", joined(&self.prefer, ", "))));
        }
        if let Some(way) = self.show_preferred {
            all.push((Key::ShowPreferred, quoted(way.word())));
        }
        all.extend(self.insist.map(|on| (Key::Insist, on.to_string())));
        all.extend(self.limit.map(|limit| (Key::Limit, limit.to_string())));
        all.extend(self.pin.map(|on| (Key::Pin, on.to_string())));
        all.extend(
            self.skip_drivers
                .map(|on| (Key::SkipDrivers, on.to_string())),
        );
        all
    }

    /// Whether it is what a move makes of that one.
    pub fn is_a_copy_of(&self, old: &Self) -> bool {
        let mut alone = old.clone();
        alone.stand_alone();
        [old.settings(), alone.settings()].contains(&self.settings())
    }

    /// Whether it leaves out a key that it would get from that choice, were both written by hand.
    pub fn takes_from(&self, weaker: &Self) -> bool {
        let lacks_one = (self.insist.is_none() && weaker.insist.is_some())
            || (!self.is_only() && weaker.is_only())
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
            text += &format!("{key} = {value}");
            if key == Key::Prefer {
                text += &comment(self.device_names.as_deref());
            }
            text.push('\n');
        }
        text
    }
}

/// A wide choice of the integrated GPU is not, so that the desktop's "launch on the other GPU" still works.
pub fn is_pinned_unasked(
    programs: &ProgramMatch,
    gpus: &GpuSelectors,
    devices: &[DeviceInfo],
) -> bool {
    let mut matches = gpus.0.iter().map(|gpu| gpu.selector.select(devices));
    let is_a_card = match matches.find(|present| !present.is_empty()) {
        Some(present) => present
            .iter()
            .any(|index| devices[*index].is_of_type(DeviceType::Discrete)),
        // Beside the integrated GPU, an absent one is a card that is unplugged.
        None => devices
            .iter()
            .any(|device| device.is_of_type(DeviceType::Integrated)),
    };
    programs.is_for_some() || is_a_card
}
