//! The built-in sections. They and the keys' defaults make manifest/policy.toml.

use super::assignment::Rank;
use super::facts::Fact;
use super::keys::Key;
use super::syntax::value::Literal::{self, Flag, List, Text};

/// A kind of program that the defaults do not suit.
pub struct ProgramKind {
    pub why: &'static str,
    /// Each makes one section, which compares a fact with whole names. They are between commas in one
    /// string, since the dynamic linker would have to fill in an array of them.
    pub known_by: &'static [(Fact, &'static str)],
    /// Whether it is only for their instances that open windows.
    pub only_windowed: bool,
    pub rank: Rank,
    pub sets: &'static [(Key, Literal)],
}

const DESKTOP: &[(Key, Literal)] = &[
    (Key::Desktop, Flag(true)),
    (Key::Order, Text("keep")),
    (Key::Avoid, List(&[])),
];

pub const KINDS: [ProgramKind; 4] = [
    ProgramKind {
        why: "Toolkits, browsers and video players stay on the GPU that the system gives them,\n\
              so that a laptop's card can sleep. They keep the software device, last, as a fallback.",
        known_by: &[
            (Fact::Engine, "GTK,Impeller,blade,GStreamer,ANGLE"),
            (Fact::Name, "Chromium"),
            // These name no engine, or one that games and compute jobs share.
            (
                Fact::Exe,
                "chrome,chromium,chromium-browser,brave,msedge,opera,vivaldi-bin,\
                 steamwebhelper,firefox,firefox-bin,firefox-esr,mpv,vlc,ffplay,plasmashell,zed-editor,\
                 soffice.bin",
            ),
        ],
        only_windowed: false,
        rank: Rank::BuiltInSection,
        sets: DESKTOP,
    },
    ProgramKind {
        why: "So does Qt Quick, which names no engine. The same program may also compute, without a window.",
        known_by: &[(
            Fact::Library,
            "libQt6Quick.so.6,libQt5Quick.so.5,Qt6Quick.dll",
        )],
        only_windowed: true,
        rank: Rank::BuiltInSection,
        sets: DESKTOP,
    },
    ProgramKind {
        why: "WebGPU offers the software device as its fallback adapter, and clvk falls back on it.",
        known_by: &[(Fact::Engine, "wgpu-hal,Dawn,clvk")],
        only_windowed: false,
        rank: Rank::BuiltInSection,
        sets: &[(Key::Avoid, List(&[]))],
    },
    ProgramKind {
        why: "Display servers, compositors, remote desktops, VR runtimes, screen recorders and Zink\n\
              look for the one device behind a DRM node or a screen.",
        known_by: &[
            (
                Fact::Engine,
                "mesa zink,wlroots,Smithay,Monado,kwin_wayland,WiVRn",
            ),
            (
                Fact::Name,
                "gamescope,weston,jay,WiVRn server,ALVR,OBS vkcapture",
            ),
            (
                Fact::Exe,
                "Xorg,Xorg.bin,Xwayland,Xephyr,gamescope,weston,kwin_wayland,kwin_x11,\
                 gnome-shell,mutter,Hyprland,sway,cosmic-comp,niri,vrcompositor,wivrn-server,sunshine,\
                 gamescope-wl,labwc,river,wayfire,cage,dwl,jay,phoc,monado-service,vrserver,\
                 gnome-remote-desktop-daemon",
            ),
        ],
        only_windowed: false,
        rank: Rank::BuiltInPassthrough,
        sets: &[(Key::Passthrough, Flag(true))],
    },
];
