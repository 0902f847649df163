#include "channel/jobs.h"

#include <pthread.h>
#include <sys/eventfd.h>

#include "base/alloc.h"
#include "base/clock.h"

#define THREAD_LIMIT 4
#define THREAD_STACK ((size_t)512 << 10)

struct jobs {
	pthread_mutex_t lock; /* over all the rest */
	pthread_cond_t changed;
	struct job *waiting, **waiting_end, *done;
	unsigned threads, unfinished;
	bool ending;
	int event_fd;
};

bool thread_start_with_stack(void *(*function)(void *), void *data, size_t stack_size)
{
	pthread_attr_t attributes;
	pthread_t thread;
	int r;

	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, stack_size);
	r = pthread_create(&thread, &attributes, function, data);
	pthread_attr_destroy(&attributes);
	return r == 0;
}

bool thread_start(void *(*function)(void *), void *data)
{
	return thread_start_with_stack(function, data, THREAD_STACK);
}

struct jobs *jobs_new(void)
{
	int event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	struct jobs *jobs = event_fd < 0 ? NULL : xcalloc(1, sizeof(*jobs));

	if (jobs)
		*jobs = (struct jobs){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
				      .waiting_end = &jobs->waiting, .event_fd = event_fd};
	return jobs;
}

/* Called, and returns, with the lock held. */
static void run_waiting(struct jobs *jobs)
{
	for (struct job *job; (job = jobs->waiting);) {
		jobs->waiting = job->next;
		if (!jobs->waiting)
			jobs->waiting_end = &jobs->waiting;
		pthread_mutex_unlock(&jobs->lock);
		job->run(job);
		pthread_mutex_lock(&jobs->lock);
		job->next = jobs->done;
		jobs->done = job;
		jobs->unfinished--;
		eventfd_write(jobs->event_fd, 1);
	}
}

static void *work(void *data)
{
	struct jobs *jobs = data;
	bool idle;

	pthread_mutex_lock(&jobs->lock);
	do {
		struct timespec until;

		run_waiting(jobs);
		until = clock_timespec(clock_wall() + SECOND);
		/* It exits only after a timeout, not when another thread took the job that woke it. */
		idle = jobs->ending || pthread_cond_timedwait(&jobs->changed, &jobs->lock, &until) != 0;
	} while (jobs->waiting || !idle);
	jobs->threads--;
	if (jobs->ending)
		pthread_cond_broadcast(&jobs->changed);
	pthread_mutex_unlock(&jobs->lock);
	return NULL;
}

void jobs_submit(struct jobs *jobs, struct job *job)
{
	pthread_mutex_lock(&jobs->lock);
	job->next = NULL;
	*jobs->waiting_end = job;
	jobs->waiting_end = &job->next;
	if (++jobs->unfinished > jobs->threads && jobs->threads < THREAD_LIMIT && thread_start(work, jobs))
		jobs->threads++;
	/* If no thread can be started, the caller runs the job. */
	if (!jobs->threads)
		run_waiting(jobs);
	pthread_cond_signal(&jobs->changed);
	pthread_mutex_unlock(&jobs->lock);
}

int jobs_fd(const struct jobs *jobs)
{
	return jobs->event_fd;
}

void jobs_collect(struct jobs *jobs)
{
	struct job *done;
	eventfd_t count;

	eventfd_read(jobs->event_fd, &count);
	pthread_mutex_lock(&jobs->lock);
	done = TAKE(jobs->done);
	pthread_mutex_unlock(&jobs->lock);
	for (struct job *next; done; done = next) {
		next = done->next;
		done->finish(done);
	}
}

void jobs_free(struct jobs *jobs)
{
	pthread_mutex_lock(&jobs->lock);
	jobs->ending = true;
	pthread_cond_broadcast(&jobs->changed);
	while (jobs->threads)
		pthread_cond_wait(&jobs->changed, &jobs->lock);
	pthread_mutex_unlock(&jobs->lock);
	jobs_collect(jobs);
	close(jobs->event_fd);
	free(jobs);
}
