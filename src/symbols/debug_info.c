#include "symbols/debug_info.h"

#include <dwarf.h>
#include <errno.h>
#include <inttypes.h>
#include <setjmp.h>

#include "base/error.h"
#include "symbols/dead_lines.h"
#include "symbols/inflate.h"
#include "symbols/lines.h"
#include "symbols/locate.h"
#include "symbols/names.h"
#include "symbols/scopes.h"
#include "symbols/source_paths.h"
#include "symbols/warn.h"
#include "symbols/wasm_image.h"

enum {
    CALL_DISCRIMINATOR = 0x2136, /* DW_AT_GNU_discriminator, which <dwarf.h> lacks */
    MAX_ORIGINS = 16,
};

struct unit {
    Dwarf_Die die;   /* with split DWARF, the skeleton, which has the lines */
    Dwarf_CU *split; /* or NULL */
    struct scopes scopes;
    struct lines lines;
    bool is_read;
};

/* What a scope says of its function, and of the place of the call if it is inlined. */
struct function_facts {
    fw_source_frame function, call;
};

struct debug_info {
    struct elf_file *file;
    const fw_symbols_options *options;
    struct elf_file shared_file;
    Dwarf *dwarf, *shared_dwarf;
    struct code_extent code;
    struct interner line_tables; /* the offsets of those that are ready for libdw */
    VECTOR(struct unit) units;
    struct range_map unit_map; /* to the inverted index, so that the first unit wins */
    VECTOR(struct function_facts) descriptions;
    VECTOR(fw_source_frame) frames;
    struct source_paths paths;
    struct arena names;
};

/* libdw ends the process when memory runs out, unless a handler jumps away. */
static __thread jmp_buf *escape;

static __attribute__((noreturn)) void run_out_of_memory(void)
{
    longjmp(*escape, 1);
}

static void require(bool has_memory)
{
    if (!has_memory)
        run_out_of_memory();
}

/* libdw reports some failed allocations as it does corrupt input. */
static bool succeeded(bool result)
{
    require(result || errno != ENOMEM);
    return result;
}

static fw_status run_guarded(void (*work)(struct debug_info *, uint64_t), struct debug_info *info,
                             uint64_t address)
{
    jmp_buf here;
    jmp_buf *outer = escape; /* the warning callback may use another handle */
    if (setjmp(here) != 0) {
        escape = outer;
        return FW_ERROR_MEMORY;
    }
    escape = &here;
    errno = 0;
    work(info, address);
    escape = outer;
    return FW_OK;
}

/* libdw unpacks every compressed section that has contents, and these can be a third of all. */
static void hide_unused_sections(const struct elf_file *file)
{
    static const char *const names[] = {".debug_loc",     ".debug_loclists", ".debug_macro",
                                        ".debug_aranges", ".debug_pubnames", ".debug_pubtypes"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        Elf_Scn *section = elf_file_section(file, names[i]);
        GElf_Shdr header;
        if (section && gelf_getshdr(section, &header)) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        }
    }
}

static Dwarf *begin_dwarf(const struct debug_info *info, struct elf_file *file)
{
    hide_unused_sections(file);
    inflate_sections(file);
    Elf_Scn *section = elf_file_section(file, ".debug_info");
    if (section && !succeeded(elf_file_contents(file, section))) {
        symbols_warn(info->options, "%s: .debug_info is not used: %s", file->name, elf_errmsg(-1));
        return NULL;
    }
    Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    if (succeeded(dwarf))
        dwarf_new_oom_handler(dwarf, run_out_of_memory);
    else
        symbols_warn(info->options, "%s: its DWARF is not used: %s", file->name, dwarf_errmsg(-1));
    return dwarf;
}

/* Left alone, libdw would open whatever file has the name, whatever its build ID. */
static bool attach_shared_file(struct debug_info *info)
{
    const char *name;
    require(locate_shared_file(info->options, info->file, &name, &info->shared_file) == FW_OK);
    if (!name)
        return true;
    if (!info->shared_file.elf) {
        symbols_warn(info->options, "%s: its DWARF is not used: %s, which it needs, is not found",
                     info->file->name, name);
        return false;
    }
    info->shared_dwarf = begin_dwarf(info, &info->shared_file);
    if (info->shared_dwarf)
        dwarf_setalt(info->dwarf, info->shared_dwarf);
    return info->shared_dwarf != NULL;
}

static struct code_extent extent_of_code(const struct elf_file *file)
{
    struct code_extent code = {UINT64_MAX, 0};
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_file_next_section(file, section, &header));) {
        if (section_is_code(&header))
            code = (struct code_extent){MIN(code.start, header.sh_addr),
                                        MAX(code.end, header.sh_addr + header.sh_size)};
    }
    return code;
}

