/* The answers of `symbolize`, laid out as llvm-symbolizer does. */
#ifndef CLI_ANSWER_H
#define CLI_ANSWER_H

#include <framewright/symbols.h>

#include "cli/query.h"

struct answer_style {
    enum { STYLE_LLVM, STYLE_GNU, STYLE_JSON } layout;
    bool with_address, with_functions, is_pretty, with_base_names;
};

struct answer {
    const struct query *query;
    const fw_source_frame *frames; /* for data, one with its name, address and file */
    uint64_t data_size;
    const char *failure; /* why the module cannot be read, or NULL */
};

/* To standard output. JSON gets no line end, as it may be part of a list. False if memory ran out.
 */
bool answer_print(const struct answer *answer, const struct answer_style *style);

#endif
