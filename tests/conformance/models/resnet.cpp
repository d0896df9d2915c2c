// A ResNet with a stem, a basic block, a strided one and a bottleneck.
#include "tests/conformance/models/network.h"

namespace tenon::conformance {
namespace {

int64_t channels_of(Network& network, tn_tensor_id x) {
  return network.graph().type(x).shape[1];
}

// A convolution that keeps the size but for its stride, then a batch norm.
tn_tensor_id convolve(Network& network, tn_tensor_id x, int64_t channels, int64_t kernel,
                      int64_t stride) {
  const int64_t inputs = channels_of(network, x);
  const Dims pads = {kernel / 2, kernel / 2};
  const tn_tensor_id weight =
      network.weights({channels, inputs, kernel, kernel}, inputs * kernel * kernel);
  x = network.node("convolution", {x, weight},
                   {{"strides", {stride, stride}}, {"pads_begin", pads}, {"pads_end", pads}});
  return network.node("batch_norm", {x, network.offset(channels), network.gain(channels),
                                     network.gain(channels), network.offset(channels)});
}

tn_tensor_id relu(Network& network, tn_tensor_id x) {
  return network.node("relu", {x});
}

tn_tensor_id join(Network& network, tn_tensor_id x, tn_tensor_id branch, int64_t stride) {
  const int64_t channels = channels_of(network, branch);
  if (stride != 1 || channels != channels_of(network, x)) {
    x = convolve(network, x, channels, 1, stride);
  }
  return relu(network, network.node("add", {x, branch}));
}

tn_tensor_id basic_block(Network& network, tn_tensor_id x, int64_t channels, int64_t stride) {
  const tn_tensor_id inner = relu(network, convolve(network, x, channels, 3, stride));
  return join(network, x, convolve(network, inner, channels, 3, 1), stride);
}

tn_tensor_id bottleneck(Network& network, tn_tensor_id x, int64_t channels) {
  tn_tensor_id inner = relu(network, convolve(network, x, channels / 4, 1, 1));
  inner = relu(network, convolve(network, inner, channels / 4, 3, 2));
  return join(network, x, convolve(network, inner, channels, 1, 1), 2);
}

}  // namespace

void build_resnet(Network& network) {
  constexpr int64_t classes = 37;
  const Dims image = {2, 3, 45, 40};
  tn_tensor_id x = network.graph().input("image", dense(network.dtype(), image));
  network.add_step({.inputs = {network.uniform(network.dtype(), image, -2, 2)}});
  network.add_step({.inputs = {network.uniform(network.dtype(), image, -2, 2)}});

  network.enter("stem");
  x = network.node(
      "max_pool", {relu(network, convolve(network, x, 16, 7, 2))},
      {{"kernel", {3, 3}}, {"strides", {2, 2}}, {"pads_begin", {1, 1}}, {"pads_end", {1, 1}}});
  network.enter("stage1");
  x = basic_block(network, x, 16, 1);
  network.enter("stage2");
  x = basic_block(network, x, 24, 2);
  network.enter("stage3");
  x = bottleneck(network, x, 64);
  network.enter("head");
  network.linear(network.node("reduce_mean", {x}, {{"axes", {2, 3}}}), classes, true);
}

}  // namespace tenon::conformance
