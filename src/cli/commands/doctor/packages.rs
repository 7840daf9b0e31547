//! The packages that hold the loader, the drivers and the libraries that drivers need.

use vkpick::system::platform::tooling;

use crate::diagnostic::Diagnostic;

/// As in /etc/os-release, in the order of the columns of `PACKAGES`.
const DISTRIBUTIONS: [&[&str]; 4] = [
    &["debian", "ubuntu"],
    &["fedora", "rhel"],
    &["arch"],
    &["suse", "opensuse", "opensuse-leap", "opensuse-tumbleweed"],
];

const MESA: &str = "mesa-vulkan-drivers";
const LAVAPIPE: &str = "libvulkan_lvp.so";

/// A library, and its package in each distribution where that is known.
#[rustfmt::skip]
const PACKAGES: [(&str, [&str; DISTRIBUTIONS.len()]); 20] = [
    ("libvulkan.so.1", ["libvulkan1", "vulkan-loader", "vulkan-icd-loader", "libvulkan1"]),
    ("libvulkan_radeon.so", [MESA, MESA, "vulkan-radeon", "libvulkan_radeon"]),
    ("libvulkan_intel.so", [MESA, MESA, "vulkan-intel", "libvulkan_intel"]),
    ("libvulkan_nouveau.so", [MESA, MESA, "vulkan-nouveau", "libvulkan_nouveau"]),
    (LAVAPIPE, [MESA, MESA, "vulkan-swrast", "libvulkan_lvp"]),
    ("libvulkan_dzn.so", ["", "", "vulkan-dzn", ""]),
    ("libvulkan_virtio.so", [MESA, MESA, "vulkan-virtio", ""]),
    ("libvulkan_panfrost.so", [MESA, MESA, "vulkan-panfrost", ""]),
    ("libvulkan_freedreno.so", [MESA, MESA, "vulkan-freedreno", "libvulkan_freedreno"]),
    ("libvulkan_broadcom.so", [MESA, MESA, "vulkan-broadcom", "libvulkan_broadcom"]),
    ("libvulkan_asahi.so", [MESA, MESA, "vulkan-asahi", ""]),
    ("libEGL.so.1", ["libegl1", "libglvnd-egl", "libglvnd", "libglvnd"]),
    ("libGLdispatch.so.0", ["libglvnd0", "libglvnd", "libglvnd", "libglvnd"]),
    ("libX11.so.6", ["libx11-6", "libX11", "libx11", "libX11-6"]),
    ("libXext.so.6", ["libxext6", "libXext", "libxext", "libXext6"]),
    ("libxcb.so.1", ["libxcb1", "libxcb", "libxcb", "libxcb1"]),
    ("libxshmfence.so.1", ["libxshmfence1", "libxshmfence", "libxshmfence", "libxshmfence1"]),
    ("libwayland-client.so.0", ["libwayland-client0", "libwayland-client", "wayland", "libwayland-client0"]),
    ("libdrm.so.2", ["libdrm2", "libdrm", "libdrm", "libdrm2"]),
    ("libdrm_amdgpu.so.1", ["libdrm-amdgpu1", "libdrm", "libdrm", "libdrm_amdgpu1"]),
];

/// The column of this system's distribution, or of one that it is like.
fn this_distribution() -> Option<usize> {
    let ids = tooling::distribution_ids();
    ids.iter().find_map(|id| {
        DISTRIBUTIONS
            .iter()
            .position(|known| known.contains(&id.as_str()))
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
    match row
        .zip(this_distribution())
        .map(|((_, names), column)| names[column])
    {
        None | Some("") => format!("install your system's package that holds {library}"),
        Some(package) => format!("install {package}, in a version that has {library}"),
    }
}

/// For a machine on which Vulkan has no device at all.
pub fn offering_lavapipe(finding: Diagnostic) -> Diagnostic {
    let cure = finding.cure.clone().unwrap_or_default();
    finding.cure(format!(
        "{cure}; or else, for lavapipe, which renders in software: {}",
        cure_for(LAVAPIPE)
    ))
}
