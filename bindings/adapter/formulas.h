// Small formulas that the rules of several frameworks share.
#pragma once

#include "bindings/adapter/term.h"

namespace tenon::adapter {

Term zero_unless(const Term& condition, const Term& value);
Term clamped(const Term& x, double low, double high);
// log(1 + exp(x)), which never overflows.
Term soft_ramp(const Term& x);
// The weight may be absent.
Term times(const Term& x, const Term& weight);
Term inverse_deviation(const Term& variance, double epsilon);
// Every axis of x [N, C, ...] but that of the channels.
Dims around_channels(const Term& x);

}  // namespace tenon::adapter
