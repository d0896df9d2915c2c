#include "tests/fuzz/onnx_notation.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <sstream>

#include "tests/fuzz/onnx_fields.h"

namespace tenon::fuzz {
namespace {

using Words = std::vector<std::string>;

constexpr int64_t newest_opset = 26;

Words split(const std::string& text, char separator) {
  Words words;
  std::istringstream stream(text);
  for (std::string word; std::getline(stream, word, separator);) {
    if (!word.empty()) {
      words.push_back(word);
    }
  }
  return words;
}

// The items from `open` to `close`, or none.
Words enclosed(const std::string& word, char open, char close) {
  const size_t start = word.find(open) + 1;
  return start == 0 ? Words() : split(word.substr(start, word.find(close) - start), ',');
}

bool has(const std::string& word, std::string_view letters) {
  return word.find_first_of(letters) != std::string::npos;
}

bool is_number(const std::string& word) {
  return std::isdigit(word[word[0] == '-' ? 1 : 0]) != 0;
}

int64_t data_type_of(const std::string& word) {
  static const std::map<std::string, int64_t> types{
      {"f32", 1},  {"u8", 2},   {"i8", 3},   {"i32", 6},   {"i64", 7},
      {"bool", 9}, {"f16", 10}, {"f64", 11}, {"bf16", 16},
  };
  return types.at(word.substr(0, word.find('[')));
}

void describe_value(Field& value, const std::string& name, const std::string& type) {
  value.add_text(value_tag::name, name);
  if (type.empty()) {
    return;
  }
  Field& tensor_type = value.add_message(value_tag::type).add_message(1);
  tensor_type.add_integer(1, data_type_of(type));
  Field& shape = tensor_type.add_message(2);
  for (const std::string& size : enclosed(type, '[', ']')) {
    Field& dimension = shape.add_message(1);
    is_number(size) ? dimension.add_integer(1, std::stoll(size)) : dimension.add_text(2, size);
  }
}

void describe_tensor(Field& tensor, const std::string& name, const std::string& word) {
  const Words elements = enclosed(word, '{', '}');
  const std::string type = word[0] == '{' ? "i64[" + std::to_string(elements.size()) + "]" : word;
  tensor.add_text(tensor_tag::name, name);
  tensor.add_integer(tensor_tag::data_type, data_type_of(type));
  for (const std::string& size : enclosed(type, '[', ']')) {
    tensor.add_integer(tensor_tag::dims, std::stoll(size));
  }
  if (has(word, "<")) {
    tensor.add_integer(tensor_tag::location, 1);
    const std::string location = enclosed(word, '<', '>').at(0);
    for (const Words& pair : {Words{"location", location}, Words{"offset", "8"}}) {
      Field& entry = tensor.add_message(tensor_tag::external);
      entry.add_text(1, pair[0]);
      entry.add_text(2, pair[1]);
    }
  }
  for (const std::string& element : elements) {
    has(element, ".") ? tensor.add_real(tensor_tag::floats, std::stof(element))
                      : tensor.add_integer(tensor_tag::floats, std::stoll(element));
  }
  refill_tensor(tensor);
}

void describe_sparse(Field& sparse, const std::string& name, const std::string& word) {
  const std::string dtype = word.substr(0, word.find('['));
  describe_tensor(sparse.add_message(sparse_tag::values), name, dtype + "[2]{}");
  describe_tensor(sparse.add_message(sparse_tag::indices), "", "{0,3}");
  for (const std::string& size : enclosed(word, '[', ']')) {
    sparse.add_integer(sparse_tag::dims, std::stoll(size));
  }
}

void add_attribute_item(Field& attribute, const std::string& item, bool is_in_list) {
  if (!is_number(item)) {
    attribute.add_text(is_in_list ? attribute_tag::texts : attribute_tag::text, item);
  } else if (has(item, ".")) {
    attribute.add_real(is_in_list ? attribute_tag::reals : attribute_tag::real, std::stof(item));
  } else {
    attribute.add_integer(is_in_list ? attribute_tag::integers : attribute_tag::integer,
                          std::stoll(item));
  }
}

class Notation {
 public:
  explicit Notation(std::string_view text) : words_(split(std::string(text), ' ')) {}

  Field read_model() {
    const int64_t opset = peek()[0] == '@' ? std::stoll(take().substr(1)) : newest_opset;
    model_.add_integer(model_tag::ir_version, 10);
    for (const std::string_view domain : {"", "com.microsoft", "local"}) {
      Field& entry = model_.add_message(model_tag::opset);
      entry.add_text(opset_tag::domain, domain);
      entry.add_integer(opset_tag::version, domain.empty() ? opset : 1);
    }
    Field graph = read_graph(model_tag::graph);
    model_.fields.push_back(std::move(graph));
    return model_;
  }

