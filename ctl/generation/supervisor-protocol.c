#include "generation/supervisor-protocol.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/digest.h"
#include "base/file.h"
#include "base/json.h"
#include "base/message.h"

static json_int_t pack_strings(struct buffer *out, char *const *words)
{
	json_int_t count = 0;

	for (; words[count]; count++)
		buffer_append(out, words[count], strlen(words[count]) + 1);
	return count;
}

/* argv and the environment are sent in a memfd and not in the JSON, because they need not be UTF-8. */
int launch_request_send(int socket_fd, json_t *json, const struct launcher *launcher, char *const *arguments)
{
	_cleanup_strings_ struct strings argv = {0};
	_cleanup_buffer_ struct buffer words = {0};
	_cleanup_close_ int directory_fd = open(".", O_PATH | O_CLOEXEC), words_fd = -1;
	mode_t mask = umask(0);
	int r;

	umask(mask);
	launcher_arguments(launcher, arguments, &argv);
	if (launcher)
		json_object_update_new(json, json_pack("{s:s, s:s}", "launcher", launcher->name, "launcher_digest",
						       launcher->digest.hex));
	json_object_set_new(json, "umask", json_integer(mask));
	json_object_set_new(json, "argc", json_integer(pack_strings(&words, argv.items)));
	pack_strings(&words, environ);
	if (directory_fd < 0)
		directory_fd = open("/", O_PATH | O_CLOEXEC);
	if ((r = words_fd = file_from_memory("isoview-order", words.data, words.length)) < 0 ||
	    (r = message_send(socket_fd, json)) < 0 || (r = message_send_fd(socket_fd, words_fd)) < 0 ||
	    (r = message_send_fd(socket_fd, directory_fd)) < 0)
		return r;
	return launcher ? message_send_fd(socket_fd, launcher->fd) : 0;
}

int launch_request_receive(int socket_fd, struct launch_request *ret)
{
	_cleanup_buffer_ struct buffer words = {0};
	_cleanup_close_ int words_fd = -1;
	size_t argc;
	int r;

	if ((r = message_receive(socket_fd, &ret->json)) < 0 || (r = words_fd = message_receive_fd(socket_fd)) < 0 ||
	    (r = ret->directory_fd = message_receive_fd(socket_fd)) < 0 ||
	    (r = file_read(words_fd, SIZE_MAX, &words)) < 0)
		return r;
	ret->launcher_fd = -1;
	if (json_get_string(ret->json, "launcher") && (r = ret->launcher_fd = message_receive_fd(socket_fd)) < 0)
		return r;
	argc = (size_t)json_get_integer(ret->json, "argc");
	for (size_t at = 0; at < words.length; at += strlen(words.data + at) + 1)
		strings_add(ret->argv.count < argc ? &ret->argv : &ret->environment, words.data + at);
	return ret->argv.count && json_get_string(ret->json, "nonce") ? 0 : -EBADMSG;
}

/* Locks one byte of the runtime directory itself, at an offset hashed from the id, so no lock file is left behind. */
static struct flock supervisor_lock_range(const char *id, short type)
{
	struct digest digest = digest_of(id, strlen(id));

	digest.hex[15] = '\0';
	return (struct flock){.l_type = type, .l_start = strtoll(digest.hex, NULL, 16), .l_len = 1};
}

int supervisor_lock_acquire(const char *runtime_dir, const char *id)
{
	struct flock lock = supervisor_lock_range(id, F_RDLCK);
	int fd = open(runtime_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return negative_errno(fd < 0 ? fd : fcntl(fd, F_SETLK, &lock));
}

int supervisor_lock_holder(const char *runtime_dir, const char *id)
{
	struct flock lock = supervisor_lock_range(id, F_WRLCK);
	_cleanup_close_ int fd = open(runtime_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 || fcntl(fd, F_GETLK, &lock) < 0)
		return negative_errno(-1);
	/* The kernel gives no pid for a holder in a PID namespace that this process cannot see into. */
	return lock.l_type == F_UNLCK ? 0 : lock.l_pid > 0 ? lock.l_pid : -EREMOTE;
}
