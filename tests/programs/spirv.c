#include "test.h"

#define OP(code, ...) (sizeof((uint32_t[]){0, ##__VA_ARGS__}) / 4) << 16 | code, ##__VA_ARGS__

enum { VOID = 1, UINT, POINTER, SIGNATURE, CONSTANT, KERNEL, OUT, ENTRY, ID_BOUND };
enum { CONSTANT_ID = 5 };

/* kernel void k(global uint *out) { *out = CONSTANT; }, where CONSTANT is 7 unless specialized. */
static const uint32_t MODULE[] = {
    0x07230203, 0x00010000, 0, ID_BOUND, 0, /* magic, version 1.0, generator, bound, schema */
    OP(17, 4),                              /* OpCapability Addresses */
    OP(17, 6),                              /* OpCapability Kernel */
    OP(14, 2, 2),                           /* OpMemoryModel Physical64 OpenCL */
    OP(15, 6, KERNEL, 'k'),                 /* OpEntryPoint Kernel */
    OP(71, CONSTANT, 1, CONSTANT_ID),       /* OpDecorate SpecId */
    OP(19, VOID),                           /* OpTypeVoid */
    OP(21, UINT, 32, 0),                    /* OpTypeInt */
    OP(32, POINTER, 5, UINT),               /* OpTypePointer CrossWorkgroup */
    OP(33, SIGNATURE, VOID, POINTER),       /* OpTypeFunction */
    OP(50, UINT, CONSTANT, 7),              /* OpSpecConstant */
    OP(54, VOID, KERNEL, 0, SIGNATURE),     /* OpFunction */
    OP(55, POINTER, OUT),                   /* OpFunctionParameter */
    OP(248, ENTRY),                         /* OpLabel */
    OP(62, OUT, CONSTANT),                  /* OpStore */
    OP(253),                                /* OpReturn */
    OP(56),                                 /* OpFunctionEnd */
};

static int result_of_program(cl_program program) {
    return result_of(CREATE(clCreateKernel, built(program, NULL), "k"));
}

TEST_ON(INTEL, a_module_runs_and_reads_back) {
    cl_program program = CREATE(clCreateProgramWithIL, context, MODULE, sizeof MODULE);
    INFO_IS_ARRAY(MODULE, clGetProgramInfo, program, CL_PROGRAM_IL);
    EQUAL(result_of_program(program), 7);
    REFUSED(CL_INVALID_VALUE, clCreateProgramWithIL, context, noise(64, 1), 64);
}

TEST_ON(INTEL, a_specialization_constant_changes_the_result) {
    cl_program program = CREATE(clCreateProgramWithIL, context, MODULE, sizeof MODULE);
    FAILS(CL_INVALID_SPEC_ID, clSetProgramSpecializationConstant(program, 99, 4, &(int){1}));
    OK(clSetProgramSpecializationConstant(program, CONSTANT_ID, 4, &(int){42}));
    EQUAL(result_of_program(program), 42);
}

TEST_ON(INTEL, the_il_program_extension_takes_a_module) {
    CHECK(has_extension("cl_khr_il_program"));
    typeof(clCreateProgramWithIL) *create = extension_function("clCreateProgramWithILKHR");
    EQUAL(result_of_program(CREATE(create, context, MODULE, sizeof MODULE)), 7);
}
