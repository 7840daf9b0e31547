//! manifest/policy.toml as data, so that no program pays for parsing it. A test keeps the two equal.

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
    value(Kind::List(items.split_terminator(',').map(text).collect()))
}

fn entries(entries: Vec<(&str, Value)>) -> Table {
    entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
}

fn table(fields: Vec<(&str, Value)>) -> Value {
    value(Kind::Table(entries(fields)))
}

fn section(field: &str, names: &str, mut keys: Vec<(&str, Value)>) -> Value {
    keys.insert(0, ("match", table(vec![(field, list(names))])));
    table(keys)
}

fn desktop(field: &str, names: &str) -> Value {
    section(field, names, vec![("desktop", flag(true)), ("order", text("keep")), ("avoid", list(""))])
}

fn passthrough(field: &str, names: &str) -> Value {
    section(field, names, vec![("passthrough", flag(true))])
}

fn sections() -> Vec<Value> {
    vec![
        desktop("engine", "GTK,Impeller,blade,GStreamer,ANGLE"),
        desktop("name", "Chromium"),
        desktop(
            "exe",
            "chrome,chromium,chromium-browser,brave,msedge,opera,vivaldi-bin,\
             steamwebhelper,firefox,firefox-bin,firefox-esr,mpv,vlc,ffplay,plasmashell,zed-editor",
        ),
        section("engine", "wgpu-hal,Dawn", vec![("avoid", list(""))]),
        passthrough("engine", "mesa zink,wlroots,Smithay,Monado,kwin_wayland,WiVRn"),
        passthrough("name", "gamescope,weston,WiVRn server,ALVR,OBS vkcapture"),
        passthrough(
            "exe",
            "Xorg,Xorg.bin,Xwayland,Xephyr,gamescope,weston,kwin_wayland,kwin_x11,\
             gnome-shell,mutter,Hyprland,sway,cosmic-comp,niri,vrcompositor,wivrn-server,sunshine",
        ),
    ]
}

pub fn policy() -> Table {
    let dozen = table(vec![
        ("device", text("dozen")),
        ("skip", list("shaderFloat16,shaderInt16,VK_KHR_shader_float16_int8")),
    ]);
    entries(vec![
        ("deny", list("")),
        ("only", list("")),
        ("require", table(Vec::new())),
        ("follow_cuda", flag(false)),
        ("avoid", list("software")),
        ("prefer", list("")),
        ("order", text("performance")),
        ("vendors", list("amd,nvidia,apple,intel")),
        ("drivers", list("radv,amdvlk,amd-pro,nvidia,nvk")),
        ("dedupe", flag(true)),
        ("insist", flag(false)),
        ("limit", value(Kind::Number("0".into()))),
        ("spread", flag(false)),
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
        ("app", value(Kind::List(sections()))),
        ("quirk", value(Kind::List(vec![dozen]))),
    ])
}
