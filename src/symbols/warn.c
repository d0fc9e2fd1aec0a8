#include "symbols/warn.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

void symbols_warn(const fw_symbols_options *options, const char *format, ...)
{
    if (!options->warn)
        return;
    char message[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    options->warn(options->context, message);
}
