// What programs do with Tenon, written to outlast a shortage of memory. A scenario repeats any call
// that reports one, with the same handles, and throws if a result is wrong.
#pragma once

#include <filesystem>
#include <tenon/tenon.hpp>

#include "tests/unit/robustness/heap.h"

namespace tenon::testing {

// How many calls have reported a shortage.
inline int64_t refusals = 0;

// Any other failure, or a second one, is the caller's.
template <typename Call>
auto insist(const Call& call) {
  try {
    return call();
  } catch (const std::bad_alloc&) {
    ++refusals;  // in the C++ binding, or in the test
  } catch (const Error& error) {
    if (error.status() != TN_ERROR_OUT_OF_MEMORY) {
      throw;
    }
    ++refusals;
  }
  heap::end_shortage();
  return call();
}

// A runtime, and cpu with two threads or, if oneTBB could not start, with one.
Device open_cpu();

// The same, and a first operator.
void start_up();

// Every kind of memory, and transfers and launches on two streams with events between them.
void use_streams(const Device& device);

// A graph with a symbol, constants and state, built, compiled and launched at two sizes.
void use_graph(const Runtime& runtime, const Device& device);

// Gives the logits after two feeds.
std::vector<float> use_language_model(const Runtime& runtime, const Device& device,
                                      const std::filesystem::path& folder);

std::string tiny_onnx_model();
void use_onnx_session(const Runtime& runtime, const Device& device, const std::string& model);

}  // namespace tenon::testing
