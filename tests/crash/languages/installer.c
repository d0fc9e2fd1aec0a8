/* A library that installs the handlers as it is loaded. */
#include <framewright/crash.h>
#include <stdlib.h>

__attribute__((constructor)) static void install(void)
{
    if (fw_crash_install(NULL, NULL) != FW_OK)
        abort();
}
