// The main function of a program that runs the cases itself. The includer defines `launch`.
#pragma once

#include <string.h>

int main(int argc, char **argv) {
    const job job = read_job(argc, argv);
#define CASE(name, ...)                                                                            \
    if (strcmp(job.kernel, #name) == 0) return launch<Case<__VA_ARGS__>>(job), 0;
#include "cases.inc"
    REQUIRE(!"the kernel is among the cases");
}
