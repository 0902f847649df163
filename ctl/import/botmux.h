/* Shared by the botmux*.c files, which import botmux's bots.json. A policy always comes from exactly one bot. */
#pragma once

#include "import/draft.h"

/*
 * The bot that `wanted` names by name, app id or position. If it is NULL, the only bot, or the only one with sandbox
 * settings. Returns NULL with draft->err set.
 */
json_t *botmux_choose(struct draft *draft, json_t *settings, const char *wanted);
/* Whether botmux keeps the bot out of `path`, whatever it is granted. */
bool botmux_always_denies(const struct draft *draft, const json_t *bot, const char *path);
/* Adds those of botmux's own restrictions that lie inside the draft's grants. */
void botmux_add_built_in_rules(struct draft *draft, const char *settings_file);
