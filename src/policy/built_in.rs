//! manifest/policy.toml as data, so that no program pays for parsing it. A test keeps the two equal.

use crate::device::names::{driver, vendor};
use crate::policy::facts::Fact;
use crate::policy::keys::order::PERFORMANCE;
use crate::policy::syntax::value::{Kind, Table, Value};
use crate::policy::{Key, Order, Origin, Policy, Quirk, Rule, Selector, Statement};
use crate::registry::rules::{EIGHT_BIT, SIXTEEN_BIT};

fn value(kind: Kind) -> Value {
    Value { line: 0, kind }
}

fn flag(flag: bool) -> Value {
    value(Kind::Bool(flag))
}

fn text(text: &str) -> Value {
    value(Kind::Text(text.into()))
}

/// One string, split here, since the dynamic linker would have to fill in an array of them.
fn list(items: &str) -> Value {
    value(Kind::List(if items.is_empty() {
        Vec::new()
    } else {
        items.split(',').map(text).collect()
    }))
}

fn entries(entries: Vec<(&str, Value)>) -> Table {
    entries
        .into_iter()
        .map(|(key, value)| (key.to_owned(), value))
        .collect()
}

fn table(fields: Vec<(&str, Value)>) -> Value {
    value(Kind::Table(entries(fields)))
}

/// The keys that a kind of built-in section sets.
type Keys = fn() -> Table;

const DESKTOP: Keys = || {
    entries(vec![
        ("desktop", flag(true)),
        ("order", text("keep")),
        ("avoid", list("")),
    ])
};
const WEBGPU: Keys = || entries(vec![("avoid", list(""))]);
const PASSTHROUGH: Keys = || entries(vec![("passthrough", flag(true))]);

/// Each matches one fact against whole names, between commas.
pub const SECTIONS: [(Fact, &str, Keys); 7] = [
    (Fact::Engine, "GTK,Impeller,blade,GStreamer,ANGLE", DESKTOP),
    (Fact::Name, "Chromium", DESKTOP),
    (
        Fact::Exe,
        "chrome,chromium,chromium-browser,brave,msedge,opera,vivaldi-bin,\
         steamwebhelper,firefox,firefox-bin,firefox-esr,mpv,vlc,ffplay,plasmashell,zed-editor",
        DESKTOP,
    ),
    (Fact::Engine, "wgpu-hal,Dawn", WEBGPU),
    (
        Fact::Engine,
        "mesa zink,wlroots,Smithay,Monado,kwin_wayland,WiVRn",
        PASSTHROUGH,
    ),
    (
        Fact::Name,
        "gamescope,weston,WiVRn server,ALVR,OBS vkcapture",
        PASSTHROUGH,
    ),
    (
        Fact::Exe,
        "Xorg,Xorg.bin,Xwayland,Xephyr,gamescope,weston,kwin_wayland,kwin_x11,\
         gnome-shell,mutter,Hyprland,sway,cosmic-comp,niri,vrcompositor,wivrn-server,sunshine,\
         gamescope-wl,labwc,river,wayfire,cage,dwl,phoc,monado-service,vrserver",
        PASSTHROUGH,
    ),
];

const DOZEN_SKIPS: [&str; 3] = ["shaderFloat16", "shaderInt16", "VK_KHR_shader_float16_int8"];

/// A key's default as the file writes it, for explaining a verdict.
pub fn written(key: Key) -> Value {
    use Key::*;
    match key {
        Deny | Only | Prefer | Extensions | InstanceExtensions | Mask | Layers => list(""),
        FollowCuda | FollowVisible | Insist | Spread | SkipDrivers | Desktop | Passthrough => {
            flag(false)
        }
        Require => table(Vec::new()),
        Avoid => list("software"),
        Order => text("performance"),
        Vendors => list("amd,nvidia,apple,intel"),
        Drivers => list("radv,amdvlk,amd-pro,nvidia,nvk"),
        Dedupe => flag(true),
        Limit => value(Kind::Number("0".into())),
        Features => list("8bit,16bit"),
        Debug => text("off"),
        Log => text("warn"),
        LogFile => text(""),
        Quirk => value(Kind::List(vec![table(vec![
            ("device", text("dozen")),
            ("skip", list(&DOZEN_SKIPS.join(","))),
        ])])),
    }
}

/// What those defaults come to.
pub fn policy() -> Policy {
    let statement = Statement {
        key: Key::Avoid,
        value: text("software"),
        origin: Origin::default(),
    }
    .into();
    let dozen = Quirk {
        origin: Origin::default(),
        device: Selector::Driver(driver::DOZEN),
        skip: DOZEN_SKIPS.into(),
        features: Vec::new(),
        extensions: Vec::new(),
        mask: Vec::new(),
    };
    Policy {
        avoid: vec![Rule {
            selector: Selector::Software(true),
            statement,
        }],
        order: Order::By(PERFORMANCE.into()),
        vendors: vec![vendor::AMD, vendor::NVIDIA, vendor::APPLE, vendor::INTEL],
        drivers: vec![
            driver::RADV,
            driver::AMDVLK,
            driver::AMD_PRO,
            driver::NVIDIA,
            driver::NVK,
        ],
        dedupe: true,
        features: [EIGHT_BIT, SIXTEEN_BIT].concat(),
        quirk: vec![dozen],
        ..Policy::default()
    }
}
