/* A driver that passes lavapipe off as a laptop's GPU, so that real programs can render on it.
 * The build defines:
 *   INTEL or NVIDIA  which GPU it claims to be
 *   LAVAPIPE         the library that does the work
 * The file `record`, beside this library, gets "loaded GPU" when the library is loaded, and "device GPU" for each
 * device made. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan_core.h>

static const struct {
    const char *label, *name, *driver_name;
    VkPhysicalDeviceType type;
    uint32_t vendor_id, device_id;
    VkDriverId driver_id;
} gpu = {
#if defined(INTEL)
    "intel", "Intel(R) Xe Graphics (TGL GT2)", "Intel open-source Mesa driver",
    VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU, 0x8086, 0x9a49, VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA,
#elif defined(NVIDIA)
    "nvidia", "NVIDIA GeForce RTX 3060 Laptop GPU", "NVIDIA",
    VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, 0x10de, 0x2520, VK_DRIVER_ID_NVIDIA_PROPRIETARY,
#else
#error "Define INTEL or NVIDIA"
#endif
};

static void *lavapipe;
static PFN_vkGetPhysicalDeviceProperties real_properties;
static PFN_vkGetPhysicalDeviceProperties2 real_properties2;
static PFN_vkCreateDevice real_create_device;

static void record(const char *event) {
    Dl_info library;
    if (!dladdr(&gpu, &library)) abort();
    int folder_length = strrchr(library.dli_fname, '/') - library.dli_fname;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s/record", folder_length, library.dli_fname);

    FILE *file = fopen(path, "ae");
    if (!file) abort();
    fprintf(file, "%s %s\n", event, gpu.label);
    fclose(file);
}

__attribute__((constructor)) static void load(void) {
    record("loaded");
    lavapipe = dlopen(LAVAPIPE, RTLD_NOW | RTLD_LOCAL);
    if (lavapipe) return;
    /* The loader would go on without this GPU, and a test could pass for that reason. */
    fprintf(stderr, "%s\n", dlerror());
    abort();
}

static void disguise_model(VkPhysicalDeviceProperties *properties) {
    strcpy(properties->deviceName, gpu.name);
    properties->deviceType = gpu.type;
    properties->vendorID = gpu.vendor_id;
    properties->deviceID = gpu.device_id;
}

static void disguise_uuids(uint8_t *device, uint8_t *driver) {
    memset(device, gpu.device_id & 0xff, VK_UUID_SIZE);
    memset(driver, gpu.driver_id, VK_UUID_SIZE);
}

static void disguise_driver(VkDriverId *id, char *name) {
    *id = gpu.driver_id;
    strcpy(name, gpu.driver_name);
}

static void get_properties(VkPhysicalDevice physical, VkPhysicalDeviceProperties *out) {
    real_properties(physical, out);
    disguise_model(out);
}

static void get_properties2(VkPhysicalDevice physical, VkPhysicalDeviceProperties2 *out) {
    real_properties2(physical, out);
    disguise_model(&out->properties);
    for (VkBaseOutStructure *node = out->pNext; node; node = node->pNext) {
        if (node->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES) {
            VkPhysicalDeviceIDProperties *ids = (void *)node;
            disguise_uuids(ids->deviceUUID, ids->driverUUID);
        } else if (node->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES) {
            VkPhysicalDeviceVulkan11Properties *ids = (void *)node;
            disguise_uuids(ids->deviceUUID, ids->driverUUID);
        } else if (node->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES) {
            VkPhysicalDeviceDriverProperties *driver = (void *)node;
            disguise_driver(&driver->driverID, driver->driverName);
        } else if (node->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES) {
            VkPhysicalDeviceVulkan12Properties *driver = (void *)node;
            disguise_driver(&driver->driverID, driver->driverName);
        }
    }
}

static VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                              const VkAllocationCallbacks *allocator, VkDevice *out) {
    VkResult result = real_create_device(physical, info, allocator, out);
    if (result == VK_SUCCESS) record("device");
    return result;
}

PFN_vkVoidFunction vk_icdGetInstanceProcAddr(VkInstance instance, const char *name) {
    PFN_vkGetInstanceProcAddr lookup = dlsym(lavapipe, __func__);
    PFN_vkVoidFunction real = lookup(instance, name);
    if (!real) return NULL;
    if (!strcmp(name, "vkGetPhysicalDeviceProperties")) {
        real_properties = (PFN_vkGetPhysicalDeviceProperties)real;
        return (PFN_vkVoidFunction)get_properties;
    }
    if (!strcmp(name, "vkGetPhysicalDeviceProperties2") || !strcmp(name, "vkGetPhysicalDeviceProperties2KHR")) {
        real_properties2 = (PFN_vkGetPhysicalDeviceProperties2)real;
        return (PFN_vkVoidFunction)get_properties2;
    }
    if (!strcmp(name, "vkCreateDevice")) {
        real_create_device = (PFN_vkCreateDevice)real;
        return (PFN_vkVoidFunction)create_device;
    }
    return real;
}

PFN_vkVoidFunction vk_icdGetPhysicalDeviceProcAddr(VkInstance instance, const char *name) {
    PFN_vkGetInstanceProcAddr lookup = dlsym(lavapipe, __func__);
    return lookup(instance, name) ? vk_icdGetInstanceProcAddr(instance, name) : NULL;
}

VkResult vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *version) {
    VkResult (*negotiate)(uint32_t *) = dlsym(lavapipe, __func__);
    return negotiate(version);
}
