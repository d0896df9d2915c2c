// The subcommands that are part of the `tenon` program. Each prints to stdout and throws on
// failure.
#pragma once

#include <string>
#include <vector>

namespace tenon::cli {

void print_devices(bool as_json);

struct OperatorsRequest {
  std::string device;              // empty for the default
  std::vector<std::string> names;  // empty for all
  bool as_json = false;
};

void print_operators(const OperatorsRequest& request);

}  // namespace tenon::cli