/* From the units themselves: clang writes no .debug_aranges. */
static void list_units(struct debug_info *info, uint64_t unused)
{
    (void)unused;
    info->dwarf = begin_dwarf(info, info->file);
    if (!info->dwarf || !attach_shared_file(info))
        return;
    info->code = extent_of_code(info->file);
    Dwarf_CU *cu = NULL;
    struct unit unit = {0};
    uint8_t type;
    int result;
    while ((result = dwarf_get_units(info->dwarf, cu, &cu, NULL, &type, &unit.die, NULL)) == 0) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        uint32_t value = NO_INDEX - 1 - (uint32_t)info->units.count;
        require(die_add_ranges(&unit.die, info->code.start, &info->unit_map, value) &&
                vector_push(&info->units, unit));
    }
    if (!succeeded(result > 0))
        symbols_warn(info->options, "%s: .debug_info is corrupt after its first %zu units: %s",
                     info->file->name, info->units.count, dwarf_errmsg(-1));
    require(range_map_finish(&info->unit_map));
}

/* As dwarf_attr_integrate, which looks for the target of a DW_FORM_ref_sup4 in the wrong file. */
static Dwarf_Attribute *inherited(const Dwarf_Die *die, unsigned name, Dwarf_Attribute *attribute)
{
    Dwarf_Die at = *die;
    for (unsigned i = 0; i < MAX_ORIGINS; i++) {
        if (dwarf_attr(&at, name, attribute))
            return attribute;
        if (!dwarf_attr(&at, DW_AT_abstract_origin, attribute) &&
            !dwarf_attr(&at, DW_AT_specification, attribute))
            break;
        if (attribute->form == DW_FORM_ref_sup4)
            attribute->form = DW_FORM_GNU_ref_alt;
        if (!dwarf_formref_die(attribute, &at))
            break;
    }
    return NULL;
}

static const char *string_attribute(const Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(inherited(die, name, &attribute));
}

static uint32_t number_of(Dwarf_Attribute *attribute)
{
    Dwarf_Word value = 0;
    dwarf_formudata(attribute, &value);
    return (uint32_t)value;
}

/* Before libdw first reads the unit's line table, for its rows or for its files. */
static void prepare_lines(struct debug_info *info, Dwarf_Die *unit)
{
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    if (dwarf_cu_getdwarf(unit->cu) != info->dwarf ||
        dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) != 0)
        return;
    struct bytes key = {(const uint8_t *)&offset, sizeof offset};
    if (interner_find(&info->line_tables, key) != NO_INDEX)
        return;
    require(interner_add(&info->line_tables, key) != NO_INDEX);
    Elf_Data *lines = elf_file_contents(info->file, elf_file_section(info->file, ".debug_line"));
    if (lines && lines->d_buf)
        dead_lines_move(lines->d_buf, lines->d_size, offset, info->code);
}

static void read_unit(struct debug_info *info, struct unit *unit)
{
    uint8_t type = 0;
    Dwarf_Die split = {0};
    bool may_open = info->file->header.e_machine != WASM_IMAGE_MACHINE;
    dwarf_cu_info(unit->die.cu, NULL, &type, NULL, may_open ? &split : NULL, NULL, NULL, NULL);
    if (type == DW_UT_skeleton && !may_open) {
        symbols_warn(info->options, "%s: its split DWARF is not used", info->file->name);
    } else if (type == DW_UT_skeleton && succeeded(split.cu)) {
        unit->split = split.cu;
        dwarf_new_oom_handler(dwarf_cu_getdwarf(split.cu), run_out_of_memory);
    } else if (type == DW_UT_skeleton) {
        const char *name = string_attribute(&unit->die, DW_AT_dwo_name)
                               ?: string_attribute(&unit->die, DW_AT_GNU_dwo_name);
        symbols_warn(info->options, "%s: %s is missing or has changed, so inlined calls are too",
                     info->file->name, name ?: "a .dwo file");
    }
    scopes_deinit(&unit->scopes); /* of an attempt that ran out of memory */
    unit->scopes = (struct scopes){0};
    require(scopes_read(&unit->scopes, unit->split ? &split : &unit->die, info->code.start));

    size_t count = 0;
    prepare_lines(info, &unit->die);
    bool has_lines = !dwarf_hasattr(&unit->die, DW_AT_stmt_list) ||
                     dwarf_getsrclines(&unit->die, &unit->lines.rows, &count) == 0;
    if (!succeeded(has_lines && !unit->scopes.is_partial))
        symbols_warn(info->options, "%s: .debug_info+0x%" PRIx64 ": the unit's %s",
                     info->file->name, dwarf_dieoffset(&unit->die),
                     has_lines ? "entries are corrupt, or nest over 1,024 deep"
                               : "lines are corrupt");
    require(lines_index(&unit->lines, count));
    unit->is_read = true;
}

static const char *full_path(struct debug_info *info, Dwarf_Die *unit, const char *name)
{
    const char *path = name ? source_paths_get(&info->paths, unit, name) : NULL;
    require(path || !name);
    return path;
}

