/* Chooses a grant for each refusal of a session's latest run. proposal.c enters them into the policy. */
#include "diagnose/suggest.h"

#include "access/permit.h"
#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "diagnose/installation.h"
#include "diagnose/layers.h"
#include "diagnose/path-state.h"
#include "diagnose/proposal.h"
#include "diagnose/roots.h"
#include "diagnose/routine.h"
#include "diagnose/temporary-names.h"
#include "diagnose/tools.h"
#include "policy/fields.h"
#include "session/amendments.h"
#include "session/last-run.h"
#include "session/log.h"

/* A script's interpreter can be a script. The kernel follows as many. */
#define INTERPRETER_LIMIT 5
#define STATUS_NOT_FOUND 127

struct chooser {
	struct proposal proposal;
	const struct rules *rules;
	struct last_run run;
	bool probes_too;
	json_t *made_in; /* directory: the first path that was to be made in it */
	struct suggestion *out;
};

static bool makes_name(const char *op)
{
	return text_is_listed("create mkdir mknod symlink link rename", op);
}

static bool is_write(const char *op)
{
	return !text_is_listed("lookup exec stat access statfs list open read readlink getxattr listxattr", op);
}

/* The S_IFMT bits of the host's file, or 0. */
static mode_t host_type(const char *path)
{
	struct stat st;

	return lstat(path, &st) == 0 ? st.st_mode & S_IFMT : 0;
}

static bool leads_to_directory(const char *path)
{
	struct stat st;

	return stat(path, &st) == 0 && S_ISDIR(st.st_mode);
}

/* The policy may have been updated since the refusal. */
static bool is_allowed(const struct chooser *chooser, const char *op, const char *path)
{
	struct path_state state;

	path_state_get(&(struct path_context){chooser->rules}, path, &state);
	if (state.entry.error && entry_is_refusal(&state.entry))
		return false;
	if (is_write(op))
		return decide_write(&state.decision) == 0;
	if (text_equal(op, "list"))
		return decision_is_listable(&state.decision);
	return text_equal(op, "lookup") || decision_may_read(&state.decision);
}

/* Returns whether the filter let it through. */
static bool propose(struct chooser *chooser, const char *path, bool write)
{
	struct proposal *proposal = &chooser->proposal;

	if (!text_is_utf8(path) || suggest_filter_reason(&proposal->filter, path, write) ||
	    suggest_filter_is_too_wide(&proposal->filter, path))
		return false;
	if (!is_allowed(chooser, write ? "write" : "read", path))
		json_object_set_new(write ? proposal->write : proposal->read, path, json_true());
	return true;
}

/* Returns false if the policy shows existence already. */
static bool propose_existence(struct chooser *chooser)
{
	chooser->proposal.show_existence = !policy_shows_existence(chooser->rules->spec.policy);
	return chooser->proposal.show_existence;
}

static bool propose_installation(struct chooser *chooser, const char *path)
{
	_cleanup_strings_ struct strings roots = {0};

	installation_roots(path, &roots);
	for (size_t i = 0; i < roots.count; i++)
		if (propose(chooser, roots.items[i], false))
			return true;
	return false;
}

/* A file, with what it takes to use it: a link's target, the installation of either, and a script's interpreter. */
static void propose_file(struct chooser *chooser, const char *path, int interpreters_left)
{
	_cleanup_free_ char *parent = path_parent(path);
	_cleanup_free_ char *real_parent = root_resolve(parent);
	_cleanup_free_ char *own = path_join(real_parent, path_name(path));
	_cleanup_free_ char *resolved = root_resolve(path);
	_cleanup_free_ char *interpreter = NULL;

	if (!is_allowed(chooser, "read", own) && !propose(chooser, path, false))
		return;
	if (!is_allowed(chooser, "read", resolved) && !propose_installation(chooser, path) &&
	    !text_equal(own, resolved))
		propose(chooser, resolved, false);
	if (interpreters_left)
		interpreter = installation_interpreter(resolved, chooser->rules->spec.search_path);
	if (interpreter)
		propose_file(chooser, interpreter, interpreters_left - 1);
}

/* Whether the policy grants, by name, another file of this directory; or with `missing`, one that the host lacks. */
static bool grants_sibling(const struct chooser *chooser, const char *key, const char *path, bool missing)
{
	_cleanup_free_ char *directory = path_parent(path);
	const json_t *entry;
	size_t i;

	json_array_foreach (json_object_get(chooser->rules->spec.policy, key), i, entry) {
		_cleanup_free_ char *other = pattern_path(policy_entry_path(entry), chooser->rules->spec.session);
		_cleanup_free_ char *parent = path_parent(other);

		if (!pattern_has_wildcard(policy_entry_path(entry)) && text_equal(parent, directory) &&
		    host_type(other) == (missing ? 0 : S_IFREG))
			return true;
	}
	return false;
}

