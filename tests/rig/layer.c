/* A layer that does nothing, as the benchmark's floor. With TEST_LAYER_FAULT set, it misbehaves
 * as real layers have:
 *   incomplete    says VK_INCOMPLETE about a whole device list
 *   hide-all      lists no device
 *   late-failure  lets the driver make a device, then destroys it and fails
 *   crash-on-load, crash-on-create, hang-on-create
 * With tell-next, it prints the library that each of the queries below resolves into.
 * With switchable, it chooses among AMD's drivers as AMDVLK's layer does.
 * With TEST_LAYER_MINOR=N, the devices say that they have Vulkan 1.N.
 * It serves one instance and one device at a time. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <vulkan/vk_layer.h>

static PFN_vkGetInstanceProcAddr next_instance_lookup;
static PFN_vkGetDeviceProcAddr next_device_lookup;
static PFN_vkEnumeratePhysicalDevices next_enumerate;
static PFN_vkGetPhysicalDeviceProperties next_properties;
static VkInstance the_instance;

static int has_fault(const char *fault) {
    const char *chosen = getenv("TEST_LAYER_FAULT");
    return chosen && !strcmp(chosen, fault);
}

__attribute__((constructor)) static void on_load(void) {
    if (has_fault("crash-on-load")) abort();
}

/* The instance's node and the device's start alike. */
static void *find_link(const void *chain, VkStructureType type) {
    const VkLayerDeviceCreateInfo *node = chain;
    while (node->sType != type || node->function != VK_LAYER_LINK_INFO) node = node->pNext;
    return (void *)node;
}

static void tell_next(VkInstance instance) {
    const char *queries[] = {"vkEnumerateDeviceExtensionProperties", "vkGetPhysicalDeviceFeatures",
                             "vkGetPhysicalDeviceFeatures2", "vkGetPhysicalDeviceProperties",
                             "vkGetPhysicalDeviceProperties2", "vkGetPhysicalDeviceMemoryProperties",
                             "vkGetPhysicalDeviceMemoryProperties2"};
    for (size_t index = 0; index < sizeof queries / sizeof *queries; index++) {
        Dl_info place;
        if (dladdr((void *)next_instance_lookup(instance, queries[index]), &place))
            printf("next %s %s\n", queries[index], place.dli_fname);
    }
}

