#include "policy/network.h"

#include <arpa/inet.h>
#include <ctype.h>

#include "base/alloc.h"
#include "base/text.h"

static bool canonical_address(int family, const char *text, struct host_port *ret)
{
	struct in6_addr address;

	return inet_pton(family, text, &address) == 1 && inet_ntop(family, &address, ret->host, sizeof(ret->host));
}

static bool canonical_name(const char *text, struct host_port *ret)
{
	struct in_addr address;
	size_t i;

	/* getaddrinfo() would take "010.1" for an address, and for another than it seems to be. */
	if (!isalnum((unsigned char)*text) || !text[strspn(text, "0123456789.")] || inet_aton(text, &address))
		return false;
	for (i = 0; text[i]; i++) {
		if (i == sizeof(ret->host) - 1 || !(isalnum((unsigned char)text[i]) || strchr("-._", text[i])))
			return false;
		ret->host[i] = (char)tolower((unsigned char)text[i]);
	}
	ret->host[i] = '\0';
	return true;
}

bool network_parse_address(const char *text, struct host_port *ret)
{
	_cleanup_free_ char *host = xstrdup(text);
	char *colon = strrchr(host, ':');
	uint64_t port;

	if (!colon || text_to_number(colon + 1, UINT16_MAX, &port) < 0 || !port)
		return false;
	ret->port = (uint16_t)port;
	*colon = '\0';
	if (*host == '[' && colon[-1] == ']') {
		colon[-1] = '\0';
		return canonical_address(AF_INET6, host + 1, ret);
	}
	return canonical_address(AF_INET, host, ret) || canonical_name(host, ret);
}

static json_t *read_address(struct policy_parser *parser, _unused_ const struct field *field, json_t *value)
{
	struct host_port address;

	if (!json_is_string(value))
		return field_invalid(parser, "an address must be a string, as in \"127.0.0.1:3128\"");
	if (!network_parse_address(json_string_value(value), &address))
		return field_invalid(parser,
				     "\"%.100s\" is not HOST:PORT, as in \"127.0.0.1:3128\", \"[::1]:3128\" or "
				     "\"localhost:3128\"",
				     json_string_value(value));
	return json_sprintf(strchr(address.host, ':') ? "[%s]:%u" : "%s:%u", address.host, address.port);
}

static json_t *read_forward(struct policy_parser *parser, const struct field *field, json_t *value)
{
	_cleanup_json_ json_t *list = field_list(parser, field, value);
	_cleanup_json_ json_t *by_port = json_object();
	json_t *entry;
	size_t i;

	json_array_foreach (list, i, entry) {
		const char *text = json_string_value(entry), *port = strrchr(text, ':');
		const char *other = json_get_string(by_port, port);

		if (other && !text_equal(other, text))
			return field_invalid(parser, "%s and %s would both answer at 127.0.0.1%s", other, text, port);
		json_object_set(by_port, port, entry);
	}
	if (json_object_size(by_port) > FORWARD_LIMIT)
		return field_invalid(parser, "is over the limit of %d addresses", FORWARD_LIMIT);
	return TAKE(list);
}

json_t *network_read(struct policy_parser *parser, _unused_ const struct field *field, json_t *value)
{
	static const struct field members[] = {{"forward", read_forward, .element = read_address}, {0}};
	static const char *const choices[] = {"none", "host", NULL};

	if (json_is_object(value))
		return field_object(parser, &(struct field){.members = members}, value);
	if (!json_is_string(value))
		return field_invalid(parser, "must be \"none\", \"host\" or {\"forward\": [\"HOST:PORT\"]}");
	return field_choice(parser, &(struct field){.choices = choices}, value);
}

bool policy_shares_network(const json_t *policy)
{
	return text_equal(json_get_string(policy, "network"), "host");
}

const json_t *policy_forwards(const json_t *policy)
{
	return json_object_get(json_object_get(policy, "network"), "forward");
}
