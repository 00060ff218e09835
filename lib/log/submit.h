#pragma once

#include "log/call.h"

/* The slow path, which can take any log call in any state of the process. */
void xl_submit(const struct xl_call *call);
