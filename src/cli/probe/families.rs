//! The one table of the kinds of GPU, and of the Vulkan driver that each needs.

use wildmatch::WildMatch;

/// Each list has spaces between its items.
pub struct Family {
    pub name: &'static str,
    /// Globs for its PCI IDs, or for what a board's device tree calls it.
    ids: &'static str,
    /// Those that the Vulkan driver works with.
    pub kernel_drivers: &'static str,
    /// The Vulkan driver's name. It is empty, as the rest is, where there is none.
    pub driver: &'static str,
    pub library: &'static str,
    /// One of them is in the name of the manifest or library of any driver for such a GPU.
    pub words: &'static str,
}

pub const NVIDIAS_LIBRARY: &str = "libGLX_nvidia.so.0";
const MALI: &str = "arm,mali-t* arm,mali-g* arm,mali-midgard arm,mali-bifrost arm,mali-valhall*";

macro_rules! families {
    ($($name:literal, $ids:expr, $kernel_drivers:literal, $driver:literal, $library:expr, $words:literal;)*) => {
        &[$(Family { name: $name, ids: $ids, kernel_drivers: $kernel_drivers, driver: $driver, library: $library, words: $words }),*]
    };
}

/// Of two rows for one GPU, the first has the driver that people usually mean to use.
const FAMILIES: &[Family] = families! {
    "amd", "1002:*", "amdgpu", "RADV", "libvulkan_radeon.so", "radeon radv amd";
    "intel", "8086:*", "i915 xe", "ANV", "libvulkan_intel.so", "intel";
    "nvidia", "10de:*", "nvidia", "NVIDIA's driver", NVIDIAS_LIBRARY, "nvidia";
    "nvidia", "10de:*", "nouveau", "NVK", "libvulkan_nouveau.so", "nouveau";

    "WSL", "1414:008a 1414:008e", "dxgkrnl", "Dozen", "libvulkan_dzn.so", "dzn dozen";
    "virtio", "1af4:1050", "virtio-pci virtio_gpu", "Venus", "libvulkan_virtio.so", "virtio venus";
    "VMware", "15ad:*", "", "", "", "";
    "VirtualBox", "80ee:*", "", "", "", "";
    "Hyper-V", "1414:5353", "", "", "", "";
    "QEMU", "1234:1111 1b36:0100 1013:00b8 1d0f:1111", "", "", "", "";
    "server console", "1a03:* 102b:*", "", "", "", "";

    "Mali", MALI, "panfrost panthor", "PanVK", "libvulkan_panfrost.so", "panfrost";
    "Mali", MALI, "mali mali_kbase", "Arm's driver", "libmali.so", "mali";
    "Mali", "arm,mali-4?0", "", "", "", "";
    "Adreno", "qcom,adreno", "adreno msm", "Turnip", "libvulkan_freedreno.so", "freedreno";
    "VideoCore", "brcm,*-v3d", "v3d", "V3DV", "libvulkan_broadcom.so", "broadcom";
    "Apple", "apple,agx*", "asahi", "Honeykrisp", "libvulkan_asahi.so", "asahi";
    "PowerVR", "img,img-*", "powervr", "Mesa's PowerVR driver", "libvulkan_powervr_mesa.so", "powervr";
    "Vivante", "vivante,gc", "", "", "", "";
};

impl Family {
    /// The rows for a GPU that goes by any of these IDs.
    pub fn all_for(ids: &str) -> impl Iterator<Item = &'static Self> {
        FAMILIES.iter().filter(move |family| {
            let mut globs = family.ids.split(' ').map(WildMatch::new);
            globs.any(|glob| ids.split(' ').any(|id| glob.matches(id)))
        })
    }

    pub fn works_with(&self, kernel_driver: &str) -> bool {
        self.kernel_drivers
            .split(' ')
            .any(|known| known == kernel_driver)
    }
}
