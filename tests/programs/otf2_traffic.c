/* Three ranks with one of each kind of traffic. Every size is different, and so tells its call. */
#include <mpi.h>

int main(int count, char **words)
{
    static char out[256], in[256];
    MPI_Request requests[2];
    MPI_Comm reversed;
    MPI_File file;
    MPI_Win window;
    int rank, size;

    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    int next = (rank + 1) % size, previous = (rank + size - 1) % size;
    for (int i = 0; i < 5; i++) {
        MPI_Irecv(in, 256, MPI_BYTE, previous, 7, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(out, 10 + rank, MPI_BYTE, next, 7, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests, (MPI_Status[2]){0});
    }

    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    if (rank == 0)
        MPI_Send(out, 20, MPI_BYTE, 0, 9, reversed);
    if (rank == size - 1)
        MPI_Recv(in, 256, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, reversed, MPI_STATUS_IGNORE);
    MPI_Bcast(in, 30, MPI_BYTE, 0, reversed);
    MPI_Allreduce(out, in, 40, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD);
    MPI_Ibarrier(MPI_COMM_WORLD, requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);

    MPI_Win_create(in, sizeof(in), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_fence(0, window);
    MPI_Put(out, 50, MPI_BYTE, next, 0, 50, MPI_BYTE, window);
    MPI_Get(out + 128, 60, MPI_BYTE, previous, 128, 60, MPI_BYTE, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);

    MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_write_at(file, 100LL * rank, out, 80, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_read_at(file, 100LL * rank, in, 70, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    return MPI_Finalize();
}
