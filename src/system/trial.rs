//! What the command and the layer tell each other in a trial.
//!
//! A trial is a child of the command that goes through the loader in a program's place. Variables tell the
//! layer which program that is. The layer then hands the child the devices that it has received, so that
//! one start of the drivers shows the hidden ones too.

use std::ffi::CStr;

use ash::vk;

use super::platform::{self, Environment, OWN};
use crate::core::device::DeviceInfo;
use crate::core::policy::facts::{Answer, FACTS};
use crate::core::policy::{Fact, Facts};

pub const EXPORT: &CStr = c"vkpick_report";
/// Gives the encoded `Report` and its length. The bytes are never freed.
pub type Export = unsafe extern "system" fn(vk::Instance, &mut usize) -> *const u8;

/// The layer's release, and the devices that came from below, unless it passes the program through.
pub type Report = (String, Option<Vec<DeviceInfo>>);

const END_OF_TEXT: char = '\x1f';

fn variable(fact: Fact) -> String {
    format!("VKPICK_TRIAL_{}", fact.field().name.to_uppercase())
}

/// Has the layer take a child for the program with these facts. The arguments may be too long for a
/// variable, so the child must have them as its own, after `--`.
pub fn pose_as(facts: &Facts, environment: &mut Environment) {
    for &fact in FACTS {
        if !matches!(fact, Fact::Args | Fact::Env)
            && let Some(texts) = facts.get(fact)
        {
            let ended = texts.iter().map(|text| format!("{text}{END_OF_TEXT}"));
            environment.set(&variable(fact), format!("={}", String::from_iter(ended)));
        }
    }
}

/// Whether this process stands for another program.
pub fn is_running() -> bool {
    !platform::is_privileged() && posed(Fact::Exe).is_some()
}

/// A fact of the program that this process stands for. Its variables are the process's own.
pub fn posed(fact: Fact) -> Answer {
    if fact == Fact::Args {
        let words = platform::arguments().into_iter();
        return Some(words.skip_while(|word| word != "--").skip(1).collect());
    }
    // Windows keeps no empty variable, so each starts with a mark.
    let value = OWN.get(&variable(fact))?;
    let texts = value.strip_prefix('=')?.split_terminator(END_OF_TEXT);
    Some(texts.map(str::to_owned).collect())
}
