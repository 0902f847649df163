#include "policy/load.h"

#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/merge.h"
#include "policy/profiles.h"
#include "policy/variables.h"

#define COMMAND_LINE "the command line"

struct loader {
	const struct policy_request *request;
	struct merge merge;
	struct strings files;
	size_t file_count, size;
	struct error *err;
};

/* A file that is being loaded, or the command line. */
struct layer {
	const char *name; /* for messages */
	const struct layer *parent;
	struct pattern_origin origin; /* `used` is set within a shipped profile */
	struct stat st;
};

static int extend(struct loader *loader, const struct layer *layer, json_t *entries);

/* Says in which file the error is. */
static int blame(struct loader *loader, const struct layer *layer)
{
	if (layer->name)
		error_detail(loader->err, "file", json_text(layer->name));
	return error_prefix(loader->err, "%s", layer->name ? layer->name : COMMAND_LINE);
}

static int blame_extends(struct loader *loader, const struct layer *layer)
{
	error_detail(loader->err, "key", json_string("extends"));
	error_record_prefix(loader->err, "%s", layer->name ? "extends" : "--profile");
	return blame(loader, layer);
}

static int read_file(struct loader *loader, const char *path, struct buffer *out)
{
	int r = file_read_path(path, POLICY_SIZE_LIMIT - loader->size, out);

	if (r == -EFBIG) {
		error_set(loader->err, ERR_POLICY_INVALID, "%s %s over the limit of 4 MiB for a policy", path,
			  loader->size ? "and the files before it are" : "is");
		return error_hint(loader->err, "grant a directory or a pattern in place of many files");
	}
	if (r == -ENOENT || r == -ENOTDIR || r == -EISDIR) {
		_cleanup_strings_ struct strings profiles = {0};

		profile_list(&profiles);
		error_set_errno(loader->err, ERR_POLICY_MISSING, r, "cannot read the policy %s", path);
		if (strings_contain(&profiles, path))
			error_record_hint(loader->err, "for the shipped profile, use --profile %s", path);
		return error_failed();
	}
	if (r < 0)
		return error_set_errno(loader->err, ERR_IO_FAILED, r, "cannot read the policy %s", path);
	loader->size += out->length;
	return 0;
}

static int add_keys(struct loader *loader, const struct layer *layer, json_t *document)
{
	_cleanup_json_ json_t *keys = NULL;

	if (policy_expand(document, &layer->origin, &keys, loader->err) < 0)
		return blame(loader, layer);
	merge_add_keys(&loader->merge, keys, layer->origin.used != NULL);
	return 0;
}

static int add_command_line_extends(struct loader *loader, const struct layer *parent)
{
	return extend(loader, &(struct layer){.parent = parent, .origin = loader->request->origin},
		      loader->request->extends);
}

