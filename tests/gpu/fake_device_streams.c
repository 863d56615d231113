/* A queue for each stream. A thread that waits for work runs it, and the stream's own thread runs
 * what is overdue. Nothing here allocates, since tests make the library's allocations fail. */
#include <pthread.h>
#include <signal.h>
#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "fake_device.h"

enum { MOST_STREAMS = 32, MOST_EVENTS = 4096, QUEUE_LENGTH = 1024, ARGUMENT_BYTES = 1024 };
/* Far longer than a put or a barrier takes, and shorter than a host collective's patience. */
enum { DELAY_NS = 400000, NS_PER_S = 1000000000 };

typedef struct {
  void (*run)(const void *argument);
  uint64_t due_ns;
  alignas(max_align_t) char argument[ARGUMENT_BYTES];
} work_t;

typedef struct {
  const void *name;
  uint64_t submitted, finished;
  bool is_running;
  pthread_cond_t has_work;
  work_t queue[QUEUE_LENGTH];
} stream_t;

typedef struct {
  bool is_taken;
  stream_t *stream;
  uint64_t submitted;
} event_t;

typedef struct {
  void *dest;
  const void *source; /* NULL for a fill */
  size_t size;
  int byte;
} copy_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_finished = PTHREAD_COND_INITIALIZER;
static stream_t streams[MOST_STREAMS];
static int stream_count;
static event_t events[MOST_EVENTS];
static bool are_idle;
static const void *const VACANT = streams; /* the name of a destroyed stream */

static uint64_t now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

static work_t *oldest(stream_t *stream) { return &stream->queue[stream->finished % QUEUE_LENGTH]; }

static void run_until(stream_t *stream, uint64_t count) {
  while (stream->finished < count) {
    if (stream->is_running) {
      pthread_cond_wait(&has_finished, &lock);
      continue;
    }
    const work_t *work = oldest(stream);
    stream->is_running = true;
    pthread_mutex_unlock(&lock);
    work->run(work->argument);
    pthread_mutex_lock(&lock);
    stream->is_running = false;
    stream->finished++;
    pthread_cond_broadcast(&has_finished);
  }
}

static void *run_overdue_work(void *own) {
  stream_t *stream = own;
  for (pthread_mutex_lock(&lock);;) {
    uint64_t due_ns = oldest(stream)->due_ns;
    struct timespec due = {(time_t)(due_ns / NS_PER_S), (long)(due_ns % NS_PER_S)};
    if (are_idle || stream->finished == stream->submitted)
      pthread_cond_wait(&stream->has_work, &lock);
    else if (now_ns() < due_ns)
      pthread_cond_clockwait(&stream->has_work, &lock, CLOCK_MONOTONIC, &due);
    else
      run_until(stream, stream->finished + 1);
  }
  return NULL;
}

static stream_t *stream_named(const void *name) {
  for (int i = 0; i < stream_count; i++)
    if (streams[i].name == name) return &streams[i];
  for (int i = 0; i < stream_count; i++) {
    if (streams[i].name != VACANT) continue;
    streams[i].name = name;
    return &streams[i];
  }
  if (stream_count == MOST_STREAMS) abort();
  stream_t *stream = &streams[stream_count++];
  stream->name = name;
  pthread_cond_init(&stream->has_work, NULL);

  pthread_t thread;
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  if (pthread_create(&thread, NULL, run_overdue_work, stream)) abort();
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  pthread_detach(thread);
  return stream;
}

/* As with CUDA, the caller waits while the queue is full. */
void fake_stream_call(const void *stream, void (*run)(const void *), const void *argument,
                      size_t size) {
  if (size > ARGUMENT_BYTES) abort();
  pthread_mutex_lock(&lock);
  stream_t *own = stream_named(stream);
  while (own->submitted - own->finished == QUEUE_LENGTH) run_until(own, own->finished + 1);
  if (own->finished == own->submitted) pthread_cond_signal(&own->has_work);
  work_t *work = &own->queue[own->submitted++ % QUEUE_LENGTH];
  work->run = run;
  work->due_ns = now_ns() + DELAY_NS;
  memcpy(work->argument, argument, size);
  pthread_mutex_unlock(&lock);
}

