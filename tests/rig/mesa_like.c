/* A driver that finds its GPUs as Mesa's do: it asks the real libdrm, and opens each render node.
 * The simulated driver at its own path plus ".sim" does the rest, for the GPUs that were opened.
 * The file `opened`, beside this library, gets each node's path. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <vulkan/vulkan_core.h>
#include <xf86drm.h>

static void *simulated;
static char record[PATH_MAX];

static size_t open_nodes(uint32_t buses[8]) {
    drmDevicePtr devices[8];
    int count = drmGetDevices2(0, devices, 8);
    size_t opened = 0;
    for (int index = 0; index < count; index++) {
        const char *node = devices[index]->nodes[DRM_NODE_RENDER];
        FILE *file = fopen(record, "ae");
        if (!file || close(open(node, O_RDWR | O_CLOEXEC)) != 0) abort();
        fprintf(file, "%s\n", node);
        fclose(file);
        buses[opened++] = devices[index]->businfo.pci->bus;
    }
    drmFreeDevices(devices, count);
    return opened;
}

__attribute__((constructor)) static void load(void) {
    Dl_info own;
    char path[PATH_MAX];
    if (!dladdr(&simulated, &own)) abort();
    int folder_length = strrchr(own.dli_fname, '/') - own.dli_fname;
    snprintf(record, sizeof record, "%.*s/opened", folder_length, own.dli_fname);
    snprintf(path, sizeof path, "%s.sim", own.dli_fname);
    simulated = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!simulated) abort();
    void (*open_with)(size_t (*)(uint32_t *)) = dlsym(simulated, "sim_open_nodes_with");
    open_with(open_nodes);
}

VkResult vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *version) {
    VkResult (*negotiate)(uint32_t *) = dlsym(simulated, __func__);
    return negotiate(version);
}

PFN_vkVoidFunction vk_icdGetInstanceProcAddr(VkInstance instance, const char *name) {
    PFN_vkGetInstanceProcAddr look_up = dlsym(simulated, __func__);
    return look_up(instance, name);
}

PFN_vkVoidFunction vk_icdGetPhysicalDeviceProcAddr(VkInstance instance, const char *name) {
    return NULL;
}
