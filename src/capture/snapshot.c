#include "capture/snapshot.h"

#include "base/text.h"

enum {
    MEMORY_LINE_SIZE = 1024,
    CODE_BEFORE_PC = 32,
    CODE_AFTER_PC = 32,
    STACK_TOP_SIZE = 1024,
    MAX_IMAGE_SIZE = 16 << 20,
};

void snapshot_init(struct snapshot *snapshot, const struct snapshot_subject *subject,
                   struct sink sink)
{
    snapshot->subject = *subject;
    snapshot->module_count = snapshot->image_count = snapshot->journal_count = 0;
    lines_init(&snapshot->out, sink);
}

void snapshot_begin(struct snapshot *snapshot, const char *kind, uint32_t pid)
{
    struct json_lines *out = &snapshot->out;
    line_begin(out, "report");
    line_string(out, "format", SNAPSHOT_FORMAT);
    line_number(out, "version", SNAPSHOT_VERSION);
    line_string(out, "framewright", FRAMEWRIGHT_VERSION);
    line_string(out, "kind", kind);
    line_string(out, "arch", snapshot->subject.arch->name);
    line_number(out, "pid", pid);
}

/* The parts that can be read. */
static void write_memory(struct snapshot *snapshot, struct address_range range)
{
    uint8_t bytes[MEMORY_LINE_SIZE];
    for (uint64_t done = 0, size; done < range.size; done += size) {
        uint64_t address = range.start + done;
        size = MIN(range.size - done, sizeof bytes - address % sizeof bytes);
        if (!memory_read(&snapshot->subject.memory, address, bytes, (size_t)size))
            continue;
        line_begin(&snapshot->out, "memory");
        line_address(&snapshot->out, "address", address);
        line_hex(&snapshot->out, "bytes", (struct bytes){bytes, (size_t)size});
        line_end(&snapshot->out);
    }
}

void snapshot_finish(struct snapshot *snapshot)
{
    for (unsigned i = 0; i < snapshot->image_count; i++)
        write_memory(snapshot, snapshot->images[i]);
    line_begin(&snapshot->out, "end");
    line_end(&snapshot->out);
    lines_flush(&snapshot->out);
}

void snapshot_write_note(struct snapshot *snapshot, const char *text, const char *detail)
{
    line_begin(&snapshot->out, "note");
    line_string(&snapshot->out, "text", text);
    line_string(&snapshot->out, "detail", detail);
    line_end(&snapshot->out);
}

void snapshot_write_thread(struct snapshot *snapshot, uint32_t tid, const char *name,
                           const char *excuse)
{
    snapshot->is_after_trap = false;
    line_begin(&snapshot->out, "thread");
    line_number(&snapshot->out, "tid", tid);
    line_string(&snapshot->out, "name", name);
    line_string(&snapshot->out, "no_stack", excuse);
    line_end(&snapshot->out);
}

void snapshot_write_signal(struct snapshot *snapshot, const struct signal_facts *signal)
{
    static const char *const accesses[] = {
        [FW_ACCESS_READ] = "read", [FW_ACCESS_WRITE] = "write", [FW_ACCESS_EXECUTE] = "execute"};
    struct json_lines *out = &snapshot->out;
    snapshot->is_after_trap = signal_follows_trap(signal->number, signal->code);
    line_begin(out, "signal");
    line_number(out, "number", signal->number);
    line_string(out, "name", signal_name(signal->number));
    if (signal->code != SIGNAL_CODE_UNKNOWN)
        line_number(out, "code", signal->code);
    line_string(out, "cause", signal_cause(signal));
    if (signal_has_address(signal))
        line_address(out, "address", signal->address);
    line_string(out, "access", accesses[signal->access]);
    line_flag(out, "overflow", signal->is_overflow);
    if (signal->code <= 0)
        line_number(out, "sender", signal->sender);
    line_end(out);
}

void snapshot_refer_to_image(struct snapshot *snapshot, struct address_range image)
{
    unsigned index = 0;
    while (index < snapshot->image_count && snapshot->images[index].start != image.start)
        index++;
    if (image.size == 0 || image.size > MAX_IMAGE_SIZE || index == MAX_SNAPSHOT_IMAGES)
        return;
    snapshot->images[index] = image;
    snapshot->image_count = MAX(snapshot->image_count, index + 1);
    line_address(&snapshot->out, "image", image.start);
    line_number(&snapshot->out, "image_size", (int64_t)image.size);
}

static bool is_printable(struct bytes text)
{
    for (size_t at = 0, length; at < text.size; at += length) {
        if ((length = text_printable_length((struct bytes){text.data + at, text.size - at})) == 0)
            return false;
    }
    return true;
}

void snapshot_write_module_at(struct snapshot *snapshot, uint64_t address)
{
    for (unsigned i = 0; i < snapshot->module_count; i++) {
        if (address - snapshot->modules[i].start < snapshot->modules[i].size)
            return;
    }
    struct snapshot_module module;
    if (!snapshot->subject.find_module(snapshot->subject.context, address, &module))
        return;
    if (snapshot->module_count < MAX_SNAPSHOT_MODULES)
        snapshot->modules[snapshot->module_count++] =
            (struct address_range){module.start, module.end - module.start};
    struct json_lines *out = &snapshot->out;
    line_begin(out, "module");
    line_address(out, "start", module.start);
    line_address(out, "end", module.end);
    line_address(out, "bias", module.bias);
    line_text(out, "path", module.path);
    if (!is_printable(module.path))
        line_hex(out, "path_bytes", module.path);
    line_hex(out, "build_id", module.build_id);
    snapshot_refer_to_image(snapshot, (struct address_range){module.start, module.image_size});
    line_end(out);
}

struct bytes snapshot_read_text(const struct snapshot *snapshot, uint64_t address, uint8_t *buffer,
                                size_t size)
{
    size_t length = 0;
    while (length < size &&
           memory_read(&snapshot->subject.memory, address + length, buffer + length, 1) &&
           buffer[length] != 0)
        length++;
    return (struct bytes){buffer, length};
}

void snapshot_write_registers(struct snapshot *snapshot, const fw_registers *registers)
{
    const struct arch *arch = snapshot->subject.arch;
    uint64_t pc = instruction_address(arch, registers->pc);
    uint64_t value;
    line_begin(&snapshot->out, "registers");
    line_address(&snapshot->out, "pc", pc);
    for (unsigned i = 0; i < FW_REGISTER_COUNT; i++) {
        if (registers_get(registers, i, &value))
            line_address(&snapshot->out, arch->register_names[i], value);
    }
    line_end(&snapshot->out);
    write_memory(snapshot,
                 (struct address_range){pc - CODE_BEFORE_PC, CODE_BEFORE_PC + CODE_AFTER_PC});
    uint64_t sp = registers->value[arch->sp];
    write_memory(snapshot, (struct address_range){
                               sp, MIN(STACK_TOP_SIZE, snapshot->subject.private_start - sp)});
    for (unsigned i = 0; i < FW_REGISTER_COUNT; i++) {
        if (registers_get(registers, i, &value))
            snapshot_write_code_at(snapshot, value);
    }
    snapshot_write_code_at(snapshot, pc);
    for (unsigned i = 0; i < EXPLAINED_STACK_WORDS; i++) {
        if (memory_read_number(&snapshot->subject.memory, sp + i * arch->address_size,
                               arch->address_size, &value))
            snapshot_write_code_at(snapshot, value);
    }
}
