/* An executable, a library or a generated function as a walk sees it: its addresses and its
 * tables. Signal-safe. */
#ifndef CODEMAP_MODULE_H
#define CODEMAP_MODULE_H

#include "object/elf.h"
#include "tables/exidx.h"
#include "tables/search.h"

enum table_kind { TABLE_EH_FRAME, TABLE_DEBUG_FRAME, TABLE_KIND_COUNT };

/* Owns nothing, and may be copied. */
struct module {
    uint64_t start;
    uint64_t end;
    struct elf_image image;
    struct unwind_table tables[TABLE_KIND_COUNT]; /* in order of preference */
    struct cie last_cie;                          /* of .eh_frame; the next FDE mostly shares it */
    bool has_corrupt_header;                      /* its .eh_frame_hdr */
    bool is_generated;
    uint32_t generated_fde; /* the offset of its only one, or 0 */
};

/* Completes a module whose `image` is set. It finds .eh_frame if .eh_frame_hdr leads there. */
void module_init(struct module *module);

/* Gives the module a table, without an index. `address` is ignored for .debug_frame. */
void module_set_table(struct module *module, enum table_kind kind, struct bytes contents,
                      uint64_t address);

/* Finds .eh_frame by its contents, where no header leads to it: `gcc -static` links that way. */
bool module_search_eh_frame(struct module *module);

/* `fde` need not be initialized. `*kind` says which table it belongs to. */
enum fde_search module_find_fde(struct module *module, uint64_t address, struct fde *fde,
                                enum table_kind *kind);

/* Empty unless it is a module for 32-bit ARM. */
struct exidx_table module_exidx(const struct module *module);

/* The verdict is EXIDX_REFUSES too if there is no entry. */
enum exidx_verdict module_find_exidx(const struct module *module, uint64_t address,
                                     struct exidx_entry *entry, struct exidx_program *program);

bool module_is_code(const struct module *module, uint64_t address);

static inline bool module_contains(const struct module *module, uint64_t address)
{
    return address >= module->start && address < module->end;
}

#endif
