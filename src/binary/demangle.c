#include "binary/demangle.h"

#include <string.h>

#include "base/memory.h"

/* Otherwise libiberty declares a basename of its own. */
#define HAVE_DECL_BASENAME 1
#include <demangle.h>

/* libiberty refuses over 1,024 letters, since it needs about 100 bytes of stack for each. */
#define LONGEST_SYMBOL 4096

static void cut_ending(char *name, const char *ending)
{
    size_t size = strlen(ending);

    for (char *at = name; *at && (at = strstr(at + 1, ending));) {
        char next = at[size], after = next ? at[size + 1] : '\0';

        if (!next || (next == '.' && after >= '0' && after <= '9')) {
            *at = '\0';
            return;
        }
    }
}

static char *demangle_with(const char *symbol, int options)
{
    static const char *const endings[] = {".cold",     ".isra", ".constprop",  ".part",
                                          ".lto_priv", ".llvm", ".localalias", ".__uniq"};
    char *name = must_memdup(symbol, strcspn(symbol, "@"));

    for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
        cut_ending(name, endings[i]);

    if (strlen(name) <= LONGEST_SYMBOL && !strncmp(name, "_Z", 2))
        options |= DMGL_NO_RECURSE_LIMIT;

    char *demangled = cplus_demangle(name, options | DMGL_ANSI | DMGL_AUTO);
    if (!demangled)
        return name;
    free(name);
    return demangled;
}

char *demangle(const char *symbol)
{
    return demangle_with(symbol, DMGL_PARAMS);
}

char *demangle_briefly(const char *symbol)
{
    return demangle_with(symbol, 0);
}

char *demangle_without_return(const char *symbol)
{
    return demangle_with(symbol, DMGL_PARAMS | DMGL_RET_DROP);
}
