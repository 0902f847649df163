#include "channel/relay.h"

#include <pthread.h>
#include <sys/eventfd.h>

#include "channel/jobs.h"
#include "channel/suspension.h"

#define TICK (5 * MILLISECOND)
/* Slow calls come in crowds, and a quick request may be queued behind all of them. */
#define CROWDED_TICK MILLISECOND
#define LONG_PATIENCE (50 * MILLISECOND)
/* The timer stops when the loop has been idle for this long. */
#define REST_AFTER (20 * MILLISECOND)
#define SPARE_LIFE SECOND
#define THREAD_STACK ((size_t)2 << 20)
#define PATIENCE_BITS 2

struct runner {
	pthread_cond_t woken;
	bool has_turn;
	uint64_t call; /* what it stored in relay.call */
	struct task *task;
	struct suspension *suspension;
	struct runner *next; /* among the spare or the returned */
};

static struct {
	struct view *view;
	void (*pass)(void *data);
	void *data;
	int event_fd;

	_Atomic uint64_t stretch; /* changes whenever a task begins or is resumed */
	_Atomic uint64_t call;    /* in a host call: the stretch and the patience. Whoever clears it has the turn. */
	atomic_bool wanted;       /* `returned` is not empty */
	atomic_bool idle, resting;

	pthread_mutex_t lock; /* over the rest, and each runner's has_turn and next */
	pthread_cond_t timer_woken;
	struct runner *holder, *spare, *returned;
	unsigned suspended;
	bool starting; /* a thread has been started, and is not yet among the spare */
} relay = {.lock = PTHREAD_MUTEX_INITIALIZER, .timer_woken = PTHREAD_COND_INITIALIZER, .event_fd = -1};

static _Thread_local struct runner self = {.woken = PTHREAD_COND_INITIALIZER};

static void new_stretch(void)
{
	atomic_store_explicit(&relay.stretch, atomic_load_explicit(&relay.stretch, memory_order_relaxed) + 1,
			      memory_order_relaxed);
}

static void give_turn(struct runner **list)
{
	relay.holder = *list;
	*list = relay.holder->next;
	relay.holder->has_turn = true;
	pthread_cond_signal(&relay.holder->woken);
}

/* With the lock held. Returns false if the thread is not needed any more. */
static bool wait_as_spare(bool may_end)
{
	struct timespec until = clock_timespec(clock_now() + SPARE_LIFE);
	struct runner **link = &relay.spare;

	self.has_turn = false;
	self.next = relay.spare;
	relay.spare = &self;
	while (!self.has_turn) {
		if (!may_end)
			pthread_cond_wait(&self.woken, &relay.lock);
		else if (pthread_cond_clockwait(&self.woken, &relay.lock, CLOCK_MONOTONIC, &until) != 0)
			break;
	}
	if (self.has_turn)
		return true;
	while (*link != &self)
		link = &(*link)->next;
	*link = self.next;
	return false;
}

static void run_passes(bool may_end)
{
	for (bool needed = true; needed;) {
		eventfd_t count;

		relay.pass(relay.data);
		if (!relay.wanted)
			continue;
		pthread_mutex_lock(&relay.lock);
		give_turn(&relay.returned);
		relay.wanted = relay.returned != NULL;
		if (!relay.returned)
			eventfd_read(relay.event_fd, &count);
		needed = wait_as_spare(may_end);
		pthread_mutex_unlock(&relay.lock);
	}
}

static void *run_spare(_unused_ void *data)
{
	bool needed;

	self.task = &task_self;
	pthread_mutex_lock(&relay.lock);
	relay.starting = false;
	pthread_cond_signal(&relay.timer_woken);
	needed = wait_as_spare(true);
	pthread_mutex_unlock(&relay.lock);
	if (needed)
		run_passes(true);
	free(task_self.uses);
	return NULL;
}

/* Without a thread to spare, the view waits for the call. */
static void take_turn(uint64_t call)
{
	if (relay.suspended == TASK_LIMIT)
		return;
	if (!relay.spare) {
		relay.starting = relay.starting || thread_start_with_stack(run_spare, NULL, THREAD_STACK);
		return;
	}
	if (!atomic_compare_exchange_strong(&relay.call, &call, 0))
		return;
	relay.suspended++;
	relay.holder->has_turn = false;
	relay.holder->suspension = suspension_begin(relay.view, relay.holder->task);
	new_stretch();
	give_turn(&relay.spare);
}

