/* The mounts that the real bubblewrap is given: those that a translation leaves to it, joined with the view's layout.
 */
#pragma once

#include "sandbox/layout.h"
#include "wrap/translate.h"

/* `views` holds where each view is mounted, and `layout` is that of the first. */
void arguments_for_mounts(const struct plan *plan, const struct layout *layout, const struct strings *views,
			  struct strings *out);
/* Whether bubblewrap gets the descriptor of this argument, and so closes it. */
bool arguments_pass_fd(const struct plan *plan, const struct argument *argument);
