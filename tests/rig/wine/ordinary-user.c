/* Wine gives every process high integrity, so the loader and vkpick would take each for elevated.
 * A process that loads this is told that it is an ordinary one, unless TEST_ELEVATED is set. */

#include <windows.h>

static LONG(NTAPI *ask_wine)(HANDLE, TOKEN_INFORMATION_CLASS, void *, ULONG, ULONG *);

static LONG NTAPI describe_token(HANDLE token, TOKEN_INFORMATION_CLASS topic, void *out, ULONG room, ULONG *size) {
    LONG status = ask_wine(token, topic, out, room, size);
    if (status == 0 && topic == TokenIntegrityLevel) {
        SID *level = ((TOKEN_MANDATORY_LABEL *)out)->Label.Sid;
        level->SubAuthority[0] = SECURITY_MANDATORY_MEDIUM_RID;
    }
    return status;
}

/* GetTokenInformation lives in kernelbase, and asks ntdll through that library's import table. */
__attribute__((constructor)) static void intercept(void) {
    if (GetEnvironmentVariableA("TEST_ELEVATED", NULL, 0)) return;
    HMODULE self;
    GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN, (void *)intercept, &self);
    ask_wine = (void *)GetProcAddress(GetModuleHandleA("ntdll"), "NtQueryInformationToken");

    char *base = (char *)GetModuleHandleA("kernelbase");
    IMAGE_NT_HEADERS *headers = (void *)(base + ((IMAGE_DOS_HEADER *)base)->e_lfanew);
    IMAGE_IMPORT_DESCRIPTOR *library =
        (void *)(base + headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress);
    for (; library->Name; library++) {
        for (void **slot = (void *)(base + library->FirstThunk); *slot; slot++) {
            DWORD former;
            if (*slot == ask_wine && VirtualProtect(slot, sizeof *slot, PAGE_READWRITE, &former)) *slot = describe_token;
        }
    }
}