static void run_copy(const void *argument) {
  const copy_t *copy = argument;
  if (copy->source)
    fake_memory_copy(copy->dest, copy->source, copy->size);
  else
    fake_memory_fill(copy->dest, copy->byte, copy->size);
}

void fake_stream_copy(const void *stream, void *dest, const void *source, size_t size) {
  fake_stream_call(stream, run_copy, &(copy_t){dest, source, size}, sizeof(copy_t));
}

void fake_stream_fill(const void *stream, void *dest, int byte, size_t size) {
  fake_stream_call(stream, run_copy, &(copy_t){dest, NULL, size, byte}, sizeof(copy_t));
}

void fake_stream_wait(const void *stream) {
  pthread_mutex_lock(&lock);
  for (int i = 0; i < stream_count; i++)
    if (streams[i].name == stream) run_until(&streams[i], streams[i].submitted);
  pthread_mutex_unlock(&lock);
}

void fake_stream_destroy(const void *stream) {
  fake_stream_wait(stream);
  pthread_mutex_lock(&lock);
  for (int i = 0; i < stream_count; i++)
    if (streams[i].name == stream) streams[i].name = VACANT;
  pthread_mutex_unlock(&lock);
}

void fake_stream_wait_for_all(void) {
  pthread_mutex_lock(&lock);
  for (int i = 0; i < stream_count; i++) run_until(&streams[i], streams[i].submitted);
  pthread_mutex_unlock(&lock);
}

void fake_stream_set_idle(bool is_idle) {
  pthread_mutex_lock(&lock);
  are_idle = is_idle;
  for (int i = 0; i < stream_count; i++) pthread_cond_signal(&streams[i].has_work);
  pthread_mutex_unlock(&lock);
}

/* A poll never sees the end at once, but moves the stream on by a copy, which cannot block. */
static bool poll_for(stream_t *stream, uint64_t count) {
  if (stream->finished >= count) return true;
  if (!stream->is_running && oldest(stream)->run == run_copy)
    run_until(stream, stream->finished + 1);
  return false;
}

bool fake_stream_is_done(const void *stream) {
  pthread_mutex_lock(&lock);
  stream_t *own = stream_named(stream);
  bool is_done = poll_for(own, own->submitted);
  pthread_mutex_unlock(&lock);
  return is_done;
}

void *fake_event_create(void) {
  event_t *event = events;
  pthread_mutex_lock(&lock);
  while (event->is_taken)
    if (++event == events + MOST_EVENTS) abort();
  *event = (event_t){.is_taken = true};
  pthread_mutex_unlock(&lock);
  return event;
}

void fake_event_destroy(void *event) {
  pthread_mutex_lock(&lock);
  ((event_t *)event)->is_taken = false;
  pthread_mutex_unlock(&lock);
}

void fake_event_record(void *event, const void *stream) {
  pthread_mutex_lock(&lock);
  stream_t *own = stream_named(stream);
  *(event_t *)event = (event_t){true, own, own->submitted};
  pthread_mutex_unlock(&lock);
}

bool fake_event_is_reached(void *event) {
  const event_t *own = event;
  pthread_mutex_lock(&lock);
  bool is_reached = !own->stream || poll_for(own->stream, own->submitted);
  pthread_mutex_unlock(&lock);
  return is_reached;
}

void fake_event_wait(const void *event) {
  const event_t *own = event;
  pthread_mutex_lock(&lock);
  if (own->stream) run_until(own->stream, own->submitted);
  pthread_mutex_unlock(&lock);
}

/* It waits for what has been recorded so far, so it takes a copy. */
void fake_stream_wait_for_event(const void *stream, const void *event) {
  fake_stream_call(stream, fake_event_wait, event, sizeof(event_t));
}
