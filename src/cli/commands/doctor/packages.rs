//! The packages that hold the loader and the drivers, by distribution.

use vkpick::device::names::vendor;
use vkpick::platform::tooling;
use vkpick::text::joined;

/// The distribution, then its package for the loader, AMD, Intel and NVIDIA.
const PACKAGES: [(&str, [&str; 4]); 5] = [
    (
        "debian",
        [
            "libvulkan1",
            "mesa-vulkan-drivers",
            "mesa-vulkan-drivers",
            "nvidia-vulkan-icd",
        ],
    ),
    (
        "ubuntu",
        [
            "libvulkan1",
            "mesa-vulkan-drivers",
            "mesa-vulkan-drivers",
            "the libnvidia-gl package of your driver's series",
        ],
    ),
    (
        "fedora",
        [
            "vulkan-loader",
            "mesa-vulkan-drivers",
            "mesa-vulkan-drivers",
            "xorg-x11-drv-nvidia-libs",
        ],
    ),
    (
        "arch",
        [
            "vulkan-icd-loader",
            "vulkan-radeon",
            "vulkan-intel",
            "nvidia-utils",
        ],
    ),
    ("windows", ["the driver from the GPU's maker"; 4]),
];

fn package(column: usize) -> String {
    match tooling::distribution_ids()
        .iter()
        .find_map(|id| PACKAGES.iter().find(|(known, _)| known == id))
    {
        Some((_, packages)) => packages[column].to_owned(),
        None => joined(
            PACKAGES
                .iter()
                .map(|(id, packages)| format!("{} ({id})", packages[column])),
            " or ",
        ),
    }
}

pub fn loader() -> String {
    package(0)
}

/// `None` for other vendors, such as those of a server's management console, which has no driver.
pub fn driver(vendor_id: u32) -> Option<String> {
    [vendor::AMD, vendor::INTEL, vendor::NVIDIA]
        .iter()
        .position(|known| *known == vendor_id)
        .map(|index| package(index + 1))
}
