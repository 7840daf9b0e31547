//! The packages that hold the loader, the drivers and the libraries that drivers need.

use std::process::{Command, Stdio};

use vkpick::system::platform::tooling;

use crate::diagnostic::Diagnostic;

struct Distribution {
    /// As in /etc/os-release.
    ids: &'static [&'static str],
    /// A command that succeeds if the package that follows it is installed.
    query: &'static [&'static str],
}

const DPKG: &[&str] = &["dpkg-query", "--show", "--showformat=${db:Status-Status}"];
const RPM: &[&str] = &["rpm", "--query"];

/// In the order of the columns of `PACKAGES`.
const DISTRIBUTIONS: [Distribution; 5] = [
    Distribution {
        ids: &["debian"],
        query: DPKG,
    },
    Distribution {
        ids: &["ubuntu"],
        query: DPKG,
    },
    Distribution {
        ids: &["fedora", "rhel"],
        query: RPM,
    },
    Distribution {
        ids: &["arch"],
        query: &["pacman", "--query"],
    },
    Distribution {
        ids: &["suse", "opensuse", "opensuse-leap", "opensuse-tumbleweed"],
        query: RPM,
    },
];

const MESA: &str = "mesa-vulkan-drivers";
const LAVAPIPE: &str = "libvulkan_lvp.so";

/// A library, and its package in each distribution where that is known.
#[rustfmt::skip]
const PACKAGES: [(&str, [&str; DISTRIBUTIONS.len()]); 20] = [
    ("libvulkan.so.1", ["libvulkan1", "libvulkan1", "vulkan-loader", "vulkan-icd-loader", "libvulkan1"]),
    ("libvulkan_radeon.so", [MESA, MESA, MESA, "vulkan-radeon", "libvulkan_radeon"]),
    ("libvulkan_intel.so", [MESA, MESA, MESA, "vulkan-intel", "libvulkan_intel"]),
    ("libvulkan_nouveau.so", [MESA, MESA, MESA, "vulkan-nouveau", "libvulkan_nouveau"]),
    (LAVAPIPE, [MESA, MESA, MESA, "vulkan-swrast", "libvulkan_lvp"]),
    ("libvulkan_dzn.so", ["", "", "", "vulkan-dzn", ""]),
    ("libvulkan_virtio.so", [MESA, MESA, MESA, "vulkan-virtio", ""]),
    ("libvulkan_panfrost.so", [MESA, MESA, MESA, "vulkan-panfrost", ""]),
    ("libvulkan_freedreno.so", [MESA, MESA, MESA, "vulkan-freedreno", "libvulkan_freedreno"]),
    ("libvulkan_broadcom.so", [MESA, MESA, MESA, "vulkan-broadcom", "libvulkan_broadcom"]),
    ("libvulkan_asahi.so", [MESA, MESA, MESA, "vulkan-asahi", ""]),
    ("libEGL.so.1", ["libegl1", "libegl1", "libglvnd-egl", "libglvnd", "libglvnd"]),
    ("libGLdispatch.so.0", ["libglvnd0", "libglvnd0", "libglvnd", "libglvnd", "libglvnd"]),
    ("libX11.so.6", ["libx11-6", "libx11-6", "libX11", "libx11", "libX11-6"]),
    ("libXext.so.6", ["libxext6", "libxext6", "libXext", "libxext", "libXext6"]),
    ("libxcb.so.1", ["libxcb1", "libxcb1", "libxcb", "libxcb", "libxcb1"]),
    ("libxshmfence.so.1", ["libxshmfence1", "libxshmfence1", "libxshmfence", "libxshmfence", "libxshmfence1"]),
    ("libwayland-client.so.0", ["libwayland-client0", "libwayland-client0", "libwayland-client", "wayland", "libwayland-client0"]),
    ("libdrm.so.2", ["libdrm2", "libdrm2", "libdrm", "libdrm", "libdrm2"]),
    ("libdrm_amdgpu.so.1", ["libdrm-amdgpu1", "libdrm-amdgpu1", "libdrm", "libdrm", "libdrm_amdgpu1"]),
];

/// The column of this system's distribution, or of one that it is like.
fn this_distribution() -> Option<usize> {
    let ids = tooling::distribution_ids();
    ids.iter().find_map(|id| {
        DISTRIBUTIONS
            .iter()
            .position(|distribution| distribution.ids.contains(&id.as_str()))
    })
}

fn is_installed(distribution: &Distribution, package: &str) -> bool {
    let mut query = Command::new(distribution.query[0]);
    let output = query
        .args(&distribution.query[1..])
        .arg(package)
        .stdin(Stdio::null())
        .output();
    // dpkg also knows packages that were removed.
    output.is_ok_and(|output| {
        output.status.success()
            && (distribution.query != DPKG || output.stdout.starts_with(b"installed"))
    })
}

/// Each system has several lines of NVIDIA's packages, and one of the wrong line displaces a working driver.
fn cure_for_nvidia(library: &str) -> String {
    match tooling::nvidia_version() {
        Some(version) => format!(
            "install the graphics libraries of NVIDIA's driver {version}, such as {library}, in that very version and from where the driver came"
        ),
        None => {
            "install NVIDIA's driver, with its kernel module and its graphics libraries".to_owned()
        }
    }
}

/// How to get a library that was not found.
pub fn cure_for(library: &str) -> String {
    if cfg!(windows) {
        return "install the driver from the GPU's vendor".to_owned();
    }
    if library.contains("nvidia") {
        return cure_for_nvidia(library);
    }
    let row = PACKAGES.iter().find(|(known, _)| *known == library);
    let known = this_distribution()
        .zip(row)
        .map(|(column, (_, names))| (&DISTRIBUTIONS[column], names[column]));
    let Some((distribution, package)) = known.filter(|(_, package)| !package.is_empty()) else {
        return format!("install your system's package that holds {library}");
    };
    if is_installed(distribution, package) {
        return format!(
            "its package is installed already, so find out why {library} is missing or out of reach: \
             the package may be too old to have it, or files may have been removed or hidden"
        );
    }
    format!("install {package}")
}

/// For a machine on which Vulkan has no device at all.
pub fn offering_lavapipe(finding: Diagnostic) -> Diagnostic {
    let cure = finding.cure.clone().unwrap_or_default();
    finding.cure(format!(
        "{cure}; or else, for lavapipe, which renders in software: {}",
        cure_for(LAVAPIPE)
    ))
}
