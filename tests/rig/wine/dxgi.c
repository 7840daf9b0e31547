/* A DXGI with no adapters. Wine's own needs a display, and takes longer to start than a test to run.
 * Without any factory, the loader would pass over the drivers in the registry. */

#define INITGUID
#define CINTERFACE
#include <dxgi.h>

static ULONG WINAPI release(IDXGIFactory1 *factory) { return 1; }

static HRESULT WINAPI find_adapter(IDXGIFactory1 *factory, UINT index, IDXGIAdapter1 **out) {
    return DXGI_ERROR_NOT_FOUND;
}

static IDXGIFactory1Vtbl methods = {.Release = release, .EnumAdapters1 = find_adapter};
static IDXGIFactory1 factory = {&methods};

__declspec(dllexport) HRESULT WINAPI CreateDXGIFactory1(REFIID wanted, void **out) {
    *out = IsEqualIID(wanted, &IID_IDXGIFactory1) ? &factory : NULL;
    return *out ? S_OK : E_NOINTERFACE;
}
