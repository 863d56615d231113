#include "base/pending.h"

atomic_uint transport_pending;
