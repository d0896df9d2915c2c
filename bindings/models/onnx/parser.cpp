// Reads the messages of onnx.proto. The number of each case is a field's tag there.
#include <fmt/format.h>

#include "bindings/models/foreign_files.h"
#include "bindings/models/onnx/fields.h"
#include "bindings/models/onnx/model_limits.h"
#include "bindings/models/onnx/proto.h"
#include "bindings/models/onnx/weight_reader.h"
#include "bindings/models/report.h"

namespace tenon::models::onnx {
namespace {

// Those of ONNX 1.21.
constexpr int64_t newest_ir_version = 13;
constexpr int64_t newest_opset = 26;

using Kind = Attribute::Kind;

// Callers ask for values by name, and in C such a name would pass for a shorter one.
std::string_view value_name(std::string_view name) {
  if (const size_t end = name.find('\0'); end != std::string_view::npos) {
    fail(TN_ERROR_INVALID_DATA, "the name of a value has a null character after '{}'",
         name.substr(0, end));
  }
  return name;
}

std::string_view usual_domain(std::string_view domain) {
  return domain == "ai.onnx" ? "" : domain;
}

void read_opset(std::string_view message, Opsets& opsets) {
  std::string_view domain;
  int64_t version = 0;
  for (Fields field(message); field.next();) {
    if (field.tag() == 1) {
      domain = usual_domain(field.bytes());
    } else if (field.tag() == 2) {
      version = field.integer();
    }
  }
  if (domain.empty() && version > newest_opset) {
    fail(TN_ERROR_UNSUPPORTED, "the model has opset {}, and the newest that Tenon knows is {}",
         version, newest_opset);
  }
  opsets[domain] = version;
}

ValueInfo::Dimension read_dimension(std::string_view message) {
  ValueInfo::Dimension dimension;
  for (Fields field(message); field.next();) {
    if (field.tag() == 1) {
      dimension.size = field.integer();
    } else if (field.tag() == 2) {
      dimension.name = field.bytes();
    }
  }
  return dimension;
}

void read_tensor_type(std::string_view message, ValueInfo& info) {
  for (Fields field(message); field.next();) {
    if (field.tag() == 1) {
      info.data_type = field.integer();
    } else if (field.tag() == 2) {
      info.shape.emplace();
      for (Fields shape(field.bytes()); shape.next();) {
        // One too many is enough to refuse it.
        if (shape.tag() == 1 && info.shape->size() <= TN_MAX_RANK) {
          info.shape->push_back(read_dimension(shape.bytes()));
        }
      }
    }
  }
}

void read_type(std::string_view message, ValueInfo& info) {
  static const std::map<uint32_t, std::string_view> other_kinds{{4, sequence_kind},
                                                                {5, "a map"},
                                                                {7, "an opaque value"},
                                                                {8, "a sparse tensor"},
                                                                {9, "an optional value"}};
  for (Fields field(message); field.next();) {
    if (field.tag() == 1) {
      read_tensor_type(field.bytes(), info);
    } else if (other_kinds.contains(field.tag())) {
      info.other_kind = other_kinds.at(field.tag());
    }
  }
}

ValueInfo read_value_info(std::string_view message) {
  ValueInfo info;
  for (Fields field(message); field.next();) {
    if (field.tag() == 1) {
      info.name = value_name(field.bytes());
    } else if (field.tag() == 2) {
      read_type(field.bytes(), info);
    }
  }
  return info;
}

// A writer may leave out a zero or an empty list, and then only AttributeProto.type tells the kind.
void default_by_type(Attribute& attribute, int64_t type) {
  static const std::map<int64_t, Kind> kinds{{1, Kind::real},     {2, Kind::integer},
                                             {3, Kind::text},     {6, Kind::reals},
                                             {7, Kind::integers}, {8, Kind::texts}};
  if (attribute.kind != Kind::other || !kinds.contains(type)) {
    return;
  }
  attribute.kind = kinds.at(type);
  attribute.reals.resize(attribute.kind == Kind::real ? 1 : 0);
  attribute.integers.resize(attribute.kind == Kind::integer ? 1 : 0);
  attribute.texts.resize(attribute.kind == Kind::text ? 1 : 0);
}

class Parser {
 public:
  explicit Parser(const Source& source) : weights_(source) {}

