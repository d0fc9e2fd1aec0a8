/* The general walk: any target, full rows, no cached rules. For this process it is signal-safe. */
#ifndef UNWIND_WALK_H
#define UNWIND_WALK_H

#include "arch/arch.h"
#include "codemap/generated.h"
#include "codemap/local.h"
#include "unwind/progress.h"

struct frame {
    fw_registers registers;
    fw_found_by found_by;
    register_set lingering; /* unknown, but with the values that an interrupted callee has */
    bool interrupted; /* its pc is that of the next instruction to run, and no return address */
};

/* What is known of the code at a frame's pc. */
struct place {
    enum place_kind {
        PLACE_NO_CODE,       /* no frame can be there */
        PLACE_TABLE,         /* `fde` covers it */
        PLACE_EXIDX,         /* a usable entry does, whose range `fde` has */
        PLACE_CORRUPT_TABLE, /* its module's table cannot say */
        PLACE_SIGNAL_RETURN, /* recognized by its instructions */
        PLACE_CONTEXT_ENTRY, /* where makecontext has its function return to */
        PLACE_NO_TABLE,      /* other code in a module */
        PLACE_FOREIGN,       /* code outside every module that nobody has published */
    } kind;
    enum table_kind table;
    bool
        is_code_first; /* the table may not hold here, and serves if the instructions do not tell */
    struct fde fde;
};

/* Holds no pointer into itself, so that a cursor may be copied. */
struct walk {
    const struct arch *arch;
    const fw_target *target; /* NULL for this process */
    unsigned flags;
    fw_walk_end end;
    struct progress progress;
    struct local_view local;
    struct module module; /* the one found last */
    struct place place;
    struct frame frame;
    struct {
        uint64_t start, size;
    } sound_records; /* the frame pointers that guess_return_was_pushed followed last */
};

static inline const struct walk *walk_in_cursor(const fw_cursor *cursor)
{
    return (const struct walk *)cursor;
}

/* Prepares a walk of this process; see local_memory_init for `own_sp`. */
static inline void walk_init_local(struct walk *walk, const struct arch *arch, uint64_t own_sp,
                                   unsigned flags)
{
    walk->arch = arch;
    walk->target = NULL;
    walk->flags = flags;
    walk->module.start = walk->module.end = 0;
    walk->sound_records.size = 0;
    local_view_init(&walk->local, own_sp);
}

/* Makes `walk->frame.registers` the first frame. */
void walk_start(struct walk *walk, bool interrupted);

/* Moves to the caller, or sets `walk->end` and stays. */
bool walk_step(struct walk *walk);

/* The two halves of a step. walk_locate also leaves the pc's module, if any, in `walk->module`,
 * where walk_leave expects it. */
void walk_locate(struct walk *walk, uint64_t pc, bool interrupted, struct place *place);
fw_walk_end walk_leave(struct walk *walk, struct frame *caller);

/* Whether a caller's frame can be at its located place, which this may correct. */
bool walk_admit(struct walk *walk, const struct frame *frame, struct place *place);

struct memory walk_memory(struct walk *walk);

/* For reading the instructions at `address`, and those that they lead to. */
struct memory walk_code_memory(struct walk *walk, uint64_t address);

/* A return address without its signature. */
uint64_t walk_strip(const struct walk *walk, uint64_t address);

static inline uint64_t walk_lookup_address(const struct walk *walk)
{
    return lookup_address(walk->arch, walk->frame.registers.pc, walk->frame.interrupted);
}

/* Whether an interrupted pc of this process is one that the thread was really at. */
static inline bool walk_trusts_interrupted_pc(const struct walk *walk)
{
    return walk->local.memory.is_live && !walk->local.has_doubtful_pc;
}

/* Makes `walk->module` the module or generated function around `address`. */
bool walk_enter_module(struct walk *walk, uint64_t address);
void walk_enter_generated(struct walk *walk, const struct generated *found);

/* Whether the frame's pc names its instruction itself, where a return address names the next. */
static inline bool place_is_exact(const struct place *place, bool interrupted)
{
    return interrupted || place->kind == PLACE_SIGNAL_RETURN ||
           place->kind == PLACE_CONTEXT_ENTRY ||
           (place->kind == PLACE_TABLE && place->fde.cie.is_signal_frame);
}

#endif
