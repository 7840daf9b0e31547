//! The packages that hold the loader and the drivers, by distribution.

use vkpick::core::device::names::vendor;
use vkpick::core::text::joined;
use vkpick::system::platform::tooling;

struct Distribution {
    id: &'static str,
    loader: &'static str,
    amd: &'static str,
    intel: &'static str,
    nvidia: &'static str,
}

const FROM_VENDOR: &str = "the driver from the GPU's vendor";

const DISTRIBUTIONS: [Distribution; 5] = [
    Distribution {
        id: "debian",
        loader: "libvulkan1",
        amd: "mesa-vulkan-drivers",
        intel: "mesa-vulkan-drivers",
        nvidia: "nvidia-vulkan-icd",
    },
    Distribution {
        id: "ubuntu",
        loader: "libvulkan1",
        amd: "mesa-vulkan-drivers",
        intel: "mesa-vulkan-drivers",
        nvidia: "the libnvidia-gl package of your driver's series",
    },
    Distribution {
        id: "fedora",
        loader: "vulkan-loader",
        amd: "mesa-vulkan-drivers",
        intel: "mesa-vulkan-drivers",
        nvidia: "xorg-x11-drv-nvidia-libs",
    },
    Distribution {
        id: "arch",
        loader: "vulkan-icd-loader",
        amd: "vulkan-radeon",
        intel: "vulkan-intel",
        nvidia: "nvidia-utils",
    },
    Distribution {
        id: "windows",
        loader: FROM_VENDOR,
        amd: FROM_VENDOR,
        intel: FROM_VENDOR,
        nvidia: FROM_VENDOR,
    },
];

/// This distribution's package, or every one's if it is not in the table.
fn package(name_in: fn(&Distribution) -> &'static str) -> String {
    for id in tooling::distribution_ids() {
        if let Some(distribution) = DISTRIBUTIONS.iter().find(|known| known.id == id) {
            return name_in(distribution).to_owned();
        }
    }
    let choices = DISTRIBUTIONS
        .iter()
        .map(|known| format!("{} ({})", name_in(known), known.id));
    joined(choices, " or ")
}

pub fn loader() -> String {
    package(|distribution| distribution.loader)
}

/// `None` for other vendors, such as those of a server's management console, which has no driver.
pub fn driver(vendor_id: u32) -> Option<String> {
    match vendor_id {
        vendor::AMD => Some(package(|distribution| distribution.amd)),
        vendor::INTEL => Some(package(|distribution| distribution.intel)),
        vendor::NVIDIA => Some(package(|distribution| distribution.nvidia)),
        _ => None,
    }
}
