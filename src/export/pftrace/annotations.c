#include "export/pftrace/annotations.h"

static void put_argument(byte_vec *out, const struct argument *argument)
{
    static const unsigned fields[] = {
        [ARGUMENT_SIGNED] = ANNOTATION_INT,  [ARGUMENT_UNSIGNED] = ANNOTATION_UINT,
        [ARGUMENT_REAL] = ANNOTATION_DOUBLE, [ARGUMENT_POINTER] = ANNOTATION_POINTER,
        [ARGUMENT_TEXT] = ANNOTATION_STRING,
    };
    size_t annotation = pb_open(out, TRACK_EVENT_ANNOTATION);

    pftrace_text(out, ANNOTATION_NAME, *argument->name ? argument->name : "[no name]");
    if (argument->type == ARGUMENT_TEXT)
        pftrace_text(out, fields[argument->type], argument->text);
    else if (argument->type == ARGUMENT_REAL)
        pb_fixed(out, fields[argument->type], &argument->real);
    else
        pb_number(out, fields[argument->type], argument->bits);
    pb_close(out, annotation);
}

void pftrace_annotate_text(byte_vec *out, const char *name, const char *text)
{
    put_argument(out, &(struct argument){name, ARGUMENT_TEXT, .text = text});
}

void pftrace_annotate_real(byte_vec *out, const char *name, double value)
{
    put_argument(out, &(struct argument){name, ARGUMENT_REAL, .real = value});
}

void pftrace_annotate_arguments(byte_vec *out, const struct argument *arguments, size_t count)
{
    for (size_t i = 0; i < count; i++)
        put_argument(out, &arguments[i]);
}

void pftrace_annotate_extras(byte_vec *out, const struct run *run, const struct extras *extras)
{
    pftrace_annotate_arguments(out, extras->arguments.items, extras->arguments.count);
    vec_each (amount, &extras->amounts)
        put_argument(out, &(struct argument){run->labels.items[amount->label].name, ARGUMENT_SIGNED,
                                             .whole = amount->total});
}