static bool is_writable_file(const void *chooser, const char *path)
{
	return !leads_to_directory(path) && is_allowed(chooser, "write", path) &&
	       (host_type(path) || !policy_shows_existence(((const struct chooser *)chooser)->rules->spec.policy));
}

static bool is_host_file(_unused_ const void *chooser, const char *path)
{
	return host_type(path) == S_IFREG;
}

/* Where existence is hidden, the lookup fails before the log can tell that the name was to be made. */
static bool propose_temporary_names(struct chooser *chooser, const char *op, const char *path)
{
	_cleanup_free_ char *file = NULL;
	_cleanup_free_ char *pattern = temporary_name_pattern(path, is_writable_file, chooser, &file);

	if (!pattern && makes_name(op))
		pattern = temporary_name_pattern(path, is_host_file, chooser, &file);
	if (!pattern || !propose(chooser, file, true))
		return false;
	json_object_set_new(chooser->proposal.temporary, pattern, json_string(path));
	return true;
}

/* git's files change together, and many are named by their content. */
static char *git_directory_of(const char *path)
{
	const char *found = strstr(path, "/.git/");

	return found ? xstrndup(path, (size_t)(found - path) + strlen("/.git")) : NULL;
}

static void choose_for_write(struct chooser *chooser, const char *op, const char *path)
{
	_cleanup_free_ char *parent = path_parent(path);
	_cleanup_free_ char *git = git_directory_of(path);
	const char *directory = chooser->run.directory;

	if (git && propose(chooser, git, true))
		return;
	/* A build stops at the first file that it cannot make, and would take a round for each. */
	if (directory && path_covers(directory, path) && propose(chooser, directory, true))
		return;
	if (!host_type(path) && propose_temporary_names(chooser, op, path))
		return;
	propose(chooser, path, true);
	if (!makes_name(op))
		return;
	/* A second new name in one directory is likely a temporary one, which would be different at each run. */
	if (!json_object_get(chooser->made_in, parent))
		json_object_set_new(chooser->made_in, parent, json_string(path));
	if (!text_equal(json_get_string(chooser->made_in, parent), path) ||
	    grants_sibling(chooser, "write", path, true))
		propose(chooser, parent, true);
}

/* Returns why the refusal leads to no grant, or NULL. */
static const char *choose_for_read(struct chooser *chooser, const char *op, const char *path)
{
	_cleanup_free_ char *parent = path_parent(path);
	bool looked_up = text_equal(op, "lookup");

	if (!host_type(path)) {
		if (!propose_temporary_names(chooser, op, path))
			propose_existence(chooser);
	} else if (!leads_to_directory(path)) {
		propose_file(chooser, path, INTERPRETER_LIMIT);
		if (grants_sibling(chooser, "read", path, false))
			propose(chooser, parent, false);
	} else if (looked_up && proposal_leads_through(&chooser->proposal, path)) {
		return NULL;
	} else if (!propose(chooser, path, false) && !(looked_up && propose_existence(chooser))) {
		/* With existence shown, the next log has the whole path of what the session wanted in there. */
		return "it holds too much to grant whole";
	}
	return NULL;
}

static const char *choose_for_refusal(struct chooser *chooser, const json_t *line)
{
	const char *op = json_get_string(line, "op"), *path = json_get_string(line, "path"), *why;

	if (text_equal(json_get_string(line, "reason"), "host_permissions"))
		return "the host's permissions refuse it";
	if (text_equal(json_get_string(line, "reason"), "record_full"))
		return "the record has no room for its original";
	if (is_allowed(chooser, op, path))
		return NULL;
	/* The log spells such a byte \xNN, and a policy cannot spell it at all. */
	if (strstr(path, "\\x"))
		return "its name may not be UTF-8";
	why = suggest_filter_reason(&chooser->proposal.filter, path, is_write(op));
	if (why)
		return why;
	if (!is_write(op))
		return choose_for_read(chooser, op, path);
	if (suggest_filter_is_too_wide(&chooser->proposal.filter, path))
		return "it holds too much to grant whole";
	choose_for_write(chooser, op, path);
	return NULL;
}

static bool is_on_search_path(const struct spec *spec, const char *path)
{
	_cleanup_free_ char *copy = xstrdup(spec->search_path ? spec->search_path : "");

	for (char *rest = copy, *entry; (entry = strsep(&rest, ":"));) {
		_cleanup_free_ char *resolved = *entry == '/' ? root_resolve(entry) : NULL;

		if (text_equal(resolved, path))
			return true;
	}
	return false;
}

