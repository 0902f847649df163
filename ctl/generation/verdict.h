/* What to do about a long-lived process. A pure function of the facts; gathering them and acting are done elsewhere. */
#pragma once

#include <stdbool.h>

enum liveness {
	LIVE_NO,
	LIVE_UNKNOWN,
	LIVE_YES
};

enum record_state {
	RECORD_NONE,
	RECORD_PENDING,
	RECORD_COMMITTED,
	RECORD_ENDED
};

/* How the requested policy's digest compares with the record's. */
enum digest_match {
	DIGEST_DIFFERS,
	DIGEST_SUPERSEDED, /* the record's digest before an `isoctl update` */
	DIGEST_SAME
};

struct generation_facts {
	enum liveness live;
	bool want_isolated;
	bool may_replace; /* --replace */

	enum record_state record; /* of the latest record; the fields below count only if it is committed */
	bool same_process;        /* it was committed for the very process that is alive */
	bool isolated;
	enum digest_match digest;
	enum liveness view;     /* whether the view it was committed in is open, with the record's digest */
	bool launcher_approved; /* also true if it was started without a launcher */
};

enum action {
	ACTION_REFUSE,
	ACTION_SPAWN,
	ACTION_REPLACE,
	ACTION_REATTACH
};

struct verdict {
	enum action action;
	const char *reason;  /* the "reason" of the JSON output; must not change */
	const char *meaning; /* the same as a phrase, for messages */
};

struct verdict generation_decide(const struct generation_facts *facts);
const char *action_name(enum action action);
