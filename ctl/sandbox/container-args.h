/* What each sandbox runtime has to be told in order to see a view at the host's paths. */
#pragma once

#include "rules/rules.h"

/* Ends with NULL. */
extern const char *const container_runtime_names[];

/* An array of words; for "oci", of `mounts` entries. `runtime` is one of the names above. */
int container_args_build(const char *runtime, struct rules *rules, const char *view, json_t **ret_arguments,
			 struct strings *notes, struct error *err);
