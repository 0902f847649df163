/*
 * Messages between isoview's own processes, on SOCK_SEQPACKET sockets. A message is one JSON object of any size: it
 * is a memfd passed with SCM_RIGHTS, so neither side blocks on a partial one. Failures are negative errnos.
 */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "base/message-fd.h"

int message_pair(int ret_fds[2]);
int message_send(int socket_fd, const json_t *message);
/* Sends {"error": ...}. */
int message_send_error(int socket_fd, const struct error *err);
/* -ECONNRESET when the peer has gone. */
int message_receive(int socket_fd, json_t **ret_message);
/* -1, with `err` filled, if the message is an error. */
int message_check(const json_t *message, struct error *err);

/* Writes a message to a sealed memfd, and reads one back. */
int message_to_file(const json_t *message);
int message_from_file(int fd, json_t **ret_message);
