#include "generation/status.h"
#include "cli/command.h"
#include "cli/output.h"
#include "session/session.h"

/* "state: path (cause)" */
static void add_file(struct table *table, const char *label, const json_t *file)
{
	const char *path = json_get_string(file, "path"), *cause = json_get_string(file, "cause");

	if (!json_is_object(file))
		return;
	table_add(table, label);
	table_addf(table, "%s%s%s%s%s%s", json_get_string(file, "state"), path ? ": " : "", path ? path : "",
		   cause ? " (" : "", cause ? cause : "", cause ? ")" : "");
}

static void add_left_out(struct table *table, const json_t *db)
{
	const json_t *object;
	size_t i;

	json_array_foreach (json_object_get(db, "left_out"), i, object) {
		table_add(table, "left out");
		table_addf(table, "%s \"%s\" is %s (%s)", json_get_string(object, "type"),
			   json_get_string(object, "name"), json_get_string(object, "state"),
			   json_get_string(object, "cause"));
	}
}

static void add_server(struct table *table, const json_t *server)
{
	if (!json_get_integer(server, "pid"))
		return;
	table_add(table, "server");
	table_addf(table, "pid %lld, %lld restarts, %lld requests", json_get_integer(server, "pid"),
		   json_get_integer(server, "restarts"), json_get_integer(server, "requests"));
	table_add(table, "cache", json_get_string(server, "cache"), "passthrough",
		  json_get_bool(server, "passthrough") ? "on" : "off");
	if (json_get_string(server, "log_error"))
		table_add(table, "log not saved", json_get_string(server, "log_error"));
}

static void add_amendments(struct table *table, const json_t *amendments)
{
	const json_t *amendment;
	size_t i;

	json_array_foreach (amendments, i, amendment) {
		table_add(table, "amendment");
		table_addf(table, "%s %s", json_get_string(amendment, "access"), json_get_string(amendment, "path"));
	}
}

static void print_skills(const json_t *skills)
{
	_cleanup_table_ struct table table = {.columns = 3, .heading = true, .state_columns = 1 << 1};
	const json_t *skill;
	size_t i;

	if (!json_array_size(skills))
		return;
	table_add(&table, "SKILL", "STATE", "ROOT");
	json_array_foreach (skills, i, skill) {
		const char *cause = json_get_string(skill, "cause"), *file = json_get_string(skill, "file");
		const char *name = json_get_string(skill, "link") ? "link" : "name";

		table_add(&table, json_get_string(skill, name), json_get_string(skill, "state"));
		table_addf(&table, "%s%s%s%s%s%s", json_get_string(skill, "root"), cause ? " (" : "",
			   cause ? cause : "", file ? ": " : "", file ? file : "", cause ? ")" : "");
	}
	putchar('\n');
	table_print(&table);
}

static void print_status(const json_t *status)
{
	static const char *const rows[][2] = {
		{"session", "session"},    {"state", "state"},          {"view", "view"},
		{"policy", "policy_file"}, {"digest", "policy_digest"}, {"opened", "opened_at"},
		{"closed", "closed_at"},   {"output", "log_file"}};
	_cleanup_table_ struct table table = {.columns = 2, .state_columns = 1 << 1};

	for (size_t i = 0; i < COUNT_OF(rows); i++)
		if (json_get_string(status, rows[i][1]))
			table_add(&table, rows[i][0], json_get_string(status, rows[i][1]));
	if (json_get_integer(status, "generation")) {
		table_add(&table, "generation");
		table_addf(&table, "%lld", json_get_integer(status, "generation"));
	}
	if (!json_get_bool(status, "isolated"))
		table_add(&table, "isolation", "none");
	if (json_get_integer(status, "pid")) {
		table_add(&table, "process");
		table_addf(&table, "pid %lld", json_get_integer(status, "pid"));
	}
	add_server(&table, json_object_get(status, "server"));
	add_file(&table, "manifest", json_object_get(status, "manifest"));
	add_file(&table, "digests", json_object_get(status, "digests"));
	add_file(&table, "session db", json_object_get(status, "session_db"));
	add_left_out(&table, json_object_get(status, "session_db"));
	add_amendments(&table, json_object_get(status, "amendments"));
	table_add(&table, "denials");
	table_addf(&table, "%lld", json_get_integer(status, "denials"));
	table_print(&table);
	print_skills(json_object_get(status, "skills"));
}

static int show_status(struct call *call)
{
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_session_ struct session session = SESSION_INIT;
	_cleanup_json_ json_t *status = NULL;
	struct error *err = &call->err;

	if (registry_open(&registry, err) < 0 || session_get(&registry, call->arguments[0], &session, err) < 0 ||
	    session_status(&session, &status, err) < 0)
		return -1;
	if (call->json)
		return output_json(TAKE(status));
	print_status(status);
	return 0;
}

const struct command command_status = {
	.name = "status",
	.usage = "ID",
	.summary = "Show a session's view, server, manifest and skills",
	.min_arguments = 1,
	.max_arguments = 1,
	.run = show_status,
};
