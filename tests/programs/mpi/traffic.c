/* Three ranks with known traffic, in the parts that the arguments name. test_mpi.py has the sums.
 */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RANKS 3
#define MANY 20
#define POLLS 20000
#define THREADS 2
#define WORLD MPI_COMM_WORLD
#define CHECK(condition) ((condition) ? (void)0 : fail(__LINE__))

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows only MPI_Wait and MPI_Waitall. */
static int rank, left, right;
static int out[1024], in[1024];

static void fail(int line)
{
    fprintf(stderr, "rank %d: wrong result at line %d\n", rank, line);
    exit(1);
}

static void blocking(void)
{
    MPI_Datatype strided;
    MPI_Status status;
    int count;

    MPI_Type_vector(5, 2, 3, MPI_INT, &strided);
    MPI_Type_commit(&strided);
    if (rank == 0) {
        for (int i = 0; i < 10; i++)
            MPI_Send(out, 25, MPI_INT, 1, 7, WORLD);
        MPI_Ssend(out, 3, strided, 2, 8, WORLD);
        MPI_Send(out, 99, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    } else if (rank == 1) {
        for (int i = 0; i < 10; i++)
            MPI_Recv(in, 1000, MPI_INT, 0, 7, WORLD, MPI_STATUS_IGNORE);
        MPI_Recv(in, 99, MPI_INT, MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
    } else {
        MPI_Recv(in, 1000, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
        MPI_Get_count(&status, MPI_INT, &count);
        CHECK(status.MPI_SOURCE == 0 && status.MPI_TAG == 8 && count == 30);
    }
    MPI_Type_free(&strided);
    MPI_Barrier(WORLD);
    MPI_Sendrecv(out, 2, MPI_INT, right, 9, in, 50, MPI_INT, left, 9, WORLD, MPI_STATUS_IGNORE);
    CHECK(in[0] == left);
}

static void nonblocking(void)
{
    MPI_Request requests[2 * MANY], never;
    MPI_Message message;
    int index;

    for (int i = 0; i < MANY; i++)
        MPI_Irecv(in + 50L * i, 50, MPI_INT, i % 2 ? left : MPI_ANY_SOURCE, 100 + i, WORLD,
                  &requests[i]);
    for (int i = 0; i < MANY; i++)
        MPI_Isend(out, i + 1, MPI_INT, right, 100 + i, WORLD, &requests[MANY + i]);
    MPI_Waitall(2 * MANY, requests, MPI_STATUSES_IGNORE);

    MPI_Recv_init(in, 50, MPI_INT, left, 10, WORLD, &requests[0]);
    MPI_Send_init(out, 4, MPI_INT, right, 10, WORLD, &requests[1]);
    for (int i = 0; i < 3; i++) {
        MPI_Startall(2, requests);
        MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
        MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);

    MPI_Irecv(in, 50, MPI_INT, left, 11, WORLD, &never);
    MPI_Cancel(&never);
    MPI_Wait(&never, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
    MPI_Issend(out, 6, MPI_INT, right, 11, WORLD, &requests[0]);
    MPI_Mprobe(left, 11, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(in, 50, MPI_INT, &message, MPI_STATUS_IGNORE);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
}

static void collectives(void)
{
    int counts[RANKS] = {1, 2, 3}, places[RANKS] = {0, 10, 20};
    MPI_Request request;

    MPI_Bcast(in, 10, MPI_INT, 1, WORLD);
    MPI_Reduce(out, in, 5, MPI_INT, MPI_SUM, 2, WORLD);
    MPI_Allreduce(out, in, 3, MPI_INT, MPI_SUM, WORLD);
    CHECK(in[0] == 0 + 1 + 2);
    /* What MPI ignores is left invalid. */
    if (rank == 0)
        MPI_Gather(MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, in, 2, MPI_INT, 0, WORLD);
    else
        MPI_Gather(out, 2, MPI_INT, NULL, -1, MPI_DATATYPE_NULL, 0, WORLD);
    MPI_Scatterv(out, rank ? NULL : counts, rank ? NULL : places, MPI_INT, in, counts[rank],
                 MPI_INT, 0, WORLD);
    MPI_Allgatherv(out, counts[rank], MPI_INT, in, counts, places, MPI_INT, WORLD);
    MPI_Alltoall(out, 4, MPI_INT, in, 4, MPI_INT, WORLD);
    MPI_Iallreduce(out, in, 7, MPI_INT, MPI_MAX, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* In `reversed`, rank 0 is the job's rank 2. */
static void communicators(void)
{
    MPI_Comm reversed, line;

    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    if (rank != 1)
        MPI_Sendrecv_replace(in, 11, MPI_INT, rank, 12, rank, 12, reversed, MPI_STATUS_IGNORE);
    MPI_Comm_free(&reversed);
    MPI_Cart_create(WORLD, 1, (int[]){RANKS}, (int[]){0}, 0, &line);
    MPI_Neighbor_alltoall(out, 5, MPI_INT, in, 5, MPI_INT, line);
    MPI_Comm_free(&line);
}

static void one_sided(void)
{
    MPI_Win window;
    int *memory;

    MPI_Win_allocate(1024, sizeof(int), MPI_INFO_NULL, WORLD, &memory, &window);
    MPI_Win_fence(0, window);
    MPI_Put(out, 8, MPI_INT, right, 0, 8, MPI_INT, window);
    MPI_Get(in, 9, MPI_INT, left, 20, 9, MPI_INT, window);
    MPI_Accumulate(out, 2, MPI_INT, 0, 40, 2, MPI_INT, MPI_SUM, window);
    MPI_Fetch_and_op(NULL, in + 10, MPI_INT, 0, 50, MPI_NO_OP, window);
    MPI_Win_fence(0, window);
    CHECK(memory[0] == left);
    MPI_Win_free(&window);
}

static void files(void)
{
    MPI_File file;

    CHECK(!MPI_File_open(WORLD, "traffic.bin", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL,
                         &file));
    MPI_File_write_at_all(file, rank * 400L, out, 100, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    MPI_Barrier(WORLD);
    /* The file ends after a tenth of this. */
    MPI_File_read_at(file, 800, in, 1000, MPI_INT, MPI_STATUS_IGNORE);
    CHECK(in[0] == 2);
    MPI_File_close(&file);
}

static void polls(void)
{
    MPI_Request request;
    int is_done = 0, calls = 0;

    MPI_Irecv(in, 50, MPI_INT, rank, 13, WORLD, &request);
    for (; calls < POLLS; calls++)
        MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
    MPI_Send(out, 5, MPI_INT, rank, 13, WORLD);
    for (; !is_done; calls++)
        MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
    printf("%d\n", calls);
}

static void *talk_to_self(void *tag)
{
    int value;

    for (int i = 0; i < 500; i++) {
        MPI_Request requests[2];

        MPI_Irecv(&value, 1, MPI_INT, 0, *(int *)tag, MPI_COMM_SELF, &requests[0]);
        MPI_Isend(out, 1, MPI_INT, 0, *(int *)tag, MPI_COMM_SELF, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    return NULL;
}

static void threads(void)
{
    pthread_t others[THREADS];
    int tags[THREADS] = {1, 2};

    for (int i = 0; i < THREADS; i++)
        pthread_create(&others[i], NULL, talk_to_self, &tags[i]);
    for (int i = 0; i < THREADS; i++)
        pthread_join(others[i], NULL);
}

static void mistakes(void)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    CHECK(MPI_Bsend(out, 1, MPI_INT, RANKS, 0, WORLD) != MPI_SUCCESS);
    CHECK(MPI_Bsend(out, 1, MPI_DATATYPE_NULL, 0, 0, WORLD) != MPI_SUCCESS);
}

static void persistent_collectives(void)
{
#if MPI_VERSION >= 4
    MPI_Request requests[3];
    MPI_Status statuses[3];

    MPI_Allreduce_init(out, in, 3, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Gather_init(out, 5, MPI_INT, in + 3, 5, MPI_INT, 1, WORLD, MPI_INFO_NULL, &requests[1]);
    MPI_Barrier_init(WORLD, MPI_INFO_NULL, &requests[2]);
    for (int round = 0; round < 2; round++) {
        MPI_Start(&requests[0]);
        MPI_Startall(2, &requests[1]);
        MPI_Waitall(3, requests, statuses);
        CHECK(in[0] == 0 + 1 + 2);
    }
    for (int i = 0; i < 3; i++)
        MPI_Request_free(&requests[i]);
#endif
}

static void gaps(void)
{
    MPI_Request request;

    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Issend(out, 2, MPI_INT, rank, 14, WORLD, &request);
    MPI_Request_free(&request);
    CHECK(MPI_Recv(in, 1, MPI_INT, rank, 14, WORLD, MPI_STATUS_IGNORE) != MPI_SUCCESS);
#if MPI_VERSION >= 4
    MPI_Psend_init(out, 1, 1, MPI_INT, rank, 15, WORLD, MPI_INFO_NULL, &request);
    MPI_Request_free(&request);
    MPI_Bcast_c(in, 3, MPI_INT, 0, WORLD);
#endif
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } parts[] = {{"blocking", blocking},
                 {"nonblocking", nonblocking},
                 {"collectives", collectives},
                 {"communicators", communicators},
                 {"one_sided", one_sided},
                 {"files", files},
                 {"polls", polls},
                 {"threads", threads},
                 {"mistakes", mistakes},
                 {"persistent_collectives", persistent_collectives},
                 {"gaps", gaps}};
    int level = strcmp(argv[1], "threads") ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE;

    MPI_Init_thread(&argc, &argv, level, &level);
    MPI_Comm_rank(WORLD, &rank);
    left = (rank + RANKS - 1) % RANKS;
    right = (rank + 1) % RANKS;
    for (size_t i = 0; i < sizeof(out) / sizeof(*out); i++)
        out[i] = rank;
    for (int at = 1; at < argc; at++)
        for (size_t i = 0; i < sizeof(parts) / sizeof(*parts); i++)
            if (!strcmp(argv[at], parts[i].name))
                parts[i].run();
    return MPI_Finalize();
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */
