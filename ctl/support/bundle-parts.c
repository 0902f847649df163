/* The files of a bundle, and how each field is masked. A session's stored spec is left out: it holds PATH. */
#include <gnu/libc-version.h>
#include <openssl/crypto.h>
#include <sqlite3.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/text.h"
#include "config.h"
#include "generation/generation.h"
#include "generation/status.h"
#include "pin/pin.h"
#include "session/log.h"
#include "session/record-dir.h"
#include "support/bundle.h"
#include "support/doctor.h"

#define RULES(...) ((const struct mask_rule[]){__VA_ARGS__, {0}})

static json_t *read_os_name(void)
{
	static const char key[] = "PRETTY_NAME=\"";
	_cleanup_buffer_ struct buffer text = {0};
	char *name = file_read_path("/etc/os-release", 65536, &text) < 0 ? NULL : strstr(buffer_text(&text), key);

	if (!name)
		return json_null();
	name += strlen(key);
	name[strcspn(name, "\"\n")] = '\0';
	return json_text(name);
}

static int gather_versions(_unused_ struct bundle *bundle, _unused_ const struct session *session, json_t **ret_value,
			   _unused_ struct error *err)
{
	struct utsname machine = {0};

	uname(&machine);
	*ret_value = json_pack("{s:s, s:i, s:o, s:o, s:o, s:s, s:s, s:s, s:s, s:b}", "isoview", ISOVIEW_VERSION,
			       "state_format", store_version(), "system", read_os_name(), "kernel",
			       json_text(machine.release), "architecture", json_text(machine.machine), "glibc",
			       gnu_get_libc_version(), "sqlite", sqlite3_libversion(), "jansson", jansson_version_str(),
			       "openssl", OpenSSL_version(OPENSSL_VERSION), "privileged", geteuid() == 0);
	return 0;
}

static int gather_doctor(struct bundle *bundle, _unused_ const struct session *session, json_t **ret_value,
			 _unused_ struct error *err)
{
	json_t *checks = doctor_examine(), *check;
	size_t i;

	/* "items" may name sessions that state.db lacks, which cannot be masked. status.json shows dead ones. */
	json_array_foreach (checks, i, check)
		if (bundle->mask.session || !bundle->mask.full_paths)
			json_object_del(check, "items");
	*ret_value = json_pack("{s:o}", "checks", checks);
	return 0;
}

/* The error code, or "ok", and the details of a mismatch. Messages are left out: they contain names. */
static json_t *check_pin(const json_t *pin)
{
	_cleanup_launcher_ struct launcher *launcher = NULL;
	_cleanup_error_ struct error err = {0};
	json_t *check;

	if (pin_verify(pin, true, &launcher, &err) == 0)
		return json_pack("{s:s, s:s}", "result", "ok", "actual", launcher->digest.hex);
	check = json_pack("{s:s, s:s*}", "result", error_name(err.code), "cause",
			  err.cause ? strerrordesc_np(err.cause) : NULL);
	json_object_del(err.details, "details");
	json_object_update(check, err.details);
	return check;
}

static int gather_pins(struct bundle *bundle, _unused_ const struct session *session, json_t **ret_value,
		       struct error *err)
{
	json_t *pin;
	size_t i;

	if (store_list_pins(bundle->registry.store, ret_value, err) < 0)
		return -1;
	json_array_foreach (*ret_value, i, pin)
		json_object_set_new(pin, "check", check_pin(pin));
	return 0;
}

static int gather_status(_unused_ struct bundle *bundle, const struct session *session, json_t **ret_value,
			 struct error *err)
{
	return session_status(session, ret_value, err);
}

static int gather_policy(_unused_ struct bundle *bundle, const struct session *session, json_t **ret_value,
			 _unused_ struct error *err)
{
	*ret_value = json_incref(session->spec.policy);
	return 0;
}

static int gather_generations(struct bundle *bundle, const struct session *session, json_t **ret_value,
			      struct error *err)
{
	return generation_list(bundle->registry.store, session->id, ret_value, err);
}

/* The path holds another session's id, which state.db may not know, so mask it even with --full-paths. */
static void hide_other_session(struct mask *mask, json_t *refusal)
{
	_cleanup_free_ char *path = mask_path(mask, json_get_string(refusal, "path"), true);

	json_object_set_new(refusal, "path", json_text(path));
}

