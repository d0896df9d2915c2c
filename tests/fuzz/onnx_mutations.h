#pragma once

#include "tests/fuzz/target.h"

namespace tenon::fuzz {

// Changes a number, a name or a message of an ONNX model, or joins a seed to its end.
void mutate_onnx(std::string& input, const Seeds& seeds, Random& random);

}  // namespace tenon::fuzz
