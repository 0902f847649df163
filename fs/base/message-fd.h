/* Passes one descriptor over a socket. It needs only libc, so isoview-init has it too. Failures are negative errnos. */
#pragma once

int message_send_fd(int socket_fd, int fd);
int message_receive_fd(int socket_fd);
