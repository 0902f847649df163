#include "base/identity.h"

#include <dirent.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"

#define BOOT_ID_FILE "/proc/sys/kernel/random/boot_id"
#define BOOT_ID_LENGTH 36
#define FIELD_PARENT 4
#define FIELD_START_TIME 22

/* Parses /proc/PID/stat. Returns the parent's pid. */
static int read_stat(pid_t pid, struct identity *ret)
{
	_cleanup_buffer_ struct buffer text = {0};
	uint64_t parent = 0;
	char path[32], *rest, *field;
	int r;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	r = file_read_path(path, 65536, &text);
	if (r < 0)
		return r;
	/* The second field is the process's name, which may hold anything. */
	rest = strrchr(buffer_text(&text), ')');
	for (int number = 2; (field = strsep(&rest, " ")); number++) {
		if (number == FIELD_PARENT && text_to_number(field, INT_MAX, &parent) < 0)
			break;
		if (number == FIELD_START_TIME) {
			snprintf(ret->text, sizeof(ret->text), "%d:%s", pid, field);
			return (int)parent;
		}
	}
	return -EBADMSG;
}

int identity_of(pid_t pid, struct identity *ret)
{
	int r = read_stat(pid, ret);

	return r < 0 ? r : 0;
}

int identity_parent(pid_t pid)
{
	return read_stat(pid, &(struct identity){0});
}

pid_t identity_pid(const char *identity)
{
	return identity ? (pid_t)strtol(identity, NULL, 10) : 0;
}

int identity_open(const char *identity)
{
	_cleanup_close_ int fd = identity ? process_open(identity_pid(identity)) : -ESRCH;
	struct identity found;
	int r;

	/* The pid was reused for a thread. pidfd_open() reports that as EINVAL or ENOENT, depending on the kernel. */
	if (fd == -EINVAL || fd == -ENOENT)
		return -ESRCH;
	if (fd < 0)
		return fd;
	r = identity_of(identity_pid(identity), &found);
	/* Poll last: if the process is still alive, its pid was not reused while /proc/PID/stat was read. */
	if (poll(&(struct pollfd){fd, POLLIN}, 1, 0) > 0)
		return -ESRCH;
	if (r < 0)
		return r;
	return text_equal(found.text, identity) ? take_fd(&fd) : -ESRCH;
}

int identity_check(const char *identity)
{
	_cleanup_close_ int fd = identity_open(identity);

	return fd < 0 ? fd : 0;
}

int identity_of_boot(struct identity *ret, struct error *err)
{
	_cleanup_buffer_ struct buffer text = {0};
	int r = file_read_path(BOOT_ID_FILE, 4096, &text);

	if (r < 0 || text.length < BOOT_ID_LENGTH)
		return error_set_errno(err, ERR_IO_FAILED, r, "cannot read a boot id from " BOOT_ID_FILE);
	snprintf(ret->text, sizeof(ret->text), "%.*s", BOOT_ID_LENGTH, text.data);
	return 0;
}

int identity_each_child(pid_t parent, void (*visit)(pid_t pid, const char *identity, void *data), void *data)
{
	DIR *processes = opendir("/proc");

	if (!processes)
		return negative_errno(-1);
	for (const struct dirent *entry; (entry = readdir(processes));) {
		struct identity child;
		uint64_t pid;

		if (text_to_number(entry->d_name, INT_MAX, &pid) == 0 && read_stat((pid_t)pid, &child) == parent)
			visit((pid_t)pid, child.text, data);
	}
	closedir(processes);
	return 0;
}
