#ifndef SYMBOLS_WARN_H
#define SYMBOLS_WARN_H

#include <framewright/symbols.h>

#include "base/compiler.h"

/* Tells the options' `warn`, if they have one. */
PRINTF_LIKE(2, 3) void symbols_warn(const fw_symbols_options *options, const char *format, ...);

#endif
