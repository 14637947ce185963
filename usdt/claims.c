#include "usdt/claims.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

#define MUTEX_SLOT CLAIM_COUNT
#define PATIENCE_NS NS_PER_SEC

int claims__open(struct claims *claims, pid_t pid, pid_t ns_pid, uint64_t salt)
{
	/* A pid has 22 bits at most, which keeps the offset positive. */
	claims->base = (uint64_t)ns_pid << 40 | (salt & UINT32_MAX) << 8;
	claims->fd = file__open_proc(pid, "ns/pid", O_RDONLY);
	return MIN(claims->fd, 0);
}

static struct flock slots(const struct claims *claims, short type, int first, int count)
{
	return (struct flock){
		.l_type = type,
		.l_whence = SEEK_SET,
		.l_start = (off_t)claims->base + first,
		.l_len = count,
	};
}

static int hold(const struct claims *claims, int slot, bool held)
{
	struct flock lock = slots(claims, held ? F_RDLCK : F_UNLCK, slot, 1);

	return fcntl(claims->fd, F_OFD_SETLK, &lock) ? -errno : 0;
}

static bool is_held_by_others(const struct claims *claims, int first, int count)
{
	struct flock lock = slots(claims, F_WRLCK, first, count);

	return fcntl(claims->fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

/* The file is read-only, so there are shared locks only: raise a hand, then look for others. */
bool claims__enter(const struct claims *claims)
{
	int64_t deadline = clock__monotonic() + PATIENCE_NS, now;

	while ((now = clock__monotonic()) < deadline) {
		if (hold(claims, MUTEX_SLOT, true))
			return false;
		if (!is_held_by_others(claims, MUTEX_SLOT, 1))
			return true;
		hold(claims, MUTEX_SLOT, false);
		usleep(100 + now % 997); /* uneven, so that two runs fall out of step */
	}
	return false;
}

void claims__leave(const struct claims *claims)
{
	hold(claims, MUTEX_SLOT, false);
}

int claims__set(const struct claims *claims, uint64_t mine)
{
	struct flock all = slots(claims, F_UNLCK, 0, CLAIM_COUNT);
	int err = fcntl(claims->fd, F_OFD_SETLK, &all) ? -errno : 0;

	for (int slot = 0; slot < CLAIM_COUNT && !err; slot++)
		if (mine >> slot & 1)
			err = hold(claims, slot, true);
	return err;
}

uint64_t claims__of_others(const struct claims *claims)
{
	uint64_t others = 0;

	if (!is_held_by_others(claims, 0, CLAIM_COUNT))
		return 0;
	for (int slot = 0; slot < CLAIM_COUNT; slot++)
		others |= (uint64_t)is_held_by_others(claims, slot, 1) << slot;
	return others;
}
