// Loads objects, each with the symbols of those before it, and runs the last one's main:
//     host FILE... [-- ARGUMENT...]
// A failure is printed as "STATUS OFFSET MESSAGE", after a check that it has left nothing behind.
#include <dlfcn.h>
#include <framewright/loader.h>

#include <fstream>
#include <sstream>
#include <stdexcept>
#include <vector>

#include "assembler.h"

static std::vector<fw_object *> objects;

extern "C" {
// These lie in the executable, which is far from the objects.
int host_number = 1000;

void host_throw()
{
    throw std::runtime_error("from the host");
}

// The generated frames on the stack, and whether the walk reached the start of the program.
void host_print_stack()
{
    fw_cursor cursor;
    fw_cursor_init(&cursor, 0);
    fw_jit_frame frame;
    while (fw_cursor_step(&cursor)) {
        if (fw_jit_lookup(reinterpret_cast<char *>(fw_cursor_pc(&cursor)) - 1, &frame, 1))
            printf("%s ", frame.function);
    }
    puts(fw_cursor_end(&cursor) == FW_END_OUTERMOST ? "whole" : "cut");
}
}

static void *resolve(void *, const char *symbol)
{
    for (const fw_object *object : objects) {
        if (void *address = fw_object_symbol(object, symbol))
            return address;
    }
    return dlsym(RTLD_DEFAULT, symbol);
}

// What gcc -O0 makes on x86-64.
static bool describe(void *, const char *name, const void *, size_t size, fw_frame *frame)
{
    if (strcmp(name, "described") != 0)
        return false;
    fw_frame_push(frame, 1, FW_X86_64_RBP);
    fw_frame_set_pointer(frame, 4, FW_X86_64_RBP, 0);
    fw_frame_pop(frame, size - 1, FW_X86_64_RBP);
    return true;
}

static std::string contents_of(const char *path)
{
    std::ostringstream text;
    text << std::ifstream(path).rdbuf();
    return text.str();
}

// The whole range can be reserved only if it is empty, and published only if nothing else is.
static void expect_empty(fw_jit *jit, size_t capacity)
{
    void *all;
    MUST(fw_jit_reserve(jit, capacity, &all, &error));
    fw_function function = function_at(all, capacity, "all", nullptr);
    MUST(fw_jit_publish(jit, &function, 1, nullptr, &error));
    uint64_t lowest = strtoull(contents_of("/proc/self/maps").c_str(), nullptr, 16);
    EXPECT(lowest < 1u << 30 || lowest > 0x7f000000); // where code without -fPIC goes
}

__attribute__((no_sanitize("undefined"))) static int run_main(int count, char **arguments)
try {
    void *entry = fw_object_symbol(objects.back(), "main");
    return entry ? reinterpret_cast<int (*)(int, char **)>(entry)(count, arguments) : 0;
} catch (const std::exception &exception) {
    printf("the host caught: %s\n", exception.what());
    return 0;
} catch (int number) {
    printf("the host caught: %d\n", number);
    return 0;
}

int main(int count, char **arguments)
{
    fw_jit *jit;
    fw_jit_options range = {sizeof range, 64 << 20, 0};
    MUST(fw_jit_create(&range, &jit, &error));
    int status = 0;
    int at = 1;
    for (; status == 0 && at < count && strcmp(arguments[at], "--") != 0; at++) {
        std::string bytes = contents_of(arguments[at]);
        fw_object_options options = {sizeof options, arguments[at], resolve, nullptr, 0, describe};
        fw_object *object;
        fw_error error;
        status = fw_object_create(jit, bytes.data(), bytes.size(), &options, &object, &error);
        if (status == FW_OK)
            objects.push_back(object);
        else
            fprintf(stderr, "%d %lld %s\n", status, (long long)error.offset, error.message);
    }
    status = status == 0 ? run_main(count - at, arguments + at) : 1;
    for (; !objects.empty(); objects.pop_back())
        fw_object_destroy(objects.back());
    if (!getenv("FRAMEWRIGHT_JIT")) // the tools would be given all of the range
        expect_empty(jit, range.capacity);
    fw_jit_destroy(jit);
    return status;
}
