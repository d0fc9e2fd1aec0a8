// What host.cc gives an object, for one that the system's linker has linked with --wrap=main.
#include <cstdio>
#include <stdexcept>

extern "C" {
int host_number = 1000;
int __real_main(int count, char **arguments);

void host_throw()
{
    throw std::runtime_error("from the host");
}

int __wrap_main(int count, char **arguments)
try {
    return __real_main(count, arguments);
} catch (const std::exception &exception) {
    printf("the host caught: %s\n", exception.what());
    return 0;
} catch (int number) {
    printf("the host caught: %d\n", number);
    return 0;
}
}
