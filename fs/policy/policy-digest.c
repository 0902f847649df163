/* Separate from policy.c, so that isoviewd need not load libcrypto. */
#include "policy/policy.h"

#include <string.h>

struct digest policy_digest(const json_t *identity, const char *session)
{
	_cleanup_buffer_ struct buffer text = {0};

	/* Running sessions are matched by this value after an upgrade, so these bytes must never change. */
	json_print(&text, identity, JSON_COMPACT | JSON_SORT_KEYS);
	if (strstr(buffer_text(&text), PATTERN_SESSION))
		buffer_printf(&text, "\n%s", session);
	return digest_of(text.data, text.length);
}
