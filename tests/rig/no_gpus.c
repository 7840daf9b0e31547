/* Preloaded, it stands in for libdrm, and lists no GPU. */

int drmGetDevices2(unsigned flags, void *devices[], int room) {
    return 0;
}
