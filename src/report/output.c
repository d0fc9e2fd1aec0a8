#include "report/output.h"

#include <strings.h>

#include "report/writers.h"

static const struct format formats[] = {
    {".html", write_html, false},   {".json", write_firefox, true},
    {".pb.gz", write_pprof, false}, {".folded", write_folded, false},
    {".fwp", NULL, false},
};

const struct format *format_of_name(const char *name)
{
    size_t length = strlen(name);
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        size_t ending = strlen(formats[i].ending);
        if (length >= ending && strcasecmp(name + length - ending, formats[i].ending) == 0)
            return &formats[i];
    }
    return NULL;
}

struct writing {
    const struct format *format;
    const struct profile *profile;
};

static bool fill(const void *context, FILE *file)
{
    const struct writing *writing = context;
    return writing->format->write(writing->profile, file);
}

fw_status output_write(const struct output *output, const struct profile *profile, struct bytes raw,
                       fw_error *error)
{
    if (!output->format->write)
        return output_file_write_bytes(&output->file, raw, error);
    return output_file_write(&output->file, fill, &(struct writing){output->format, profile},
                             error);
}
