#include "handoff/tree.h"

#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "handoff/content.h"

static const git_index_entry *entry_at(git_index *index, const char *path)
{
	return git_index_get_bypath(index, path, 0);
}

/* A git index cannot hold an unsafe name, so such a section is recorded as a violation and not applied. */
static bool has_safe_names(struct proposal *proposal, const struct section *section)
{
	bool from = handoff_path_is_safe(section->from), to = handoff_path_is_safe(section->to);

	handoff_add_violation(proposal->violations, section->from, from ? VIOLATION_NONE : VIOLATION_UNSAFE_PATH);
	handoff_add_violation(proposal->violations, section->to, to ? VIOLATION_NONE : VIOLATION_UNSAFE_PATH);
	return from && to;
}

static int remove_source(struct proposal *proposal, const struct section *section, struct error *err)
{
	const git_index_entry *source = entry_at(proposal->before, section->from);

	if (section->kind == SECTION_ADD)
		return 0;
	if (!source || (section->old_mode && (section->old_mode & S_IFMT) != (source->mode & S_IFMT)))
		return error_set(err, ERR_HANDOFF_BAD_PATCH, "%s %s in the stored commit", section->from,
				 source ? "is another kind of file" : "is not");
	/* A copy does not change its source, but could publish the content of a file outside "allow". */
	if (section->kind == SECTION_COPY)
		handoff_add_violation(proposal->violations, section->from,
				      handoff_judge_allow_refuse(proposal->terms, section->from));
	else if (git_index_remove(proposal->after, section->from, 0) < 0)
		return error_set(err, ERR_HANDOFF_BAD_PATCH, "the patch changes %s twice", section->from);
	return 0;
}

static int read_source(git_repository *repo, const git_index_entry *source, struct buffer *out, struct error *err)
{
	_cleanup_git_(blob) git_blob *blob = NULL;

	if (source->mode == MODE_SUBMODULE)
		buffer_printf(out, "Subproject commit %s\n", git_oid_tostr_s(&source->id));
	else if (git_blob_lookup(&blob, repo, &source->id) < 0)
		return error_set_git(err, ERR_IO_FAILED, "cannot read %s from the repository", source->path);
	else
		buffer_append(out, git_blob_rawcontent(blob), (size_t)git_blob_rawsize(blob));
	return 0;
}

/*
 * Once over the byte budget, no more hunks are applied. A placeholder id marks the path as changed, so that it is still
 * checked for violations.
 */
static int make_content(struct proposal *proposal, const struct section *section, const git_index_entry *source,
			git_oid *ret_id, struct error *err)
{
	uint64_t budget = handoff_byte_budget(proposal->terms);
	_cleanup_buffer_ struct buffer old = {0};
	struct cost cost;

	memset(ret_id->id, 0xff, sizeof(ret_id->id));
	if (proposal->cost.bytes > budget)
		return 0;
	if ((source && read_source(proposal->repo, source, &old, err) < 0) ||
	    content_apply(proposal->scratch, section, &old, budget - proposal->cost.bytes, ret_id, &cost, err) < 0)
		return -1;
	proposal->cost.lines += cost.lines;
	proposal->cost.bytes += cost.bytes;
	return 0;
}

/* libgit2 would silently replace a file that is in the way of a directory, and the reverse. */
static bool is_occupied(git_index *index, const char *path)
{
	_cleanup_free_ char *directory = xasprintf("%s/", path);
	size_t position;

	if (git_index_find_prefix(&position, index, directory) == 0)
		return true;
	for (char *slash; (slash = strrchr(directory, '/'));) {
		*slash = '\0';
		if (entry_at(index, directory))
			return true;
	}
	return false;
}

static int add_result(struct proposal *proposal, const struct section *section, struct error *err)
{
	const git_index_entry *source = section->kind == SECTION_ADD ? NULL : entry_at(proposal->before, section->from);
	git_index_entry entry = {.path = section->to, .mode = section->new_mode};

	if (make_content(proposal, section, source, &entry.id, err) < 0)
		return -1;
	if (section->kind == SECTION_DELETE)
		return 0;
	if (source && !entry.mode)
		entry.mode = source->mode;
	if (is_occupied(proposal->after, section->to))
		return error_set(err, ERR_HANDOFF_BAD_PATCH, "the patch adds %s, where the tree has something already",
				 section->to);
	if (git_index_add(proposal->after, &entry) < 0)
		return error_set_git(err, ERR_HANDOFF_BAD_PATCH, "cannot add %s", section->to);
	return 0;
}

