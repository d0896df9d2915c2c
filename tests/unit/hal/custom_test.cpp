#include <algorithm>
#include <bit>

#include "tests/unit/hal/rig.h"

namespace tenon::testing {
namespace {

constexpr const char* twice_schema = R"(
  format = 1
  [[operator]]
  name = "acme.twice"
  class = "composite"
  summary = "x, and then x again."
  inputs = [{ name = "x", type = "f32" }]
  outputs = [{ name = "result", type = "f32" }])";

tn_status infer_twice(void* /*user*/, tn_graph* handle, const tn_node* node,
                      tn_tensor_type* out_types) {
  return to_status([&] {
    Graph graph = Graph::share(handle);
    const tn_tensor_type x = graph.type(node->inputs[0]);
    if (x.rank != 1) {
      throw Error(TN_ERROR_INVALID_ARGUMENT, "x needs rank 1");
    }
    out_types[0] = f32({graph.combine("multiply", x.shape[0], 2)});
  });
}

tn_status expand_twice(void* /*user*/, tn_graph* graph, const tn_node* node,
                       tn_tensor_id* out_tensors) {
  return to_status([&] {
    out_tensors[0] = Graph::share(graph).node("concat", {node->inputs[0], node->inputs[0]});
  });
}

tn_status run_twice(void* /*user*/, const tn_custom_node* node, const void* const* inputs,
                    void* const* outputs) {
  const tn_tensor_type& x = node->inputs[0];
  for (int64_t index = 0; index < 2 * x.shape[0]; ++index) {
    static_cast<float*>(outputs[0])[index * node->outputs[0].strides[0]] =
        static_cast<const float*>(inputs[0])[index % x.shape[0] * x.strides[0]];
  }
  return TN_OK;
}

tn_operator_definition twice() {
  return {.size = sizeof(tn_operator_definition), .schema = twice_schema, .infer = infer_twice};
}

void add_to(const Rig& rig, const tn_operator_definition& definition) {
  check(tn_runtime_register_operator(rig.runtime.get(), &definition));
}

}  // namespace

TEST_CASE("a registered operator is listed, takes symbolic shapes and runs through its expansion") {
  const Rig rig("mock");
  const uint64_t built_in = rig.runtime.count("schema");
  tn_operator_definition definition = twice();
  definition.expand = expand_twice;
  add_to(rig, definition);
  CHECK(rig.runtime.count("schema") == built_in + 1);

  Graph graph(rig.runtime);
  graph.output("", graph.node("acme.twice", {graph.input("", f32({graph.symbol("n", 1, 9)}))}));
  const Operator op = graph.compile(rig.device);
  CHECK(op.query("node.placement", 0).text() == "expanded");
  CHECK(rig.run(op, {rig.upload({1, 2})}, {2}) == Floats{1, 2, 1, 2});
  expect_invalid("acme.twice: x needs rank 1",
                 [&] { Operator(rig.device, {"acme.twice", {f32({})}}); });
  expect_error(TN_ERROR_NOT_FOUND, "no operator named",
               [] { Operator(Rig().device, {"acme.twice"}); });
}

TEST_CASE("a schema may have a byte-order mark and CRLF") {
  std::string schema = "\xEF\xBB\xBF";
  for (const char letter : std::string_view(twice_schema)) {
    schema += letter == '\n' ? "\r\n" : std::string(1, letter);
  }
  const Rig rig;
  tn_operator_definition definition = twice();
  definition.schema = schema.c_str();
  definition.expand = expand_twice;
  add_to(rig, definition);
  const Operator op(rig.device, {"acme.twice", {f32({2})}});
  CHECK(rig.run(op, {rig.upload({1, 2})}) == Floats{1, 2, 1, 2});
}

TEST_CASE("a host function runs directly on host memory, and by fallback elsewhere") {
  for (const std::string name : {"reference", "mock"}) {
    int releases = 0;
    {
      const Rig rig(name);
      tn_operator_definition definition = twice();
      definition.run_on_host = run_twice;
      definition.release = [](void* user) { ++*static_cast<int*>(user); };
      definition.user = &releases;
      add_to(rig, definition);
      expect_invalid("already registered", [&] { add_to(rig, definition); });

      const OperatorDescription node{"acme.twice", {strided(TN_F32, {2}, {2})}};
      NamedValues options;
      if (name == "mock") {
        expect_error(TN_ERROR_UNSUPPORTED, "fallback", [&] { Operator(rig.device, node); });
        options = {{"fallback", 1}, {"fallback_device", "reference"}};
      }
      CHECK(rig.run(Operator(rig.device, node, options), {rig.upload({1, 0, 2})}) ==
            Floats{1, 2, 1, 2});
      CHECK(releases == 0);
    }
    CHECK(releases == 1);
  }
}

