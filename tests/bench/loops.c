/*
 * The benchmark's timed loops, in C so that an interpreter's overhead does not pull every ratio towards 1.
 *
 * Each mode prints what it saw (a byte count, a command's output) and then, on the last line, its figure in seconds.
 * Any unexpected result ends the program: a loop that fails fast must not pass for a fast loop.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CHANGE_DEADLINE_SECONDS 5
#define CHANGE_PAUSE_MICROSECONDS 2000

static char buffer[1 << 20];
static long long bytes_seen;

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int open_or_exit(int dir_fd, const char *path, int flags)
{
	int fd = openat(dir_fd, path, flags | O_CLOEXEC, 0644);

	if (fd < 0)
		err(1, "open %s", path);
	return fd;
}

static void read_at(int dir_fd, const char *path)
{
	int fd = open_or_exit(dir_fd, path, O_RDONLY);
	ssize_t length;

	while ((length = read(fd, buffer, sizeof(buffer))) > 0)
		bytes_seen += length;
	if (length < 0 || close(fd) < 0)
		err(1, "read %s", path);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the benchmark's own trees. */
static void walk_at(int dir_fd, const char *path)
{
	DIR *dir = fdopendir(open_or_exit(dir_fd, path, O_RDONLY | O_DIRECTORY));
	struct dirent *entry;
	struct stat st;

	if (!dir)
		err(1, "list %s", path);
	while ((errno = 0, entry = readdir(dir))) {
		if (entry->d_name[0] == '.')
			continue;
		if (fstatat(dirfd(dir), entry->d_name, &st, AT_SYMLINK_NOFOLLOW) < 0)
			err(1, "stat %s", entry->d_name);
		if (S_ISDIR(st.st_mode))
			walk_at(dirfd(dir), entry->d_name);
		else
			read_at(dirfd(dir), entry->d_name);
	}
	if (errno)
		err(1, "list %s", path);
	closedir(dir);
}

static void stat_at(int dir_fd, const char *path)
{
	struct stat st;

	if (fstatat(dir_fd, path, &st, 0) < 0)
		err(1, "stat %s", path);
	bytes_seen += st.st_size;
}

static void expect_refusal_at(int dir_fd, const char *path)
{
	struct stat st;

	if (fstatat(dir_fd, path, &st, 0) == 0)
		errx(1, "stat %s was not refused", path);
	if (errno != EACCES)
		err(1, "stat %s should give EACCES", path);
}

/*
 * WARM_PASSES TIMED_PASSES DIR PATH...: seconds for one operation. Paths are relative to DIR, so that every side
 * resolves the same number of components wherever it is mounted.
 */
static double time_passes(void (*operation)(int, const char *), char **args)
{
	long warm = strtol(args[0], NULL, 10), timed = strtol(args[1], NULL, 10), operations = 0;
	int dir_fd = open_or_exit(AT_FDCWD, args[2], O_PATH | O_DIRECTORY);
	double start = 0, elapsed;

	for (long pass = 0; pass < warm + timed; pass++) {
		if (pass == warm) {
			operations = 0;
			start = now();
		}
		for (char **path = args + 3; *path; path++, operations++)
			operation(dir_fd, *path);
	}
	elapsed = now() - start;
	printf("%lld bytes\n", bytes_seen);
	return elapsed / (double)operations;
}

/* MEBIBYTES PATH: seconds to create, fill and close. The close makes a write-back cache hand its pages over. */
static double time_write(char **args)
{
	long blocks = strtol(args[0], NULL, 10);
	double start = now();
	int fd = open_or_exit(AT_FDCWD, args[1], O_WRONLY | O_CREAT | O_EXCL);

	for (long block = 0; block < blocks; block++) {
		memcpy(buffer, &block, sizeof(block));
		if (write(fd, buffer, sizeof(buffer)) != (ssize_t)sizeof(buffer))
			err(1, "write %s", args[1]);
	}
	if (close(fd) < 0)
		err(1, "close %s", args[1]);
	return now() - start;
}

