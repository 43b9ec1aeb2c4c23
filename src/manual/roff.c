#include "manual/roff.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "settings/settings.h"

#define SOURCE_COLUMNS 56

/* Flags and quotes must stay ASCII, to be pasted into a shell. */
static void put_words(FILE *out, const char *text, size_t size)
{
    for (const char *at = text; at < text + size; at++) {
        const char *escape = *at == '-'    ? "\\-"
                             : *at == '\\' ? "\\e"
                             : *at == '\'' ? "\\(aq"
                             : *at == '~'  ? "\\(ti"
                             : *at == '^'  ? "\\(ha"
                                           : NULL;
        if (escape)
            fputs(escape, out);
        else
            fputc(*at, out);
    }
}

static void put_in_font(FILE *out, char font, const char *text)
{
    fprintf(out, "\\f%c", font);
    put_words(out, text, strlen(text));
    fputs("\\fR", out);
}

/* As short lines, none of which can be taken for a request. */
static void put_text(FILE *out, const char *text)
{
    while (*(text += strspn(text, " "))) {
        size_t size = strcspn(text, " ");

        for (size_t end = size; end <= strnlen(text, SOURCE_COLUMNS); end++)
            size = text[end - 1] != ' ' && (!text[end] || text[end] == ' ') ? end : size;
        if (*text == '.')
            fputs("\\&", out);
        put_words(out, text, size);
        fputc('\n', out);
        text += size;
    }
}

static void put_heading(FILE *out, const char *text)
{
    fputs(".SS ", out);
    for (const char *at = text; *at; at++)
        fputc(at == text ? toupper(*at) : tolower(*at), out);
    fputc('\n', out);
}

static void put_option(FILE *out, const struct help_line *option)
{
    fputs(".TP\n", out);
    vec_each (flag, &option->flags) {
        fputs(flag == option->flags.items ? "" : ", ", out);
        put_in_font(out, 'B', *flag);
    }
    if (*option->value)
        put_in_font(out, 'I', option->value);
    fputc('\n', out);
    put_text(out, option->text);
}

static void put_synopsis(FILE *out, const struct help *help)
{
    fputs(".SH SYNOPSIS\n.nf\n", out);
    vec_each (line, &help->lines) {
        if (line->kind == LINE_USAGE) {
            put_in_font(out, 'B', line->text);
            fputc('\n', out);
        }
    }
    fputs(".fi\n", out);
}

void roff_put_command(FILE *out, const char *page, const struct help *help)
{
    const char *section = NULL;
    enum line_kind previous = LINE_HEADING;

    fputs(".SH NAME\n", out);
    put_words(out, page, strlen(page));
    fputs(" \\- ", out);
    put_words(out, help->summary, strlen(help->summary));
    fputc('\n', out);
    put_synopsis(out, help);
    vec_each (line, &help->lines) {
        if (line->kind == LINE_USAGE || line->kind == LINE_BLANK) {
            previous = previous == LINE_HEADING ? previous : LINE_BLANK;
            continue;
        }

        bool is_prose = line->kind == LINE_TEXT || line->kind == LINE_INDENTED;
        const char *wanted = !is_prose                                     ? "OPTIONS"
                             : !section || !strcmp(section, "DESCRIPTION") ? "DESCRIPTION"
                                                                           : "NOTES";
        if (!section || strcmp(section, wanted) != 0)
            fprintf(out, ".SH %s\n", section = wanted);
        else if (is_prose && previous != LINE_TEXT)
            fputs(".PP\n", out);
        if (line->kind == LINE_OPTION)
            put_option(out, line);
        else if (line->kind == LINE_HEADING)
            put_heading(out, line->text);
        else
            put_text(out, line->text);
        previous = line->kind;
    }
}

void roff_put_commands(FILE *out, const helps *commands)
{
    vec_each (command, commands) {
        fprintf(out, ".TP\n.BR sonde\\-%s (1)\n", command->name);
        put_text(out, command->summary);
    }
}

static void put_fact(FILE *out, const char *label, const char *fact)
{
    if (fact && *fact) {
        fprintf(out, ".br\n%s:\n", label);
        put_text(out, fact);
    }
}

static void put_setting(FILE *out, const struct setting *setting)
{
    fprintf(out, ".TP\n.B SONDE_%s\n", setting->name);
    put_text(out, setting->help);
    put_fact(out, "Values", setting->choices);
    put_fact(out, "Default", setting->fallback);
    put_fact(out, "Default under the names of rocprof\\-sys", setting->rocprof_default);
    put_fact(out, "Older names", setting->old_names);
    put_fact(out, "Not needed", setting->no_need);
    put_fact(out, setting->working_choices ? "Some values need" : "Unavailable; it needs",
             setting->needs);
}

void roff_put_settings(FILE *out)
{
    const struct setting *end = settings_table + SETTING_COUNT;

    for (const struct setting *first = settings_table; first < end; first++) {
        const struct setting *setting = settings_table;

        while (strcmp(setting->topic, first->topic) != 0)
            setting++;
        if (setting != first)
            continue;
        put_heading(out, first->topic);
        for (; setting < end; setting++)
            if (!strcmp(setting->topic, first->topic))
                put_setting(out, setting);
    }
}
