/* The policy's "network": "none", "host", or {"forward": ["HOST:PORT", ...]}. */
#pragma once

#include <stdint.h>

#include "policy/fields.h"

#define FORWARD_LIMIT 64

struct host_port {
	char host[256]; /* a name, or an address without brackets */
	uint16_t port;
};

field_reader network_read;

bool policy_shares_network(const json_t *policy);
/* The list of addresses, no two with the same port, or NULL. */
const json_t *policy_forwards(const json_t *policy);
/* Takes an element of that list apart. */
bool network_parse_address(const char *text, struct host_port *ret);
