/* A plugin for qemu's user mode that stands in for a processor's branch recorder, on x86-64 and
 * AArch64. It samples a program of one thread, and writes what
 * `perf script --show-mmap-events -F ip,brstack` would.
 *
 *     qemu-x86_64 -plugin recorder.so,out=FILE,period=INSTRUCTIONS,stacks=1 PROGRAM */
#include <elf.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Debian packages no header for version 1 of qemu's interface. */
struct qemu_plugin_tb;
struct qemu_plugin_insn;
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id,
                                           void (*callback)(uint64_t, struct qemu_plugin_tb *));
void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_plugin_tb *block,
                                          void (*callback)(unsigned, void *), int flags,
                                          void *data);
void qemu_plugin_register_atexit_cb(uint64_t id, void (*callback)(uint64_t, void *), void *data);
size_t qemu_plugin_tb_n_insns(const struct qemu_plugin_tb *block);
struct qemu_plugin_insn *qemu_plugin_tb_get_insn(const struct qemu_plugin_tb *block, size_t index);
const void *qemu_plugin_insn_data(const struct qemu_plugin_insn *instruction);
size_t qemu_plugin_insn_size(const struct qemu_plugin_insn *instruction);
uint64_t qemu_plugin_insn_vaddr(const struct qemu_plugin_insn *instruction);
void *qemu_plugin_insn_haddr(const struct qemu_plugin_insn *instruction);
int qemu_plugin_install(uint64_t id, const char *const *target, int argc, char **argv);
int qemu_plugin_version = 1;

enum { BRANCHES = 32, PRINTED_FRAMES = 127, MAX_FRAMES = 1 << 16, MAX_MAPPINGS = 256, PAGE = 4096 };

enum ending { RUNS_ON, MAY_BRANCH, JUMPS, CALLS, RETURNS };

struct block {
    uint64_t end;
    enum ending ending;
    size_t count;
    uint64_t addresses[];
};

static struct {
    uint64_t from, to;
} branches[BRANCHES], mappings[MAX_MAPPINGS];

static FILE *out;
static bool is_x86;
static uint64_t period = 1000, has_stacks, seed = 1;
static const uint64_t pid = 4242;
static uint64_t frames[MAX_FRAMES], countdown;
static size_t branch_count, mapping_count, depth;
static const struct block *previous;

static enum ending x86_ending(const uint8_t *code, size_t size)
{
    for (; size > 1 && (strchr("\x2e\x3e\x66\x67\xf2\xf3", *code ?: 1) || *code >> 4 == 4); size--)
        code++;
    unsigned extension = *code == 0xff ? code[1] >> 3 & 7 : 0;
    if (*code == 0xe8 || extension == 2)
        return CALLS;
    if (*code == 0xc2 || *code == 0xc3)
        return RETURNS;
    if (*code == 0xe9 || *code == 0xeb || extension == 4)
        return JUMPS;
    bool is_conditional =
        *code >> 4 == 7 || *code >> 2 == 0xe0 >> 2 || (*code == 0x0f && code[1] >> 4 == 8);
    return is_conditional ? MAY_BRANCH : RUNS_ON;
}

static enum ending aarch64_ending(const void *code)
{
    uint32_t word;
    memcpy(&word, code, sizeof word);
    if (word >> 26 == 0x25 || word >> 21 == 0x6b1)
        return CALLS;
    if (word >> 21 == 0x6b2)
        return RETURNS;
    if (word >> 26 == 5 || word >> 21 == 0x6b0)
        return JUMPS;
    return word >> 24 == 0x54 || (word >> 26 & 0x1f) == 0x0d ? MAY_BRANCH : RUNS_ON;
}

static void report_segment(const char *path, uint64_t offset, uint64_t address)
{
    FILE *file = fopen(path, "r");
    Elf64_Ehdr header;
    if (!file || fread(&header, sizeof header, 1, file) != 1 ||
        fseek(file, (long)header.e_phoff, SEEK_SET) != 0)
        abort();
    Elf64_Phdr segment;
    for (int i = 0; i < header.e_phnum && fread(&segment, sizeof segment, 1, file) == 1; i++) {
        if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X) ||
            offset - segment.p_offset >= segment.p_filesz)
            continue;
        uint64_t first = segment.p_offset / PAGE * PAGE;
        uint64_t size = (segment.p_offset + segment.p_filesz - first + PAGE - 1) / PAGE * PAGE;
        uint64_t start = address - (offset - first);
        mappings[mapping_count].from = start;
        mappings[mapping_count++].to = start + size;
        fprintf(out,
                "PERF_RECORD_MMAP2 %" PRIu64 "/%" PRIu64 ": [%#" PRIx64 "(%#" PRIx64 ") @ %#" PRIx64
                " fe:00 1234 0]: r-xp %s\n",
                pid, pid, start, size, first, path);
    }
    fclose(file);
}

