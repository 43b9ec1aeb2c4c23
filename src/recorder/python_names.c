#include "recorder/python_names.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"

/* Reading is done while draining waits. Definitions past this keep their plain names. */
#define MAX_SOURCE_SIZE (2 * MIB)
#define MAX_SCOPES 32

struct scope {
    const char *name;
    size_t indent;
    int size;
    bool is_class;
};

/* Passes a string, from its opening quote. */
static const char *skip_string(const char *at, uint32_t *line)
{
    size_t quotes = at[1] == at[0] && at[2] == at[0] ? 3 : 1;
    const char *opening = at;

    for (at += quotes; *at && strncmp(at, opening, quotes) != 0; at++) {
        at += *at == '\\' && at[1];
        *line += *at == '\n';
    }
    return *at ? at + quotes : at;
}

/* Passes a logical line, with its brackets, strings and continuations. */
static const char *skip_statement(const char *at, uint32_t *line)
{
    for (int depth = 0; *at;) {
        if (*at == '"' || *at == '\'') {
            at = skip_string(at, line);
        } else if (*at == '#') {
            at += strcspn(at, "\n");
        } else if (*at == '\\') {
            at += 1 + (at[1] == '\r');
            *line += *at == '\n';
            at += *at == '\n';
        } else {
            depth += !!strchr("([{", *at) - !!strchr(")]}", *at);
            *line += *at == '\n';
            if (*at++ == '\n' && depth <= 0)
                break;
        }
    }
    return at;
}

static bool take_keyword(const char **at, const char *keyword)
{
    size_t size = strlen(keyword);

    if (!text_starts_with(*at, keyword) || !strspn(*at + size, " \t"))
        return false;
    *at += size + strspn(*at + size, " \t");
    return true;
}

static bool read_definition(const char *at, struct scope *scope)
{
    take_keyword(&at, "async");
    scope->is_class = take_keyword(&at, "class");
    if (!scope->is_class && !take_keyword(&at, "def"))
        return false;
    scope->name = at;
    scope->size = (int)strcspn(at, " \t(:\\\r\n");
    return true;
}

static char *join(const struct scope *scopes, size_t count, const char *name)
{
    char *whole = must_strdup(name);

    while (count--) {
        char *longer = must_format("%.*s.%s%s", scopes[count].size, scopes[count].name,
                                   scopes[count].is_class ? "" : "<locals>.", whole);

        free(whole);
        whole = longer;
    }
    return whole;
}

/* NULL unless the source has that function at that line: the file may have changed. */
static char *qualify(const char *at, const char *name, uint32_t first_line)
{
    struct scope scopes[MAX_SCOPES], scope;
    size_t count = 0;

    at += text_starts_with(at, "\xef\xbb\xbf") ? 3 : 0;
    for (uint32_t line = 1; *at && count < MAX_SCOPES;) {
        const char *start = at + (scope.indent = strspn(at, " \t"));

        at = skip_statement(start, &line);
        if (strchr("#\r\n", *start))
            continue;
        while (count && scopes[count - 1].indent >= scope.indent)
            count--;

        bool defines = read_definition(start, &scope);
        /* A lambda or a comprehension is anywhere in a statement, and decorators come first. */
        if (line > first_line || !*at) {
            if (*name == '<' || (defines && strlen(name) == (size_t)scope.size &&
                                 text_starts_with(scope.name, name)))
                return join(scopes, count, name);
            if (*start != '@')
                break;
        }
        if (defines)
            scopes[count++] = scope;
    }
    return NULL;
}

static void qualify_by_source(struct python_name *name)
{
    int fd = *name->file == '/' ? file_open_regular(name->file) : -1;

    if (fd < 0)
        return;

    size_t size = MIN((size_t)MAX(lseek(fd, 0, SEEK_END), 0), MAX_SOURCE_SIZE);
    char *source = must_calloc(size + 1, 1);
    file_read_at(fd, source, size, 0);
    close(fd);

    char *qualified = qualify(source, name->function, name->first_line);
    if (qualified) {
        free(name->function);
        name->function = qualified;
    }
    free(source);
}

bool python_name_read(const char *text, struct python_name *name)
{
    char *kind;
    uint32_t first_line = (uint32_t)strtoul(text, &kind, 10);
    bool is_plain = text_starts_with(kind, " p ");
    const char *end = strchr(kind, '\n');

    if (!end || (!is_plain && !text_starts_with(kind, " q ")))
        return false;
    *name =
        (struct python_name){first_line, must_memdup(kind + 3, (size_t)(end - kind - 3)), end + 1};
    if (is_plain && strcmp(name->function, "<module>") != 0)
        qualify_by_source(name);
    return true;
}