 private:
  [[nodiscard]] std::string peek() const { return next_ < words_.size() ? words_[next_] : ")"; }
  std::string take() { return words_.at(next_++); }
  [[nodiscard]] bool is_at_end() const { return peek() == ";" || peek() == ")"; }
  std::string new_name() { return "v" + std::to_string(name_count_++); }

  // Up to and with its closing bracket.
  Field read_graph(uint32_t tag) {
    Field graph{.tag = tag, .holds = Holds::graph};
    Words outputs;
    do {
      outputs = read_statement(graph, outputs.empty() ? "" : outputs.front());
    } while (next_ < words_.size() && take() == ";");
    for (const std::string& output : outputs) {
      describe_value(graph.add_message(graph_tag::output), output, "");
    }
    return graph;
  }

  // Gives the names that would be the graph's outputs, if it ended here.
  Words read_statement(Field& graph, const std::string& previous) {
    if (peek() == "function") {
      read_function();
      return {};
    }
    if (peek() != "input" && peek() != "output") {
      return read_node(graph, previous);
    }
    Words names;
    for (take(); !is_at_end();) {
      names.push_back(read_operand(graph, previous));
    }
    return names;
  }

  void read_function() {
    Field function{.tag = model_tag::function, .holds = Holds::function};
    function.add_text(function_tag::domain, "local");
    function.add_text(function_tag::name, words_.at(next_ + 1));
    next_ += 3;
    for (Field& field : read_graph(0).fields) {
      if (field.tag == graph_tag::node) {
        function.fields.emplace_back(field).tag = function_tag::node;
      } else {
        const bool is_input = field.tag == graph_tag::input;
        function.add_text(is_input ? function_tag::input : function_tag::output,
                          field.find(value_tag::name)->text);
      }
    }
    model_.fields.push_back(std::move(function));
  }

  Words read_node(Field& graph, const std::string& previous) {
    Words outputs;
    while (std::islower(peek()[0]) != 0 && !has(peek(), ".")) {
      outputs.push_back(take());
    }
    if (outputs.empty()) {
      outputs.push_back(new_name());
    } else {
      take();
    }
    Field node{.tag = graph_tag::node, .holds = Holds::node};
    const Words name = split(take(), '.');
    node.add_text(node_tag::op_type, name.back());
    if (name.size() == 2) {
      node.add_text(node_tag::domain, name[0] == "ms" ? "com.microsoft" : name[0]);
    }
    for (const std::string& output : outputs) {
      node.add_text(node_tag::output, output);
    }
    while (!is_at_end()) {
      has(peek(), "=") ? read_attribute(node.add_message(node_tag::attribute))
                       : node.add_text(node_tag::input, read_operand(graph, previous));
    }
    graph.fields.push_back(std::move(node));
    return outputs;
  }

  std::string read_operand(Field& graph, const std::string& previous) {
    const std::string word = take();
    if (!has(word, "[{")) {
      return word == "$" ? previous : word == "_" ? "" : word;
    }
    const std::string name = has(word, ":") ? word.substr(0, word.find(':')) : new_name();
    const std::string type = word.substr(word.find(':') + 1);
    if (has(type, "~")) {
      describe_sparse(graph.add_message(graph_tag::sparse_initializer), name, type);
    } else if (has(type, "{<")) {
      describe_tensor(graph.add_message(graph_tag::initializer), name, type);
    } else {
      describe_value(graph.add_message(graph_tag::input), name, type);
    }
    return name;
  }

  void read_attribute(Field& attribute) {
    const std::string word = take();
    const std::string value = word.substr(word.find('=') + 1);
    attribute.add_text(attribute_tag::name, word.substr(0, word.find('=')));
    if (value == "(") {
      attribute.fields.push_back(read_graph(attribute_tag::graph));
    } else if (value[0] == '@') {
      attribute.add_text(attribute_tag::refers, value.substr(1));
    } else if (has(value, "{")) {
      describe_tensor(attribute.add_message(attribute_tag::tensor), "", value);
    } else if (value[0] == '[') {
      for (const std::string& item : enclosed(value, '[', ']')) {
        add_attribute_item(attribute, item, true);
      }
    } else {
      add_attribute_item(attribute, value, false);
    }
  }

  Words words_;
  size_t next_ = 0;
  size_t name_count_ = 0;
  Field model_{.holds = Holds::model};
};

}  // namespace

std::string onnx_model(std::string_view notation) {
  return encode_message(Notation(notation).read_model());
}

}  // namespace tenon::fuzz
