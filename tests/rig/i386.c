/* A 32-bit program that needs no 32-bit C library. It maps ./libvulkan.so.1 as if it were the loader, prints its
 * process ID as the headless program does, and waits for its input to end. */

enum { EXIT = 1, READ = 3, WRITE = 4, OPEN = 5, GETPID = 20, OLD_MMAP = 90 };

static int call(int number, const void *first, const void *second, int third) {
    __asm__ volatile("int $0x80" : "+a"(number) : "b"(first), "c"(second), "d"(third) : "memory");
    return number;
}

void _start(void) {
    static char line[] = "REPORT {\"holding\":           }\n";
    int mapping[] = {0, 4096, 1, 2, call(OPEN, "libvulkan.so.1", 0, 0), 0};
    call(OLD_MMAP, mapping, 0, 0);
    char *digit = line + sizeof line - 4;
    for (int pid = call(GETPID, 0, 0, 0); pid > 0; pid /= 10) *digit-- = '0' + pid % 10;
    call(WRITE, (void *)1, line, sizeof line - 1);
    call(READ, 0, line, 1);
    call(EXIT, 0, 0, 0);
}
