//! The variables with which some programs choose a GPU for themselves.
//!
//! They apply to the list that vkpick has already cut down. Take a laptop with two GPUs and
//! `GGML_VK_VISIBLE_DEVICES=1`. After `vkpick use intel`, llama.cpp's list has only a device 0, so it
//! loses every GPU and runs on the CPU. The layer cannot see that happen, so the commands look for it.

use vkpick::core::device::ids::parse_c_integer;
use vkpick::core::device::{Device, DeviceInfo};
use vkpick::core::policy::Fact;
use vkpick::core::text::joined;

use crate::context::Context;
use crate::diagnostic::{Diagnostic, Kind};
use crate::probe::Enumeration;
use crate::report::view::View;

#[derive(PartialEq, Eq)]
pub struct Program {
    pub name: &'static str,
    /// How it introduces itself to Vulkan, which decides the sections that apply to it.
    known_by: (Fact, &'static str),
    is_windowed: bool,
}

pub const GGML: Program = Program {
    name: "llama.cpp (ggml)",
    known_by: (Fact::Name, "ggml-vulkan"),
    is_windowed: false,
};

pub const DXVK: Program = Program {
    name: "DXVK",
    known_by: (Fact::Engine, "DXVK"),
    is_windowed: true,
};

pub const VKD3D: Program = Program {
    name: "vkd3d-proton",
    known_by: (Fact::Engine, "vkd3d"),
    is_windowed: true,
};

/// How a program reads its variable.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Syntax {
    /// Indices between commas or spaces, up to the first other text. One bad index spoils them all.
    Indices,
    /// One index, in decimal, octal or hex as in C. Whatever follows it is ignored.
    Index,
    /// Part of a name, in the same case.
    PartOfName,
    /// Part of a UUID, in lower case and without dashes.
    PartOfUuid,
}

pub struct ProgramVariable {
    pub name: &'static str,
    pub program: Program,
    syntax: Syntax,
    /// What the program does if the value names no device.
    otherwise: &'static str,
}

pub const PROGRAM_VARIABLES: &[ProgramVariable] = &[
    ProgramVariable {
        name: "GGML_VK_VISIBLE_DEVICES",
        program: GGML,
        syntax: Syntax::Indices,
        otherwise: "uses no Vulkan GPU at all",
    },
    ProgramVariable {
        name: "DXVK_FILTER_DEVICE_NAME",
        program: DXVK,
        syntax: Syntax::PartOfName,
        otherwise: "finds no GPU",
    },
    ProgramVariable {
        name: "DXVK_FILTER_DEVICE_UUID",
        program: DXVK,
        syntax: Syntax::PartOfUuid,
        otherwise: "finds no GPU",
    },
    ProgramVariable {
        name: "VKD3D_VULKAN_DEVICE",
        program: VKD3D,
        syntax: Syntax::Index,
        otherwise: "chooses a GPU by itself",
    },
    ProgramVariable {
        name: "VKD3D_FILTER_DEVICE_NAME",
        program: VKD3D,
        syntax: Syntax::PartOfName,
        otherwise: "chooses a GPU by itself",
    },
];

/// The number that a text starts with, and the rest of the text.
fn leading_number(text: &str) -> Option<(i64, &str)> {
    let text = text.trim_start();
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let rest = unsigned.trim_start_matches(|character: char| character.is_ascii_digit());
    let number = text.strip_suffix(rest)?.parse().ok()?;
    Some((number, rest))
}

/// As `strtoul` reads it with base 0: the longest start of the text that is a number.
fn leading_c_integer(text: &str) -> Option<u32> {
    const LONGEST: usize = 32;
    let text = text.trim_start();
    let text = text.strip_prefix('+').unwrap_or(text);
    (1..=LONGEST)
        .rev()
        .find_map(|length| parse_c_integer(text.get(..length)?))
}

fn leading_numbers(text: &str) -> Vec<i64> {
    let spaced = text.replace(',', " ");
    let mut unread = spaced.as_str();
    let mut numbers = Vec::new();
    while let Some((number, rest)) = leading_number(unread) {
        numbers.push(number);
        unread = rest;
    }
    numbers
}

fn bare_uuid(device: &DeviceInfo) -> String {
    let uuid = device.identity.uuid.unwrap_or_default();
    uuid.to_string().replace('-', "")
}

impl Syntax {
    fn is_satisfied(self, value: &str, devices: &[&DeviceInfo]) -> bool {
        let exists = |index: i64| usize::try_from(index).is_ok_and(|index| index < devices.len());
        match self {
            Self::Indices => {
                let indices = leading_numbers(value);
                !indices.is_empty() && indices.into_iter().all(exists)
            }
            Self::Index => leading_c_integer(value).is_some_and(|index| exists(index.into())),
            Self::PartOfName => devices.iter().any(|device| device.name().contains(value)),
            Self::PartOfUuid => devices
                .iter()
                .any(|device| bare_uuid(device).contains(value)),
        }
    }

    /// A device, with what the variable would have to say to name it.
    fn spell(self, index: usize, device: &DeviceInfo) -> String {
        match self {
            Self::Indices | Self::Index => format!("{index} = {}", device.name()),
            Self::PartOfName => device.name().to_owned(),
            Self::PartOfUuid => format!("{} = {}", bare_uuid(device), device.name()),
        }
    }
}

impl Program {
    fn view(&self, context: &Context, enumeration: &Enumeration) -> View {
        let (fact, text) = self.known_by;
        let facts = context
            .facts
            .clone()
            .with(fact, [text])
            .with(Fact::Windowed, [self.is_windowed]);
        View::new(&context.with_facts(facts), enumeration)
    }
}

impl ProgramVariable {
    /// Its value, unless the program takes it as unset.
    fn value(&self, context: &Context) -> Option<String> {
        // An empty list of indices asks for no device.
        if self.syntax == Syntax::Indices {
            return context.environment.get(self.name);
        }
        context.environment.non_empty(self.name)
    }

    /// For a value that asks for a device which the program does not see.
    fn miss(&self, value: &str, devices: &[&DeviceInfo]) -> Diagnostic {
        let (name, program, otherwise) = (self.name, self.program.name, self.otherwise);
        let miss = Kind::ProgramVariable.note(format!(
            "{name}={value} does not fit the visible devices, so {program} {otherwise}"
        ));
        if devices.is_empty() {
            return miss.cure(format!(
                "loosen the policy, which leaves {program} no device"
            ));
        }
        let numbered = devices.iter().enumerate();
        let choices = numbered.map(|(index, device)| self.syntax.spell(index, device));
        miss.cure(format!(
            "unset {name}, or choose from what {program} sees: {}",
            joined(choices, "; ")
        ))
    }
}

/// Judges each variable that is set here against the list that its own program would get.
pub fn unmatched_variables(context: &Context, enumeration: &Enumeration) -> Vec<Diagnostic> {
    let mut unmatched_variables = Vec::new();
    for variable in PROGRAM_VARIABLES {
        let Some(value) = variable.value(context) else {
            continue;
        };
        let view = variable.program.view(context, enumeration);
        let devices: Vec<&DeviceInfo> = view.visible().collect();
        if !variable.syntax.is_satisfied(&value, &devices) {
            unmatched_variables.push(variable.miss(&value, &devices));
        }
    }
    unmatched_variables
}
