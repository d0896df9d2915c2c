#include "drivers/cambricon/libraries.h"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "drivers/cambricon/enumerators.h"

namespace tenon::cambricon {
namespace {

std::filesystem::path path_from(const char* variable, const std::filesystem::path& otherwise) {
  const char* path = secure_getenv(variable);
  return path != nullptr && *path != '\0' ? path : otherwise;
}

SharedLibrary load(const char* variable, const char* name) {
  const std::filesystem::path home = path_from("NEUWARE_HOME", "/usr/local/neuware");
  return {variable, {name, (home / "lib64" / name).c_str()}, "Cambricon Neuware"};
}

// CNNL's package puts lib64 and include side by side.
std::filesystem::path header_path() {
  Dl_info library{};
  dladdr(cnnl().library.find(cnnl().create.name), &library);
  const std::filesystem::path folder = std::filesystem::canonical(library.dli_fname).parent_path();
  return path_from("TENON_CNNL_HEADER", folder.parent_path() / "include/cnnl.h");
}

// Values may move between versions, and a wrong one would choose another operation.
void require_same_version(const std::filesystem::path& path, const Enumerators& header) {
  const auto required = [&](std::string_view name) {
    const auto found = header.find(name);
    const std::optional<int> value = found == header.end() ? std::nullopt : found->second;
    if (!value) {
      driver::fail(TN_ERROR_DRIVER, "{} is not CNNL's header: it gives no value for {}",
                   path.string(), name);
    }
    return *value;
  };
  required("CNNL_DTYPE_FLOAT");
  const int header_major = required("CNNL_MAJOR");
  const int header_minor = required("CNNL_MINOR");
  int major = 0;
  int minor = 0;
  int patch = 0;
  cnnl().version(&major, &minor, &patch);
  if (major != header_major || minor != header_minor) {
    driver::fail(TN_ERROR_DRIVER,
                 "{} is of CNNL {}.{} and the library is {}.{}; give its own in TENON_CNNL_HEADER",
                 path.string(), header_major, header_minor, major, minor);
  }
}

Enumerators read_header() {
  const std::filesystem::path path = header_path();
  const std::ifstream file(path);
  if (!file) {
    driver::fail(TN_ERROR_NOT_FOUND,
                 "cannot read {}, which has CNNL's constants; give its path in TENON_CNNL_HEADER",
                 path.string());
  }
  std::ostringstream text;
  text << file.rdbuf();
  Enumerators header = read_enumerators(text.view());
  require_same_version(path, header);
  return header;
}

const Enumerators& enumerators() {
  static const Enumerators* const values = new Enumerators(read_header());
  return *values;
}

tn_status status_of(Status status) {
  switch (status) {
    case Status::allocation_failed:
      return TN_ERROR_OUT_OF_MEMORY;
    case Status::wrong_architecture:
    case Status::not_supported:
      return TN_ERROR_UNSUPPORTED;
    default:
      return TN_ERROR_DRIVER;
  }
}

}  // namespace

// These are never destroyed, since handles may be released by the application's static destructors.

const RuntimeApi& cnrt() {
  static const RuntimeApi* const api = new RuntimeApi{load("TENON_CNRT_LIBRARY", "libcnrt.so")};
  return *api;
}

const OperatorApi& cnnl() {
  static const OperatorApi* const api = new OperatorApi{load("TENON_CNNL_LIBRARY", "libcnnl.so")};
  return *api;
}

void load_enumerators() {
  enumerators();
}

bool is_named(std::string_view name) {
  return enumerators().contains(name);
}

Enumerator named(std::string_view name) {
  const auto found = enumerators().find(name);
  if (found == enumerators().end()) {
    unsupported("this version of cnnl.h does not define {}", name);
  }
  // CNNL has it, so this is no reason to expand the node or to run it on the host.
  const std::optional<int> value = found->second;
  if (!value) {
    driver::fail(TN_ERROR_DRIVER,
                 "cannot work out the value of {} in {}; give a copy that has it as a number in "
                 "TENON_CNNL_HEADER",
                 name, header_path().string());
  }
  return {*value};
}

void check(Result result, std::string_view function) {
  if (result == Result::success) {
    return;
  }
  const bool is_full = result == Result::out_of_memory || result == Result::out_of_host_memory;
  const char* text = cnrt().error_text(result);
  driver::fail_call(is_full ? TN_ERROR_OUT_OF_MEMORY : TN_ERROR_DRIVER, function,
                    fmt::format("CNRT error {} ({})", static_cast<int>(result),
                                text == nullptr ? "unknown" : text),
                    result);
}

void check(Status status, std::string_view function) {
  if (status != Status::success) {
    driver::fail_call(status_of(status), function, cnnl().error_name(status), status);
  }
}

}  // namespace tenon::cambricon
