#include "cli/output.h"
#include "commands/pin-common.h"

static void print_history(const json_t *history)
{
	_cleanup_table_ struct table table = {.columns = 5, .indent = 2, .heading = true};
	const json_t *change;
	size_t i;

	table_add(&table, "TIME", "ACTION", "UID", "DIGEST", "STAGED");
	json_array_foreach (history, i, change) {
		const char *staged = json_get_string(change, "staged");

		table_add(&table, json_get_string(change, "time"), json_get_string(change, "action"));
		table_addf(&table, "%lld", json_get_integer(change, "uid"));
		table_addf(&table, "%.12s", json_get_string(change, "digest"));
		table_addf(&table, "%.12s", staged ? staged : "-");
	}
	table_print(&table);
}

static int list_pins(struct call *call)
{
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_json_ json_t *pins = NULL;
	json_t *pin;
	size_t i;

	if (registry_open(&registry, &call->err) < 0 || store_list_pins(registry.store, &pins, &call->err) < 0)
		return -1;
	if (call->json)
		return output_json(TAKE(pins));
	if (!json_array_size(pins))
		puts("There are no pins; isoctl pin add makes one.");
	json_array_foreach (pins, i, pin) {
		if (i)
			putchar('\n');
		output_labelled(stdout, STYLE_BOLD, json_get_string(pin, "name"), " is at %s",
				json_get_string(pin, "path"));
		output_pin(call, pin);
		print_history(json_object_get(pin, "history"));
	}
	return 0;
}

const struct command command_pin_list = {
	.name = "pin list",
	.usage = "",
	.summary = "List the pins, with every change to each",
	.run = list_pins,
};