TEST_CASE("an expansion that is wrong or endless is an error") {
  using Expand = decltype(&expand_twice);
  const Expand unchanged = [](void*, tn_graph*, const tn_node* node, tn_tensor_id* out_tensors) {
    out_tensors[0] = node->inputs[0];
    return TN_OK;
  };
  const Expand endless = [](void*, tn_graph* graph, const tn_node* node,
                            tn_tensor_id* out_tensors) {
    return tn_graph_add_node(graph, node, out_tensors, 1);
  };
  for (const auto& [expand, phrase] :
       {std::pair(unchanged, "gave f32 [2] for an output that is f32 [4]"),
        std::pair(endless, "never ends")}) {
    const Rig rig;
    tn_operator_definition definition = twice();
    definition.expand = expand;
    add_to(rig, definition);
    expect_invalid(phrase, [&] { Operator(rig.device, {"acme.twice", {f32({2})}}); });
  }
}

TEST_CASE("a malformed schema is refused with its cause") {
  const Rig rig;
  const auto with = [&](const std::string& from, const std::string& to) {
    return [&rig, from, to] {
      std::string text = twice_schema;
      text.replace(text.find(from), from.size(), to);
      tn_operator_definition definition = twice();
      definition.schema = text.c_str();
      add_to(rig, definition);
    };
  };
  expect_error(TN_ERROR_INVALID_DATA, "line 5", with("class =", "class"));
  expect_error(TN_ERROR_INVALID_DATA, "the key sumary is unknown", with("summary", "sumary"));
  expect_error(TN_ERROR_INVALID_DATA, "the type of x, T, is no variable", with("\"f32\"", "\"T\""));
  expect_error(TN_ERROR_INVALID_DATA, "template loop is missing",
               with("summary", "like = \"loop\"\nsummary"));
  expect_error(TN_ERROR_UNSUPPORTED, "its format is 2", with("format = 1", "format = 2"));
  expect_error(TN_ERROR_INVALID_DATA, "there is no input named y",
               with(R"("result")", R"("result", overwrites = "y")"));
  expect_error(TN_ERROR_INVALID_DATA, "except must name an integer attribute",
               with(R"("x")", R"("x", indexes = "x", axis = 0, except = "none")"));
  expect_invalid("prefix.name", with("acme.twice", "twice"));
}

TEST_CASE("the runtime checks labels for a kernel that does not, and lets the excepted one pass") {
  const Rig rig("reference");
  add_to(rig, {.size = sizeof(tn_operator_definition),
               .schema = R"(
    format = 1
    [[operator]]
    name = "acme.labelled"
    class = "core"
    shape = "same"
    inputs = [
      { name = "x", type = "f32" },
      { name = "labels", type = "i32", indexes = "x", axis = 0, except = "ignored" },
    ]
    outputs = [{ name = "result", type = "f32" }]
    attributes = [{ name = "ignored", type = "integer", default = -100 }])",
               .run_on_host = [](void*, const tn_custom_node*, const void* const* inputs,
                                 void* const* outputs) {
                 std::copy_n(static_cast<const float*>(inputs[0]), 2,
                             static_cast<float*>(outputs[0]));
                 return TN_OK;
               }});
  const OperatorDescription node{"acme.labelled", {f32({2}), dense(TN_I32, {1})}};
  const auto run_with = [&](int32_t label) {
    return rig.run(Operator(rig.device, node),
                   {rig.upload({5, 6}), rig.upload({std::bit_cast<float>(label)})});
  };
  CHECK(run_with(1) == Floats{5, 6});
  CHECK(run_with(-100) == Floats{5, 6});
  expect_error(TN_ERROR_OUT_OF_RANGE, "the index 2 is out of range", [&] { run_with(2); });
  expect_invalid("has no axis 0",
                 [&] { Operator(rig.device, {"acme.labelled", {f32({}), dense(TN_I32, {1})}}); });
}