static VkResult create_instance(const VkInstanceCreateInfo *info, const VkAllocationCallbacks *allocator,
                                VkInstance *out) {
    if (has_fault("crash-on-create")) abort();
    if (has_fault("hang-on-create")) {
        /* Brings forward the alarm that the command has set, so that no test has to wait for it. */
        if (alarm(0)) alarm(1);
        pause();
    }
    VkLayerInstanceCreateInfo *node = find_link(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
    next_instance_lookup = node->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    node->u.pLayerInfo = node->u.pLayerInfo->pNext;
    PFN_vkCreateInstance create = (PFN_vkCreateInstance)next_instance_lookup(NULL, "vkCreateInstance");
    VkResult result = create(info, allocator, out);
    if (result != VK_SUCCESS) return result;
    the_instance = *out;
    if (has_fault("tell-next")) tell_next(*out);
    next_enumerate = (PFN_vkEnumeratePhysicalDevices)next_instance_lookup(*out, "vkEnumeratePhysicalDevices");
    next_properties = (PFN_vkGetPhysicalDeviceProperties)next_instance_lookup(*out, "vkGetPhysicalDeviceProperties");
    return result;
}

static void older_properties(VkPhysicalDevice physical, VkPhysicalDeviceProperties *out) {
    next_properties(physical, out);
    out->apiVersion = VK_MAKE_API_VERSION(0, 1, atoi(getenv("TEST_LAYER_MINOR")), 0);
}

/* Passes on other vendors' GPUs and the wanted driver's entries. If AMDVLK is wanted and has none,
 * RADV's entries and llvmpipe follow. */
static VkResult switchable(VkInstance instance, uint32_t *count, VkPhysicalDevice *out) {
    VkPhysicalDevice all[16], passed[16], held_back[16];
    uint32_t total = 16, passing = 0, holding = 0;
    VkResult result = next_enumerate(instance, &total, all);
    if (result != VK_SUCCESS) return result;
    const char *wanted = getenv("AMD_VULKAN_ICD");
    int wants_radv = wanted && !strcmp(wanted, "RADV"), has_amdvlk = 0;
    for (uint32_t index = 0; index < total; index++) {
        VkPhysicalDeviceProperties its;
        next_properties(all[index], &its);
        int is_mesas = strstr(its.deviceName, "RADV") || strstr(its.deviceName, "llvmpipe");
        int is_amdvlks = its.vendorID == 0x1002 && !is_mesas;
        has_amdvlk |= is_amdvlks;
        if (is_mesas && !wants_radv)
            held_back[holding++] = all[index];
        else if (!is_amdvlks || !wants_radv)
            passed[passing++] = all[index];
    }
    for (uint32_t index = 0; index < holding && !has_amdvlk; index++) passed[passing++] = held_back[index];
    if (!out || *count > passing) *count = passing;
    if (out) memcpy(out, passed, *count * sizeof *out);
    return *count < passing ? VK_INCOMPLETE : VK_SUCCESS;
}

static VkResult enumerate(VkInstance instance, uint32_t *count, VkPhysicalDevice *out) {
    if (has_fault("switchable")) return switchable(instance, count, out);
    VkResult result = next_enumerate(instance, count, out);
    if (has_fault("hide-all")) *count = 0;
    return result == VK_SUCCESS && out && has_fault("incomplete") ? VK_INCOMPLETE : result;
}

static VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                              const VkAllocationCallbacks *allocator, VkDevice *out) {
    VkLayerDeviceCreateInfo *node = find_link(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
    VkLayerDeviceLink *link = node->u.pLayerInfo;
    next_device_lookup = link->pfnNextGetDeviceProcAddr;
    node->u.pLayerInfo = link->pNext;
    PFN_vkCreateDevice create =
        (PFN_vkCreateDevice)link->pfnNextGetInstanceProcAddr(the_instance, "vkCreateDevice");
    VkResult result = create(physical, info, allocator, out);
    if (result != VK_SUCCESS || !has_fault("late-failure")) return result;
    ((PFN_vkDestroyDevice)next_device_lookup(*out, "vkDestroyDevice"))(*out, allocator);
    return VK_ERROR_INITIALIZATION_FAILED;
}

static PFN_vkVoidFunction device_lookup(VkDevice device, const char *name) {
    if (!strcmp(name, "vkGetDeviceProcAddr")) return (PFN_vkVoidFunction)device_lookup;
    return next_device_lookup(device, name);
}

static PFN_vkVoidFunction instance_lookup(VkInstance instance, const char *name) {
    if (!strcmp(name, "vkGetInstanceProcAddr")) return (PFN_vkVoidFunction)instance_lookup;
    if (!strcmp(name, "vkCreateInstance")) return (PFN_vkVoidFunction)create_instance;
    if (!strcmp(name, "vkEnumeratePhysicalDevices")) return (PFN_vkVoidFunction)enumerate;
    if (!strcmp(name, "vkCreateDevice")) return (PFN_vkVoidFunction)create_device;
    if (!strcmp(name, "vkGetPhysicalDeviceProperties") && getenv("TEST_LAYER_MINOR"))
        return (PFN_vkVoidFunction)older_properties;
    return next_instance_lookup(instance, name);
}

VkResult vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *negotiation) {
    negotiation->loaderLayerInterfaceVersion = 2;
    negotiation->pfnGetInstanceProcAddr = instance_lookup;
    negotiation->pfnGetDeviceProcAddr = device_lookup;
    return VK_SUCCESS;
}
