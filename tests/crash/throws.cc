/* Ends by an exception that nothing catches: throws [standard|number|library] */
#include <cstring>
#include <stdexcept>
#include <vector>

#ifdef WITH_LIBRARY
#include <framewright/crash.h>
#endif

namespace engine
{

__attribute__((noinline)) void fail(const char *way)
{
    if (std::strcmp(way, "number") == 0)
        throw 42;
    if (std::strcmp(way, "library") == 0)
        std::vector<int>(3).at(std::strlen(way)) = 0;
    throw std::runtime_error("no such opcode");
}

} // namespace engine

int main(int count, char **arguments) // NOLINT(bugprone-exception-escape): on purpose
{
#ifdef WITH_LIBRARY
    if (fw_crash_install(nullptr, nullptr) != FW_OK)
        return 1;
#endif
    if (count > 1)
        engine::fail(arguments[1]);
    return 0;
}
