/* Prints a file's row at each address on standard input. Fails if the shortcut that fast walks take
 * gives another rule. */
#include <err.h>
#include <stdlib.h>

#include "base/file.h"
#include "codemap/file_module.h"
#include "row_text.h"
#include "tables/brief.h"
#include "tables/program.h"
#include "tables/rule.h"

static void print_row_at(struct module *module, uint64_t address)
{
    const struct arch *arch = arch_by_machine(module->image.machine);
    struct fde fde;
    enum table_kind kind;
    if (module_find_fde(module, address, &fde, &kind) != FDE_FOUND)
        errx(1, "%" PRIx64 ": no FDE", address);
    const struct cfi_section *section = &module->tables[kind].section;
    struct row row;
    struct fault fault;
    if (!cfi_row_at(section, &fde, address, &row, &fault))
        errx(1, "%" PRIx64 ": %s", address, fault.cause);
    packed_rule brief = cfi_brief_rule_at(arch, section, &fde, address);
    if (rule_kind(brief) != RULE_NONE && brief != rule_from_row(arch, section, &row))
        errx(1, "%" PRIx64 ": the brief rule differs from the row's", address);
    print_row(&row, stdout);
    putchar('\n');
}

int main(int count, char **arguments)
{
    struct bytes contents;
    struct elf_image image;
    struct fault fault;
    struct file_module file;
    if (count != 2 || file_map(arguments[1], &contents, NULL) != FW_OK ||
        !elf_parse(contents, &image, &fault) || !file_module_init(&file, &image))
        errx(1, "cannot read the file");
    for (char line[32]; fgets(line, sizeof line, stdin);)
        print_row_at(&file.module, strtoull(line, NULL, 16));
    file_module_deinit(&file);
    return 0;
}
