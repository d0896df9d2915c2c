// An ONNX file as plain structs. Text and weights are views of the file.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tenon/cpp/graph.hpp>
#include <vector>

#include "bindings/models/mapping.h"

namespace tenon::models::onnx {

using Names = std::vector<std::string_view>;

// An initializer, or the tensor of an attribute.
struct Weight {
  std::string_view name;
  std::string refusal;  // what Tenon lacks to hold it; if there is any, the rest is not set
  tn_tensor_type type{};
  std::string_view bytes;  // dense, and not always aligned
  std::shared_ptr<const void> owner;
  Constant constant;  // the only one for the whole session
};

inline constexpr std::string_view sequence_kind = "a sequence";

// A declared input or output.
struct ValueInfo {
  struct Dimension {
    int64_t size = -1;  // files write -1 or 0 for any size
    std::string_view name;
  };

  std::string_view name;
  std::string_view other_kind;  // sequence_kind and so on, or empty for a tensor
  int64_t data_type = 0;
  std::optional<std::vector<Dimension>> shape;
};

struct GraphProto;

struct Attribute {
  enum class Kind : uint8_t { other, real, integer, text, tensor, graph, reals, integers, texts };

  std::string_view name;
  std::string_view reference;  // to an attribute of the enclosing function
  Kind kind = Kind::other;
  std::vector<double> reals;  // each of these three also holds a single value
  std::vector<int64_t> integers;
  Names texts;
  std::shared_ptr<const Weight> tensor;
  std::shared_ptr<GraphProto> graph;
};

struct NodeProto {
  std::string_view name;  // or else its first output's
  std::string_view op_type;
  std::string_view domain;  // empty for ONNX's own
  std::string_view overload;
  Names inputs;
  Names outputs;
  std::vector<Attribute> attributes;
  Names reads;  // its inputs, and the outer names that its graphs use; set by order_nodes
};

struct GraphProto {
  std::string_view name;
  std::vector<NodeProto> nodes;
  std::vector<std::shared_ptr<const Weight>> initializers;
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
};

using Opsets = std::map<std::string_view, int64_t>;

struct FunctionProto {
  GraphProto body;
  std::vector<Attribute> defaults;
  Opsets opsets;
};

struct ModelProto {
  std::shared_ptr<const Mapping> file;
  int64_t ir_version = 0;
  std::string_view producer;
  Opsets opsets;
  GraphProto graph;
  std::map<Names, FunctionProto> functions;  // by domain, name and overload
  std::vector<std::pair<std::string_view, std::string_view>> metadata;

  // The local function that a node calls, or null.
  [[nodiscard]] const FunctionProto* find_function(const NodeProto& node) const;
};

// Where a model came from.
struct Source {
  std::shared_ptr<const Mapping> file;  // null for no bytes
  std::string path;                     // empty for a model in memory
  std::optional<std::string> folder;    // of its external data
};

// Checks the encoding and every tensor's data, but not the graph.
ModelProto parse_model(const Source& source);

// Sorts the nodes of every graph so that each follows what it reads. Fails on a cycle, and on a
// name that is defined twice or never.
void order_nodes(ModelProto& model);

// "node 'name' (Operator)"
std::string title_of(const NodeProto& node);

}  // namespace tenon::models::onnx