/* A thread in a host call can keep a killed worker from being reaped, so then the keeper has to look for itself. */
static void tell_keeper(bool calls_possible)
{
	relay.view->shared->host_calls_possible = calls_possible;
	if (calls_possible)
		eventfd_write(relay.view->shared->keeper_wake_fd, 1);
}

static void rest(void)
{
	relay.resting = true;
	if (!relay.idle) {
		relay.resting = false;
		return;
	}
	if (!relay.suspended)
		tell_keeper(false);
	while (relay.resting)
		pthread_cond_wait(&relay.timer_woken, &relay.lock);
}

static void *run_timer(_unused_ void *data)
{
	uint64_t stretch = 0;
	int64_t since = clock_now();

	pthread_mutex_lock(&relay.lock);
	for (;;) {
		int64_t now = clock_now(), tick = relay.suspended ? CROWDED_TICK : TICK;
		struct timespec until = clock_timespec(now + tick);
		uint64_t call = relay.call;

		if (stretch != relay.stretch) {
			stretch = relay.stretch;
			since = now;
		} else if (call >> PATIENCE_BITS == stretch && call) {
			if (now - since >= (call % (1 << PATIENCE_BITS) == PATIENCE_LONG ? LONG_PATIENCE : tick))
				take_turn(call);
		} else if (now - since >= REST_AFTER) {
			rest();
		}
		if (stretch != relay.stretch)
			until = clock_timespec(clock_now() + (relay.suspended ? CROWDED_TICK : TICK));
		pthread_cond_clockwait(&relay.timer_woken, &relay.lock, CLOCK_MONOTONIC, &until);
	}
	return NULL;
}

void relay_run(struct view *view, void (*pass)(void *data), void *data)
{
	relay.view = view;
	relay.pass = pass;
	relay.data = data;
	relay.event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	relay.holder = &self;
	self.task = &task_self;
	self.has_turn = true;
	tell_keeper(true);
	if (relay.event_fd >= 0 && thread_start(run_timer, NULL))
		run_passes(false);
}

int relay_fd(void)
{
	return relay.event_fd;
}

void relay_idle(void)
{
	relay.idle = true;
}

void relay_busy(void)
{
	relay.idle = false;
	if (!relay.resting)
		return;
	pthread_mutex_lock(&relay.lock);
	relay.resting = false;
	tell_keeper(true);
	pthread_cond_signal(&relay.timer_woken);
	pthread_mutex_unlock(&relay.lock);
}

void relay_begin_task(enum task_kind kind)
{
	task_self = (struct task){kind, PATIENCE_SHORT, .active = true, .uses = task_self.uses,
				  .use_capacity = task_self.use_capacity};
	new_stretch();
}

bool relay_end_task(struct view *view)
{
	task_self.active = false;
	task_self.patience = PATIENCE_ENDLESS;
	if (task_self.waits)
		suspension_settle(view);
	task_self.stale = 0;
	task_self.changing = NULL;
	/* One that has walked all nodes. */
	if (task_self.use_capacity > 4096) {
		free(TAKE(task_self.uses));
		task_self.use_capacity = 0;
	}
	return task_self.waits;
}

void relay_enter_host(void)
{
	if (task_self.patience == PATIENCE_ENDLESS)
		return;
	self.call = atomic_load_explicit(&relay.stretch, memory_order_relaxed) << PATIENCE_BITS | task_self.patience;
	atomic_store_explicit(&relay.call, self.call, memory_order_release);
}

void relay_leave_host(void)
{
	struct runner **link = &relay.returned;
	uint64_t call = self.call;
	int saved = errno;

	self.call = 0;
	if (!call || atomic_compare_exchange_strong(&relay.call, &call, 0))
		return;
	pthread_mutex_lock(&relay.lock);
	while (*link)
		link = &(*link)->next;
	self.next = NULL;
	*link = &self;
	relay.wanted = true;
	eventfd_write(relay.event_fd, 1);
	while (!self.has_turn)
		pthread_cond_wait(&self.woken, &relay.lock);
	relay.suspended--;
	pthread_mutex_unlock(&relay.lock);
	new_stretch();
	suspension_end(relay.view, TAKE(self.suspension));
	errno = saved;
}
