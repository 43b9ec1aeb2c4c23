/* Known traffic between two PEs. PE 0 prints what it got. */
#include <shmem.h>
#include <stdio.h>

static long sync_words[4][SHMEM_SYNC_SIZE], flag, counter, lock;
static int numbers[64], copies[64], sums[3], work[SHMEM_REDUCE_MIN_WRKDATA_SIZE + 3];
static long row[8], mixed[8], told[5];
static double real;
static long double wide;

int main(void)
{
    for (int i = 0; i < 4 * SHMEM_SYNC_SIZE; i++)
        sync_words[i / SHMEM_SYNC_SIZE][i % SHMEM_SYNC_SIZE] = SHMEM_SYNC_VALUE;
    shmem_init();

    int me = shmem_my_pe(), other = 1 - me, seen[10];
    char *heap = shmem_malloc(4096);
    long polls = 1;

    for (int i = 0; i < 64; i++)
        numbers[i] = (int)(row[i % 8] = 100 * me + i);
    shmem_barrier_all();
    for (int i = 0; i < 5 && me == 0; i++)
        shmem_putmem(heap, numbers, 200, other);
    shmem_int_get(seen, numbers, 10, other);
    shmem_ctx_int_iput(SHMEM_CTX_DEFAULT, copies, numbers, 2, 3, 7, other);
    shmem_double_p(&real, 2.5 + me, other);
    shmem_longdouble_p(&wide, 7.25L + me, other);
    shmem_long_atomic_add(&counter, 5, other);
    shmem_barrier_all();

    long before = shmem_long_atomic_compare_swap(&counter, 5, 6, other);
    double own_real = shmem_double_g(&real, other);
    long double own_wide = shmem_longdouble_g(&wide, other);

    shmem_broadcast64(told, row, 5, 1, 0, 0, 2, sync_words[0]);
    shmem_int_sum_to_all(sums, numbers, 3, 0, 0, 2, work, sync_words[1]);
    shmem_alltoalls64(mixed, row, 2, 1, 2, 0, 0, 2, sync_words[2]);
    shmem_barrier(0, 0, 2, sync_words[3]);
    shmem_set_lock(&lock);
    shmem_clear_lock(&lock);

    for (; polls < 100000; polls++)
        shmem_long_test(&flag, SHMEM_CMP_EQ, 2);
    shmem_long_p(&flag, 1, other);
    shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1);
    if (shmem_long_test(&flag, SHMEM_CMP_EQ, 1) && me == 0)
        printf("%d %d %ld %g %Lg %ld %d %ld\n", seen[9], copies[2], before, own_real, own_wide,
               told[4], sums[2], mixed[6]);
    shmem_free(heap);
    shmem_finalize();
}
