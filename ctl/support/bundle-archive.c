#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "support/bundle.h"

static la_ssize_t append_to_buffer(_unused_ struct archive *archive, void *out, const void *data, size_t length)
{
	buffer_append(out, data, length);
	return (la_ssize_t)length;
}

/* The entry has no owner: that would name the user. */
static bool add_entry(struct archive *archive, const char *name, const json_t *value)
{
	_cleanup_free_ char *path = path_join("isoview-bundle", name);
	_cleanup_buffer_ struct buffer text = {0};
	struct archive_entry *entry = archive_entry_new();
	bool added;

	if (!entry)
		alloc_fail();
	if (json_is_string(value)) {
		buffer_add(&text, json_string_value(value));
	} else {
		json_print(&text, value, JSON_INDENT(2) | JSON_ENSURE_ASCII);
		buffer_add_char(&text, '\n');
	}
	archive_entry_set_pathname(entry, path);
	archive_entry_set_mode(entry, AE_IFREG | 0600);
	archive_entry_set_size(entry, (la_int64_t)text.length);
	archive_entry_set_mtime(entry, time(NULL), 0);
	added = archive_write_header(archive, entry) == ARCHIVE_OK &&
		archive_write_data(archive, text.data, text.length) == (la_ssize_t)text.length;
	archive_entry_free(entry);
	return added;
}

static int pack(json_t *files, struct buffer *out, struct error *err)
{
	struct archive *archive = archive_write_new();
	const json_t *value;
	const char *name;
	bool ok;

	if (!archive)
		alloc_fail();
	ok = archive_write_add_filter_gzip(archive) == ARCHIVE_OK &&
	     archive_write_set_format_pax_restricted(archive) == ARCHIVE_OK &&
	     archive_write_set_bytes_in_last_block(archive, 1) == ARCHIVE_OK &&
	     archive_write_open(archive, out, NULL, append_to_buffer, NULL) == ARCHIVE_OK;
	json_object_foreach (files, name, value)
		ok = ok && add_entry(archive, name, value);
	ok = ok && archive_write_close(archive) == ARCHIVE_OK;
	if (!ok)
		error_set(err, ERR_INTERNAL, "libarchive cannot make the archive: %s",
			  archive_error_string(archive) ? archive_error_string(archive) : "no reason given");
	archive_write_free(archive);
	return ok ? 0 : -1;
}

static int write_atomically(const char *path, const struct buffer *bytes)
{
	_cleanup_free_ char *parent = path_parent(path);
	_cleanup_free_ char *temporary = path_join(parent, ".isoview-bundle-XXXXXX");
	_cleanup_close_ int fd = negative_errno(mkostemp(temporary, O_CLOEXEC));
	int r = fd < 0 ? fd : file_write(fd, bytes->data, bytes->length);

	/* Some filesystems report ENOSPC only at fsync(). */
	if (r >= 0 && (fchmod(fd, 0600) < 0 || fsync(fd) < 0 || rename(temporary, path) < 0))
		r = negative_errno(-1);
	if (r < 0 && fd >= 0)
		unlink(temporary);
	return r;
}

int bundle_write(const struct bundle *bundle, const char *path, struct error *err)
{
	_cleanup_buffer_ struct buffer bytes = {0};
	struct stat st;
	sigset_t before;
	int r;

	/* rename() would replace /dev/null or /dev/stdout with a regular file. */
	if (lstat(path, &st) == 0 && !S_ISREG(st.st_mode)) {
		error_set(err, ERR_IO_FAILED, "%s exists and is not a regular file", path);
		return error_hint(err, "give -o the name of a new file, such as isoview.tar.gz");
	}
	if (pack(bundle->files, &bytes, err) < 0)
		return -1;
	/* A fatal signal would leave the temporary file behind. */
	process_hold_signals(&before);
	r = write_atomically(path, &bytes);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return r < 0 ? error_set_errno(err, ERR_IO_FAILED, r, "cannot write %s", path) : 0;
}
