#include "export/export.h"

void export_html(const struct profile *profile, const struct selection *selection, FILE *out)
{
    (void)selection;
    export_text(profile, out);
}