/* Most programs do without what they probe for. But where it exists, this one may be the exception. */
static bool could_matter(const struct chooser *chooser, const json_t *probe)
{
	const char *path = json_get_string(probe, "path"), *op = json_get_string(probe, "op");

	if (text_equal(json_get_string(probe, "reason"), "absent_rule") && !tools_match("needed_though_absent", path) &&
	    !is_on_search_path(&chooser->rules->spec, path))
		return false;
	return !is_write(op) && host_type(path) && !is_allowed(chooser, op, path) &&
	       !suggest_filter_reason(&chooser->proposal.filter, path, false);
}

/* Every command looks along PATH, so only "not found" points there. */
static bool may_explain_failure(const struct chooser *chooser, const json_t *probe)
{
	if (is_on_search_path(&chooser->rules->spec, json_get_string(probe, "path")))
		return chooser->run.status == STATUS_NOT_FOUND;
	return chooser->run.status && refusal_probe_kind(probe) == PROBE_SETTINGS;
}

static bool names_program(const json_t *line)
{
	return text_equal(json_get_string(line, "op"), "exec");
}

static void choose_for_log(struct chooser *chooser, const json_t *lines)
{
	const json_t *line;
	size_t i;

	/* Programs first, so that the directories on the way to them are not proposed whole. */
	json_array_foreach (lines, i, line)
		if (names_program(line))
			choose_for_refusal(chooser, line);
	json_array_foreach (lines, i, line) {
		const char *path = json_get_string(line, "path"), *why = NULL;
		bool probe = refusal_is_routine(line) && !names_program(line);

		if (probe && !could_matter(chooser, line))
			continue;
		if (probe && !chooser->probes_too && !may_explain_failure(chooser, line))
			chooser->out->probes++;
		else
			why = choose_for_refusal(chooser, line);
		if (why)
			json_object_set_new(chooser->out->withheld, path, json_string(why));
	}
}

/* The log names neither: outside every grant the command starts in /tmp, and a hidden directory of PATH is absent. */
static void choose_for_command(struct chooser *chooser)
{
	const struct last_run *run = &chooser->run;
	_cleanup_free_ char *program = NULL;

	if (!run->status || !run->directory)
		return;
	/* Many tools look for their settings in each directory above the one they start in. */
	if (!is_allowed(chooser, "read", run->directory) && propose(chooser, run->directory, false))
		propose_existence(chooser);
	if (run->program)
		program = installation_find_program(run->program, chooser->rules->spec.search_path, run->directory);
	if (program)
		propose_file(chooser, program, INTERPRETER_LIMIT);
}

int suggest_policy(const struct session *session, bool probes_too, struct suggestion *ret, struct error *err)
{
	/* The result is for the next session, which has no amendments. */
	_cleanup_rules_ struct rules *rules = amendments_base_rules(&session->spec);
	_cleanup_json_ json_t *policy = layers_own_policy(&rules->spec);
	_cleanup_json_ json_t *sets = json_pack("[{},{},{},{}]");
	_cleanup_strings_ struct strings other_ids = {0};
	_cleanup_strings_ struct strings other_paths = {0};
	_cleanup_json_ json_t *log = NULL;
	struct chooser chooser = {.proposal = {.filter = {rules, &other_ids, &other_paths},
					       .read = json_array_get(sets, 0),
					       .write = json_array_get(sets, 1),
					       .temporary = json_array_get(sets, 2)},
				  .rules = rules,
				  .probes_too = probes_too,
				  .made_in = json_array_get(sets, 3),
				  .out = ret};
	const char *key;
	json_t *value;

	*ret = (struct suggestion){.added = json_array(), .withheld = json_object()};
	last_run_get(session, &chooser.run);
	if (session_refusals(session, chooser.run.started_ms, &log, err) < 0 ||
	    suggest_filter_list_others(session, &other_ids, &other_paths, err) < 0)
		return -1;
	choose_for_command(&chooser);
	choose_for_log(&chooser, json_object_get(log, "refusals"));
	proposal_apply(&chooser.proposal, policy, ret);
	if (!json_object_get(policy, "extends"))
		return policy_canonical(policy, &(struct pattern_origin){0}, &ret->policy, err);
	/* It is one layer of several, and need not be valid by itself. */
	json_object_foreach (policy, key, value)
		if (json_is_array(value) && !text_equal(key, "extends"))
			json_object_set_new(policy, key, field_sorted(value));
	ret->policy = TAKE(policy);
	return 0;
}

void suggestion_clear(struct suggestion *suggestion)
{
	json_decref(suggestion->policy);
	json_decref(suggestion->added);
	json_decref(suggestion->withheld);
	*suggestion = (struct suggestion){0};
}
