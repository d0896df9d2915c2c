// `tenon explain`: what the compiler made of a model, and why.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "bindings/cli/onnx/commands.h"
#include "bindings/cli/onnx/output.h"

namespace tenon::cli {
namespace {

using Keys = std::initializer_list<const char*>;

Json read_list(const Operator& op, const std::string& list, Keys properties) {
  Json items = Json::array();
  const uint64_t count = op.count(list);
  for (uint64_t index = 0; index < count; ++index) {
    for (const char* property : properties) {
      const Value value = op.query(list + '.' + property, index);
      items[index][property] =
          value.kind() == TN_VALUE_TEXT ? Json(value.text()) : Json(value.integer());
    }
  }
  return items;
}

Json describe(const Part& part) {
  Json symbols = read_list(part.op, "symbol", {"name"});
  for (size_t index = 0; index < symbols.size(); ++index) {
    symbols[index]["size"] = part.symbols.at(index);
  }
  return {
      {"symbols", symbols},
      {"stages", read_list(part.op, "stage", {"name", "nodes"})},
      {"nodes", read_list(part.op, "node", {"operator", "label", "placement", "reason"})},
      {"steps", read_list(part.op, "step", {"operator", "label", "placement", "members"})},
      {"weight_bytes", part.op.query("constant_bytes").integer()},
      {"workspace_bytes", part.op.workspace_size(part.symbols)},
      {"cut", part.reason},
  };
}

void check_stage_names(const std::vector<Part>& parts, const std::vector<std::string>& names) {
  std::set<std::string> known{"all"};
  for (const Part& part : parts) {
    for (uint64_t stage = 0; stage < part.op.count("stage"); ++stage) {
      known.insert(part.op.query("stage.name", stage).text());
    }
  }
  for (const std::string& name : names) {
    if (!known.contains(name)) {
      fail("--stage {}: no such stage ran; the choices are {}", name, fmt::join(known, ", "));
    }
  }
}

// Gives the paths of the files. A pass may run more than once, so a stage's file has its number.
std::vector<std::string> draw(const std::vector<Part>& parts, const ExplainRequest& request) {
  check_stage_names(parts, request.stages);
  const std::set<std::string> wanted(request.stages.begin(), request.stages.end());
  std::vector<std::string> paths;
  for (size_t index = 0; index < parts.size(); ++index) {
    const Operator& op = parts[index].op;
    const std::string prefix = parts.size() == 1 ? "" : fmt::format("part{}-", index + 1);
    const auto write = [&](const std::string& stem, uint64_t stage) {
      paths.push_back(write_file(request.folder, prefix + stem + ".dot",
                                 {op.query("stage.graphviz", stage).text()}));
    };
    const uint64_t count = op.count("stage");
    write("before", 0);
    for (uint64_t stage = 0; stage < count; ++stage) {
      const std::string name = op.query("stage.name", stage).text();
      if (wanted.contains(name) || wanted.contains("all")) {
        write(fmt::format("{:02}-{}", stage, name), stage);
      }
    }
    write("after", count - 1);
  }
  return paths;
}

// The first item of each kind, with the "count" of those that agree with it in `keys`.
Json count_kinds(const Json& items, Keys keys) {
  std::map<std::vector<std::string>, size_t> positions;
  Json kinds = Json::array();
  for (const Json& item : items) {
    std::vector<std::string> kind;
    for (const char* key : keys) {
      kind.push_back(item.at(key).get<std::string>());
    }
    const auto [entry, is_new] = positions.emplace(std::move(kind), kinds.size());
    if (is_new) {
      kinds.push_back(item);
      kinds.back()["first_label"] = item.at("label");
    }
    kinds[entry->second]["count"] = kinds[entry->second].value("count", 0) + 1;
  }
  return kinds;
}

std::string size_text(const Json& bytes) {
  constexpr double mebibyte = 1 << 20;
  const auto size = bytes.get<double>();
  return size < mebibyte ? cell_text(bytes) + " bytes" : fmt::format("{:.1f} MiB", size / mebibyte);
}

// As "given 12, fold 10": each item's name, with one of its numbers.
std::string listing(const Json& items, const char* key) {
  std::vector<std::string> entries;
  for (const Json& item : items) {
    entries.push_back(cell_text(item.at("name")) + ' ' + cell_text(item.at(key)));
  }
  return fmt::format("{}", fmt::join(entries, ", "));
}

void print_part(const Json& part, bool lists_steps) {
  if (!part.at("symbols").empty()) {
    fmt::print("Symbols: {}\n", listing(part.at("symbols"), "size"));
  }
  fmt::print("Nodes after each pass: {}\n", listing(part.at("stages"), "nodes"));
  fmt::print("Memory: {} of weights, {} of workspace\n", size_text(part.at("weight_bytes")),
             size_text(part.at("workspace_bytes")));

  fmt::print("\nPlacement of {} nodes:\n", part.at("nodes").size());
  print_table(count_kinds(part.at("nodes"), {"operator", "placement", "reason"}),
              {"count", "operator", "placement", "reason"});

  const Json& steps = part.at("steps");
  fmt::print("\nFusion leaves {} steps:\n", steps.size());
  if (lists_steps) {
    print_table(steps, {"operator", "placement", "label", "members"});
  } else {
    print_table(count_kinds(steps, {"operator", "placement", "members"}),
                {"count", "operator", "placement", "first_label", "members"});
  }
  if (const std::string reason = cell_text(part.at("cut")); !reason.empty()) {
    fmt::print("\nThe model is cut here: {}\n", reason);
  }
}

void print_report(const Json& report, bool lists_steps) {
  const Json& model = report.at("model");
  const Json& parts = report.at("parts");
  fmt::print("Model   {} nodes, opset {}\n", cell_text(model.at("nodes")),
             cell_text(model.at("opset")));
  fmt::print("Target  {}\n", cell_text(report.at("target")));
  fmt::print("Memory  {} of weights; the device's peak was {}\n",
             size_text(report.at("weight_bytes")), size_text(report.at("peak_bytes")));
  for (size_t index = 0; index < parts.size(); ++index) {
    fmt::print("\n== Part {} of {} ==\n", index + 1, parts.size());
    print_part(parts[index], lists_steps);
  }
  if (parts.empty()) {
    fmt::print("\nNothing runs on the device: every output is known without it.\n");
  }
  const char* heading = "\nGraphviz files:\n";
  for (const Json& path : report.at("files")) {
    fmt::print("{}  {}\n", std::exchange(heading, ""), cell_text(path));
  }
}

}  // namespace

void explain_model(const ModelRequest& model, const ExplainRequest& request) {
  const Setup setup(model.driver, model.target);
  const Session session(setup, model.path, {{"explain", 1}});
  // Sizes decide the steps, and data decides the parts.
  Inputs(session, model.inputs).run(session);
  const std::vector<Part> parts = session.parts();

  Json report{{"format", 1}, {"device", setup.device.name()}, {"target", setup.description}};
  report["model"]["nodes"] = session.count("node");
  report["model"]["opset"] = session.query("opset").integer();
  report["weight_bytes"] = session.query("constant_bytes").integer();
  report["peak_bytes"] = setup.device.query("memory.peak").integer();
  report["parts"] = Json::array();
  for (const Part& part : parts) {
    report["parts"].push_back(describe(part));
  }
  report["files"] = request.folder.empty() ? Json::array() : Json(draw(parts, request));

  if (model.as_json) {
    print_json(report);
  } else {
    print_report(report, request.lists_steps);
  }
}

}  // namespace tenon::cli
