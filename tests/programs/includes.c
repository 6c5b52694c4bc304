/* Headers in the program's working folder, which is not the server's. */
#include "test.h"
#include <sys/stat.h>

static int value_with(const char *directives, const char *options) {
    char *source;
    CHECK(asprintf(&source, "%s\nkernel void k(global int *out) { *out = VALUE; }", directives) > 0);
    return result_of(kernel_with_options(source, options));
}

TEST(a_relative_folder_and_nested_includes_are_found) {
    mkdir("headers", 0700);
    mkdir("headers/deep", 0700);
    write_file("headers/outer.h",
               "#include \"deep/inner.h\"\n#include \"deep/inner.h\"\n#define VALUE (inner() + 1)\n");
    write_file("headers/deep/inner.h",
               "#pragma once\n#include \"../base.h\"\nint inner(void) { return BASE; }\n");
    write_file("headers/base.h", "#define BASE 10\n");
    EQUAL(value_with("#include <outer.h>", "-I headers"), 11);
    EQUAL(value_with("#include \"outer.h\"", "-Imissing -I./headers"), 11);
}

TEST(a_folder_with_spaces_is_found) {
    /* PoCL keeps the quotes. */
    if (native(POCL))
        return;
    mkdir("dir with spaces", 0700);
    write_file("dir with spaces/value.h", "#define VALUE 3\n");
    EQUAL(value_with("#include \"value.h\"", "-I \"dir with spaces\""), 3);
}

TEST(editing_a_header_changes_the_next_build) {
    write_file("value.h", "#define VALUE 1\n");
    EQUAL(value_with("#include \"value.h\"", "-I ."), 1);
    write_file("value.h", "#define VALUE 2\n");
    EQUAL(value_with("#include \"value.h\"", "-I ."), 2);
}

TEST(a_macro_names_a_header_and_a_dead_branch_may_name_a_missing_one) {
    write_file("value.h", "#define VALUE 7\n");
    const char *directives = "#define QUOTE(x) #x\n#define PATH(x) QUOTE(x)\n"
                             "#ifdef NEVER\n#include \"missing.h\"\n#else\n#include PATH(NAME.h)\n#endif";
    EQUAL(value_with(directives, "-I . -DNAME=value"), 7);
}

TEST(the_log_names_the_clients_header_and_the_source_reads_back_unchanged) {
    write_file("broken.h", "\n\n#error broken here\n");
    const char source[] = "#include \"broken.h\"\nkernel void k() {}";
    cl_program program = program_of(source);
    FAILS(CL_BUILD_PROGRAM_FAILURE, clBuildProgram(program, 0, NULL, "-I .", NULL, NULL));
    CHECK(strstr(build_log(program), "broken.h:3"));
    INFO_IS_ARRAY(source, clGetProgramInfo, program, CL_PROGRAM_SOURCE);

    program = program_of("#include \"missing.h\"\nkernel void k() {}");
    FAILS(CL_BUILD_PROGRAM_FAILURE, clBuildProgram(program, 0, NULL, "-I .", NULL, NULL));
    CHECK(strstr(build_log(program), "missing.h"));
}

/* Its argument is a folder that only the client can see. */
ROLE(include_by_absolute_path) {
    open_device();
    char *directive;
    CHECK(asprintf(&directive, "#include \"%s/value.h\"", arguments[0]) > 0);
    EQUAL(chdir(arguments[0]), 0);
    write_file("value.h", "#define VALUE 5\n");
    EQUAL(value_with(directive, NULL), 5);
}
