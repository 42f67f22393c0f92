package arenas

/*
#include <malloc.h>
#include <sys/resource.h>

// glibc reserves 64 MiB of address space for each thread that allocates, which
// under "ulimit -v" soon leaves none to start a thread with. The Go runtime
// starts threads before any Go code runs, hence a constructor.
__attribute__((constructor)) static void share_one_arena(void) {
#ifdef M_ARENA_MAX
	struct rlimit space;
	if (getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur != RLIM_INFINITY)
		mallopt(M_ARENA_MAX, 1);
#endif
}
*/
import "C"
