#include "bindings/cli/commands.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <tenon/tenon.hpp>

#include "bindings/console/text.h"
#include "bindings/schemas/schema.h"

namespace tenon::cli {
namespace {

using Json = nlohmann::ordered_json;

// A vendor's text or a path may not be UTF-8, which must not cost the whole report.
void print_json(const Json& document) {
  fmt::print("{}\n", document.dump(2, ' ', true, Json::error_handler_t::replace));
}

// The text properties of each item of one of the runtime's lists.
Json read_list(const Runtime& runtime, const std::string& list,
               const std::vector<std::string>& properties) {
  Json items = Json::array();
  for (uint64_t index = 0; index < runtime.count(list); ++index) {
    for (const std::string& property : properties) {
      items[index][property] = runtime.query(fmt::format("{}.{}", list, property), index).text();
    }
  }
  return items;
}

std::string shown(const Json& item, const char* property) {
  return console::printable(item.at(property).get<std::string>());
}

void print_device_table(const Json& devices, const Json& drivers) {
  size_t name_width = std::string_view("DEVICE").size();
  for (const Json& device : devices) {
    name_width = std::max(name_width, shown(device, "name").size());
  }
  const auto print_row = [&](auto name, auto kind, auto use, auto description) {
    fmt::print("{:{}}  {:11}  {:9}  {}\n", name, name_width, kind, use, description);
  };
  print_row("DEVICE", "KIND", "CHOSEN", "DESCRIPTION");
  for (const Json& device : devices) {
    print_row(shown(device, "name"), shown(device, "kind"),
              device.at("automatic").get<bool>() ? "by rank" : "by name",
              shown(device, "description"));
  }

  const char* heading = "\nSkipped drivers:\n";
  for (const Json& driver : drivers) {
    if (const std::string reason = shown(driver, "skipped"); !reason.empty()) {
      fmt::print("{}  {}: {}\n", std::exchange(heading, ""), shown(driver, "name"), reason);
    }
  }
}

// Where the device runs the schema's first case.
std::string placement(const Device& device, const schemas::Schema& schema, tn_dtype dtype) {
  try {
    return Operator(device, schemas::plain_node(schema, dtype)).query("node.placement", 0).text();
  } catch (const Error& error) {
    if (error.status() != TN_ERROR_UNSUPPORTED) {
      throw;
    }
    return "missing";
  }
}

std::vector<schemas::Schema> select_schemas(const Runtime& runtime,
                                            const std::vector<std::string>& names) {
  const std::vector<schemas::Schema> all = schemas::read_schemas(runtime);
  std::vector<schemas::Schema> selected;
  for (const std::string& name : names) {
    const auto schema = std::ranges::find(all, name, &schemas::Schema::name);
    if (schema == all.end()) {
      throw Error(TN_ERROR_NOT_FOUND, fmt::format("there is no operator named '{}'", name));
    }
    selected.push_back(*schema);
  }
  return names.empty() ? all : selected;
}

// One row for each placement, with the dtypes that have it.
void print_operator_rows(const std::string& name, size_t name_width, const Json& placements) {
  Json rows = Json::object();
  for (const auto& [dtype, place] : placements.items()) {
    rows[place.get<std::string>()].push_back(dtype);
  }
  for (const auto& [place, dtypes] : rows.items()) {
    fmt::print("{:{}}  {:9}  {}\n", name, name_width, place,
               fmt::join(dtypes.get<std::vector<std::string>>(), " "));
  }
  // A device that compiles its kernels takes a while, so rows appear as they are known.
  std::fflush(stdout);
}

}  // namespace

void print_devices(bool as_json) {
  const Runtime runtime = Runtime::create();
  Json devices = read_list(runtime, "device", {"name", "driver", "kind", "description"});
  for (size_t index = 0; index < devices.size(); ++index) {
    devices[index]["automatic"] = runtime.query("device.automatic", index).integer() != 0;
  }
  const Json drivers = read_list(runtime, "driver", {"name", "status", "manifest", "skipped"});
  if (as_json) {
    print_json({{"format", 1}, {"devices", devices}, {"drivers", drivers}});
  } else {
    print_device_table(devices, drivers);
  }
}

void print_operators(const OperatorsRequest& request) {
  const Runtime runtime = Runtime::create();
  const std::vector<schemas::Schema> selected = select_schemas(runtime, request.names);
  const Device device(runtime, request.device);

  size_t name_width = std::string_view("OPERATOR").size();
  for (const schemas::Schema& schema : selected) {
    name_width = std::max(name_width, schema.name.size());
  }
  if (!request.as_json) {
    fmt::print("{:{}}  {:9}  DTYPES ON {}\n", "OPERATOR", name_width, "PLACEMENT",
               console::printable(device.name()));
  }

  Json operators = Json::object();
  for (const schemas::Schema& schema : selected) {
    Json& placements = operators[schema.name];
    for (const tn_dtype dtype : schemas::main_dtypes(schema)) {
      placements[dtype_name(dtype)] = placement(device, schema, dtype);
    }
    if (!request.as_json) {
      print_operator_rows(schema.name, name_width, placements);
    }
  }
  if (request.as_json) {
    print_json({{"format", 1}, {"device", device.name()}, {"operators", operators}});
  }
}

}  // namespace tenon::cli
