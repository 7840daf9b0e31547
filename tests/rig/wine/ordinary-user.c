/* Linked into the tests' loader. Wine gives every process high integrity, at which the loader reads
 * neither HKCU nor its path variables. This lowers the answer, unless a test asks to be elevated. */

#include <windows.h>

static BOOL WINAPI describe_token(HANDLE token, TOKEN_INFORMATION_CLASS topic, void *out, DWORD room, DWORD *size) {
    __typeof__(describe_token) *wines = (void *)GetProcAddress(GetModuleHandleA("advapi32"), "GetTokenInformation");
    BOOL has_answer = wines(token, topic, out, room, size);
    BOOL is_elevated = GetEnvironmentVariableA("VKPICK_ASSUME_ELEVATED", NULL, 0) != 0;
    if (has_answer && topic == TokenIntegrityLevel && !is_elevated) {
        TOKEN_MANDATORY_LABEL *integrity = out;
        *GetSidSubAuthority(integrity->Label.Sid, 0) = SECURITY_MANDATORY_MEDIUM_RID;
    }
    return has_answer;
}

/* The linker takes this pointer in place of the import library's. */
#ifdef _WIN64
#define IMPORT "__imp_GetTokenInformation"
#else
#define IMPORT "__imp__GetTokenInformation@20"
#endif
void *import __asm__(IMPORT) = describe_token;
