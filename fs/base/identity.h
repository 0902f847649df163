/*
 * Telling one process from every other. A pid is reused, but not within the clock tick in which its last holder
 * started, so "PID:START_TIME" names one process for as long as the kernel runs. Failures are negative errnos, and only
 * -ESRCH means that the process is gone.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct identity {
	char text[40];
};

int identity_of(pid_t pid, struct identity *ret);
/* 0 for NULL. */
pid_t identity_pid(const char *identity);
/* A pidfd of the process. -ESRCH if it has exited, even as a zombie, or if `identity` is NULL. */
int identity_open(const char *identity);
/* 0 if it is alive. */
int identity_check(const char *identity);
/* The kernel's boot id. */
int identity_of_boot(struct identity *ret, struct error *err);

/* The pid of the parent. */
int identity_parent(pid_t pid);
/* Calls `visit` for each child as soon as it is found. */
int identity_each_child(pid_t parent, void (*visit)(pid_t pid, const char *identity, void *data), void *data);
