//! The names of environment variables. One that only a table's row needs is named in that row.

// Ours, apart from those of the policy's keys.
pub const VKPICK_CONFIG: &str = "VKPICK_CONFIG";
/// Any value turns the layer off, because that is how the loader reads it.
pub const VKPICK_DISABLE: &str = "VKPICK_DISABLE";
pub const VKPICK_ENABLE: &str = "VKPICK_ENABLE";
/// `run` and `env` set it in a scheduler's job, where it turns `follow_visible` on by default.
pub const VKPICK_IN_JOB: &str = "VKPICK_IN_JOB";

// The loader's, for drivers.
pub const ADD_DRIVER_FILES: &str = "VK_ADD_DRIVER_FILES";
pub const DISABLE_DRIVERS: &str = "VK_LOADER_DRIVERS_DISABLE";
pub const SELECT_DRIVERS: &str = "VK_LOADER_DRIVERS_SELECT";
/// Each takes the place of the search for drivers. The second is the older name.
pub const DRIVER_FILES: [&str; 2] = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"];

// The loader's, for devices.
pub const LOADER_DEVICE_SELECT: &str = "VK_LOADER_DEVICE_SELECT";
pub const LOADER_ID_FILTERS: [&str; 3] = [
    "VK_LOADER_DEVICE_ID_FILTER",
    "VK_LOADER_VENDOR_ID_FILTER",
    "VK_LOADER_DRIVER_ID_FILTER",
];

// The loader's, for layers.
pub const INSTANCE_LAYERS: &str = "VK_INSTANCE_LAYERS";
pub const DISABLE_LAYERS: &str = "VK_LOADER_LAYERS_DISABLE";
pub const ENABLE_LAYERS: &str = "VK_LOADER_LAYERS_ENABLE";
pub const LAYER_PATH: &str = "VK_LAYER_PATH";
pub const ADD_LAYER_PATH: &str = "VK_ADD_LAYER_PATH";
pub const IMPLICIT_LAYER_PATH: &str = "VK_IMPLICIT_LAYER_PATH";
pub const ADD_IMPLICIT_LAYER_PATH: &str = "VK_ADD_IMPLICIT_LAYER_PATH";

// Mesa's.
pub const DRI_PRIME: &str = "DRI_PRIME";
pub const MESA_DEVICE_SELECT: &str = "MESA_VK_DEVICE_SELECT";
pub const FORCE_DEFAULT: &str = "MESA_VK_DEVICE_SELECT_FORCE_DEFAULT_DEVICE";
pub const DISABLE_MESA_LAYER: &str = "NODEVICE_SELECT";
pub const GL_DRIVER_OVERRIDES: [&str; 2] = ["MESA_LOADER_DRIVER_OVERRIDE", "GALLIUM_DRIVER"];
pub const GL_SOFTWARE: &str = "LIBGL_ALWAYS_SOFTWARE";

// libglvnd's.
pub const GLX_VENDOR: &str = "__GLX_VENDOR_LIBRARY_NAME";
pub const GLX_FORCED_VENDOR: &str = "__GLX_FORCE_VENDOR_LIBRARY_0";
pub const EGL_VENDOR_FILES: &str = "__EGL_VENDOR_LIBRARY_FILENAMES";
pub const EGL_VENDOR_DIRECTORIES: &str = "__EGL_VENDOR_LIBRARY_DIRS";

// AMD's.
pub const AMD_DRIVER: &str = "AMD_VULKAN_ICD";

// NVIDIA's.
pub const OFFLOAD: &str = "__NV_PRIME_RENDER_OFFLOAD";
pub const OFFLOAD_PROVIDER: &str = "__NV_PRIME_RENDER_OFFLOAD_PROVIDER";
/// Read by NVIDIA's layer, which is loaded only for `OFFLOAD`.
pub const OPTIMUS_MODE: &str = "__VK_LAYER_NV_optimus";
pub const CONTAINER_CAPABILITIES: &str = "NVIDIA_DRIVER_CAPABILITIES";
pub const CONTAINER_DEVICES: &str = "NVIDIA_VISIBLE_DEVICES";

// The compute runtimes'.
pub const CUDA_VARIABLE: &str = "CUDA_VISIBLE_DEVICES";
pub const ROCR_VARIABLE: &str = "ROCR_VISIBLE_DEVICES";
pub const HIP_VARIABLE: &str = "HIP_VISIBLE_DEVICES";
/// ROCm's OpenCL applies it after `ROCR_VISIBLE_DEVICES`.
pub const ROCM_ORDINAL: &str = "GPU_DEVICE_ORDINAL";
pub const LEVEL_ZERO_VARIABLE: &str = "ZE_AFFINITY_MASK";

// The system's, and those of sandboxes.
pub const CONTAINER: &str = "container";
/// The value of `CONTAINER` in Steam's container.
pub const STEAMS_CONTAINER: &str = "pressure-vessel";
pub const STEAM_IMPORTS_LAYERS: &str = "PRESSURE_VESSEL_IMPORT_VULKAN_LAYERS";
pub const STEAM_GRAPHICS: &str = "PRESSURE_VESSEL_GRAPHICS_PROVIDER";
pub const XDG_CONFIG_HOME: &str = "XDG_CONFIG_HOME";
pub const FLATPAK_ID: &str = "FLATPAK_ID";
pub const XDG_CONFIG_DIRS: &str = "XDG_CONFIG_DIRS";
pub const XDG_DATA_DIRS: &str = "XDG_DATA_DIRS";
pub const XDG_DATA_HOME: &str = "XDG_DATA_HOME";

/// Variables that start like this can change which devices a driver offers.
pub const DRIVER_VARIABLES: [&str; 17] = [
    DRIVER_FILES[0],
    DRIVER_FILES[1],
    ADD_DRIVER_FILES,
    DISABLE_DRIVERS,
    SELECT_DRIVERS,
    "MESA_VK_VERSION",
    "RADV_FORCE",
    "AMD_FORCE",
    "AMDVLK_",
    AMD_DRIVER,
    "INTEL_FORCE",
    "INTEL_DEVID",
    "NVK_I_",
    "PAN_I_",
    "PVR_I_",
    "DZN_",
    "VN_",
];