  // Nothing if the bytes are a protocol buffer of some other kind.
  std::optional<ModelProto> read_model(std::string_view message) {
    count_fields(message);
    ModelProto model;
    std::optional<std::string_view> graph;
    Names opsets;
    Names functions;
    for (Fields field(message); field.next();) {
      switch (field.tag()) {
        case 1:
          model.ir_version = field.integer();
          break;
        case 2:
          model.producer = field.bytes();
          break;
        case 7:
          graph = field.bytes();
          break;
        case 8:
          opsets.push_back(field.bytes());
          break;
        case 14:
          model.metadata.push_back(read_entry(field.bytes()));
          break;
        case 25:
          functions.push_back(field.bytes());
          break;
        default:
          break;
      }
    }
    if (!graph) {
      return std::nullopt;
    }
    if (model.ir_version > newest_ir_version) {
      fail(TN_ERROR_UNSUPPORTED,
           "the model has IR version {}, and the newest that Tenon reads is {}", model.ir_version,
           newest_ir_version);
    }
    for (const std::string_view opset : opsets) {
      read_opset(opset, model.opsets);
    }
    model.graph = read_graph(*graph, 0);
    for (const std::string_view function : functions) {
      read_function(function, model);
    }
    return model;
  }

 private:
  // A field of two bytes can take a hundred times that once it is read, so a message's are counted
  // first. Gives how many have the tag `wanted`.
  int64_t count_fields(std::string_view message, uint32_t wanted = 0) {
    int64_t count = 0;
    for (Fields field(message); field.next();) {
      limits::fields.check(++field_count_);
      count += field.tag() == wanted ? 1 : 0;
    }
    return count;
  }

  void read_function(std::string_view message, ModelProto& model) {
    limits::nodes.check(node_count_ += count_fields(message, 7));
    // Each function has a copy of the model's opsets.
    limits::fields.check(field_count_ += std::ssize(model.opsets));
    FunctionProto function;
    std::string_view domain;
    std::string_view overload;
    for (Fields field(message); field.next();) {
      switch (field.tag()) {
        case 1:
          function.body.name = field.bytes();
          break;
        case 4:
          function.body.inputs.push_back({field.bytes()});
          break;
        case 5:
          function.body.outputs.push_back({field.bytes()});
          break;
        case 7:
          function.body.nodes.push_back(read_node(field.bytes(), 0));
          break;
        case 9:
          read_opset(field.bytes(), function.opsets);
          break;
        case 10:
          domain = usual_domain(field.bytes());
          break;
        case 11:
          function.defaults.push_back(read_attribute(field.bytes(), 0));
          limits::attributes.check(std::ssize(function.defaults));
          break;
        case 13:
          overload = field.bytes();
          break;
        default:
          break;
      }
    }
    function.opsets.insert(model.opsets.begin(), model.opsets.end());
    const std::string_view name = function.body.name;
    if (!model.functions.emplace(Names{domain, name, overload}, std::move(function)).second) {
      fail(TN_ERROR_INVALID_DATA, "the function '{}' is defined twice", name);
    }
  }

  GraphProto read_graph(std::string_view message, int depth) {
    if (depth > limits::deepest_graph) {
      fail(TN_ERROR_INVALID_DATA, "graphs are nested more than {} deep", limits::deepest_graph);
    }
    limits::nodes.check(node_count_ += count_fields(message, 1));
    GraphProto graph;
    for (Fields field(message); field.next();) {
      switch (field.tag()) {
        case 1:
          graph.nodes.push_back(read_node(field.bytes(), depth));
          break;
        case 2:
          graph.name = field.bytes();
          break;
        case 5:
          graph.initializers.push_back(weights_.read(field.bytes()));
          break;
        case 11:
          graph.inputs.push_back(read_value_info(field.bytes()));
          break;
        case 12:
          graph.outputs.push_back(read_value_info(field.bytes()));
          break;
        case 15:
          graph.initializers.push_back(weights_.read_sparse(field.bytes()));
          break;
        default:
          break;
      }
    }
    return graph;
  }

