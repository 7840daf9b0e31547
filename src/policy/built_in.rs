//! manifest/policy.toml as data, so that no program pays for parsing it. A test keeps the two equal.

use super::facts::Fact;
use super::value::{Kind, Table, Value};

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
    value(Kind::List(if items.is_empty() { Vec::new() } else { items.split(',').map(text).collect() }))
}

fn entries(entries: Vec<(&str, Value)>) -> Table {
    entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
}

fn table(fields: Vec<(&str, Value)>) -> Value {
    value(Kind::Table(entries(fields)))
}

/// The keys that a kind of built-in section sets.
type Keys = fn() -> Table;

const DESKTOP: Keys = || entries(vec![("desktop", flag(true)), ("order", text("keep")), ("avoid", list(""))]);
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
    (Fact::Engine, "mesa zink,wlroots,Smithay,Monado,kwin_wayland,WiVRn", PASSTHROUGH),
    (Fact::Name, "gamescope,weston,WiVRn server,ALVR,OBS vkcapture", PASSTHROUGH),
    (
        Fact::Exe,
        "Xorg,Xorg.bin,Xwayland,Xephyr,gamescope,weston,kwin_wayland,kwin_x11,\
         gnome-shell,mutter,Hyprland,sway,cosmic-comp,niri,vrcompositor,wivrn-server,sunshine,\
         gamescope-wl,labwc,river,wayfire,cage,dwl,phoc,monado-service,vrserver",
        PASSTHROUGH,
    ),
];

pub fn top_level() -> Table {
    let dozen = table(vec![
        ("device", text("dozen")),
        ("skip", list("shaderFloat16,shaderInt16,VK_KHR_shader_float16_int8")),
    ]);
    entries(vec![
        ("deny", list("")),
        ("only", list("")),
        ("require", table(Vec::new())),
        ("follow_cuda", flag(false)),
        ("follow_visible", flag(false)),
        ("avoid", list("software")),
        ("prefer", list("")),
        ("order", text("performance")),
        ("vendors", list("amd,nvidia,apple,intel")),
        ("drivers", list("radv,amdvlk,amd-pro,nvidia,nvk")),
        ("dedupe", flag(true)),
        ("insist", flag(false)),
        ("limit", value(Kind::Number("0".into()))),
        ("spread", flag(false)),
        ("skip_drivers", flag(false)),
        ("features", list("8bit,16bit")),
        ("extensions", list("")),
        ("instance_extensions", list("")),
        ("mask", list("")),
        ("layers", list("")),
        ("debug", text("off")),
        ("desktop", flag(false)),
        ("passthrough", flag(false)),
        ("log", text("warn")),
        ("log_file", text("")),
        ("quirk", value(Kind::List(vec![dozen]))),
    ])
}