/* NOLINTNEXTLINE(misc-no-recursion): POLICY_DEPTH_LIMIT bounds it. */
static int add_text(struct loader *loader, const struct layer *layer, struct buffer *text)
{
	struct json_fault fault;
	_cleanup_json_ json_t *document = json_read_forgiving(text, JSON_REJECT_DUPLICATES, &fault);

	if (!document) {
		error_set(loader->err, ERR_POLICY_INVALID, "line %d: %s", fault.line, fault.text);
		error_detail(loader->err, "line", json_integer(fault.line));
		return blame(loader, layer);
	}
	if (extend(loader, layer, json_object_get(document, "extends")) < 0 ||
	    (!layer->parent && add_command_line_extends(loader, layer) < 0))
		return -1;
	return add_keys(loader, layer, document);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static int add_file(struct loader *loader, struct layer layer, struct buffer *text)
{
	_cleanup_free_ char *parent = path_parent(layer.name);
	_cleanup_free_ char *directory = realpath(parent, NULL);

	if (!directory && errno == ENOMEM)
		alloc_fail();
	if (directory && S_ISREG(layer.st.st_mode)) {
		_cleanup_free_ char *path = path_join(directory, path_name(layer.name));

		if (!strings_contain(&loader->files, path))
			strings_add(&loader->files, path);
	}
	layer.origin.directory = directory;
	return add_text(loader, &layer, text);
}

static char *find_extended(const struct layer *layer, const char *entry, struct error *err)
{
	_cleanup_free_ char *pattern = NULL;

	if (!entry)
		error_set(err, ERR_POLICY_INVALID, "an entry must be a string: a profile's name, or a path with a /");
	else if (!strchr(entry, '/'))
		return profile_find(entry, err);
	else if (pattern_parse(entry, PATTERN_LITERAL, &layer->origin, &pattern, err) < 0)
		error_record_prefix(err, "\"%.200s\"", entry);
	else if (pattern_has_session(pattern))
		error_set(err, ERR_POLICY_INVALID, "\"%.200s\": ${session} does not expand in this key", entry);
	else
		return pattern_unescape(pattern);
	return NULL;
}

static int check_extended(struct loader *loader, struct layer *layer)
{
	struct error *err = loader->err;
	int depth = 0;

	/* A FIFO would hang the command. If there is no such file, reading it says so. */
	if (stat(layer->name, &layer->st) == 0 && !S_ISREG(layer->st.st_mode)) {
		error_set(err, ERR_POLICY_INVALID, "%s is not a regular file", layer->name);
		return error_hint(err, "name a policy file");
	}
	for (const struct layer *above = layer->parent; above; above = above->parent) {
		depth += above->name != NULL;
		if (layer->st.st_mode && above->st.st_ino == layer->st.st_ino && above->st.st_dev == layer->st.st_dev) {
			error_set(err, ERR_POLICY_INVALID, "this is a cycle: it leads back to %s", above->name);
			return error_hint(err, "remove the entry, or move what the files share into another file");
		}
	}
	if (depth > POLICY_DEPTH_LIMIT)
		error_set(err, ERR_POLICY_INVALID, "it is nested deeper than the limit of %d", POLICY_DEPTH_LIMIT);
	else if (++loader->file_count > POLICY_FILE_LIMIT)
		error_set(err, ERR_POLICY_INVALID, "the policy extends more than the limit of %d files",
			  POLICY_FILE_LIMIT);
	else
		return 0;
	return error_hint(err, "join some of the files into one");
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static int extend_one(struct loader *loader, const struct layer *parent, const char *entry)
{
	_cleanup_free_ char *path = find_extended(parent, entry, loader->err);
	_cleanup_buffer_ struct buffer text = {0};
	_cleanup_json_ json_t *used = NULL;
	struct layer layer = {path, parent, parent->origin};

	if (!path || check_extended(loader, &layer) < 0 || read_file(loader, path, &text) < 0)
		return blame_extends(loader, parent);
	/* What a profile itself extends is part of it. HOME always counts, so that a later version may start to use it.
	 */
	if (!strchr(entry, '/') && !layer.origin.used)
		layer.origin.used = used = json_pack("{s:o}", "HOME", json_text(layer.origin.home));
	if (add_file(loader, layer, &text) < 0)
		return -1;
	if (used)
		merge_add_profile(&loader->merge, entry, used);
	return 0;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static int extend(struct loader *loader, const struct layer *layer, json_t *entries)
{
	const json_t *entry;
	size_t i;

	if (entries && !json_is_array(entries))
		return extend_one(loader, layer, json_string_value(entries));
	json_array_foreach (entries, i, entry)
		if (extend_one(loader, layer, json_string_value(entry)) < 0)
			return -1;
	return 0;
}

static int add_layers(struct loader *loader, struct layer *top)
{
	const struct policy_request *request = loader->request;
	_cleanup_buffer_ struct buffer text = {0};
	_cleanup_json_ json_t *empty = json_pack("{s:i}", "version", 1);

	if (request->text)
		return add_text(loader, top, request->text);
	if (!request->file)
		return add_command_line_extends(loader, NULL) < 0 ? -1 : add_keys(loader, top, empty);
	if (read_file(loader, request->file, &text) < 0) {
		error_detail(loader->err, "file", json_text(request->file));
		return -1;
	}
	if (stat(request->file, &top->st) < 0)
		top->st = (struct stat){0};
	return add_file(loader, *top, &text);
}

static json_t *describe_source(const struct loader *loader)
{
	const struct policy_request *request = loader->request;
	_cleanup_free_ char *file = request->file ? path_absolute(request->file) : NULL;

	return json_pack("{s:o, s:o, s:O?, s:O?}", "policy_file", json_text(file), "policy_files",
			 json_from_strings(&loader->files), "extends", request->extends, "variables",
			 request->origin.variables);
}

static int load(struct loader *loader, struct loaded_policy *ret)
{
	const struct policy_request *request = loader->request;
	struct layer top = {request->file, .origin = request->origin}, command_line = {.origin = request->origin};
	json_t *policy;

	if ((request->defaults && add_keys(loader, &command_line, request->defaults) < 0) ||
	    add_layers(loader, &top) < 0 ||
	    (request->additions && add_keys(loader, &command_line, request->additions) < 0))
		return -1;
	/* Last, so that a bad value that is used is reported with its file and key. */
	if (variables_check(request->origin.variables, loader->err) < 0)
		return blame(loader, &command_line);
	if (policy_complete(loader->merge.keys, &policy, loader->err) < 0)
		return blame(loader, &top);
	*ret = (struct loaded_policy){policy, merge_identity(&loader->merge, policy), describe_source(loader)};
	json_object_set(ret->source, "layers", json_is_array(ret->identity) ? ret->identity : json_null());
	return 0;
}

int policy_load(const struct policy_request *request, struct loaded_policy *ret, struct error *err)
{
	struct loader loader = {request, merge_new(), .err = err};
	int r = load(&loader, ret);

	merge_clear(&loader.merge);
	strings_free(&loader.files);
	return r;
}

void loaded_policy_clear(struct loaded_policy *loaded)
{
	json_decref(loaded->policy);
	json_decref(loaded->identity);
	json_decref(loaded->source);
	*loaded = (struct loaded_policy){0};
}
