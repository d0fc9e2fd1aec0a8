/* Another JIT in the process may define the two names as well, and then shares the list with us but
 * not the lock. So our entries stay between two empty ones, where nobody else changes a link. */
#include "jit/gdb_list.h"

#include <framewright/status.h>
#include <stdatomic.h>

#include "arch/native.h"
#include "object/write.h"

enum jit_action { JIT_NOACTION, JIT_REGISTER_FN, JIT_UNREGISTER_FN };

struct jit_descriptor {
    uint32_t version;
    uint32_t action;
    struct jit_code_entry *relevant, *first;
};

/* Exported, so that gdb finds them in a stripped library. */
FW_API __attribute__((weak)) struct jit_descriptor descriptor __asm__("__jit_debug_descriptor") = {
    .version = 1};
FW_API __attribute__((weak)) void call_gdb(void) __asm__("__jit_debug_register_code");

NOINLINE void call_gdb(void)
{
    __asm__ volatile("" ::: "memory");
}

static struct jit_code_entry head, tail;

static void tell_gdb(enum jit_action action, struct jit_code_entry *entry)
{
    descriptor.relevant = entry;
    descriptor.action = action;
    call_gdb();
}

static void add_ends(void)
{
    /* gdb wants even an empty file to have a table of sections. */
    static struct {
        ElfW(Ehdr) header;
        ElfW(Shdr) sections[2];
    } empty = {.sections[1] = {.sh_type = SHT_STRTAB, .sh_offset = EI_PAD, .sh_size = 1}};
    empty.header = elf_native_header(ET_REL, NATIVE_ARCH->elf_machine);
    empty.header.e_shoff = sizeof empty.header;
    empty.header.e_shentsize = sizeof empty.sections[0];
    empty.header.e_shnum = 2;
    empty.header.e_shstrndx = 1;
    head = (struct jit_code_entry){&tail, NULL, (const uint8_t *)&empty, sizeof empty};
    tail = (struct jit_code_entry){descriptor.first, &head, head.file, head.size};
    if (tail.next)
        tail.next->previous = &tail;
    descriptor.first = &head;
}

void gdb_list_add(struct jit_code_entry *entry, struct bytes file)
{
    if (!head.next)
        add_ends();
    *entry = (struct jit_code_entry){head.next, &head, file.data, file.size};
    atomic_signal_fence(memory_order_release); /* gdb may attach at any instruction */
    head.next = entry->next->previous = entry;
    tell_gdb(JIT_REGISTER_FN, entry);
}

void gdb_list_remove(struct jit_code_entry *entry)
{
    if (!entry->next)
        return;
    entry->previous->next = entry->next;
    entry->next->previous = entry->previous;
    tell_gdb(JIT_UNREGISTER_FN, entry);
    *entry = (struct jit_code_entry){0};
}

void gdb_list_lift_breakpoints(void)
{
    static struct jit_code_entry nothing;
    gdb_list_add(&nothing, (struct bytes){head.file, (size_t)head.size});
    gdb_list_remove(&nothing);
}

/* If this copy of the core is unloaded, the list may outlive it. */
__attribute__((destructor)) static void remove_ends(void)
{
    if (head.next != &tail)
        return;
    *(head.previous ? &head.previous->next : &descriptor.first) = tail.next;
    if (tail.next)
        tail.next->previous = head.previous;
    head.next = NULL;
}
