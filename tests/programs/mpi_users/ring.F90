! Known traffic round a ring, through the binding that MPIF_H, USE_MPI or USE_MPI_F08 chooses.
#ifdef USE_MPI_F08
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif

program ring
#if defined(USE_MPI_F08)
    use mpi_f08
#elif defined(USE_MPI)
    use mpi
#endif
    implicit none
#ifdef MPIF_H
    include 'mpif.h'
#endif
#ifdef USE_MPI_F08
    type(MPI_Status) :: status
#else
    integer :: status(MPI_STATUS_SIZE)
#endif
    HANDLE(MPI_Comm) :: copy
    HANDLE(MPI_Request) :: requests(2)
    HANDLE(MPI_File) :: file
    integer :: rank, ranks, left, right, step, which, received, code
    integer(MPI_OFFSET_KIND) :: offset
    real(8), asynchronous :: outbox(100), inbox(100)
    real(8) :: sums(3)

    call MPI_Init(code)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, code)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, code)
    call MPI_Comm_dup(MPI_COMM_WORLD, copy, code)
    left = modulo(rank - 1, ranks)
    right = modulo(rank + 1, ranks)
    outbox = rank + 1

    ! Each receive has room for more than arrives.
    do step = 1, 5
        if (rank == 0) call MPI_Send(outbox, 10, MPI_REAL8, right, step, copy, code)
        call MPI_Recv(inbox, 100, MPI_REAL8, MPI_ANY_SOURCE, MPI_ANY_TAG, copy, status, code)
        if (rank /= 0) call MPI_Send(outbox, 10, MPI_REAL8, right, step, copy, code)
    end do
    call MPI_Get_count(status, MPI_REAL8, received, code)
    if (received /= 10) error stop 99

    do step = 1, 3
        call MPI_Irecv(inbox, 100, MPI_REAL8, left, 7, copy, requests(1), code)
        call MPI_Isend(outbox, 20, MPI_REAL8, right, 7, copy, requests(2), code)
        call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, code)
    end do

    call MPI_Recv_init(inbox, 100, MPI_REAL8, left, 8, copy, requests(1), code)
    call MPI_Send_init(outbox, 30, MPI_REAL8, right, 8, copy, requests(2), code)
    do step = 1, 2
        call MPI_Startall(2, requests, code)
        call MPI_Waitany(2, requests, which, MPI_STATUS_IGNORE, code)
        call MPI_Waitany(2, requests, which, MPI_STATUS_IGNORE, code)
    end do
    call MPI_Request_free(requests(1), code)
    call MPI_Request_free(requests(2), code)

    sums = inbox(1)
    call MPI_Allreduce(MPI_IN_PLACE, sums, 3, MPI_REAL8, MPI_SUM, copy, code)
    inbox(rank + 1) = rank
    call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, inbox, 1, MPI_REAL8, copy, code)

    ! A string brings a hidden argument, and MPI makes calls of its own for a file.
    call MPI_File_open(copy, 'ring.dat', MPI_MODE_CREATE + MPI_MODE_WRONLY, MPI_INFO_NULL, file, code)
    offset = 40 * rank
    call MPI_File_write_at(file, offset, outbox, 5, MPI_REAL8, MPI_STATUS_IGNORE, code)
    call MPI_File_close(file, code)

    if (rank == 0) print '(f0.1, 1x, f0.1)', sums(3), sum(inbox(1:ranks))
    call MPI_Comm_free(copy, code)
    call MPI_Finalize(code)
end program