  NodeProto read_node(std::string_view message, int depth) {
    limits::attributes.check(count_fields(message, 5));
    NodeProto node;
    for (Fields field(message); field.next();) {
      switch (field.tag()) {
        case 1:
          node.inputs.push_back(field.bytes());
          break;
        case 2:
          node.outputs.push_back(value_name(field.bytes()));
          break;
        case 3:
          node.name = field.bytes();
          break;
        case 4:
          node.op_type = field.bytes();
          break;
        case 5:
          node.attributes.push_back(read_attribute(field.bytes(), depth));
          break;
        case 7:
          node.domain = usual_domain(field.bytes());
          break;
        case 8:
          node.overload = field.bytes();
          break;
        default:
          break;
      }
    }
    if (node.name.empty() && !node.outputs.empty()) {
      node.name = node.outputs.front();
    }
    return node;
  }

  Attribute read_attribute(std::string_view message, int depth) {
    Attribute attribute;
    int64_t type = 0;
    for (Fields field(message); field.next();) {
      const uint32_t tag = field.tag();
      switch (tag) {
        case 1:
          attribute.name = field.bytes();
          break;
        case 2:
          attribute.kind = Kind::real;
          attribute.reals = {field.single()};
          break;
        case 3:
          attribute.kind = Kind::integer;
          attribute.integers = {field.integer()};
          break;
        case 4:
          attribute.kind = Kind::text;
          attribute.texts = {field.bytes()};
          break;
        case 5:
        case 22:
          attribute.kind = Kind::tensor;
          attribute.tensor =
              tag == 5 ? weights_.read(field.bytes()) : weights_.read_sparse(field.bytes());
          break;
        case 6:
          attribute.kind = Kind::graph;
          attribute.graph = std::make_shared<GraphProto>(read_graph(field.bytes(), depth + 1));
          break;
        case 7:
          attribute.kind = Kind::reals;
          field.each_single([&](float value) { attribute.reals.push_back(value); });
          break;
        case 8:
          attribute.kind = Kind::integers;
          field.each_integer([&](int64_t value) { attribute.integers.push_back(value); });
          break;
        case 9:
          attribute.kind = Kind::texts;
          attribute.texts.push_back(field.bytes());
          break;
        case 20:
          type = field.integer();
          break;
        case 21:
          attribute.reference = field.bytes();
          break;
        default:
          break;
      }
    }
    default_by_type(attribute, type);
    return attribute;
  }

  WeightReader weights_;
  int64_t field_count_ = 0;
  int64_t node_count_ = 0;
};

std::string_view describe_other(std::string_view bytes, bool is_cut_off) {
  // Every writer starts a model with its IR version.
  if (bytes.starts_with('\x08')) {
    return is_cut_off ? "cut off, as an unfinished download leaves it" : "damaged, or has no graph";
  }
  constexpr size_t flatbuffer_header = 4;
  if (bytes.size() > flatbuffer_header && bytes.substr(flatbuffer_header).starts_with("ORTM")) {
    return "in ONNX Runtime's own .ort format; use the .onnx file that it was made from";
  }
  constexpr size_t safetensors_header = 8;
  if (bytes.size() > safetensors_header && bytes.substr(safetensors_header).starts_with("{\"")) {
    return "a safetensors file, which holds weights but no graph";
  }
  // The advice after a semicolon is about language models, if it speaks of safetensors.
  const std::string_view description = describe_file(bytes);
  if (description.ends_with("safetensors")) {
    return description.substr(0, description.find(';'));
  }
  return description.empty() ? "not an ONNX model" : description;
}

}  // namespace

ModelProto parse_model(const Source& source) {
  const std::string_view bytes = source.file ? source.file->bytes() : "";
  bool is_cut_off = false;
  try {
    if (std::optional<ModelProto> model = Parser(source).read_model(bytes)) {
      model->file = source.file;
      return std::move(*model);
    }
  } catch (const protozero::exception& error) {
    is_cut_off = dynamic_cast<const protozero::end_of_buffer_exception*>(&error) != nullptr;
  }
  fail(TN_ERROR_INVALID_DATA, "{} is {}. A session loads an ONNX model in its binary form",
       source.path.empty() ? "the model" : source.path, describe_other(bytes, is_cut_off));
}

const FunctionProto* ModelProto::find_function(const NodeProto& node) const {
  if (functions.empty()) {
    return nullptr;
  }
  const auto found = functions.find({node.domain, node.op_type, node.overload});
  return found == functions.end() ? nullptr : &found->second;
}

std::string title_of(const NodeProto& node) {
  return fmt::format("node '{}' ({})", node.name, node.op_type);
}

}  // namespace tenon::models::onnx
