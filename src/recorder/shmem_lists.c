#include "recorder/shmem_lists.h"

#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"

#define KINDS "all init sync rma collective reduction atomics memory"

static int check_list(const struct settings *settings, enum setting_id id)
{
    text_vec words = text_split(setting_text(settings, id), ",");
    int status = 0;

    vec_each (word, &words)
        if (!status && !text_has_word(KINDS " start_pes", *word) && !strchr(*word, '*') &&
            !text_starts_with(*word, "shmem_"))
            status = error_set(
                EINVAL,
                "%s has %s%s; give names such as shmem_putmem or shmem_*_put, or any of: " KINDS,
                settings->values[id].origin, *word, text_suggest(*word, KINDS));
    text_vec_free(&words);
    return status;
}

int shmem_lists_check(const struct settings *settings)
{
    int status = check_list(settings, SETTING_SHMEM_PERMIT_LIST);

    return status ? status : check_list(settings, SETTING_SHMEM_REJECT_LIST);
}
