/* The parts of the botmux import. */
#pragma once

#include "import/draft.h"

/* The bot that `wanted` names by name, app id or position; without it, the only one that could be meant. */
json_t *botmux_choose(struct draft *draft, json_t *settings, const char *wanted);
/* Whether botmux keeps the bot out of `path`, whatever it is granted. */
bool botmux_withholds(const struct draft *draft, const json_t *bot, const char *path);
/* Adds those of botmux's own restrictions that lie inside the draft's grants. */
void botmux_restrict(struct draft *draft, const char *settings_file);