static int gather_refusals(struct bundle *bundle, const struct session *session, json_t **ret_value, struct error *err)
{
	_cleanup_json_ json_t *log = NULL;
	json_t *kept, *refusal;
	size_t i;

	if (session_refusals(session, 0, &log, err) < 0)
		return -1;
	kept = json_array();
	json_array_foreach (json_object_get(log, "refusals"), i, refusal) {
		const char *reason = json_get_string(refusal, "reason"), *rule = json_get_string(refusal, "rule");

		/* The base profile's absent rules spell out the session's PATH. */
		if (text_equal(reason, "absent_rule") && rule && text_after(rule, "base:"))
			continue;
		if (text_equal(reason, "other_session") && bundle->mask.session && bundle->mask.full_paths)
			hide_other_session(&bundle->mask, refusal);
		json_array_append(kept, refusal);
	}
	*ret_value = json_pack("{s:o, s:I}", "refusals", kept, "dropped", json_get_integer(log, "dropped"));
	return 0;
}

static int gather_record(struct bundle *bundle, const struct session *session, json_t **ret_value,
			 _unused_ struct error *err)
{
	*ret_value = record_dir_counts(bundle->registry.dirs.state_dir, session->id);
	return 0;
}

const struct bundle_part bundle_parts[] = {
	{"versions", SCOPE_MACHINE, gather_versions,
	 RULES({MASK_PUBLIC, "isoview system architecture glibc sqlite jansson openssl"},
	       {MASK_MESSAGE_NO_IDS, "kernel"})},
	{"doctor", SCOPE_MACHINE, gather_doctor,
	 RULES({MASK_FIELDS, "checks"}, {MASK_PUBLIC, "checks.name checks.state"},
	       {MASK_MESSAGE_NO_IDS, "checks.message checks.hint"}, {MASK_MESSAGE, "checks.items"})},
	{"pins", SCOPE_STORE, gather_pins,
	 RULES({MASK_FIELDS, "history check"}, {MASK_NAME, "name check.name"}, {MASK_PATH, "path check.path"},
	       {MASK_PUBLIC, "check.result check.expected check.actual check.changed_at check.version"},
	       {MASK_ERRNO_TEXT, "check.cause"},
	       {MASK_PUBLIC, "digest staged previous history.action history.digest history.staged history.time"})},
	{"status", SCOPE_SESSION_STATUS, gather_status,
	 RULES({MASK_FIELDS, "server manifest digests skills session_db session_db.left_out"},
	       {MASK_PUBLIC, "session_db.left_out.type session_db.left_out.state"},
	       {MASK_NAME, "session_db.left_out.name"}, {MASK_WITHHELD, "session_db.left_out.cause"},
	       {MASK_FIELDS, "amendments"}, {MASK_PUBLIC, "amendments.access"},
	       {MASK_PATH, "amendments.path amendments.resolved"},
	       {MASK_PUBLIC, "state policy_digest opened_at closed_at server.version server.cache manifest.state "
			     "backend digests.state skills.state skills.cause session_db.mode session_db.state"},
	       {MASK_NAME, "session skills.name skills.link"},
	       {MASK_PATH,
		"view log_file policy_file manifest.path digests.path skills.root skills.file session_db.path"},
	       {MASK_ERRNO_TEXT, "manifest.cause digests.cause session_db.cause"})},
	{"policy", SCOPE_SESSION_RECORD, gather_policy,
	 RULES({MASK_FIELDS, "skills session_db bind env limits handoff"},
	       {MASK_MAP, "session_db.tables env.set env.paths"},
	       {MASK_PUBLIC,
		"skills.take session_db.mode base network limits.scratch limits.record record owner existence"},
	       {MASK_NAME, "env.keep network.forward"}, {MASK_ENTRY, "read deny absent private session_db.tables.*"},
	       {MASK_PATH, "session_db.tables.*.column session_db.tables.*.references"},
	       {MASK_PATH, "deny.path deny.except absent.path absent.except private.path bind.from"},
	       {MASK_PATH,
		"manifest skills.from skills.within skills.digests session_db.path read.path write "
		"repository bind.path scratch handoff.dir handoff.repo handoff.ref handoff.allow handoff.refuse"},
	       {MASK_WITHHELD, "env.set.* env.paths.*"})},
	{"generations", SCOPE_SESSION_RECORD, gather_generations,
	 RULES({MASK_PUBLIC,
		"state policy_digest superseded launcher_digest backend begun_at committed_at ended_at end_reason"},
	       {MASK_NAME, "launcher target"}, {MASK_PATH, "log_file"})},
	{"refusals", SCOPE_SESSION_RECORD, gather_refusals,
	 RULES({MASK_FIELDS, "refusals"}, {MASK_PUBLIC, "refusals.time refusals.op refusals.errno refusals.reason"},
	       {MASK_PATH, "refusals.path"}, {MASK_RULE, "refusals.rule"})},
	{"record", SCOPE_SESSION_RECORD, gather_record, RULES({MASK_FIELDS, "reads changes"})},
	{0},
};
