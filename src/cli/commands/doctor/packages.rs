//! The packages that hold the loader, the drivers and the libraries that drivers need.

use std::fs;
use std::process::{Command, Stdio};

use vkpick::system::platform::tooling;

struct Family {
    /// As in /etc/os-release.
    ids: &'static [&'static str],
    /// A command that succeeds if the package that follows it is installed.
    query: &'static [&'static str],
}

const DPKG: &[&str] = &["dpkg-query", "--show", "--showformat=${db:Status-Status}"];
const RPM: &[&str] = &["rpm", "--query"];

/// In the order of the columns of `PACKAGES`.
const FAMILIES: [Family; 5] = [
    Family {
        ids: &["debian"],
        query: DPKG,
    },
    Family {
        ids: &["ubuntu"],
        query: DPKG,
    },
    Family {
        ids: &["fedora", "rhel"],
        query: RPM,
    },
    Family {
        ids: &["arch"],
        query: &["pacman", "--query"],
    },
    Family {
        ids: &["suse", "opensuse", "opensuse-leap", "opensuse-tumbleweed"],
        query: RPM,
    },
];

const MESA: &str = "mesa-vulkan-drivers";
/// Stands for the first number of the version of NVIDIA's kernel module.
const SERIES: &str = "SERIES";

/// A library, and its package in each family.
#[rustfmt::skip]
const PACKAGES: [(&str, [&str; FAMILIES.len()]); 14] = [
    ("libvulkan.so.1", ["libvulkan1", "libvulkan1", "vulkan-loader", "vulkan-icd-loader", "libvulkan1"]),
    ("libvulkan_radeon.so", [MESA, MESA, MESA, "vulkan-radeon", "libvulkan_radeon"]),
    ("libvulkan_intel.so", [MESA, MESA, MESA, "vulkan-intel", "libvulkan_intel"]),
    ("libvulkan_nouveau.so", [MESA, MESA, MESA, "vulkan-nouveau", "libvulkan_nouveau"]),
    ("libGLX_nvidia.so.0", ["nvidia-vulkan-icd", "libnvidia-gl-SERIES", "xorg-x11-drv-nvidia-libs", "nvidia-utils", "nvidia-gl-G06"]),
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

/// The column of this system's family.
fn this_family() -> Option<usize> {
    let ids = tooling::distribution_ids();
    ids.iter().find_map(|id| {
        FAMILIES
            .iter()
            .position(|family| family.ids.contains(&id.as_str()))
    })
}

fn is_installed(family: &Family, package: &str) -> bool {
    let mut query = Command::new(family.query[0]);
    let output = query
        .args(&family.query[1..])
        .arg(package)
        .stdin(Stdio::null())
        .output();
    // dpkg also knows packages that were removed.
    output.is_ok_and(|output| {
        output.status.success() && (family.query != DPKG || output.stdout.starts_with(b"installed"))
    })
}

/// How to get a library that was not found.
pub fn cure_for(library: &str) -> String {
    if cfg!(windows) {
        return "install the driver from the GPU's vendor".to_owned();
    }
    let row = PACKAGES.iter().find(|(known, _)| *known == library);
    let (Some(column), Some((_, names))) = (this_family(), row) else {
        return format!("install your system's package that holds {library}");
    };
    let mut package = names[column].to_owned();
    if let Ok(version) = fs::read_to_string("/sys/module/nvidia/version")
        && let Some((series, _)) = version.split_once('.')
    {
        package = package.replace(SERIES, series);
    }
    if is_installed(&FAMILIES[column], &package) {
        return format!(
            "its package is installed already, so find out why {library} is missing or out of reach: \
             the package may be too old to have it, or files may have been removed or hidden"
        );
    }
    format!("install {package}")
}
