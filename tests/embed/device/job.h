/* The command line of both test programs: KERNEL FILE SYSTEMS N BLOCKS THREADS. The kernel works on
 * the file in place. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define REQUIRE(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "failed: %s\n", #condition), exit(1)))

struct job {
    const char *kernel;
    char *data;
    size_t bytes;
    int systems, n, blocks, threads;
};

static char *map_file(const char *path, size_t *bytes) {
    int file = open(path, O_RDWR);
    REQUIRE(file >= 0);
    *bytes = lseek(file, 0, SEEK_END);
    char *data = (char *)mmap(NULL, *bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    REQUIRE(data != MAP_FAILED);
    return data;
}

static struct job read_job(int argc, char **argv) {
    REQUIRE(argc >= 7);
    struct job job = {argv[1], NULL, 0, atoi(argv[3]), atoi(argv[4]), atoi(argv[5]), atoi(argv[6])};
    job.data = map_file(argv[2], &job.bytes);
    return job;
}
