#include "bindings/models/onnx/session.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "bindings/models/onnx/importer.h"
#include "bindings/models/onnx/trace.h"
#include "bindings/models/report.h"

namespace tenon::models::onnx {
namespace {

// Guessed sizes count up from here. They differ, so that none seems tied to another, and are odd,
// as the fixed sizes of a model seldom are.
constexpr int64_t first_guess = 17;

ModelProto read_model(const Source& source) {
  ModelProto model = parse_model(source);
  order_nodes(model);
  return model;
}

uint64_t draw_entropy() {
  std::random_device source;
  return std::uniform_int_distribution<uint64_t>()(source);
}

bool is_dynamic(const ValueInfo& input, size_t axis) {
  return !input.shape || (*input.shape)[axis].size <= 0;
}

std::string_view dimension_name(const ValueInfo& input, size_t axis) {
  return input.shape ? (*input.shape)[axis].name : "";
}

// Dimensions of one kind are likely to be equal: those of one name, or else at one axis.
std::string kind_of(const ValueInfo& input, size_t axis) {
  const std::string_view name = dimension_name(input, axis);
  return name.empty() ? fmt::format("axis {}", axis) : fmt::format("name {}", name);
}

std::string declared_shape(const ValueInfo& input) {
  std::vector<std::string> dims;
  for (const auto& [size, name] : *input.shape) {
    dims.push_back(size > 0 ? std::to_string(size) : std::string(name.empty() ? "?" : name));
  }
  return fmt::format("[{}]", fmt::join(dims, ", "));
}

bool is_dense(const tn_tensor_type& type) {
  if (type.layout != TN_LAYOUT_STRIDED) {
    return type.layout == TN_LAYOUT_DENSE;
  }
  uint64_t stride = 1;
  bool has_gaps = false;
  for (uint32_t axis = type.rank; axis-- > 0;) {
    has_gaps |= type.shape[axis] > 1 && static_cast<uint64_t>(type.strides[axis]) != stride;
    stride *= static_cast<uint64_t>(type.shape[axis]);
  }
  return !has_gaps || stride == 0;
}

void check_input(const ValueInfo& input, const tn_host_tensor& given) {
  const tn_tensor_type& type = given.type;
  if (const tn_dtype dtype = to_dtype(input.data_type); type.dtype != dtype) {
    fail(TN_ERROR_INVALID_ARGUMENT, "the input '{}' is {}, but the model takes {}", input.name,
         dtype_name(type.dtype), dtype_name(dtype));
  }
  if (type.rank > TN_MAX_RANK || !is_dense(type)) {
    fail(TN_ERROR_INVALID_ARGUMENT, "the input '{}' must be dense, with a rank of at most {}",
         input.name, TN_MAX_RANK);
  }
  const std::span shape(type.shape, type.rank);
  bool fits = !input.shape || input.shape->size() == shape.size();
  auto size = static_cast<int64_t>(dtype_size(type.dtype));
  for (size_t axis = 0; fits && axis < shape.size(); ++axis) {
    if (shape[axis] < 0 || __builtin_mul_overflow(size, shape[axis], &size)) {
      fail(TN_ERROR_INVALID_ARGUMENT, "the input '{}' cannot have the shape [{}]", input.name,
           fmt::join(shape, ", "));
    }
    fits = is_dynamic(input, axis) || (*input.shape)[axis].size == shape[axis];
  }
  if (!fits) {
    fail(TN_ERROR_INVALID_ARGUMENT, "the input '{}' has the shape [{}], but the model takes {}",
         input.name, fmt::join(shape, ", "), declared_shape(input));
  }
  if (size != 0 &&
      (given.data == nullptr || reinterpret_cast<uintptr_t>(given.data) % dtype_size(type.dtype))) {
    fail(TN_ERROR_INVALID_ARGUMENT, "the data of the input '{}' is null or not aligned",
         input.name);
  }
}

bool starts_with(const Parts& parts, const Parts& start) {
  return parts.size() >= start.size() && std::equal(start.begin(), start.end(), parts.begin());
}

}  // namespace

Session::Session(const Runtime& runtime, const Device& device, const Source& source,
                 const NamedValues& compile_options, size_t cache_size)
    : model_(read_model(source)),
      compiler_(runtime, device, compile_options, check_support(model_)),
      cache_size_(cache_size),
      entropy_(draw_entropy()) {
  const GraphProto& graph = model_.graph;
  for (const auto& weight : graph.initializers) {
    value_names_.insert(weight->name);
  }
  for (const ValueInfo& input : graph.inputs) {
    input_indices_.emplace(input.name, input_indices_.size());
    if (value_names_.insert(input.name).second) {
      required_inputs_.push_back(&input);
    }
  }
  for (const NodeProto& node : graph.nodes) {
    value_names_.insert(node.outputs.begin(), node.outputs.end());
  }
  value_names_.erase("");
  compile_ahead();
}

// ---- Requests ----

Session::Request Session::read_request(std::span<const tn_host_tensor> inputs,
                                       const Names& output_names) const {
  const GraphProto& graph = model_.graph;
  Request request{std::vector<const tn_host_tensor*>(graph.inputs.size()),
                  {Dims(graph.inputs.size(), -1)}};
  for (const tn_host_tensor& given : inputs) {
    const auto found = input_indices_.find(given.name);
    if (found == input_indices_.end()) {
      Names names(required_inputs_.size());
      std::ranges::transform(required_inputs_, names.begin(), &ValueInfo::name);
      fail(TN_ERROR_INVALID_ARGUMENT, "the model has no input '{}'; it takes: {}", given.name,
           fmt::join(names, ", "));
    }
    if (std::exchange(request.inputs[found->second], &given) != nullptr) {
      fail(TN_ERROR_INVALID_ARGUMENT, "the input '{}' is given twice", given.name);
    }
    check_input(graph.inputs[found->second], given);
    request.signature.ranks[found->second] = given.type.rank;
  }
  Names missing;
  for (const ValueInfo* input : required_inputs_) {
    if (request.inputs[input - graph.inputs.data()] == nullptr) {
      missing.push_back(input->name);
    }
  }
  if (!missing.empty()) {
    fail(TN_ERROR_INVALID_ARGUMENT, "missing input: '{}'", fmt::join(missing, "', '"));
  }
  // The cache keeps these names, so they must be the model's own text.
  for (const std::string_view name :
       output_names.empty() ? names_of(graph.outputs) : output_names) {
    const auto found = value_names_.find(name);
    if (found == value_names_.end()) {
      fail(TN_ERROR_INVALID_ARGUMENT, "the model has no value '{}'; its outputs are: {}", name,
           fmt::join(names_of(graph.outputs), ", "));
    }
    request.signature.outputs.push_back(*found);
  }
  return request;
}

// Each dynamic dimension of each input is a symbol, in order.
void Session::start(const Request& request, Run& run) const {
  for (size_t index = 0; index < request.inputs.size(); ++index) {
    if (const tn_host_tensor* given = request.inputs[index]) {
      run.add_input(given->type, given->data);
      for (size_t axis = 0; axis < given->type.rank; ++axis) {
        if (is_dynamic(model_.graph.inputs[index], axis)) {
          run.add_size(given->type.shape[axis]);
        }
      }
    }
  }
}

// Symbols of one kind that are equal now start as one, which saves finding that out for each.
Contract Session::first_contract(const Request& request) const {
  Contract contract;
  std::map<std::pair<std::string, int64_t>, size_t> leaders;
  for (size_t index = 0; index < request.inputs.size(); ++index) {
    const ValueInfo& input = model_.graph.inputs[index];
    const tn_host_tensor* given = request.inputs[index];
    for (size_t axis = 0; given != nullptr && axis < given->type.rank; ++axis) {
      if (!is_dynamic(input, axis)) {
        continue;
      }
      const size_t symbol = contract.symbols.size();
      const int64_t size = given->type.shape[axis];
      const std::string kind = kind_of(input, axis);
      // A decoder's past starts empty. Other sizes allow 0 only once a run has had it, since Tenon
      // can prove more without it.
      const bool is_past = axis != 0 && (std::string(input.name) + kind).find("past") != kind.npos;
      contract.symbols.push_back(symbol_around(size, is_past, axis == 0 && given->type.rank > 1));
      contract.symbols.back().name = dimension_name(input, axis);
      const size_t leader = leaders.try_emplace({kind, size}, symbol).first->second;
      if (leader != symbol) {
        contract.substitutions.push_back({symbol, {0, {{leader, 1}}}});
      }
    }
  }
  return contract;
}

// ---- Importing ----

void Session::compile_ahead() {
  const GraphProto& graph = model_.graph;
  std::vector<tn_host_tensor> guesses(graph.inputs.size());
  Request request{std::vector<const tn_host_tensor*>(graph.inputs.size()),
                  {Dims(graph.inputs.size(), -1), names_of(graph.outputs)}};
  std::map<std::string, int64_t> sizes;
  for (const ValueInfo* input : required_inputs_) {
    if (!input->shape) {
      return;
    }
    Dims shape;
    for (const ValueInfo::Dimension& dimension : *input->shape) {
      shape.push_back(dimension.size);
      if (dimension.size <= 0) {
        const int64_t fresh = first_guess + (2 * std::ssize(sizes));
        shape.back() = sizes.try_emplace(kind_of(*input, shape.size() - 1), fresh).first->second;
      }
    }
    const size_t index = input - graph.inputs.data();
    guesses[index].type = dense(to_dtype(input->data_type), shape);
    request.inputs[index] = &guesses[index];
    request.signature.ranks[index] = std::ssize(shape);
  }

  Run run(compiler_.target(), {}, 0, 0);
  start(request, run);
  Route route;
  try {
    import(request, run, route, false);
  } catch (const NeedsRun&) {
    tn_log(TN_LOG_DEBUG, "what is left of the model is compiled when its inputs are known");
  } catch (const Error& error) {
    if (!sizes.empty() && error.status() != TN_ERROR_UNSUPPORTED) {
      report(TN_LOG_DEBUG, "the model does not take guessed sizes: {}", error.what());
      return;
    }
    const bool is_malformed = error.status() == TN_ERROR_INVALID_ARGUMENT;
    throw Error(is_malformed ? TN_ERROR_INVALID_DATA : error.status(), error.what());
  }
  remember(request.signature, route.parts, run);
}

// Each Restart takes a symbol away, so this ends.
void Session::import(const Request& request, Run& run, Route& route, bool has_data) {
  if (route.parts.empty()) {
    route.next = first_contract(request);
  }
  const Names& wanted = request.signature.outputs;
  while (true) {
    try {
      Trace trace(compiler_, run, route, has_data);
      Scope scope{&model_.opsets};
      size_t symbol = 0;
      for (size_t index = 0; index < request.inputs.size(); ++index) {
        const ValueInfo& input = model_.graph.inputs[index];
        if (const tn_host_tensor* given = request.inputs[index]) {
          Shape shape = to_shape(shape_of(given->type));
          for (size_t axis = 0; axis < shape.size(); ++axis) {
            shape[axis] = is_dynamic(input, axis) ? trace.sizes().symbol(symbol++) : shape[axis];
          }
          scope.values[input.name] = trace.input(given->type.dtype, shape);
        }
      }
      trace.finish(Importer(model_, trace).import(model_.graph, scope, wanted), wanted);
      return;
    } catch (const Restart& restart) {
      std::ranges::copy(restart.substitutions, std::back_inserter(route.next.substitutions));
    }
  }
}

// ---- The cache ----

// Launches cached parts for as long as one serves. Returns whether it came to the end.
bool Session::follow_cache(const Signature& signature, Run& run, Parts& taken) {
  std::unique_lock lock(mutex_);
  std::vector<std::shared_ptr<const Path>> paths = paths_;
  lock.unlock();
  std::erase_if(paths, [&](const auto& path) {
    return path->signature != signature || !starts_with(path->parts, taken);
  });
  while (!paths.empty()) {
    const size_t step = taken.size();
    const std::shared_ptr<const Part> part =
        step < paths[0]->parts.size() ? paths[0]->parts[step] : nullptr;
    const bool serves = part != nullptr && run.try_launch(*part);
    std::erase_if(paths, [&](const auto& path) {
      return step == path->parts.size() || (path->parts[step] == part) != serves;
    });
    if (serves) {
      taken.push_back(part);
      if (part->reason.empty()) {
        return true;
      }
    }
  }
  return false;
}

void Session::remember(const Signature& signature, const Parts& parts, const Run& run) {
  if (parts.empty()) {
    return;
  }
  const std::scoped_lock lock(mutex_);
  latest_ = {parts, run.sizes()};
  const auto covering = std::ranges::find_if(
      paths_, [&](const auto& path) { return starts_with(path->parts, parts); });
  if (covering != paths_.end()) {
    std::rotate(paths_.begin(), covering, covering + 1);
    return;
  }
  std::erase_if(paths_, [&](const auto& path) { return starts_with(parts, path->parts); });
  paths_.insert(paths_.begin(), std::make_shared<const Path>(Path{signature, parts}));
  paths_.resize(std::min(paths_.size(), cache_size_));
}

Session::Latest Session::latest() {
  const std::scoped_lock lock(mutex_);
  Latest copy = latest_;
  std::erase_if(copy.parts, [](const auto& part) { return !part->compiled; });
  return copy;
}

// ---- Running ----

Stream Session::take_stream() {
  const std::scoped_lock lock(mutex_);
  if (idle_streams_.empty()) {
    return Stream(compiler_.target().device);
  }
  Stream stream = std::move(idle_streams_.back());
  idle_streams_.pop_back();
  return stream;
}

std::vector<Result> Session::run(std::span<const tn_host_tensor> inputs,
                                 const Names& output_names) {
  const Request request = read_request(inputs, output_names);
  const Signature& signature = request.signature;
  // After a failure the stream is dropped, which waits until nothing reads the caller's inputs.
  const Stream stream = take_stream();
  Run run(compiler_.target(), stream, run_count_++, entropy_);
  start(request, run);

  Route route;
  std::unique_lock importing(import_mutex_, std::defer_lock);
  try {
    if (!follow_cache(signature, run, route.parts)) {
      importing.lock();
      if (!follow_cache(signature, run, route.parts)) {
        import(request, run, route, true);
      }
    }
  } catch (const Error&) {
    remember(signature, route.parts, run);  // bad data is no reason to compile again
    throw;
  }
  remember(signature, route.parts, run);
  importing = {};

  std::vector<Result> results = run.finish(signature.outputs.size());
  for (size_t index = 0; index < results.size(); ++index) {
    results[index].name = signature.outputs[index];
  }
  const std::scoped_lock lock(mutex_);
  idle_streams_.push_back(stream);
  return results;
}

}  // namespace tenon::models::onnx
