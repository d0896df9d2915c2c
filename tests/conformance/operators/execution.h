// Runs trials on the device under test.
#pragma once

#include <vector>

#include "tests/conformance/case.h"
#include "tests/conformance/operators/trial.h"

namespace tenon::conformance {

// Runs each trial twice, on poisoned and guarded memory, and holds it to the oracle. The trials
// share a stream and their operators all stay alive, so one may meet what another left behind.
void run_trials(Context& context, const std::vector<Trial>& trials);

// Repeats a trial along its first dimension until an operand has more than 2^31 elements.
void run_large_trial(Context& context, const Trial& tile);

}  // namespace tenon::conformance
