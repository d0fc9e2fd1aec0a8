/* Walks from random registers over a stack of random words. Each must end with a reason, within the
 * promised stack, and the fast walk must list the cursor's frames. */
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "situation.h"

enum { PAGE = 4096, STACK_PAGES = 4, PAINTED = 3 * PAGE, PAINT = 0xa5 };

#ifdef __x86_64__
enum { PROMISED_STACK = 4096, CODE_STEP = 1 };
#define GET_SP "mov %%rsp, %0"
#else
enum { PROMISED_STACK = 8192, CODE_STEP = MODE_BITS ? 1 : 4 };
#define GET_SP "mov %0, sp"
#endif

/* Enough for the general registers. */
enum {
    WORD_COUNT = sizeof(mcontext_t) / sizeof(void *) < 40 ? sizeof(mcontext_t) / sizeof(void *) : 40
};

static struct {
    uint64_t start, size;
} code[64];
static size_t code_count;
static uintptr_t *stack;
static size_t deepest;

static int note_code(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
         segment++) {
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) && code_count < 64) {
            code[code_count].start = info->dlpi_addr + segment->p_vaddr;
            code[code_count++].size = segment->p_memsz;
        }
    }
    return 0;
}

static uint64_t below(uint64_t limit)
{
    return ((uint64_t)random() << 33 ^ (uint64_t)random() << 2 ^ (uint64_t)random()) % limit;
}

static uint64_t code_address(void)
{
    size_t i = below(code_count);
    uint64_t address = code[i].start + below(code[i].size);
    return below(16) ? address / CODE_STEP * CODE_STEP : address;
}

/* Reaches into the unreadable pages on both sides. */
static uint64_t stack_address(void)
{
    uint64_t address = (uintptr_t)stack - PAGE / 4 + below(STACK_PAGES * PAGE + PAGE / 2);
    return below(16) ? address & ~(uint64_t)7 : address;
}

static uintptr_t wild_word(void)
{
    uint64_t edges[] = {0, 8, -(uint64_t)8, 1ULL << 47, 1ULL << 63, (uintptr_t)&deepest};
    uint64_t choice = below(16);
    return choice < 9    ? code_address()
           : choice < 14 ? stack_address()
           : choice < 15 ? edges[below(6)] - below(3)
                         : below(UINT64_MAX);
}

static NOINLINE int measured_walk(const ucontext_t *context, void **pcs, fw_cursor *cursor)
{
    volatile uint8_t *sp;
    __asm__ volatile(GET_SP : "=r"(sp));
    for (size_t i = 1; i <= PAINTED; i++)
        sp[-i] = PAINT;
    int count = fw_backtrace_context(context, pcs, MAX_FRAMES);
    fw_cursor_init_context(cursor, context, 0);
    for (int i = 0; i < MAX_FRAMES && fw_cursor_step(cursor); i++) {
    }
    size_t used = PAINTED;
    while (sp[-used] == PAINT)
        used--;
    deepest = used > deepest ? used : deepest;
    return count;
}

static fw_walk_end walk_from(const ucontext_t *context, bool measures)
{
    void *pcs[MAX_FRAMES];
    fw_cursor cursor;
    int count = measures ? measured_walk(context, pcs, &cursor)
                         : fw_backtrace_context(context, pcs, MAX_FRAMES);
    fw_cursor_init_context(&cursor, context, 0);
    int frames = 0;
    do {
        CHECK(frames >= MAX_FRAMES ||
              (frames < count && (uintptr_t)pcs[frames] == fw_cursor_pc(&cursor)));
        CHECK(++frames < 100000);
    } while (fw_cursor_step(&cursor));
    CHECK(count == (frames < MAX_FRAMES ? frames : MAX_FRAMES));
    return fw_cursor_end(&cursor);
}

int main(int count, char **arguments)
{
    CHECK(count == 2);
    dl_iterate_phdr(note_code, NULL);
    char *pages =
        mmap(NULL, (size_t)(STACK_PAGES + 2) * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    stack = (uintptr_t *)(pages + PAGE);
    CHECK(mprotect(stack, (size_t)STACK_PAGES * PAGE, PROT_READ | PROT_WRITE) == 0);

    unsigned long ends[FW_END_BUFFER_FULL] = {0};
    for (long round = 0; round < strtol(arguments[1], NULL, 10); round++) {
        for (size_t i = 0; round % 256 == 0 && i < STACK_PAGES * PAGE / sizeof *stack; i++)
            stack[i] = wild_word();
        ucontext_t context;
        uintptr_t words[WORD_COUNT];
        for (size_t i = 0; i < WORD_COUNT; i++)
            words[i] = wild_word();
        memcpy(&context.uc_mcontext, words, sizeof words);
        if (below(8)) {
            CONTEXT_PC(&context) = (intptr_t)code_address();
            CONTEXT_SP(&context) = (intptr_t)stack_address();
        }
        ends[walk_from(&context, round % 8 == 0)]++;
    }
    CHECK(ends[FW_END_NONE] == 0 && ends[FW_END_UNREADABLE] > 0 && ends[FW_END_BAD_RETURN] > 0);
    printf("%zu bytes of stack\n", deepest);
    fflush(stdout);
    CHECK(deepest < PROMISED_STACK);
    return 0;
}
