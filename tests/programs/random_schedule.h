/* Orders the commands of a random program just enough that it has one right result: the one that running them
 * one after another would give. Commands that share no memory are left to race. */
#pragma once
#include "test.h"

enum { QUEUES = 3, OUT_OF_ORDER_QUEUE = 2, MAX_COMMANDS = 1024 };

/* Bytes of a buffer or of a host array, named by their place in the model. */
typedef struct {
    uint8_t *model;
    size_t size;
} Range;

typedef struct {
    int queue;
    Range read, written;
    cl_event event;
} Command;

/* A user event, and bytes that the program stores only just before it sets it. */
typedef struct {
    cl_event event;
    uint8_t *late_target, *late_bytes;
    size_t late_size;
} Gate;

static cl_command_queue queues[QUEUES];
static Command commands[MAX_COMMANDS];
static Gate gates[MAX_COMMANDS];
static size_t command_count, gate_count;

static uint64_t random_state;

static size_t below(size_t limit) {
    random_state = random_state * 6364136223846793005u + 1442695040888963407u;
    return (random_state >> 33) % limit;
}

static bool one_in(size_t chances) {
    return below(chances) == 0;
}

static bool overlap(Range a, Range b) {
    return a.model < b.model + b.size && b.model < a.model + a.size;
}

/* The queue and event arguments of the command being enqueued. */
static struct {
    cl_command_queue queue;
    cl_event awaited[MAX_COMMANDS + 1], *event;
    cl_uint count;
} next;
#define SCHEDULED next.count, next.count ? next.awaited : NULL, next.event

static Gate *add_gate(void) {
    gates[gate_count] = (Gate){.event = user_event()};
    next.awaited[next.count++] = gates[gate_count].event;
    return &gates[gate_count++];
}

static void open_one_gate(void) {
    Gate *slot = &gates[below(gate_count)], gate = *slot;
    *slot = gates[--gate_count];
    if (gate.late_size)
        memcpy(gate.late_target, gate.late_bytes, gate.late_size);
    free(gate.late_bytes);
    OK(clSetUserEventStatus(gate.event, CL_COMPLETE));
    OK(clReleaseEvent(gate.event));
}

static void open_all_gates(void) {
    while (gate_count)
        open_one_gate();
}

/* Picks a queue for the next command, and the events that it must wait for there. */
static void schedule(Range read, Range written, bool blocking) {
    int chosen = below(QUEUES);
    next.queue = queues[chosen];
    next.count = 0;
    for (Command *earlier = commands; earlier < commands + command_count; earlier++) {
        bool conflicts = overlap(written, earlier->read) || overlap(written, earlier->written) ||
                         overlap(read, earlier->written);
        if (!conflicts || (earlier->queue == chosen && chosen != OUT_OF_ORDER_QUEUE))
            continue;
        if (!earlier->event)
            OK(clEnqueueMarkerWithWaitList(queues[earlier->queue], 0, NULL, &earlier->event));
        OK(clFlush(queues[earlier->queue]));
        next.awaited[next.count++] = earlier->event;
    }

    if (blocking)
        open_all_gates();
    else if (one_in(8))
        add_gate();
    Command *command = &commands[command_count++];
    *command = (Command){chosen, read, written, NULL};
    next.event = chosen == OUT_OF_ORDER_QUEUE || one_in(2) ? &command->event : NULL;
}

static void finish_queues(void) {
    for (int i = 0; i < QUEUES; i++)
        OK(clFlush(queues[i]));
    for (int i = 0; i < QUEUES; i++)
        OK(clFinish(queues[i]));
}

/* Lets every command finish, and prints the status of each that has an event. */
static void drain(void) {
    open_all_gates();
    finish_queues();
    for (size_t i = 0; i < command_count; i++)
        if (commands[i].event) {
            printf("%d ", status_of(commands[i].event));
            EQUAL(status_of(commands[i].event), CL_COMPLETE);
            OK(clReleaseEvent(commands[i].event));
        }
    command_count = 0;
}
