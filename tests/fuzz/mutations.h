// Changes that suit more than one target.
#pragma once

#include "tests/fuzz/target.h"

namespace tenon::fuzz {

// Any `choice` gives a value. An integer is small, or at the edge of a type: between the two lie
// only valid requests that take long.
int64_t edge_integer(uint64_t choice);
double edge_real(uint64_t choice);

void mutate_bytes(std::string& input, const Seeds& seeds, Random& random);

// For JSON, TOML and the like: it changes a number, a word or a line.
void mutate_text(std::string& input, const Seeds& seeds, Random& random);

}  // namespace tenon::fuzz
