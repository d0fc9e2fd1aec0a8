// Throws through generated frames and into them: throws PLACEMENT [exit]
#include <cxxabi.h>
#include <pthread.h>
#include <unwind.h>

#include <stdexcept>
#include <string>

#include "random_frames.h"

extern "C" void __gxx_personality_v0();

using Leaf = void();

static generator shapes;
static assembler a;
static std::string events;

// What a generated function found in the registers that it had set before its call.
static struct {
    uint64_t registers[PRESERVED_COUNT], selector;
    void *exception;
} seen;

static uint64_t mark_of(unsigned reg)
{
    return 0x1111111111111100 + reg;
}

static void emit_marks()
{
    for (unsigned reg : preserved) {
        emit_push(&a, reg);
        emit_set(&a, reg, mark_of(reg));
    }
    emit_grow(&a, 8);
}

static void emit_observation()
{
    emit_set(&a, RCX, reinterpret_cast<uintptr_t>(&seen));
    for (ptrdiff_t i = 0; i < PRESERVED_COUNT; i++)
        emit_store(&a, preserved[i], RCX, 8 * i);
    emit_store(&a, RDX, RCX, offsetof(decltype(seen), selector));
    emit_store(&a, RAX, RCX, offsetof(decltype(seen), exception));
}

static void emit_leave()
{
    fw_frame_begin_epilogue(a.frame);
    emit_grow(&a, -8);
    for (unsigned i = PRESERVED_COUNT; i-- > 0;)
        emit_pop(&a, preserved[i]);
    fw_frame_end_epilogue(a.frame, emit_return(&a));
}

static void expect_marks()
{
    for (unsigned i = 0; i < PRESERVED_COUNT; i++)
        EXPECT(seen.registers[i] == mark_of(preserved[i]));
    memset(seen.registers, 0, sizeof seen.registers);
}

static random_function *finish(const char *name)
{
    return reinterpret_cast<random_function *>(
        publish_code(shapes.jit, &a, name, shapes.placement, nullptr));
}

static void throw_number()
{
    throw 42;
}

static void throw_error()
{
    throw std::out_of_range("text");
}

static void throw_character()
{
    throw 'c';
}

static void throw_nothing()
{
}

static random_function *callee;

static void call_callee(Leaf *leaf, long path)
{
    callee(leaf, path);
    events += " returned";
}

static void catch_natively(Leaf *leaf, long path)
{
    try {
        callee(leaf, path);
    } catch (int number) {
        events += " native:" + std::to_string(number);
    } catch (...) {
        events += " native:other";
    }
}

static void handle()
{
    expect_marks();
    abi::__cxa_begin_catch(seen.exception);
    events += " pad:" + std::to_string(seen.selector);
    abi::__cxa_end_catch();
}

static void *clean_up()
{
    expect_marks();
    events += " cleanup:" + std::to_string(seen.selector);
    return seen.exception;
}

static random_function *make_observer()
{
    assembler_begin(&a);
    emit_marks();
    emit_call(&a, reinterpret_cast<uintptr_t>(catch_natively));
    emit_observation();
    emit_leave();
    return finish("observer");
}

// Selectors: 1 for std::logic_error, 2 for int, and 3 for anything if `catches_all`.
static random_function *make_catcher(bool catches_all)
{
    assembler_begin(&a);
    emit_marks();
    size_t start = a.size;
    size_t end = emit_call(&a, reinterpret_cast<uintptr_t>(call_callee));
    emit_leave();
    fw_frame_set_personality(a.frame, __gxx_personality_v0, nullptr);
    EXPECT(fw_frame_catch(a.frame, start, end, a.size, &typeid(std::logic_error)) == 1);
    EXPECT(fw_frame_catch(a.frame, start, end, a.size, &typeid(int)) == 2);
    EXPECT(!catches_all || fw_frame_catch(a.frame, start, end, a.size, nullptr) == 3);
    emit_observation();
    emit_call(&a, reinterpret_cast<uintptr_t>(handle));
    emit_leave();
    return finish("catcher");
}

static random_function *make_cleaner(random_function *next)
{
    assembler_begin(&a);
    emit_marks();
    size_t start = a.size;
    size_t end = emit_call(&a, reinterpret_cast<uintptr_t>(next));
    emit_leave();
    fw_frame_set_personality(a.frame, __gxx_personality_v0, nullptr);
    fw_frame_cleanup(a.frame, start, end, a.size);
    emit_observation();
    emit_call(&a, reinterpret_cast<uintptr_t>(clean_up));
    emit_lea(&a, RDI, RAX, 0);
    emit_call(&a, reinterpret_cast<uintptr_t>(_Unwind_Resume));
    emit(&a, "\x0f\x0b"); // ud2
    return finish("cleaner");
}

static void expect_events(const char *wanted)
{
    if (events != wanted)
        fprintf(stderr, "wanted \"%s\", got \"%s\"\n", wanted, events.c_str());
    EXPECT(events == wanted);
    events.clear();
}

static void pass_through_every_shape()
{
    random_function *observer = make_observer();
    random_function *catcher = make_catcher(false);
    for (int i = 0; i < 300; i++) {
        callee = generate_function(&shapes);
        for (long path = 0; path < PATH_COUNT; path += 2) {
            observer(throw_number, path);
            expect_marks();
            catcher(throw_number, path);
            expect_events(" native:42 pad:2");
        }
    }
}

static void choose_among_clauses()
{
    random_function *some = make_catcher(false);
    random_function *all = make_catcher(true);
    callee = make_cleaner(make_cleaner(callee));
    some(throw_error, 0);
    expect_events(" cleanup:0 cleanup:0 pad:1");
    all(throw_character, 0);
    expect_events(" cleanup:0 cleanup:0 pad:3");
    all(throw_nothing, 0);
    expect_events(" returned");
    try {
        some(throw_character, 0);
    } catch (char) {
        events += " passed";
    }
    expect_events(" cleanup:0 cleanup:0 passed");
}

static void *exit_thread(void *)
{
    struct Guard {
        ~Guard()
        {
            events += " destructor";
        }
    } guard;
    make_cleaner(generate_function(&shapes))([] { pthread_exit(&events); }, 0);
    return nullptr;
}

int main(int count, char **arguments)
try {
    generator_init(&shapes, placement_named(arguments[1]));
    pass_through_every_shape();
    choose_among_clauses();
    if (count > 2) {
        pthread_t thread;
        void *result = nullptr;
        EXPECT(pthread_create(&thread, nullptr, exit_thread, nullptr) == 0);
        EXPECT(pthread_join(thread, &result) == 0 && result == &events);
        expect_events(" cleanup:0 destructor");
    }
    fw_jit_destroy(shapes.jit);
    puts("done");
} catch (...) {
    puts("an exception was missed");
    return 1;
}
