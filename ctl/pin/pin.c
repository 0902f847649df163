#include "pin/pin.h"

#include "base/path.h"
#include "base/text.h"
#include "pin/mismatch.h"
#include "policy/pattern.h"

int pin_get(struct store *store, const char *name, json_t **ret_pin, struct error *err)
{
	if (store_find_pin(store, name, ret_pin, err) < 0)
		return -1;
	return *ret_pin ? 0 : error_set(err, ERR_PIN_NOT_FOUND, "there is no pin %s", name);
}

static int read_pinned(const json_t *pin, bool full_paths, struct launcher **ret, struct error *err)
{
	return launcher_read(json_get_string(pin, "name"), json_get_string(pin, "path"), full_paths, ret, err);
}

int pin_verify(const json_t *pin, bool full_paths, struct launcher **ret, struct error *err)
{
	_cleanup_launcher_ struct launcher *launcher = NULL;

	if (read_pinned(pin, full_paths, &launcher, err) < 0)
		return -1;
	if (!pin_accepts(pin, launcher->digest.hex))
		return mismatch_at_launch(pin, launcher, err);
	*ret = TAKE(launcher);
	return 0;
}

int pin_open(struct store *store, const char *name, struct launcher **ret, struct error *err)
{
	_cleanup_json_ json_t *pin = NULL;

	return pin_get(store, name, &pin, err) < 0 ? -1 : pin_verify(pin, false, ret, err);
}

static int refuse_existing(const char *name, struct error *err)
{
	return error_set(err, ERR_PIN_EXISTS, "there is a pin %s already", name);
}

int pin_prepare(struct store *store, const char *name, const char *path, struct launcher **ret, struct error *err)
{
	const char *plain = text_after(path, "./");
	_cleanup_free_ char *absolute = path_absolute(plain ? plain + strspn(plain, "/") : path);
	_cleanup_json_ json_t *pin = NULL;

	if (!absolute)
		return error_set_errno(err, ERR_IO_FAILED, errno, "cannot find the working directory");
	if (session_id_check(name, err) < 0) {
		error_set(err, ERR_USAGE, "\"%s\" cannot be the name of a pin", name);
		return error_hint(err, "%s", error_next_step(&(struct error){.code = ERR_SESSION_ID_INVALID}));
	}
	if (!*path || !text_is_utf8(absolute)) {
		error_set(err, ERR_USAGE, "the path \"%s\" is empty or not UTF-8", path);
		return error_hint(err, "give the launcher's path, or that of a link to it");
	}
	if (store_find_pin(store, name, &pin, err) < 0)
		return -1;
	return pin ? refuse_existing(name, err) : launcher_read(name, absolute, true, ret, err);
}

/* Reads the pin back and ends the transaction. `changed` is the result of the store call. Returns it, or -1. */
static int finish_change(struct store *store, const char *name, int changed, json_t **ret_pin, struct error *err)
{
	return store_end(store, changed < 0 || pin_get(store, name, ret_pin, err) < 0 ? -1 : changed, err);
}

int pin_add(struct store *store, const struct launcher *launcher, const char *digest, json_t **ret_pin,
	    struct error *err)
{
	const char *name = launcher->name;
	int r;

	if (!text_equal(launcher->digest.hex, digest))
		return mismatch_at_add(digest, launcher, err);
	if (store_begin(store, true, err) < 0)
		return -1;
	r = finish_change(store, name, store_add_pin(store, name, launcher->path, digest, err), ret_pin, err);
	return r == 0 ? refuse_existing(name, err) : r;
}

int pin_stage(struct store *store, const char *name, const char *digest, json_t **ret_pin, struct error *err)
{
	if (store_begin(store, true, err) < 0 ||
	    finish_change(store, name, store_stage_pin(store, name, digest, err), ret_pin, err) < 0)
		return -1;
	if (pin_accepts(*ret_pin, digest))
		return 0;
	error_set(err, ERR_PIN_CONFLICT, "%s has a staged digest already, and a pin holds no more than two", name);
	return error_hint(err, "finish that rollout with isoctl pin promote %s, or drop it with isoctl pin rollback %s",
			  name, name);
}

int pin_promote(struct store *store, const char *name, json_t **ret_pin, struct error *err)
{
	_cleanup_launcher_ struct launcher *launcher = NULL;
	_cleanup_json_ json_t *pin = NULL;
	const char *staged;
	int r;

	if (pin_get(store, name, &pin, err) < 0)
		return -1;
	staged = json_get_string(pin, "staged");
	if (!staged) {
		error_set(err, ERR_PIN_CONFLICT, "%s has no staged digest to promote", name);
		return error_hint(err, "approve the new version first, with isoctl pin stage");
	}
	/* Before the transaction: a slow disk must not keep every other command from state.db. */
	if (read_pinned(pin, false, &launcher, err) < 0)
		return -1;
	if (!text_equal(launcher->digest.hex, staged))
		return mismatch_at_promote(pin, launcher, err);
	if (store_begin(store, true, err) < 0)
		return -1;
	r = finish_change(store, name, store_promote_pin(store, name, staged, err), ret_pin, err);
	return r == 0 ? error_set(err, ERR_PIN_CONFLICT, "another command has changed %s meanwhile", name) : r;
}

int pin_roll_back(struct store *store, const char *name, json_t **ret_pin, struct error *err)
{
	int r;

	if (store_begin(store, true, err) < 0)
		return -1;
	r = finish_change(store, name, store_roll_back_pin(store, name, err), ret_pin, err);
	return r == 0 ? error_set(err, ERR_PIN_CONFLICT, "%s has no staged digest, and no earlier one", name) : r;
}
