// Three ranks pass messages in every way. No two have one size, so a wrong match shows.
#include <mpi.h>
#include <unistd.h>

#define IGNORE MPI_STATUS_IGNORE

static char in[8][1 << 17], out[1 << 17];
static int rank, size;

static void send_next(int from, int to, int tag, MPI_Comm comm) {
    int own;
    MPI_Comm_rank(comm, &own);
    if (size++, own == from)
        MPI_Send(out, size, MPI_BYTE, to, tag, comm);
}

static MPI_Request post(int buffer, int from, int tag, MPI_Comm comm) {
    MPI_Request request;
    MPI_Irecv(in[buffer], sizeof *in, MPI_BYTE, from, tag, comm, &request);
    return request;
}

// Receives end in another order than they were posted in, and one is cancelled.
static void wildcards(MPI_Comm world) {
    MPI_Request requests[5];
    if (rank == 0) {
        requests[0] = post(0, 1, 7, world);
        MPI_Cancel(&requests[0]);
        requests[1] = post(1, MPI_ANY_SOURCE, 7, world);
        requests[2] = post(2, 1, MPI_ANY_TAG, world);
        requests[3] = post(3, 1, 7, world);
        requests[4] = post(4, MPI_ANY_SOURCE, MPI_ANY_TAG, world);
    }
    MPI_Barrier(world);
    for (int i = 0; i < 3; i++)
        send_next(1, 0, 7, world);
    send_next(2, 0, 9, world);
    for (int i = 4; rank == 0 && i >= 0; i--)
        MPI_Wait(&requests[i], IGNORE);
    MPI_Barrier(world);
}

// Communicators of the same ranks are received from in the other order.
static void twins(MPI_Comm parent) {
    MPI_Comm comms[4] = {parent};
    MPI_Group group;
    MPI_Request request;
    int own;
    MPI_Comm_rank(parent, &own);
    MPI_Comm_dup(parent, &comms[1]);
    MPI_Comm_idup(parent, &comms[2], &request);
    MPI_Wait(&request, IGNORE);
    MPI_Comm_group(parent, &group);
    MPI_Comm_create_group(parent, group, 0, &comms[3]);
    for (int i = 0; i < 4; i++)
        send_next(0, 1, 0, comms[i]);
    for (int i = 3; own == 1 && i >= 0; i--)
        MPI_Recv(in, sizeof *in, MPI_BYTE, 0, 0, comms[i], IGNORE);
    for (int i = 1; i < 4; i++)
        MPI_Comm_free(&comms[i]);
}

static void subgroups(MPI_Comm world) {
    MPI_Comm part, inter;
    MPI_Comm_split(world, rank == 1, -rank, &part);
    MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, part);
    if (rank != 1)
        twins(part);
    size = 100;
    MPI_Intercomm_create(part, 0, world, rank == 1 ? 2 : 1, 0, &inter);
    if (rank == 1)
        MPI_Send(out, size, MPI_BYTE, 1, 0, inter);
    if (rank == 0)
        MPI_Recv(in, size, MPI_BYTE, MPI_ANY_SOURCE, 0, inter, IGNORE);
    MPI_Comm_split(world, MPI_UNDEFINED, 0, &part);
}

static void persistent(MPI_Comm world) {
    MPI_Request requests[2];
    MPI_Send_init(out, 200 + rank, MPI_BYTE, (rank + 1) % 3, 1, world, &requests[0]);
    MPI_Recv_init(in, sizeof *in, MPI_BYTE, MPI_ANY_SOURCE, 1, world, &requests[1]);
    for (int i = 0; i < 3; i++) {
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    MPI_Sendrecv(out, 300 + rank, MPI_BYTE, rank ? rank - 1 : MPI_PROC_NULL, 2, in, sizeof *in, MPI_BYTE,
                 rank < 2 ? rank + 1 : MPI_PROC_NULL, 2, world, IGNORE);
    MPI_Ibcast(out, 8, MPI_BYTE, 2, world, &requests[0]);
    MPI_Wait(&requests[0], IGNORE);
}

// Rank 1 is late each time, and only once rank 0 has said that it is about to wait.
static void late(MPI_Comm world, int way) {
    MPI_Message message;
    if (rank == 1) {
        MPI_Recv(in, sizeof *in, MPI_BYTE, 0, 3, world, IGNORE);
        usleep(100000);
        way < 3 ? MPI_Send(out, 400 + way, MPI_BYTE, 0, 3, world) : MPI_Recv(in, 403, MPI_BYTE, 0, 3, world, IGNORE);
    } else if (rank == 0) {
        MPI_Send(out, 500 + way, MPI_BYTE, 1, 3, world);
        if (way == 0) {
            MPI_Probe(MPI_ANY_SOURCE, 3, world, IGNORE);
            MPI_Recv(in, sizeof *in, MPI_BYTE, 1, 3, world, IGNORE);
        } else if (way == 1) {
            MPI_Mprobe(1, MPI_ANY_TAG, world, &message, IGNORE);
            MPI_Mrecv(in, sizeof *in, MPI_BYTE, &message, IGNORE);
        } else if (way == 2) {
            MPI_Request request = post(0, 1, 3, world);
            for (int is_done = 0; !is_done;)
                MPI_Test(&request, &is_done, IGNORE);
        } else {
            MPI_Ssend(out, 403, MPI_BYTE, 1, 3, world);
        }
    }
}

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    wildcards(MPI_COMM_WORLD);
    twins(MPI_COMM_WORLD);
    subgroups(MPI_COMM_WORLD);
    persistent(MPI_COMM_WORLD);
    for (int way = 0; way < 4; way++)
        late(MPI_COMM_WORLD, way);
    return MPI_Finalize();
}
