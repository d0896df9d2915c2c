// Short ways to try a device through the public API.
#pragma once

#include <string>
#include <tenon/tenon.hpp>
#include <vector>

namespace tenon::testing {

template <typename Element>
Memory upload(const Device& device, const Stream& stream, const std::vector<Element>& values) {
  Memory memory(device, values.size() * sizeof(Element));
  stream.write(memory, values);
  return memory;
}

template <typename Element>
std::vector<Element> evaluate(const Device& device, const OperatorDescription& node,
                              const std::vector<std::vector<Element>>& inputs) {
  const Stream stream(device);
  const Operator op(device, node);
  std::vector<Memory> memories;
  for (const std::vector<Element>& input : inputs) {
    memories.push_back(upload(device, stream, input));
  }
  const Memory result(device, dense_size(op.output_type(0)));
  op.launch(stream, {memories.begin(), memories.end()}, {result});
  return stream.read<Element>(result);
}

// The sum of {1} and {2}, which shows that a device still works.
inline float one_plus_two(const Device& device) {
  return evaluate<float>(device, {"add", {dense(TN_F32, {1}), dense(TN_F32, {1})}}, {{1}, {2}})[0];
}

// Why the runtime found no device of this driver, or "".
inline std::string reason_for_skipping(const std::string& driver) {
  const Runtime runtime = Runtime::create();
  for (uint64_t index = 0; index < runtime.count("driver"); ++index) {
    if (runtime.query("driver.name", index).text() == driver) {
      return runtime.query("driver.skipped", index).text();
    }
  }
  return "it has no manifest";
}

}  // namespace tenon::testing
