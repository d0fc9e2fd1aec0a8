/* The structures and numbers of 64-bit Mach-O object files, by their names in Apple's headers. */
#ifndef OBJECT_MACHO_H
#define OBJECT_MACHO_H

#include <stdint.h>

#define MH_MAGIC 0xfeedface
#define MH_MAGIC_64 0xfeedfacf
#define FAT_CIGAM 0xbebafeca
#define S_ATTR_PURE_INSTRUCTIONS 0x80000000

enum { MH_OBJECT = 1, CPU_TYPE_X86_64 = 0x01000007 };
enum { LC_SYMTAB = 0x2, LC_SEGMENT_64 = 0x19, LC_DATA_IN_CODE = 0x29 };
enum { MAX_SECT = 255, COMPACT_UNWIND_ENTRY_SIZE = 32 };

struct mach_header_64 {
    uint32_t magic, cputype, cpusubtype, filetype, ncmds, sizeofcmds, flags, reserved;
};

struct segment_command_64 {
    uint32_t cmd, cmdsize;
    char segname[16];
    uint64_t vmaddr, vmsize, fileoff, filesize;
    uint32_t maxprot, initprot, nsects, flags;
};

struct section_64 {
    char sectname[16], segname[16];
    uint64_t addr, size;
    uint32_t offset, align, reloff, nreloc, flags, reserved[3];
};

enum section_flags {
    S_REGULAR,
    S_ZEROFILL,
    S_CSTRING_LITERALS,
    S_4BYTE_LITERALS,
    S_8BYTE_LITERALS,
    S_LITERAL_POINTERS,
    S_MOD_INIT_FUNC_POINTERS = 0x9,
    S_MOD_TERM_FUNC_POINTERS,
    S_COALESCED,
    S_GB_ZEROFILL,
    S_16BYTE_LITERALS = 0xe,
    S_THREAD_LOCAL_REGULAR = 0x11,
    S_THREAD_LOCAL_ZEROFILL,
    S_THREAD_LOCAL_INIT_FUNCTION_POINTERS = 0x15,
    SECTION_TYPE = 0xff,
    S_ATTR_SOME_INSTRUCTIONS = 0x400,
    S_ATTR_DEBUG = 0x02000000,
};

struct symtab_command {
    uint32_t cmd, cmdsize, symoff, nsyms, stroff, strsize;
};

struct nlist_64 {
    uint32_t n_strx;
    uint8_t n_type, n_sect;
    uint16_t n_desc;
    uint64_t n_value;
};

enum { N_EXT = 0x01, N_TYPE = 0x0e, N_PEXT = 0x10, N_STAB = 0xe0 };
enum { N_UNDF = 0x0, N_ABS = 0x2, N_SECT = 0xe };
enum { N_WEAK_REF = 0x40, N_WEAK_DEF = 0x80, N_SYMBOL_RESOLVER = 0x100 };

struct relocation_info {
    uint32_t r_address;
    uint32_t r_symbolnum : 24, r_pcrel : 1, r_length : 2, r_extern : 1, r_type : 4;
};

#endif
