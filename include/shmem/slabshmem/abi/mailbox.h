/* The mailbox through which kernels ask the host for what they cannot reach. CPU threads make the
 * same requests by a call. */
#ifndef SHMEMI_ABI_MAILBOX_H
#define SHMEMI_ABI_MAILBOX_H

#include "../arch/words.h"
#include "members.h"

enum { SHMEMI_MAILBOX_REQUESTS = 512, SHMEMI_REQUEST_BYTES = 2048, SHMEMI_ROUTINE_BYTES = 64 };

typedef enum {
  SHMEMI_ASK_PUT, /* from the payload */
  SHMEMI_ASK_GET, /* into the payload */
  SHMEMI_ASK_FETCH,
  SHMEMI_ASK_POST, /* an atomic whose result is not wanted */
  SHMEMI_ASK_QUIET,
  SHMEMI_ASK_CHECK,    /* of an access that the kernel makes itself */
  SHMEMI_ASK_EXIT,     /* of the job, with the status in place of the PE */
  SHMEMI_ASK_FAULT,    /* the payload is a message */
  SHMEMI_ASK_PUT_WORD, /* the atomic's value is the data */
  SHMEMI_ASK_GET_WORD,
  /* The atomic's value is the address of the kernel's buffer, in a heap, which the host reads. */
  SHMEMI_ASK_PUT_DIRECT,
  SHMEMI_ASK_LOCATE,     /* gives the address's shmemi_symmetric_name, or 0 if it has none */
  SHMEMI_ASK_COLLECTIVE, /* the payload is a shmemi_handed_call_t; gives its handoff's number */
  SHMEMI_ASK_SWAP        /* with this PE's bytes at the address in the atomic's value */
} shmemi_ask_t;

SHMEMI_ABI_SIZE(shmemi_atomic_t, 24);
SHMEMI_ABI_OFFSET(shmemi_atomic_t, value, 0);
SHMEMI_ABI_OFFSET(shmemi_atomic_t, expected, 8);
SHMEMI_ABI_OFFSET(shmemi_atomic_t, op, 16);
SHMEMI_ABI_OFFSET(shmemi_atomic_t, width, 20);

typedef struct {
  shmemi_ask_t kind;
  bool waits; /* the thread goes on only once it has the reply */
  int pe;
  char *address;
  uint64_t size;
  shmemi_atomic_t atomic; /* the reply comes back in its value */
} shmemi_request_t;

SHMEMI_ABI_SIZE(shmemi_request_t, 56);
SHMEMI_ABI_OFFSET(shmemi_request_t, kind, 0);
SHMEMI_ABI_OFFSET(shmemi_request_t, waits, 4);
SHMEMI_ABI_OFFSET(shmemi_request_t, pe, 8);
SHMEMI_ABI_OFFSET(shmemi_request_t, address, 16);
SHMEMI_ABI_OFFSET(shmemi_request_t, size, 24);
SHMEMI_ABI_OFFSET(shmemi_request_t, atomic, 32);

/* A mail's turn counts through these steps, once for each lap of the mailbox. */
enum { SHMEMI_TURN_VACANT, SHMEMI_TURN_SENT, SHMEMI_TURN_REPLIED, SHMEMI_TURNS };

/* A request does not name its routine. The host refuses a bad one by adding this to the turn of its
 * reply. The thread then writes the name into the mailbox, and the host ends the job. */
#define SHMEMI_TURN_REFUSED 0x80000000U

/* One place in the mailbox. The turn and the request share a cache line. */
typedef struct __attribute__((aligned(64))) {
  char payload[SHMEMI_REQUEST_BYTES];
  uint32_t turn; /* it wraps */
  shmemi_request_t request;
} shmemi_mail_t;

SHMEMI_ABI_SIZE(shmemi_mail_t, 2112);
SHMEMI_ABI_OFFSET(shmemi_mail_t, payload, 0);
SHMEMI_ABI_OFFSET(shmemi_mail_t, turn, 2048);
SHMEMI_ABI_OFFSET(shmemi_mail_t, request, 2056);

enum { SHMEMI_HANDOFFS = 4096, SHMEMI_BOUNCE_BYTES = 256 << 10 };

/* The host sets a handoff's step, but for the kernel's two replies. */
enum {
  SHMEMI_HANDOFF_VACANT,   /* also the reply to SHMEMI_HANDOFF_DONE */
  SHMEMI_HANDOFF_BUSY,     /* also the reply to a copy */
  SHMEMI_HANDOFF_COPY_OUT, /* from the kernel's memory into the mailbox's bounce buffer */
  SHMEMI_HANDOFF_COPY_IN,
  SHMEMI_HANDOFF_SUM, /* as a copy out, but of the running totals over some PEs' bytes */
  SHMEMI_HANDOFF_DONE /* plus the call's status */
};

/* Where a kernel waits for a collective that it has handed to the host. A copy has `count` blocks
 * of `size` bytes, which are back to back in the bounce buffer. */
typedef struct __attribute__((aligned(64))) {
  char *address;
  int64_t stride;
  uint32_t offset, size, count;
  uint32_t step;
  shmemi_members_t members; /* of a sum */
} shmemi_handoff_t;

SHMEMI_ABI_SIZE(shmemi_handoff_t, 64);
SHMEMI_ABI_OFFSET(shmemi_handoff_t, address, 0);
SHMEMI_ABI_OFFSET(shmemi_handoff_t, stride, 8);
SHMEMI_ABI_OFFSET(shmemi_handoff_t, offset, 16);
SHMEMI_ABI_OFFSET(shmemi_handoff_t, size, 20);
SHMEMI_ABI_OFFSET(shmemi_handoff_t, count, 24);
SHMEMI_ABI_OFFSET(shmemi_handoff_t, step, 28);
SHMEMI_ABI_OFFSET(shmemi_handoff_t, members, 32);

/* In pinned memory. */
typedef struct {
  shmemi_mail_t mails[SHMEMI_MAILBOX_REQUESTS];
  char refused_routine[SHMEMI_ROUTINE_BYTES];
  uint32_t is_named;
  shmemi_handoff_t handoffs[SHMEMI_HANDOFFS];
  char bounce[SHMEMI_BOUNCE_BYTES];
} shmemi_mailbox_t;

SHMEMI_ABI_SIZE(shmemi_mailbox_t, 1605760);
SHMEMI_ABI_OFFSET(shmemi_mailbox_t, refused_routine, 1081344);
SHMEMI_ABI_OFFSET(shmemi_mailbox_t, is_named, 1081408);
SHMEMI_ABI_OFFSET(shmemi_mailbox_t, handoffs, 1081472);
SHMEMI_ABI_OFFSET(shmemi_mailbox_t, bounce, 1343616);

#endif
