/* Clocks and medians. A program prints each figure on stdout as "name value unit". */
#pragma once
#define _GNU_SOURCE
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define FAIL(...) (fprintf(stderr, __VA_ARGS__), fputc('\n', stderr), exit(1))
#define MUST(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))
#define MAX_SAMPLES 200000

static inline double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec + t.tv_nsec * 1e-9;
}

static inline int by_value(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* The median time of a step, over at least three runs that follow an untimed one. */
static inline double median_seconds(void (*step)(void), double budget) {
    static double samples[MAX_SAMPLES];
    int n = 0;
    step();
    for (double end = now() + budget; n < 3 || (n < MAX_SAMPLES && now() < end); n++) {
        double start = now();
        step();
        samples[n] = now() - start;
    }
    qsort(samples, n, sizeof *samples, by_value);
    return samples[n / 2];
}

static inline void *allocate(size_t size) {
    void *memory = calloc(size, 1);
    MUST(memory);
    return memory;
}

/* The word at an index of a sequence that cannot be compressed. */
static inline uint64_t random_word(uint64_t index) {
    uint64_t x = (index + 1) * 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}
