// The library's demands, and each rule of driver.h about nodes and launches, broken once.
#include <tenon/driver_subgraphs.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <tuple>

#include "tests/unit/sim/bare_device.h"

namespace tenon::sim_test {
namespace {

const tn_tensor_type vector_of_4{TN_F32, 1, {4}, {1}};

struct Node {
  const char* name;
  std::vector<tn_tensor_type> inputs;
  tn_tensor_type output;
  std::vector<tn_named_value> attributes;

  tn_driver_node get() const {
    const std::span declared(driver().operators, driver().operator_count);
    const auto found =
        std::ranges::find(declared, std::string_view(name), &tn_driver_operator::name);
    return {sizeof(tn_driver_node),
            name,
            "probe",
            inputs.data(),
            &output,
            attributes.data(),
            static_cast<uint32_t>(inputs.size()),
            1,
            static_cast<uint32_t>(attributes.size()),
            static_cast<uint32_t>(found - declared.begin())};
  }
};

struct Planned {
  tn_status status;
  tn_driver_plan* plan = nullptr;
  tn_driver_plan_info info{sizeof(info)};
};

Planned plan(BareDevice& device, const Node& node) {
  const tn_driver_node raw = node.get();
  Planned planned{};
  planned.status = driver().create_plan(device.get(), &raw, &planned.info, &planned.plan);
  if (planned.status == TN_OK) {
    device.adopt(planned.plan);
  }
  return planned;
}

tn_status launch(BareDevice& device, tn_driver_stream* stream, const Planned& planned,
                 const std::vector<tn_driver_binding>& inputs, tn_driver_binding output,
                 tn_driver_binding fault = {}) {
  REQUIRE_MESSAGE(planned.status == TN_OK, last_message());
  const tn_driver_binding workspace{device.buffer(planned.info.workspace_size + 1), 0};
  const tn_driver_launch call{
      sizeof(call), planned.plan, inputs.data(), &output, workspace, fault, 42};
  return driver().launch(device.get(), stream, &call);
}

// With room for any profile's tail padding.
template <typename Element>
tn_driver_binding upload(BareDevice& device, const std::vector<Element>& elements) {
  const uint64_t size = elements.size() * sizeof(Element);
  const tn_driver_binding binding{device.buffer(size + 32), 0};
  REQUIRE(driver().write(device.get(), nullptr, binding, elements.data(), size) == TN_OK);
  return binding;
}

Node relu(const tn_tensor_type& type) {
  return {"relu", {type}, type};
}

TEST_CASE("a node that is not canonical is a breach") {
  const std::vector<std::pair<tn_tensor_type, const char*>> cases{
      {{TN_F32, 1, {0}, {1}}, "is empty"},
      {{TN_F64, 1, {4}, {1}}, "a dtype that the device does not list"},
      {{TN_F32, 1, {4}, {-1}, TN_LAYOUT_STRIDED}, "negative stride"},
      {{TN_F32, 1, {4}, {2}, TN_LAYOUT_DENSE}, "layout tag"},
  };
  for (const auto& [type, words] : cases) {
    BareDevice device;
    CHECK(plan(device, relu(type)).status == TN_ERROR_DRIVER);
    CHECK(device.reports_breach(words));
  }
}

TEST_CASE("a malformed subgraph is a breach") {
  BareDevice device;
  const auto& compiler = *device.extension<tn_subgraphs_extension>(TN_EXTENSION_SUBGRAPHS);
  const std::span declared(compiler.operators, compiler.operator_count);
  const Node relu_of_4 = relu(vector_of_4);
  tn_driver_node node = relu_of_4.get();
  node.operator_index =
      std::ranges::find(declared, std::string_view("relu"), &tn_driver_operator::name) -
      declared.begin();

  // Two nodes, from tensor 0 through 1 to 2.
  const tn_subgraph_tensor outer{sizeof(outer), vector_of_4};
  tn_subgraph_tensor inner = outer;
  const std::array<const tn_subgraph_tensor*, 3> tensors{&outer, &inner, &outer};
  const std::array<uint32_t, 4> ids{0, 1, 2, 3};
  const tn_subgraph_node first{sizeof(first), &node, ids.data(), &ids[1]};
  tn_subgraph_node second{sizeof(second), &node, &ids[1], &ids[2]};
  std::array<const tn_subgraph_node*, 2> nodes{&first, &second};
  const tn_subgraph subgraph{
      sizeof(subgraph), "probe", tensors.data(), nodes.data(), ids.data(), &ids[2], 3, 2, 1, 1};
  const auto compile = [&] {
    Planned planned{};
    planned.status = compiler.compile(device.get(), &subgraph, &planned.info, &planned.plan);
    return planned;
  };

  const Planned sound = compile();
  REQUIRE(sound.status == TN_OK);
  device.adopt(sound.plan);
  std::string words;
  SUBCASE("nodes out of order") {
    std::swap(nodes[0], nodes[1]);
    words = "before it is written";
  }
  SUBCASE("an operand that is not its tensor") {
    inner.type.dtype = TN_I32;
    words = "not its tensor's";
  }
  SUBCASE("a constant that is written") {
    inner.constant_id = 1;
    words = "already has a value";
  }
  SUBCASE("a tensor past the end") {
    second.outputs = &ids[3];
    words = "does not have";
  }
  CHECK(compile().status == TN_ERROR_DRIVER);
  CHECK(device.reports_breach(words));
}

TEST_CASE("a launch that ignores the device's demands is a breach") {
  BareDevice device({text("profile", "ascend"), slow});
  const Planned planned = plan(device, relu(vector_of_4));
  const tn_driver_binding x = upload<float>(device, {-1, 2, -3, 4});

  SUBCASE("a misaligned operand") {
    launch(device, nullptr, planned, {x}, {device.buffer(128), 16});
    CHECK(device.reports_breach("not aligned to 32"));
  }
  SUBCASE("missing tail padding") {
    CHECK(launch(device, nullptr, planned, {x}, x) == TN_OK);
    CHECK(device.read<float>(x.buffer, 4) == std::vector<float>{0, 2, 0, 4});
    launch(device, nullptr, planned, {x}, {device.buffer(47), 0});
    CHECK(device.reports_breach("tail padding"));
  }
  SUBCASE("an output across an input") {
    tn_driver_buffer* buffer = device.buffer(256);
    launch(device, nullptr, plan(device, relu({TN_F32, 1, {16}, {1}})), {{buffer, 0}},
           {buffer, 32});
    CHECK(device.reports_breach("overlaps"));
  }
  SUBCASE("destroying a plan in flight") {
    REQUIRE(launch(device, device.stream(), planned, {x}, x) == TN_OK);
    driver().destroy_plan(device.get(), planned.plan);
    CHECK(device.reports_breach("a plan is destroyed while"));
  }
}

TEST_CASE("a bad index sets the fault word, or is a breach where the runtime must check") {
  const Node gather{"gather",
                    {vector_of_4, {TN_I32, 1, {1}, {1}}},
                    {TN_F32, 1, {1}, {1}},
                    {integer("axis", 0), integer("negative_indices", 0)}};
  for (const bool checks : {true, false}) {
    BareDevice device({text("profile", checks ? "generic" : "kunlun")});
    const Planned planned = plan(device, gather);
    CHECK(planned.info.checks_indices == (checks ? 1 : 0));
    const std::vector inputs{upload<float>(device, {1, 2, 3, 4}), upload<int32_t>(device, {4})};
    const tn_driver_binding result{device.buffer(4), 0};
    const tn_status status = launch(device, nullptr, planned, inputs, result);
    if (!checks) {
      CHECK(device.reports_breach("a bad index reached probe"));
      continue;
    }
    CHECK(status == TN_ERROR_OUT_OF_RANGE);
    const tn_driver_binding word = upload<uint32_t>(device, {0});
    tn_driver_stream* stream = device.stream();
    REQUIRE(launch(device, stream, planned, inputs, result, word) == TN_OK);
    REQUIRE(device.finish(stream) == TN_OK);
    CHECK(device.read<uint32_t>(word.buffer, 1).front() == 42);
  }
}

TEST_CASE("an injected launch failure names the node") {
  BareDevice device({integer("fail_launch", 1)});
  const tn_driver_binding x = upload<float>(device, {1, 2, 3, 4});
  tn_driver_stream* stream = device.stream();
  REQUIRE(launch(device, stream, plan(device, relu(vector_of_4)), {x}, x) == TN_OK);
  CHECK(device.finish(stream) == TN_ERROR_DRIVER);
  CHECK(last_message() == "injected failure of the launch of probe");
}

TEST_CASE("each profile's library declines what its chip cannot take") {
  const tn_tensor_type integers{TN_I64, 1, {4}, {1}};
  const std::vector<std::tuple<const char*, Node, const char*>> cases{
      {"kunlun", relu({TN_F32, 1, {4}, {2}, TN_LAYOUT_STRIDED}), "to be dense"},
      {"cambricon", relu({TN_I8, 1, {int64_t{1} << 31}, {1}}), "limit is 2147483647"},
      {"cambricon", {"mul", {integers, integers}, integers}, "no mul for i64"},
  };
  for (const auto& [profile, node, words] : cases) {
    BareDevice generic;
    CHECK(plan(generic, node).status == TN_OK);
    BareDevice device({text("profile", profile)});
    CHECK(plan(device, node).status == TN_ERROR_UNSUPPORTED);
    CHECK(last_message().find(words) != std::string::npos);
  }
}

TEST_CASE("a channels-last operator declines row-major operands and names the order it wants") {
  BareDevice device({text("profile", "cambricon")});
  const tn_tensor_type first{TN_F32, 4, {2, 4, 3, 5}, {60, 15, 5, 1}};
  const tn_tensor_type last{TN_F32, 4, {2, 4, 3, 5}, {60, 1, 20, 4}, TN_LAYOUT_STRIDED};
  const std::array<int64_t, 2> zeros{0, 0};
  const std::array<int64_t, 2> ones{1, 1};
  const auto list = [](const char* name, const std::array<int64_t, 2>& values) {
    return tn_named_value{name, {TN_VALUE_INTEGERS, 2, {.integers = values.data()}}};
  };
  const auto pointwise = [&](const tn_tensor_type& x) {
    return Node{"convolution",
                {x, {TN_F32, 4, {4, 4, 1, 1}, {4, 1, 1, 1}}, {}},
                x,
                {list("strides", ones), list("dilations", ones), list("pads_begin", zeros),
                 list("pads_end", zeros), integer("groups", 1)}};
  };
  const Node refused = pointwise(first);
  CHECK(plan(device, refused).status == TN_ERROR_UNSUPPORTED);
  CHECK(plan(device, pointwise(last)).status == TN_OK);

  std::array<uint32_t, 4> order{0, 1, 2, 3};
  const tn_driver_node raw = refused.get();
  device.extension<tn_operand_order_extension>(TN_EXTENSION_OPERAND_ORDER)
      ->choose_order(device.get(), &raw, 0, order.data());
  CHECK(order == std::array<uint32_t, 4>{0, 2, 3, 1});
}

TEST_CASE("a weight is packed into padded tiles, and multiplies as it did") {
  BareDevice device({text("profile", "ascend")});
  constexpr int64_t columns = 17;
  const tn_tensor_type transposed{TN_F32, 2, {2, columns}, {1, 2}, TN_LAYOUT_STRIDED};
  Node product{
      "matmul", {{TN_F32, 2, {1, 2}, {2, 1}}, transposed}, {TN_F32, 2, {1, columns}, {columns, 1}}};
  std::vector<float> weight(2 * columns);
  std::iota(weight.begin(), weight.end(), 0.0F);

  const auto* packing = device.extension<tn_packing_extension>(TN_EXTENSION_PACKING);
  const tn_driver_node raw = product.get();
  uint64_t layout = 0;
  uint64_t size = 0;
  REQUIRE(packing->choose_layout(device.get(), &raw, 1, &layout, &size) == TN_OK);
  CHECK(size == sizeof(float) * 16 * 32);
  tn_driver_buffer* packed = device.buffer(size + 32);
  REQUIRE(packing->pack(device.get(), &transposed, layout, weight.data(), packed) == TN_OK);
  CHECK(device.read<float>(packed, 16 * 16 + 1).back() == weight[32]);

  product.inputs[1].layout = layout;
  tn_driver_buffer* result = device.buffer(128);
  REQUIRE(launch(device, nullptr, plan(device, product),
                 {upload<float>(device, {1, 100}), {packed, 0}}, {result, 0}) == TN_OK);
  const std::vector<float> sums = device.read<float>(result, columns);
  for (int64_t column = 0; column < columns; ++column) {
    CHECK(sums[column] == weight[2 * column] + 100 * weight[2 * column + 1]);
  }
}

}  // namespace
}  // namespace tenon::sim_test