static void run_command(char **command)
{
	int status;
	pid_t pid;

	errno = posix_spawnp(&pid, command[0], NULL, NULL, command, environ);
	if (errno || waitpid(pid, &status, 0) < 0)
		err(1, "run %s", command[0]);
	if (status)
		errx(1, "%s ended with status %d", command[0],
		     WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

/* WARM_RUNS TIMED_RUNS COMMAND...: seconds for one run. */
static double time_command(char **args)
{
	long warm = strtol(args[0], NULL, 10), timed = strtol(args[1], NULL, 10);
	double start;

	for (long run = 0; run < warm; run++)
		run_command(args + 2);
	start = now();
	for (long run = 0; run < timed; run++)
		run_command(args + 2);
	return (now() - start) / (double)timed;
}

/* Overwrites in place: replacing by rename would add ext4's flush to both sides and flatter the ratio. */
static double stamp_file(int fd)
{
	double stamp = now();

	if (pwrite(fd, &stamp, sizeof(stamp), 0) != (ssize_t)sizeof(stamp))
		err(1, "change the host's file");
	return stamp;
}

static double delay_until_visible(int host_fd, const char *view_path)
{
	double stamp, seen = 0;

	usleep(CHANGE_PAUSE_MICROSECONDS);
	stamp = stamp_file(host_fd);
	while (now() - stamp < CHANGE_DEADLINE_SECONDS) {
		int fd = open_or_exit(AT_FDCWD, view_path, O_RDONLY);

		if (read(fd, &seen, sizeof(seen)) < 0 && errno != ESTALE)
			err(1, "read %s", view_path);
		close(fd);
		if (seen >= stamp)
			return now() - stamp;
		sched_yield();
	}
	errx(1, "a change did not show in %s within %d seconds", view_path, CHANGE_DEADLINE_SECONDS);
}

struct listener {
	int inotify_fd;
	double woken;
};

static void *listen_once(void *data)
{
	struct listener *listener = data;

	if (read(listener->inotify_fd, buffer, sizeof(buffer)) <= 0)
		err(1, "read an inotify event");
	listener->woken = now();
	return NULL;
}

/* The event goes to a sleeping thread, as it does in any program that watches files. */
static double delay_until_event(int host_fd, const char *path)
{
	static struct listener listener = {.inotify_fd = -1};
	pthread_t thread;
	double stamp;

	if (listener.inotify_fd < 0) {
		listener.inotify_fd = inotify_init1(IN_CLOEXEC);
		if (listener.inotify_fd < 0 || inotify_add_watch(listener.inotify_fd, path, IN_MODIFY) < 0)
			err(1, "watch %s", path);
	}
	errno = pthread_create(&thread, NULL, listen_once, &listener);
	if (errno)
		err(1, "start a thread");
	usleep(CHANGE_PAUSE_MICROSECONDS);
	stamp = stamp_file(host_fd);
	pthread_join(thread, NULL);
	return listener.woken - stamp;
}

static int compare_doubles(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

/* CHANGES HOST_PATH OBSERVED_PATH: the 99th percentile of the delay. */
static double time_changes(double (*delay)(int, const char *), char **args)
{
	size_t count = strtoul(args[0], NULL, 10);
	double *delays = calloc(count, sizeof(*delays)), percentile;
	int host_fd = open_or_exit(AT_FDCWD, args[1], O_WRONLY);

	if (!delays)
		err(1, "allocate %zu samples", count);
	/* Not counted: it fills the cache that the later changes have to get past. */
	delay(host_fd, args[2]);
	for (size_t i = 0; i < count; i++)
		delays[i] = delay(host_fd, args[2]);
	qsort(delays, count, sizeof(*delays), compare_doubles);
	percentile = delays[(count - 1) * 99 / 100];
	free(delays);
	return percentile;
}

static double time_mode(const char *mode, int count, char **args)
{
	if (count >= 4 && !strcmp(mode, "walk"))
		return time_passes(walk_at, args);
	if (count >= 4 && !strcmp(mode, "read"))
		return time_passes(read_at, args);
	if (count >= 4 && !strcmp(mode, "stat"))
		return time_passes(stat_at, args);
	if (count >= 4 && !strcmp(mode, "refused"))
		return time_passes(expect_refusal_at, args);
	if (count == 2 && !strcmp(mode, "write"))
		return time_write(args);
	if (count >= 3 && !strcmp(mode, "command"))
		return time_command(args);
	if (count == 3 && !strcmp(mode, "visible"))
		return time_changes(delay_until_visible, args);
	if (count == 3 && !strcmp(mode, "inotify"))
		return time_changes(delay_until_event, args);
	errx(64, "no mode '%s' takes %d arguments; this program is driven by tests/bench/run", mode, count);
}

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(64, "no mode given; this program is driven by tests/bench/run");
	printf("%.12f\n", time_mode(argv[1], argc - 2, argv + 2));
	return 0;
}
