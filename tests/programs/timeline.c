/* Programs whose timelines have known annotations, amounts and traffic. */
#include <netinet/in.h>
#include <rocprofiler-systems/user.h>
#include <stdint.h>
#include <sys/mman.h>

#include "harness.h"

#define PAGES 20000
#define DATAGRAMS 1000
#define DATAGRAM_SIZE 50000

static KEEP void touch_pages(void)
{
    volatile char *memory =
        mmap(NULL, (size_t)PAGES * 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    madvise((void *)memory, (size_t)PAGES * 4096, MADV_NOHUGEPAGE);
    for (size_t page = 0; page < PAGES; page++)
        memory[page * 4096] = 1;
}

static void annotated(void)
{
    int32_t step = -7;
    uint64_t size = 1ULL << 40;
    double residual = 0.1;
    rocprofsys_annotation_t at_begin[] = {{"step", ROCPROFSYS_I32, &step},
                                          {"size", ROCPROFSYS_U64, &size},
                                          {"text", ROCPROFSYS_STRING, "it's \"\xff\""}};
    rocprofsys_annotation_t at_end = {"residual", ROCPROFSYS_FP64, &residual};

    work(0.05);
    rocprofsys_user_push_annotated_region("annotated", at_begin, 3);
    touch_pages();
    rocprofsys_user_annotated_progress("point", at_begin, 1);
    rocprofsys_user_pop_annotated_region("annotated", &at_end, 1);
    work(0.1);
}

/* To itself, and then it ends at once. */
static void sends_on_loopback(void)
{
    static char data[DATAGRAM_SIZE];
    struct sockaddr_in own = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof(own);
    int fd = socket(AF_INET, SOCK_DGRAM, 0);

    CHECK(!bind(fd, (void *)&own, size) && !getsockname(fd, (void *)&own, &size) &&
          !connect(fd, (void *)&own, size));
    for (int i = 0; i < DATAGRAMS; i++)
        CHECK(write(fd, data, sizeof(data)) == sizeof(data) &&
              read(fd, data, sizeof(data)) == sizeof(data));
}

static KEEP void left(int depth);

static KEEP void right(int depth)
{
    if (depth)
        (random() & 1 ? left : right)(depth - 1);
    else
        BURN(0.0005);
}

static KEEP void left(int depth)
{
    (depth && random() & 1 ? left : right)(depth ? depth - 1 : 0);
}

/* Hardly any two samples share their frames. */
static void changes_stacks(void)
{
    rocprofsys_user_progress("first");
    while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < 0.5)
        left(100);
    rocprofsys_user_progress("last");
}

static void has_many_regions(void)
{
    rocprofsys_user_progress("first");
    for (int i = 0; i < 100000; i++) {
        rocprofsys_user_push_region("step");
        rocprofsys_user_pop_region("step");
    }
    rocprofsys_user_progress("last");
}

MAIN(MODE(annotated), MODE(sends_on_loopback), MODE(changes_stacks), MODE(has_many_regions))
