/* A few threads for work that may wait on a disk or a database. They start when needed and end when idle. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct job {
	void (*run)(struct job *job);    /* on another thread; it may touch only the job */
	void (*finish)(struct job *job); /* on the thread that calls jobs_collect(); it frees the job */
	struct job *next;
};

struct jobs;

/* NULL if eventfd() fails. */
struct jobs *jobs_new(void);
/* Waits for every job, and finishes it. */
void jobs_free(struct jobs *jobs);

void jobs_submit(struct jobs *jobs, struct job *job);
/* Readable when there is something to collect. */
int jobs_fd(const struct jobs *jobs);
void jobs_collect(struct jobs *jobs);

/* Starts a detached thread with a small stack and no signals. */
bool thread_start(void *(*function)(void *), void *data);
bool thread_start_with_stack(void *(*function)(void *), void *data, size_t stack_size);
