/* Ends in std::terminate or abort, in one of several ways: uncaught WAY [PLUGIN]
 *
 * It uses only what both libstdc++ and libc++abi define, so that it links with either. With a
 * PLUGIN, which is this file built as a library, the plugin does the work while the program handles
 * an exception of its own. */
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <exception>
#include <pthread.h>

#ifdef WITH_LIBRARY
#include <framewright/crash.h>
#endif

#ifdef WITH_LIBCXXABI
extern "C" void *__cxa_current_primary_exception() noexcept;
extern "C" void __cxa_rethrow_primary_exception(void *);
using kept_exception = void *;
#define keep_exception __cxa_current_primary_exception
#define throw_kept __cxa_rethrow_primary_exception
#else
using kept_exception = std::exception_ptr;
#define keep_exception std::current_exception
#define throw_kept std::rethrow_exception
#endif

struct Account {
    virtual ~Account() = default;
    long number = 17;
};

struct Overdrawn : Account, virtual std::exception {
    const char *what() const noexcept override
    {
        return "the account is overdrawn";
    }
};

struct Earlier : std::exception {
    const char *what() const noexcept override
    {
        return "this was dealt with";
    }
};

/* Thread-local variables that lie beside the runtime's, and point near an exception's header. */
thread_local kept_exception kept;
thread_local const void *last_seen;
alignas(64) thread_local volatile char padding[100] = {1};

static __attribute__((noinline)) void withdraw()
{
    throw Overdrawn();
}

static void promise() noexcept // NOLINT(bugprone-exception-escape): on purpose
{
    withdraw();
}

static void *withdraw_on_thread(void *)
{
    withdraw();
    return nullptr;
}

static void handle_earlier()
{
    try {
        throw Earlier();
    } catch (const Earlier &earlier) {
        kept = keep_exception();
        last_seen = &earlier;
    }
}

static void throw_again(bool later)
{
    try {
        withdraw();
    } catch (...) {
        if (!later)
            throw;
        kept = keep_exception();
    }
    throw_kept(kept);
    std::terminate(); // libc++abi leaves this to its caller
}

static void throw_in_handler(bool on_thread)
{
    try {
        throw Earlier();
    } catch (...) {
        pthread_t thread;
        if (on_thread && pthread_create(&thread, nullptr, withdraw_on_thread, nullptr) == 0)
            pthread_join(thread, nullptr);
        withdraw();
    }
}

extern "C" __attribute__((visibility("default"))) void end(const char *way)
{
    auto is = [way](const char *name) { return std::strcmp(way, name) == 0; };
    padding[0] = 2;
    handle_earlier();
    if (is("plain"))
        withdraw();
    if (is("number"))
        throw 42;
    if (is("noexcept"))
        promise();
    if (is("rethrown") || is("kept"))
        throw_again(is("kept"));
    if (is("nested") || is("thread"))
        throw_in_handler(is("thread"));
    if (is("terminate"))
        std::terminate();
    std::abort();
}

int main(int count, char **arguments) // NOLINT(bugprone-exception-escape): on purpose
{
#ifdef WITH_LIBRARY
    if (fw_crash_install(nullptr, nullptr) != FW_OK)
        return 1;
#endif
    if (count == 2)
        end(arguments[1]);
#ifdef WITH_PLUGINS
    void *plugin = count == 3 ? dlopen(arguments[2], RTLD_NOW) : nullptr;
    try {
        throw Earlier();
    } catch (...) {
        if (plugin)
            reinterpret_cast<decltype(&end)>(dlsym(plugin, "end"))(arguments[1]);
    }
#endif
    return 2;
}