/* qemu maps the guest's files into its own process, though never as code. */
static void report_mapping(uint64_t address, uint64_t host)
{
    for (size_t i = 0; i < mapping_count; i++) {
        if (address >= mappings[i].from && address < mappings[i].to)
            return;
    }
    FILE *maps = fopen("/proc/self/maps", "r");
    if (!maps || mapping_count == MAX_MAPPINGS)
        abort();
    for (char line[4096]; fgets(line, sizeof line, maps);) {
        char *at;
        uint64_t start = strtoull(line, &at, 16);
        uint64_t end = strtoull(at + 1, &at, 16);
        uint64_t offset = strtoull(at + strlen(" r--p"), &at, 16);
        at[strcspn(at, "\n")] = '\0';
        if (host >= start && host < end && strchr(at, '/'))
            report_segment(strchr(at, '/'), offset + (host - start), address);
    }
    fclose(maps);
}

static void print_sample(uint64_t pc)
{
    fprintf(out, has_stacks ? "\n\t%16" PRIx64 "\n" : " %16" PRIx64, pc);
    for (size_t i = 1; has_stacks && i <= depth && i < PRINTED_FRAMES; i++)
        fprintf(out, "\t%16" PRIx64 "\n", frames[depth - i]);
    for (size_t i = 1; i <= BRANCHES && i <= branch_count; i++) {
        size_t index = (branch_count - i) % BRANCHES;
        fprintf(out, " 0x%" PRIx64 "/0x%" PRIx64 "/P/-/-/%zu ", branches[index].from,
                branches[index].to, i % 13);
    }
    fputs(has_stacks ? "\n\n" : "\n", out);
}

/* After an exception, frames stay until a return passes them. */
static void take_branch(uint64_t target)
{
    branches[branch_count % BRANCHES].from = previous->addresses[previous->count - 1];
    branches[branch_count++ % BRANCHES].to = target;
    if (previous->ending == CALLS && depth < MAX_FRAMES)
        frames[depth++] = previous->end;
    for (size_t i = depth; previous->ending == RETURNS && i-- > 0;) {
        if (frames[i] == target) {
            depth = i;
            break;
        }
    }
}

static void enter_block(unsigned cpu, void *data)
{
    (void)cpu;
    const struct block *block = data;
    if (previous && (previous->ending > MAY_BRANCH ||
                     (previous->ending == MAY_BRANCH && previous->end != block->addresses[0])))
        take_branch(block->addresses[0]);
    previous = block;
    if (countdown >= block->count) {
        countdown -= block->count;
        return;
    }
    if (branch_count > 0)
        print_sample(block->addresses[countdown]);
    seed = seed * 6364136223846793005 + 1442695040888963407;
    countdown = period / 2 + (seed >> 33) % period;
}

static void translate(uint64_t id, struct qemu_plugin_tb *translated)
{
    (void)id;
    size_t count = qemu_plugin_tb_n_insns(translated);
    struct block *block = malloc(sizeof *block + count * sizeof *block->addresses);
    if (!block || count == 0)
        abort();
    block->count = count;
    for (size_t i = 0; i < count; i++)
        block->addresses[i] = qemu_plugin_insn_vaddr(qemu_plugin_tb_get_insn(translated, i));
    const struct qemu_plugin_insn *last = qemu_plugin_tb_get_insn(translated, count - 1);
    size_t size = qemu_plugin_insn_size(last);
    block->end = block->addresses[count - 1] + size;
    block->ending = is_x86 ? x86_ending(qemu_plugin_insn_data(last), size)
                           : aarch64_ending(qemu_plugin_insn_data(last));
    report_mapping(block->addresses[0],
                   (uintptr_t)qemu_plugin_insn_haddr(qemu_plugin_tb_get_insn(translated, 0)));
    qemu_plugin_register_vcpu_tb_exec_cb(translated, enter_block, 0, block);
}

static void finish(uint64_t id, void *data)
{
    (void)id, (void)data;
    if (fclose(out) != 0)
        abort();
}

static void read_number(const char *argument, const char *name, uint64_t *value)
{
    if (strncmp(argument, name, strlen(name)) == 0)
        *value = strtoull(argument + strlen(name), NULL, 10);
}

/* qemu's description of itself starts with the target's name. */
int qemu_plugin_install(uint64_t id, const char *const *target, int argc, char **argv)
{
    is_x86 = strcmp(*target, "x86_64") == 0;
    for (int i = 0; i < argc; i++) {
        if (!out && strncmp(argv[i], "out=", strlen("out=")) == 0)
            out = fopen(argv[i] + strlen("out="), "w");
        read_number(argv[i], "period=", &period);
        read_number(argv[i], "stacks=", &has_stacks);
    }
    qemu_plugin_register_vcpu_tb_trans_cb(id, translate);
    qemu_plugin_register_atexit_cb(id, finish, NULL);
    return out && period > 0 ? 0 : -1;
}
