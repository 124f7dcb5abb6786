// Networks that a command trains on demand are kept in the cache, for the next command.
#pragma once

#include "harness/commands/invocation.h"

// Gives the call's context a store, unless it has no cache. Lack of memory is left in its arena.
void keep_networks(Invocation *call);
