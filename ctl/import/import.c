#include "import/import.h"

#include "base/file.h"
#include "base/text.h"
#include "import/draft.h"
#include "policy/policy.h"

static json_t *read_settings(const char *file, struct error *err)
{
	_cleanup_buffer_ struct buffer bytes = {0};
	int r = file_read_path(file, POLICY_SIZE_LIMIT, &bytes);
	struct json_fault fault;
	json_t *settings;
	char *quotation;

	if (r == -EFBIG) {
		error_set(err, ERR_IMPORT_INVALID, "it is over the limit of 4 MiB");
		return NULL;
	}
	if (r < 0) {
		error_set_errno(err, r == -ENOENT || r == -ENOTDIR || r == -EISDIR ? ERR_IMPORT_MISSING : ERR_IO_FAILED,
				r, "cannot read it");
		return NULL;
	}
	settings = json_read_forgiving(&bytes, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &fault);
	if (settings)
		return settings;
	/* The parser quotes the text at the fault, which may be a secret. */
	quotation = strstr(fault.text, " near '");
	if (quotation)
		*quotation = '\0';
	error_set(err, ERR_IMPORT_INVALID, "line %d: %s", fault.line, fault.text);
	error_hint(err, "correct that line, and save the file as JSON in UTF-8");
	error_detail(err, "line", json_integer(fault.line));
	return NULL;
}

int import_policy(importer *tool, const struct import_request *request, json_t **ret_policy, json_t **ret_notes,
		  struct error *err)
{
	_cleanup_json_ json_t *settings = read_settings(request->file, err);
	_cleanup_(draft_clear) struct draft draft = {.home = request->home, .notes = json_array(), .err = err};

	if (!settings || tool(&draft, settings, request) < 0 || draft_finish(&draft, ret_policy) < 0) {
		error_detail(err, "file", json_text(request->file));
		return error_prefix(err, "%s", request->file);
	}
	*ret_notes = json_incref(draft.notes);
	return 0;
}
