#include "import/import.h"

#include "base/json.h"
#include "import/settings.h"

int import_policy(importer *tool, const struct import_request *request, json_t **ret_policy, json_t **ret_notes,
		  struct error *err)
{
	_cleanup_json_ json_t *settings = settings_read(request->file, err);
	_cleanup_(draft_clear) struct draft draft = {.home = request->home, .notes = json_array(), .err = err};

	if (!settings || tool(&draft, settings, request) < 0 || draft_finish(&draft, ret_policy) < 0) {
		error_detail(err, "file", json_text(request->file));
		return error_prefix(err, "%s", request->file);
	}
	*ret_notes = json_incref(draft.notes);
	return 0;
}
