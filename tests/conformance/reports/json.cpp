#include <nlohmann/json.hpp>

#include "tests/conformance/reports/report.h"

namespace tenon::conformance {
namespace {

using Json = nlohmann::ordered_json;

constexpr int json_format = 1;

Json case_entry(const Report& report, const Result& result) {
  Json entry = {{"name", result.name}, {"outcome", name_of(result.outcome)}};
  entry["seconds"] = result.seconds;
  for (const auto& [key, text] : {std::pair("placement", &result.placement),
                                  {"message", &result.message},
                                  {"waiver", &result.waiver}}) {
    if (!text->empty()) {
      entry[key] = *text;
    }
  }
  if (is_bad(result.outcome)) {
    entry["replay"] = report.replay(result.name);
  }
  return entry;
}

}  // namespace

std::string to_json(const Report& report) {
  Json root;
  root["format"] = json_format;
  root["tenon"] = report.tenon_version;
  root["device"] = {{"name", report.device.name},
                    {"driver", report.device.driver},
                    {"description", report.device.description}};
  root["command"] = report.command;
  root["seed"] = report.seed;
  root["seconds"] = report.seconds;
  root["passed"] = report.complaint().empty();
  const Tally tally = report.tally();
  for (size_t index = 0; index < outcome_names.size(); ++index) {
    root["totals"][std::string(outcome_names[index])] = tally[static_cast<Outcome>(index)];
  }
  root["profiles"] = Json::object();
  for (const ProfileStanding& profile : report.profiles) {
    root["profiles"][profile.label] = profile.verdict();
  }
  Json& cases = root["cases"] = Json::array();
  for (const Result& result : report.results) {
    cases.push_back(case_entry(report, result));
  }
  return root.dump(1, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace tenon::conformance
