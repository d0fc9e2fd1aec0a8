/* Loads .debug_frame after leaving the folder of a library's relative name: moved ./LIBRARY */
#include <dlfcn.h>

#include "situation.h"

int main(int count, char **arguments)
{
    CHECK(count == 2 && dlopen(arguments[1], RTLD_NOW) && chdir("/") == 0);
    CHECK(fw_unwind_load_debug_frames(NULL) == FW_OK);
    return 0;
}
