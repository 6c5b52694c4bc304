/* Named cases and assertions. A program runs the one case that its first argument names.
 *
 * TEST(name) and TEST_ON(POCL | POCL_PAIR | INTEL, name) start with a device open, in an empty folder.
 * build.rs turns each into Rust tests that run it natively and through farcl, and compare what it prints.
 * ROLE(name) is a program for a test in tests/e2e to direct; it starts with OpenCL untouched.
 */
#pragma once
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS
#include <CL/cl.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define UNUSED __attribute__((unused))

static atomic_int failures;

/* A case goes on after a failure, so that one run shows several. */
__attribute__((format(printf, 3, 4))) static void fail(const char *file, int line, const char *format, ...) {
    va_list values;
    va_start(values, format);
    fprintf(stderr, "%s:%d: ", basename(file), line);
    vfprintf(stderr, format, values);
    fputc('\n', stderr);
    va_end(values);
    if (++failures == 20)
        _exit(1);
}
#define FAIL(...) fail(__FILE__, __LINE__, __VA_ARGS__)

#define CHECK(condition) ((condition) ? (void)0 : FAIL("not true: %s", #condition))

#define COMPARE(text, actual, expected)                                                                      \
    ({                                                                                                       \
        long long actual_ = (long long)(actual), expected_ = (long long)(expected);                          \
        if (actual_ != expected_)                                                                            \
            FAIL("%s is %lld, not %lld", text, actual_, expected_);                                          \
    })
#define EQUAL(actual, expected) COMPARE(#actual, actual, expected)
#define OK(call) COMPARE(#call, call, CL_SUCCESS)
#define FAILS(code, call) COMPARE(#call, call, code)

#define SAME_BYTES(actual, expected, size)                                                                   \
    ({                                                                                                       \
        const uint8_t *actual_ = (const void *)(actual), *expected_ = (const void *)(expected);              \
        size_t at_ = 0, size_ = (size);                                                                      \
        while (at_ < size_ && actual_[at_] == expected_[at_])                                                \
            at_++;                                                                                           \
        if (at_ < size_)                                                                                     \
            FAIL("byte %zu of %s is %d, not %d", at_, #actual, actual_[at_], expected_[at_]);                \
    })

/* Calls a function that ends in errcode_ret, and yields its result. */
#define CREATE(function, ...)                                                                                \
    ({                                                                                                       \
        cl_int error_ = 1;                                                                                   \
        __auto_type object_ = function(__VA_ARGS__, &error_);                                                \
        if (error_ != CL_SUCCESS || !object_) {                                                              \
            FAIL("%s(%s) failed with %d", #function, #__VA_ARGS__, error_);                                  \
            _exit(1);                                                                                        \
        }                                                                                                    \
        object_;                                                                                             \
    })

/* Calls a function that ends in errcode_ret, and yields that code. */
#define ERROR_OF(function, ...)                                                                              \
    ({                                                                                                       \
        cl_int error_ = 1;                                                                                   \
        bool made_ = function(__VA_ARGS__, &error_) != NULL;                                                 \
        CHECK(made_ == (error_ == CL_SUCCESS));                                                              \
        error_;                                                                                              \
    })
#define REFUSED(code, function, ...)                                                                         \
    COMPARE(#function "(" #__VA_ARGS__ ")", ERROR_OF(function, __VA_ARGS__), code)

/* These call a clGet*Info function without its last three arguments. */
#define INFO(type, function, ...)                                                                            \
    ({                                                                                                       \
        type value_;                                                                                         \
        size_t size_ = 0;                                                                                    \
        memset(&value_, 0x55, sizeof value_);                                                                \
        COMPARE(#__VA_ARGS__, function(__VA_ARGS__, sizeof value_, &value_, &size_), CL_SUCCESS);            \
        COMPARE("the size of " #__VA_ARGS__, size_, sizeof value_);                                          \
        value_;                                                                                              \
    })
#define INFO_SIZE(function, ...)                                                                             \
    ({                                                                                                       \
        size_t needed_ = 0;                                                                                  \
        COMPARE(#__VA_ARGS__, function(__VA_ARGS__, 0, NULL, &needed_), CL_SUCCESS);                         \
        needed_;                                                                                             \
    })
#define INFO_TEXT(function, ...)                                                                             \
    ({                                                                                                       \
        size_t length_ = INFO_SIZE(function, __VA_ARGS__);                                                   \
        char *text_ = calloc(length_ + 1, 1);                                                                \
        COMPARE(#__VA_ARGS__, function(__VA_ARGS__, length_, text_, NULL), CL_SUCCESS);                      \
        text_;                                                                                               \
    })
#define INFO_IS_ARRAY(array, function, ...)                                                                  \
    ({                                                                                                       \
        COMPARE("the size of " #__VA_ARGS__, INFO_SIZE(function, __VA_ARGS__), sizeof array);                \
        SAME_BYTES(INFO_TEXT(function, __VA_ARGS__), array, sizeof array);                                   \
    })

/* For what another thread does in its own time. */
#define EVENTUALLY(condition)                                                                                \
    ({                                                                                                       \
        for (int waited_ = 0; !(condition) && waited_ < 20000; waited_++)                                    \
            usleep(1000);                                                                                    \
        (condition) ? (void)0 : FAIL("never true: %s", #condition);                                          \
    })

static void (*chosen_case)(void);
static bool case_needs_device;
/* What follows the case's name on the command line. */
static char **arguments;

#define CASE(name, needs_device)                                                                             \
    static void name(void);                                                                                  \
    __attribute__((constructor)) static void offer_##name(int argc, char **argv) {                           \
        if (argc > 1 && strcmp(argv[1], #name) == 0)                                                         \
            chosen_case = name, case_needs_device = needs_device;                                            \
    }                                                                                                        \
    static void name(void)
#define TEST(name) CASE(name, true)
#define TEST_ON(driver, name) CASE(name, true)
#define ROLE(name) CASE(name, false)

static void open_device(void);

int main(int argc UNUSED, char **argv) {
    if (!chosen_case) {
        fprintf(stderr, "usage: %s CASE\n", argv[0]);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    arguments = argv + 2;
    if (case_needs_device)
        open_device();
    chosen_case();
    return failures != 0;
}
