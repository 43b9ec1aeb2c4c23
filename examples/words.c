/* Counts made-up words in a hash table. -DBUCKETS=512 stands for a commit that slows it down. */
#include <stdio.h>
#include <string.h>

#ifndef BUCKETS
#define BUCKETS 32768
#endif
#define VOCABULARY 20000
#define WORDS 1000000

struct entry {
    char word[16];
    int count;
    struct entry *next;
};

static struct entry entries[VOCABULARY], *buckets[BUCKETS];
static int used;

static __attribute__((noinline)) struct entry *look_up(const char *word)
{
    unsigned hash = 0;

    for (const char *letter = word; *letter; letter++)
        hash = hash * 31 + (unsigned char)*letter;

    struct entry **link = &buckets[hash % BUCKETS];

    while (*link && memcmp((*link)->word, word, sizeof((*link)->word)) != 0)
        link = &(*link)->next;
    if (!*link) {
        *link = &entries[used++];
        memcpy((*link)->word, word, sizeof((*link)->word));
    }
    return *link;
}

int main(void)
{
    for (long i = 0; i < WORDS; i++) {
        char word[16] = "";

        snprintf(word, sizeof(word), "word%d", (int)(i * 7919 % VOCABULARY));
        look_up(word)->count++;
    }
    printf("%d different words\n", used);
    return 0;
}
