/* Runs a C file in memory with libtcc, on x86-64, and publishes its functions. Try:
 *
 *     framewright record -- ./tcc_host guest.c
 *     framewright catch -- ./tcc_host guest.c crash
 */
#include <elf.h>
#include <err.h>
#include <framewright/jit.h>
#include <libtcc.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static fw_jit *jit;
static fw_error error;

static void must(fw_status status)
{
    if (status != FW_OK)
        errx(1, "%s", error.message);
}

static TCCState *start_tcc(int output_type, const char *input)
{
    TCCState *tcc = tcc_new();
    if (!tcc || tcc_set_output_type(tcc, output_type) < 0 || tcc_add_file(tcc, input) < 0)
        errx(1, "cannot compile %s", input);
    return tcc;
}

/* tcc gives every function one prologue and one epilogue, and saves no register but rbp. */
static fw_frame *describe(const char *name, const uint8_t *code, size_t size)
{
    if (size < 13 || memcmp(code, "\x55\x48\x89\xe5\x48\x81\xec", 7) != 0 ||
        memcmp(code + size - 2, "\xc9\xc3", 2) != 0)
        errx(1, "%s does not have tcc's frame", name);
    fw_frame *frame;
    must(fw_frame_create(&frame, &error));
    fw_frame_push(frame, 1, FW_X86_64_RBP);
    fw_frame_set_pointer(frame, 4, FW_X86_64_RBP, 0);
    fw_frame_set_sp(frame, size - 1, 0);
    fw_frame_pop(frame, size - 1, FW_X86_64_RBP);
    return frame;
}

enum { MAX_FUNCTIONS = 4096 };
static fw_function functions[MAX_FUNCTIONS];
static size_t count;

static void add(const char *name, const void *code, size_t size, const fw_frame *frame)
{
    if (count == MAX_FUNCTIONS)
        errx(1, "too many functions");
    functions[count++] = (fw_function){
        .size = sizeof(fw_function), .name = name, .code = code, .code_size = size, .frame = frame};
}

static void add_stub(void *empty_frame, const char *name, const void *code)
{
    if (strstr(name, "@plt"))
        add(name, code, 16, empty_frame);
}

/* tcc_list_symbols has neither static functions nor sizes. The object file has both. */
static void add_functions(const char *object, const uint8_t *entry)
{
    const Elf64_Shdr *sections = (const void *)(object + ((const Elf64_Ehdr *)object)->e_shoff);
    const Elf64_Shdr *table = sections;
    while (table->sh_type != SHT_SYMTAB)
        table++;
    const char *names = object + sections[table->sh_link].sh_offset;
    const Elf64_Sym *symbols = (const void *)(object + table->sh_offset), *anchor = symbols;
    while (strcmp(names + anchor->st_name, "main") != 0) /* which the linked program has */
        anchor++;
    for (const Elf64_Sym *s = symbols; s < symbols + table->sh_size / sizeof *s; s++) {
        if (ELF64_ST_TYPE(s->st_info) != STT_FUNC || s->st_shndx != anchor->st_shndx)
            continue;
        const uint8_t *code = entry - anchor->st_value + s->st_value;
        add(names + s->st_name, code, s->st_size, describe(names + s->st_name, code, s->st_size));
    }
}

int main(int argc, char **argv)
{
    if (argc < 2)
        errx(2, "usage: tcc_host PROGRAM.c [ARGUMENT...]");
    char path[32];
    int file = memfd_create("object", MFD_CLOEXEC);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    if (file < 0 || tcc_output_file(start_tcc(TCC_OUTPUT_OBJ, argv[1]), path) < 0)
        errx(1, "cannot write the object");
    const char *object =
        mmap(NULL, (size_t)lseek(file, 0, SEEK_END), PROT_READ, MAP_PRIVATE, file, 0);
    if (object == MAP_FAILED)
        err(1, "mmap");

    TCCState *tcc = start_tcc(TCC_OUTPUT_MEMORY, argv[1]);
    int size = tcc_relocate(tcc, NULL);
    if (size < 0)
        errx(1, "cannot link %s", argv[1]);
    void *memory;
    must(fw_jit_create(NULL, &jit, &error));
    must(fw_jit_reserve(jit, size, &memory, &error));
    if (mprotect(memory, size, PROT_READ | PROT_WRITE) != 0 || tcc_relocate(tcc, memory) < 0)
        errx(1, "cannot place %s", argv[1]);
    void *entry = tcc_get_symbol(tcc, "main");
    if (!entry || (uintptr_t)entry - (uintptr_t)memory >= (uintptr_t)size)
        errx(1, "%s has no main", argv[1]);

    fw_frame *empty_frame;
    must(fw_frame_create(&empty_frame, &error));
    add_functions(object, entry);
    tcc_list_symbols(tcc, empty_frame, add_stub);
    must(fw_jit_publish(jit, functions, count, NULL, &error));
    return ((int (*)(int, char **))entry)(argc - 1, argv + 1);
}
