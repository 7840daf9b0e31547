/* vulkaninfo calls this function of Microsoft's newer C runtime, which MinGW's lacks. */

static unsigned set_abort_behavior(unsigned flags, unsigned mask) { return 0; }

void *__imp__set_abort_behavior = set_abort_behavior;
