/* What the fuzz targets share. Besides not crashing, each checks properties that must hold for every input. */
#pragma once

#include <stdint.h>

#include "rules/rules.h"

/* No machine has it, so a run does not depend on the machine's files. */
#define FUZZ_HOME "/nonexistent/home"
#define FUZZ_SESSION "me"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : target_fail(#condition, __FILE__, __LINE__))
_Noreturn void target_fail(const char *condition, const char *file, int line);

extern const struct pattern_origin target_origin;

struct buffer target_bytes(const uint8_t *data, size_t size);
/* Takes the first line off the input. */
char *target_line(const uint8_t **data, size_t *size);
/* A refusal has a cause and a next step, and survives being printed as JSON. */
void target_check_error(const struct error *err);
void target_spec(json_t *policy, struct spec *ret_spec);
