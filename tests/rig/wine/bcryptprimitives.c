/* Rust's standard library takes its random numbers from this DLL, which Wine 8.0 does not have. */

#include <windows.h>

#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE *buffer, SIZE_T size) { return RtlGenRandom(buffer, (ULONG)size); }
