/* Takes a stack in the middle of a prologue, 204 bytes below a pointer to a leaf function. Prints
 * libgcc's frames and ours. */
#include <signal.h>
#include <unwind.h>

#include "../situations/situation.h"

enum { LIMIT = 1000 };

void load_in_prologue(void *address);
void leaf(void);

static void *anchors[2];

static _Unwind_Reason_Code count_copies(struct _Unwind_Context *context, void *copies)
{
    *(int *)copies += _Unwind_GetIP(context) == (uintptr_t)leaf;
    return *(int *)copies < LIMIT ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void on_fault(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    int copies = 0;
    _Unwind_Backtrace(count_copies, &copies);
    void *pcs[LIMIT];
    int count = fw_backtrace_context(context, pcs, LIMIT);
    fw_cursor cursor;
    fw_cursor_init_context(&cursor, context, 0);
    while (fw_cursor_step(&cursor)) {
    }
    dprintf(1, "libgcc: %d copies of the leaf\n", copies);
    dprintf(1, "Framewright: %d frames, %s\n", count, fw_walk_end_text(fw_cursor_end(&cursor)));
    CHECK((uintptr_t)pcs[0] == (uintptr_t)load_in_prologue + 4 && !has_frame(pcs, count, leaf));
    CHECK(pcs[2] == anchors[0] && pcs[3] == anchors[1]);
    _exit(0);
}

static NOINLINE void holds_pointers(void)
{
    void (*volatile pointers[100])(void);
    for (int i = 0; i < 100; i++)
        pointers[i] = leaf;
    anchors[0] = RETURN_ADDRESS();
    load_in_prologue(NULL);
    pointers[0]();
}

int main(void)
{
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    CHECK(sigaction(SIGSEGV, &action, NULL) == 0);
    anchors[1] = RETURN_ADDRESS();
    holds_pointers();
    return 1;
}
