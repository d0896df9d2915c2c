// Tensors past 2^31 elements. They repeat a tile, so the oracle and the host hold only that.
#include <fmt/format.h>

#include <algorithm>

#include "tests/conformance/operators/execution.h"
#include "tests/conformance/operators/tolerance.h"

namespace tenon::conformance {
namespace {

constexpr int64_t index_limit = int64_t{1} << 31;

Memory allocate_or_decline(const Device& device, uint64_t size) {
  try {
    return {device, size};
  } catch (const Error& error) {
    if (error.status() == TN_ERROR_OUT_OF_MEMORY) {
      throw Unsupported(error.what());
    }
    throw;
  }
}

int64_t tiles_needed(const Trial& tile, const Tensor& result) {
  int64_t greatest = count_of_shape(result.shape());
  for (const TrialInput& input : tile.inputs) {
    greatest = std::max(greatest, input.repeated ? count_of_shape(input.shape) : 0);
  }
  return (index_limit / greatest) + 2;
}

}  // namespace

void run_large_trial(Context& context, const Trial& tile) {
  Session& session = context.session;
  const Device& device = session.device();
  const Tensors inputs = make_inputs(tile, context.random);
  const std::vector<Expectation> expected = expect(session, tile, inputs);
  const int64_t tiles = tiles_needed(tile, expected.front().values);

  Trial whole = plain(tile);
  for (TrialInput& input : whole.inputs) {
    if (input.repeated) {
      input.shape.at(0) *= tiles;
    }
  }
  std::vector<tn_tensor_type> types;
  const Operator compiled =
      compile_or_decline(build_graph(session.runtime(), whole, {}, types), device);

  const Stream stream(device);
  std::vector<Memory> sources;
  for (size_t index = 0; index < inputs.size(); ++index) {
    const Bytes& bytes = inputs[index].bytes();
    const auto copies = static_cast<uint64_t>(tile.inputs[index].repeated ? tiles : 1);
    sources.push_back(allocate_or_decline(device, copies * bytes.size()));
    for (uint64_t copy = 0; copy < copies; ++copy) {
      stream.write(sources.back(), bytes, copy * bytes.size());
      stream.synchronize();  // or the staged copies would pile up on the host
    }
  }
  const Memory target = allocate_or_decline(device, dense_size(types.front()));
  const Memory workspace = allocate_or_decline(device, compiled.workspace_size());
  stream.fill(target, 0, 0xFF, target.size());
  compiled.launch(stream, {sources.begin(), sources.end()}, {target}, {}, workspace);

  Tensor found(types.front().dtype, expected.front().values.shape());
  const uint64_t size = found.bytes().size();
  Bytes accepted;
  for (int64_t index = 0; index < tiles; ++index) {
    stream.read(target, static_cast<uint64_t>(index) * size, found.bytes().data(), size);
    if (found.bytes() == accepted) {
      continue;
    }
    if (const std::optional<Mismatch> mismatch = compare(found, expected.front())) {
      throw Failure(fmt::format("{}: in tile {} of {}, {}", describe(whole), index, tiles,
                                mismatch->message));
    }
    accepted = found.bytes();
  }
}

}  // namespace tenon::conformance
