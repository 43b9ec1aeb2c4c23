/* Regions that each use a known amount of one resource. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <sonde.h>
#include <sys/mman.h>

#include "harness.h"

#define PAGE_SIZE 4096UL

static void touch(size_t pages)
{
    char *memory =
        mmap(NULL, pages * PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    CHECK(memory != MAP_FAILED);
    madvise(memory, pages * PAGE_SIZE, MADV_NOHUGEPAGE);
    for (size_t page = 0; page < pages; page++)
        ((volatile char *)memory)[page * PAGE_SIZE] = 1;
}

static void move_bytes(size_t size, int way)
{
    static char block[1 << 20];
    int fd = open("/dev/zero", way);

    CHECK((way == O_RDONLY ? read(fd, block, size) : write(fd, block, size)) == (ssize_t)size);
    close(fd);
}

static void send_to_self(int packets)
{
    struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof(address);
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    char packet[1000] = "";

    CHECK(!bind(fd, (struct sockaddr *)&address, size));
    CHECK(!getsockname(fd, (struct sockaddr *)&address, &size));
    while (packets--)
        CHECK(sendto(fd, packet, sizeof(packet), 0, (struct sockaddr *)&address, size) > 0);
    close(fd);
}

#define REGION(name, statement) \
    do { \
        sonde_push(name); \
        statement; \
        sonde_pop(); \
    } while (0)

static void resources(void)
{
    sonde_push("all");
    REGION("touch", touch(10000));
    REGION("write", move_bytes(1000000, O_WRONLY));
    REGION("read", move_bytes(500000, O_RDONLY));
    REGION("spin", work(0.1));
    REGION("send", send_to_self(50));
    for (int i = 0; i < 20; i++)
        REGION("sleep", usleep(5000));
    sonde_pop();
}

static void *nest(void *unused)
{
    for (size_t i = 1; i <= 3; i++) {
        sonde_push("outer");
        move_bytes(100, O_WRONLY);
        REGION("inner", move_bytes(1000 * i, O_WRONLY); REGION("outer", move_bytes(10, O_WRONLY)));
        sonde_pop();
    }
    return unused;
}

static void nested(void)
{
    pthread_t thread;

    nest(NULL);
    CHECK(!pthread_create(&thread, NULL, nest, NULL) && !pthread_join(thread, NULL));
}

/* Each argument is a region that writes as many thousand bytes as its name has letters. */
static void writes(void)
{
    for (char **name = arguments; *name; name++)
        REGION(*name, move_bytes(1000 * strlen(*name), O_WRONLY));
}

MAIN(MODE(resources), MODE(nested), MODE(writes))