/* The number counts in the line table of the attribute's own unit. */
static const char *file_of(struct debug_info *info, struct unit *unit, Dwarf_Attribute *attribute)
{
    Dwarf_Die owner = unit->die;
    Dwarf_Half version = 0;
    Dwarf_Files *files;
    if (!attribute)
        return NULL;
    dwarf_cu_info(attribute->cu, &version, NULL, attribute->cu == unit->split ? NULL : &owner, NULL,
                  NULL, NULL, NULL);
    uint32_t index = number_of(attribute);
    if (owner.cu != unit->die.cu)
        prepare_lines(info, &owner);
    if ((index == 0 && version < 5) || !succeeded(dwarf_getsrcfiles(&owner, &files, NULL) == 0))
        return NULL;
    return full_path(info, &owner, dwarf_filesrc(files, index, NULL, NULL));
}

static struct function_facts describe(struct debug_info *info, struct unit *unit, Dwarf_Die *die)
{
    struct function_facts description = {0};
    fw_source_frame *function = &description.function;
    Dwarf_Attribute attribute;
    const char *name =
        string_attribute(die, DW_AT_linkage_name) ?: string_attribute(die, DW_AT_MIPS_linkage_name);
    name = name ?: string_attribute(die, DW_AT_name);
    if (name && *name)
        require((function->function = name_to_show(&info->names, name, info->options->flags)));
    function->function_file = file_of(info, unit, inherited(die, DW_AT_decl_file, &attribute));
    function->function_line = number_of(inherited(die, DW_AT_decl_line, &attribute));
    dwarf_lowpc(die, &function->function_address);

    fw_source_frame *call = &description.call;
    call->file = file_of(info, unit, dwarf_attr(die, DW_AT_call_file, &attribute));
    call->line = number_of(dwarf_attr(die, DW_AT_call_line, &attribute));
    call->column = number_of(dwarf_attr(die, DW_AT_call_column, &attribute));
    call->discriminator = number_of(dwarf_attr(die, CALL_DISCRIMINATOR, &attribute));
    return description;
}

static const struct function_facts *description_of(struct debug_info *info, struct unit *unit,
                                                   struct scope *scope)
{
    if (scope->description == NO_INDEX) {
        struct function_facts description = describe(info, unit, &scope->die);
        require(vector_push(&info->descriptions, description));
        scope->description = (uint32_t)info->descriptions.count - 1;
    }
    return &info->descriptions.items[scope->description];
}

static fw_source_frame place_at(struct debug_info *info, struct unit *unit, uint64_t address)
{
    Dwarf_Line *row = lines_find(&unit->lines, address);
    int line = 0;
    int column = 0;
    unsigned discriminator = 0;
    dwarf_lineno(row, &line);
    dwarf_linecol(row, &column);
    dwarf_linediscriminator(row, &discriminator);
    return (fw_source_frame){.file = full_path(info, &unit->die, dwarf_linesrc(row, NULL, NULL)),
                             .line = (uint32_t)line,
                             .column = (uint32_t)column,
                             .discriminator = discriminator};
}

static void find_frames(struct debug_info *info, uint64_t address)
{
    uint32_t value = range_map_find(&info->unit_map, address);
    if (value == NO_INDEX)
        return;
    struct unit *unit = &info->units.items[NO_INDEX - 1 - value];
    if (!unit->is_read)
        read_unit(info, unit);
    fw_source_frame place = place_at(info, unit, address);
    uint32_t index = range_map_find(&unit->scopes.map, address);
    if (index == NO_INDEX)
        require(vector_push(&info->frames, place));
    for (; index != NO_INDEX; index = unit->scopes.list.items[index].inlined_into) {
        const struct function_facts *known =
            description_of(info, unit, &unit->scopes.list.items[index]);
        fw_source_frame frame = known->function;
        frame.file = place.file;
        frame.line = place.line;
        frame.column = place.column;
        frame.discriminator = place.discriminator;
        require(vector_push(&info->frames, frame));
        place = known->call;
    }
}

fw_status debug_info_create(struct elf_file *file, const fw_symbols_options *options,
                            struct debug_info **info)
{
    *info = calloc(1, sizeof **info);
    if (!*info)
        return FW_ERROR_MEMORY;
    **info = (struct debug_info){.file = file, .options = options};
    fw_status status = run_guarded(list_units, *info, 0);
    if (status != FW_OK || (*info)->units.count == 0) {
        debug_info_destroy(*info);
        *info = NULL;
    }
    return status;
}

fw_status debug_info_lookup(struct debug_info *info, uint64_t address, fw_source_frame **frames,
                            size_t *count)
{
    info->frames.count = 0;
    TRY(run_guarded(find_frames, info, address));
    *frames = info->frames.items;
    *count = info->frames.count;
    return FW_OK;
}

void debug_info_destroy(struct debug_info *info)
{
    if (!info)
        return;
    for (size_t i = 0; i < info->units.count; i++) {
        scopes_deinit(&info->units.items[i].scopes);
        vector_deinit(&info->units.items[i].lines.marks);
    }
    vector_deinit(&info->units);
    range_map_deinit(&info->unit_map);
    interner_deinit(&info->line_tables);
    vector_deinit(&info->descriptions);
    vector_deinit(&info->frames);
    source_paths_deinit(&info->paths);
    arena_deinit(&info->names);
    dwarf_end(info->dwarf);
    dwarf_end(info->shared_dwarf);
    elf_file_close(&info->shared_file);
    free(info);
}
