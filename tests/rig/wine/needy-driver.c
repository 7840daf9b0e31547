/* A driver with no device, which needs another DLL. With HELPER defined, this is that DLL. */

#ifdef HELPER
__declspec(dllexport) void *nothing(void) { return 0; }
#else
void *nothing(void);

__declspec(dllexport) void *vk_icdGetInstanceProcAddr(void *instance, const char *name) { return nothing(); }
#endif