TEST_CASE("indices need an axis that the input which they select from has") {
  const auto with_attributes = [](const std::string& attributes) {
    return [attributes] {
      const Rig rig;
      const std::string schema = R"(
        format = 1
        [[operator]]
        name = "acme.look_up"
        class = "core"
        shape = "same"
        inputs = [
          { name = "ids", type = "i32", indexes = "table" },
          { name = "table", type = "f32" },
        ]
        outputs = [{ name = "result", type = "f32" }]
        attributes = )" + attributes;
      tn_operator_definition definition{sizeof(definition), schema.c_str()};
      definition.run_on_host = run_twice;
      add_to(rig, definition);
      Operator(rig.device, {"acme.look_up", {dense(TN_I32, {2, 2}), f32({2})}, {{"axis", 1}}});
    };
  };
  expect_invalid("has no axis 1", with_attributes(R"([{ name = "axis", type = "axis" }])"));
  expect_error(TN_ERROR_INVALID_DATA, "needs the attribute axis",
               with_attributes(R"([{ name = "axis", type = "real" }])"));
  expect_error(TN_ERROR_INVALID_DATA, "negative_indices must be a flag", with_attributes(R"([
    { name = "axis", type = "axis" },
    { name = "negative_indices", type = "real", default = 0 }])"));
}

TEST_CASE("a key that would mean nothing where it stands is refused") {
  const auto with = [](const std::string& input, const std::string& output,
                       const std::string& attribute = "type = 'real'") {
    return [=] {
      std::string schema = "format = 1\n[[operator]]\nname = 'acme.keys'\nclass = 'core'\n";
      schema += "shape = 'same'\ninputs = [{ name = 'x', type = 'i32'" + input + " }]\n";
      schema += "outputs = [{ name = 'y', type = 'i32'" + output + " }]\n";
      schema += "attributes = [{ name = 'a', " + attribute + " }]";
      add_to(Rig(), {sizeof(tn_operator_definition), schema.c_str()});
    };
  };
  CHECK_NOTHROW(with("", "")());
  const auto expect_malformed = [](const char* text, const auto& call) {
    expect_error(TN_ERROR_INVALID_DATA, text, call);
  };
  expect_malformed("overwrites", with(", overwrites = 'x'", ""));
  expect_malformed("indexes", with("", ", indexes = 'x'"));
  expect_malformed("optional", with("", ", optional = true"));
  expect_malformed("only an input with indexes", with(", axis = 0", ""));
  expect_malformed("but not both", with(", indexes = 'x', counts = 'x'", ""));
  expect_malformed("two inputs are named x", with(" }, { name = 'x', type = 'i32'", ""));
  expect_malformed("a has choices", with("", "", "type = 'real', choices = ['one']"));
  expect_malformed("a has a fill", with("", "", "type = 'integers', fill = 1, default = [1]"));
}

TEST_CASE("an expansion that updates state is refused") {
  const Rig rig;
  tn_operator_definition definition = twice();
  definition.expand = [](void* user, tn_graph* graph, const tn_node* node, tn_tensor_id* results) {
    CHECK(tn_graph_update_state(graph, node->inputs[0], node->inputs[0]) == TN_OK);
    return expand_twice(user, graph, node, results);
  };
  add_to(rig, definition);
  expect_invalid("may add only constants and nodes",
                 [&] { Operator(rig.device, {"acme.twice", {f32({2})}}); });
}

TEST_CASE("a built-in shape rule refuses an axis that was never range-checked") {
  const Rig rig;
  add_to(rig, {.size = sizeof(tn_operator_definition), .schema = R"(
    format = 1
    [[operator]]
    name = "acme.pick"
    class = "core"
    shape = "gather"
    inputs = [{ name = "data", type = "f32" }, { name = "indices", type = "f32" }]
    outputs = [{ name = "result", type = "f32" }]
    attributes = [{ name = "axis", type = "integer", default = 100 }])"});
  expect_invalid("of the type axis",
                 [&] { Operator(rig.device, {"acme.pick", {f32({2}), f32({2})}}); });
}

}  // namespace tenon::testing
