#include "base/case.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/statfs.h>
#include <unicase.h>
#include <unictype.h>
#include <unistr.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/file.h"
#include "base/host.h"
#include "base/text.h"

#define SHORT_ALIAS_STEM 8
/* How many of a directory's names are tried in the other case. Each could exist in both. */
#define SAMPLE_LIMIT 8

static char *fold_unicode(const char *text)
{
	size_t length, size;
	_cleanup_free_ char *folded =
		(char *)u8_casefold((const uint8_t *)text, strlen(text) + 1, NULL, UNINORM_NFKC, NULL, &length);
	struct buffer kept = {0};
	uint32_t character;

	if (!folded)
		alloc_fail();
	for (const char *at = folded; *at && (size = text_decode(at, &character)); at += size) {
		/* Windows compares in upper case, where the dotless i is an I. */
		if (character == 0x131)
			buffer_add_char(&kept, 'i');
		else if (!uc_is_property_default_ignorable_code_point(character))
			buffer_append(&kept, at, size);
	}
	return buffer_take(&kept);
}

char *case_fold(const char *text)
{
	bool has_upper = false, is_ascii = true;
	char *folded;

	for (const char *at = text; *at; at++) {
		has_upper = has_upper || (*at >= 'A' && *at <= 'Z');
		is_ascii = is_ascii && isascii(*at);
	}
	if (is_ascii && !has_upper)
		return NULL;
	folded = !is_ascii && text_is_utf8(text) ? fold_unicode(text) : xstrdup(text);
	for (char *at = folded; *at; at++)
		if (*at >= 'A' && *at <= 'Z')
			*at = (char)(*at - 'A' + 'a');
	if (!strcmp(folded, text))
		free(TAKE(folded));
	return folded;
}

char *case_fold_name(const char *name)
{
	size_t length = strcspn(name, ":");
	char *trimmed, *folded;

	while (length && (name[length - 1] == '.' || name[length - 1] == ' '))
		length--;
	if (!length || !name[length])
		return case_fold(name);
	trimmed = xstrndup(name, length);
	folded = case_fold(trimmed);
	if (folded)
		free(trimmed);
	return folded ? folded : trimmed;
}

bool case_is_short_alias(const char *name)
{
	const char *tilde = strchr(name, '~'), *dot = strchrnul(name, '.');

	return tilde && tilde < dot && isalnum((unsigned char)tilde[1]) &&
	       u8_mbsnlen((const uint8_t *)name, (size_t)(dot - name)) <= SHORT_ALIAS_STEM;
}

static DIR *open_listing(int dir_fd)
{
	return file_open_stream(host_open(dir_fd, "", O_RDONLY | O_DIRECTORY));
}

static bool has_casefold_flag(int fd)
{
	int flags = 0;

	return ioctl(fd, FS_IOC_GETFLAGS, &flags) == 0 && (flags & FS_CASEFOLD_FL);
}

enum finding {
	CASE_MATTERS,
	CASE_IGNORED,
	CASE_UNKNOWN
};

/* These ignore case only in a directory that has the flag. */
static enum finding ask_filesystem(DIR *directory)
{
	static const uint32_t types[] = {EXT4_SUPER_MAGIC, F2FS_SUPER_MAGIC, TMPFS_MAGIC, BTRFS_SUPER_MAGIC,
					 OVERLAYFS_SUPER_MAGIC};
	struct statfs fs;

	if (fstatfs(dirfd(directory), &fs) < 0)
		return CASE_UNKNOWN;
	for (size_t i = 0; i < COUNT_OF(types); i++)
		if ((uint32_t)fs.f_type == types[i])
			return has_casefold_flag(dirfd(directory)) ? CASE_IGNORED : CASE_MATTERS;
	return CASE_UNKNOWN;
}

static enum finding try_other_case(DIR *directory)
{
	struct host_stat before, after, stat;
	unsigned found = 0;

	if (host_stat(dirfd(directory), "", &before) < 0)
		return CASE_IGNORED;
	for (const struct dirent *entry; found < SAMPLE_LIMIT && (entry = readdir(directory));) {
		_cleanup_free_ char *other = xstrdup(entry->d_name);

		for (char *at = other; *at; at++)
			*at = (char)(isascii(*at) && isalpha(*at) ? *at ^ ('a' ^ 'A') : *at);
		if (!strcmp(other, entry->d_name))
			continue;
		/* A name that is removed meanwhile, or removed and made again, would be missing in any case. */
		if (host_stat(dirfd(directory), other, &stat) == -ENOENT &&
		    host_stat(dirfd(directory), entry->d_name, &stat) == 0 &&
		    host_stat(dirfd(directory), "", &after) == 0 && host_stat_hash(&before) == host_stat_hash(&after))
			return CASE_MATTERS;
		found++;
	}
	return found ? CASE_IGNORED : CASE_UNKNOWN;
}

bool case_is_flagged(int dir_fd)
{
	_cleanup_close_ int fd = host_open(dir_fd, "", O_RDONLY | O_DIRECTORY);

	return fd >= 0 && has_casefold_flag(fd);
}

bool case_is_ignored_in(int dir_fd)
{
	DIR *directory = open_listing(dir_fd);
	enum finding finding = directory ? ask_filesystem(directory) : CASE_IGNORED;
	_cleanup_close_ int parent_fd = -1;
	struct host_stat stat;

	if (finding == CASE_UNKNOWN)
		finding = try_other_case(directory);
	if (directory)
		closedir(directory);
	if (finding != CASE_UNKNOWN)
		return finding == CASE_IGNORED;
	/* It holds no name with a letter. */
	if (host_stat(dir_fd, "", &stat) == 0 && !stat.mount_root)
		parent_fd = openat(dir_fd, "..", O_PATH | O_DIRECTORY | O_CLOEXEC);
	return parent_fd < 0 || case_is_ignored_in(parent_fd);
}

int case_is_stored_spelling(int dir_fd, const char *name)
{
	DIR *directory = open_listing(dir_fd);
	const struct dirent *entry;
	int r;

	if (!directory)
		return -EACCES;
	do {
		errno = 0;
		entry = readdir(directory);
	} while (entry && strcmp(entry->d_name, name) != 0);
	r = entry ? 1 : -errno;
	closedir(directory);
	return r;
}
