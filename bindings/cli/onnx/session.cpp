#include "bindings/cli/onnx/session.h"

#include <algorithm>

namespace tenon::cli {
namespace {

std::string with_commas(const std::vector<std::string>& names) {
  std::string text;
  for (const std::string& name : names) {
    text += (text.empty() ? "" : ",") + name;
  }
  return text;
}

Device open_device(const Runtime& runtime, bool prefers_first_driver, const Target& target) {
  NamedValues options;
  if (target.threads) {
    options.push_back({"threads", *target.threads});
  }
  if (!target.kernels.empty()) {
    options.push_back({"kernels", target.kernels});
  }
  if (target.device.empty() && prefers_first_driver) {
    return Device(runtime, runtime.query("driver.name", 0).text(), options);
  }
  return Device(runtime, target.device, options);
}

std::string describe(const Device& device, const Target& target) {
  std::string text = device.name() + " at " + target.precision;
  if (target.precision != "O0") {
    text += " in " + target.precision_dtype;
  }
  if (!target.kernels.empty()) {
    text += ", " + target.kernels + " kernels first";
  }
  if (const std::string skipped = with_commas(target.skipped_passes); !skipped.empty()) {
    text += skipped == "all" ? ", with no passes" : ", without " + skipped;
  }
  return text;
}

}  // namespace

Setup::Setup(const std::string& driver, const Target& target)
    : runtime(Runtime::create(driver.empty() ? NamedValues{} : NamedValues{{"driver", driver}})),
      device(open_device(runtime, !driver.empty(), target)),
      options{
          {"precision", target.precision},
          {"precision_dtype", target.precision_dtype},
          {"precision_lower", with_commas(target.lowered)},
          {"precision_keep", with_commas(target.kept)},
          {"skip_passes", with_commas(target.skipped_passes)},
          {"fallback", target.allows_fallback},
      },
      description(describe(device, target)) {}

Session::Session(const Setup& setup, const std::string& path, const NamedValues& more_options) {
  NamedValues options = setup.options;
  options.insert(options.end(), more_options.begin(), more_options.end());
  tn_session* session = nullptr;
  check(tn_session_load(setup.runtime.get(), setup.device.get(), path.c_str(), to_c(options).data(),
                        count_of(options), &session));
  session_.reset(session, tn_session_release);
}

Value Session::query(const std::string& name) const {
  tn_value value{};
  check(tn_session_query(session_.get(), name.c_str(), &value));
  return Value::from_c(value);
}

Value Session::query(const std::string& name, uint64_t index) const {
  tn_value value{};
  check(tn_session_query_item(session_.get(), name.c_str(), index, &value));
  return Value::from_c(value);
}

uint64_t Session::count(const std::string& list) const {
  return static_cast<uint64_t>(query(list + ".count").integer());
}

std::vector<std::string> Session::lines(const std::string& name, uint64_t index) const {
  const std::string text = query(name, index).text();
  std::vector<std::string> found;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find('\n', start), text.size());
    found.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return found;
}

std::vector<Part> Session::parts() const {
  std::vector<Part> found;
  for (uint64_t index = 0; index < count("part"); ++index) {
    tn_operator* op = nullptr;
    check(tn_session_get_part(session_.get(), index, &op));
    Part part{.op = Operator::adopt(op)};
    part.symbols = query("part.symbols", index).integers();
    part.reason = query("part.reason", index).text();
    found.push_back(std::move(part));
  }
  return found;
}

Results Session::run(std::span<const tn_host_tensor> inputs,
                     const std::vector<std::string>& names) const {
  std::vector<const char*> c_names;
  c_names.reserve(names.size());
  for (const std::string& name : names) {
    c_names.push_back(name.c_str());
  }
  tn_results* made = nullptr;
  check(tn_session_run(session_.get(), inputs.data(), count_of(inputs), c_names.data(),
                       count_of(c_names), &made));
  Results results{.owner = {made, tn_results_release}};
  results.tensors.resize(names.empty() ? count("output") : names.size());
  for (uint32_t index = 0; index < results.tensors.size(); ++index) {
    check(tn_results_get(made, index, &results.tensors[index]));
  }
  return results;
}

}  // namespace tenon::cli