/*
 * Removes all old paths before adding any new one, as git apply does, so that files can swap names, or a directory can
 * replace a file.
 */
static int apply_sections(struct proposal *proposal, const struct patch *patch, struct error *err)
{
	for (size_t i = 0; i < patch->count; i++)
		if (has_safe_names(proposal, &patch->sections[i]) &&
		    remove_source(proposal, &patch->sections[i], err) < 0)
			return -1;
	for (size_t i = 0; i < patch->count; i++)
		if (has_safe_names(proposal, &patch->sections[i]) && add_result(proposal, &patch->sections[i], err) < 0)
			return -1;
	return 0;
}

static void add_differences(git_index *one, git_index *other, struct strings *out)
{
	for (size_t i = 0; i < git_index_entrycount(one); i++) {
		const git_index_entry *entry = git_index_get_byindex(one, i),
				      *counterpart = entry_at(other, entry->path);

		if (!counterpart || counterpart->mode != entry->mode || !git_oid_equal(&counterpart->id, &entry->id))
			strings_add(out, entry->path);
	}
}

/* Finds the changed paths by comparing the whole trees, and does not trust the names in the patch. */
static int judge_changes(struct proposal *proposal, struct error *err)
{
	add_differences(proposal->before, proposal->after, &proposal->files);
	add_differences(proposal->after, proposal->before, &proposal->files);
	strings_sort_unique(&proposal->files);
	proposal->cost.files = proposal->files.count;
	for (size_t i = 0; i < proposal->files.count; i++) {
		const char *path = proposal->files.items[i];
		const git_index_entry *entry = entry_at(proposal->after, path);

		handoff_add_violation(proposal->violations, path,
				      handoff_judge_change(proposal->terms, path, entry ? entry->mode : 0));
	}
	if (handoff_report_violations(proposal->violations, err) < 0 ||
	    handoff_judge_cost(proposal->terms, proposal->cost, err) < 0)
		return -1;
	return proposal->files.count ? 0 : error_set(err, ERR_HANDOFF_BAD_PATCH, "the patch changes nothing");
}

int proposal_make(struct proposal *proposal, const git_commit *base, const struct patch *patch, struct error *err)
{
	_cleanup_git_(tree) git_tree *tree = NULL;

	proposal->violations = json_object();
	if (git_commit_tree(&tree, base) < 0 || git_index_new(&proposal->before) < 0 ||
	    git_index_new(&proposal->after) < 0 || git_index_read_tree(proposal->before, tree) < 0 ||
	    git_index_read_tree(proposal->after, tree) < 0)
		return error_set_git(err, ERR_IO_FAILED, "cannot read the tree of the stored commit");
	if (content_open_scratch(&proposal->scratch, err) < 0 || apply_sections(proposal, patch, err) < 0)
		return -1;
	return judge_changes(proposal, err);
}

int proposal_write(const struct proposal *proposal, git_oid *ret_tree, struct error *err)
{
	for (size_t i = 0; i < proposal->files.count; i++) {
		const git_index_entry *entry = entry_at(proposal->after, proposal->files.items[i]);
		_cleanup_git_(blob) git_blob *blob = NULL;
		git_oid id;

		if (entry && (git_blob_lookup(&blob, proposal->scratch, &entry->id) < 0 ||
			      git_blob_create_from_buffer(&id, proposal->repo, git_blob_rawcontent(blob),
							  (size_t)git_blob_rawsize(blob)) < 0))
			return error_set_git(err, ERR_IO_FAILED, "cannot write %s to the repository", entry->path);
	}
	if (git_index_write_tree_to(ret_tree, proposal->after, proposal->repo) < 0)
		return error_set_git(err, ERR_IO_FAILED, "cannot write the tree to the repository");
	return 0;
}

void proposal_clear(struct proposal *proposal)
{
	git_index_free(proposal->before);
	git_index_free(proposal->after);
	git_repository_free(proposal->scratch);
	json_decref(proposal->violations);
	strings_free(&proposal->files);
}
