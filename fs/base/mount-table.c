#include "base/mount-table.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

static const char reserved_types[] = "fuse.isoview proc sysfs cgroup cgroup2 debugfs tracefs securityfs configfs bpf "
				     "efivarfs pstore fusectl binfmt_misc selinuxfs";

/* Cuts the next field off `*rest`. The kernel writes a blank in one as \040. */
static const char *next_field(char **rest)
{
	char *field = strsep(rest, " "), *to = field;

	if (!field)
		return "";
	for (const char *from = field; *from; to++) {
		bool is_escape = *from == '\\' && strspn(from + 1, "01234567") >= 3;

		*to = (char)(is_escape ? (from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0') : *from);
		from += is_escape ? 4 : 1;
	}
	*to = '\0';
	return field;
}

int mount_table_read(struct mount_table *ret)
{
	int r = file_read_path("/proc/self/mountinfo", SIZE_MAX, &ret->text);

	if (r < 0)
		return r;
	for (char *rest = ret->text.data, *line; (line = strsep(&rest, "\n"));) {
		char *type = strstr(line, " - ");
		struct mount_entry entry;

		if (!type)
			continue;
		type += strlen(" - ");
		/* The ids of the mount and of its parent. */
		next_field(&line);
		next_field(&line);
		entry.device = next_field(&line);
		entry.root = next_field(&line);
		entry.point = next_field(&line);
		entry.is_reserved = text_is_listed(reserved_types, next_field(&type));
		ret->entries = array_grow(ret->entries, ret->count, sizeof(*ret->entries));
		ret->entries[ret->count++] = entry;
	}
	return 0;
}

void mount_table_clear(struct mount_table *table)
{
	buffer_free(&table->text);
	free(table->entries);
}

/* `path` with `to` in the place of `from`, or NULL if it does not lie there. */
static char *move_path(const char *path, const char *from, const char *to)
{
	const char *rest = path_covers(from, path) ? path + strlen(from) : NULL;

	if (!rest)
		return NULL;
	return *rest ? path_join(to, rest + (*rest == '/')) : xstrdup(to);
}

void mount_table_find_paths(const struct mount_table *table, const char *path, struct strings *out)
{
	for (size_t i = 0; i < table->count; i++) {
		const struct mount_entry *own = &table->entries[i];
		_cleanup_free_ char *in_filesystem = move_path(path, own->point, own->root);

		for (size_t k = 0; in_filesystem && k < table->count; k++) {
			const struct mount_entry *other = &table->entries[k];
			char *found = text_equal(other->device, own->device)
					      ? move_path(in_filesystem, other->root, other->point)
					      : NULL;

			if (found)
				strings_push(out, found);
		}
	}
}
