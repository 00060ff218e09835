/* The main program of a peer's driver. crosslog-compare starts it, once for each run. */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness/load.h"

int main(void)
{
    struct stat status;
    if (fstat(STDIN_FILENO, &status) < 0 || status.st_size != sizeof(struct trial))
        fail_usage("this program is started by bench/run compare");
    struct trial *trial =
        mmap(NULL, sizeof *trial, PROT_READ | PROT_WRITE, MAP_SHARED, STDIN_FILENO, 0);
    if (trial == MAP_FAILED)
        fail_errno("cannot map the job");
    measure_logger(&peer_logger, trial);
    return EXIT_SUCCESS;
}
