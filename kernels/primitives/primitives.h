// The kernel primitives: all that a portable kernel may use. A target's header comes first.
// docs/kernel-primitives.md describes the dialect, and what that header must define.
#ifndef TENON_PRIMITIVES_PRIMITIVES_H
#define TENON_PRIMITIVES_PRIMITIVES_H

#include "kernels/primitives/compute.h"
#include "kernels/primitives/memory.h"
#include "kernels/primitives/numbers.h"
#include "kernels/primitives/steps.h"
#include "kernels/primitives/tiles.h"

#endif
