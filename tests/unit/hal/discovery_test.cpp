#include <cstdlib>
#include <filesystem>

#include "tests/unit/common/files.h"
#include "tests/unit/hal/rig.h"

namespace tenon::testing {
namespace {

namespace fs = std::filesystem;

std::string manifest(const std::string& module, const std::string& rest = "") {
  return "format = 1\nabi_major = 1\nname = \"mock\"\nmodule = \"" + module + "\"\n" + rest;
}

// A folder that holds one manifest. Its name has a space and Chinese characters.
class Folder {
 public:
  explicit Folder(const std::string& text) {
    fs::create_directory(path_);
    write_file(path_ / "mock.toml", text);
  }

  std::string path() const { return path_.string(); }
  Runtime runtime() const { return Runtime::create({{"driver_path", path()}}); }

 private:
  TemporaryFolder parent_;
  fs::path path_ = parent_.path() / "tenon 驱动";
};

std::string last_skip_reason(const Runtime& runtime) {
  return runtime.query("driver.skipped", runtime.count("driver") - 1).text();
}

}  // namespace

TEST_CASE("a broken driver is skipped with its reason, and the others work") {
  const std::string good = mock_module();
  const std::vector<std::pair<std::string, std::string>> cases{
      {"name = ", "line 1"},
      {"", "format is missing"},
      {"format = 2\nlater = true", "its format is 2"},
      {"format = 1\nabi_major = 2", "it is for ABI major 2"},
      {"format = 1\nabi_major = 1\nname = \"mock\"", "module is missing"},
      {"format = 1\nabi_major = 1\nname = \"Mock:1\"", "is not lower-case"},
      {manifest(good, "priority = \"high\""), "priority must be an integer"},
      {manifest(good, "priorty = 1"), "the key priorty is unknown"},
      {manifest(good, "status = \"fine\""), "status is \"fine\""},
      {manifest(good, "fork_safe = \"yes\""), "fork_safe is \"yes\""},
      {manifest("absent.so"), "absent.so: there is no such file"},
      {manifest("mock.toml"), "it cannot be loaded"},
      {manifest(mock_module("no_entry")), "does not export tenon_driver_entry"},
      {manifest(mock_module("throws_at_entry")), "an exception escaped: no licence"},
      {manifest(mock_module("throws_at_listing")), "an exception escaped: the bus is on fire"},
      {manifest(mock_module("other_major")), "it was built for ABI major 2"},
      {manifest(mock_module("incomplete")), "lacks launch"},
  };
  for (const auto& [text, reason] : cases) {
    CAPTURE(text);
    const Folder folder(text);
    const Runtime runtime = folder.runtime();
    CHECK(last_skip_reason(runtime).find(reason) != std::string::npos);
    expect_error(TN_ERROR_NOT_FOUND, reason, [&] { Device(runtime, "mock"); });
    CHECK(Device(runtime, "reference").name() == "reference");
  }
}

TEST_CASE("a manifest with a byte-order mark and CRLF works") {
  const Folder folder(
      "\xEF\xBB\xBF"
      "format = 1\r\nabi_major = 1\r\nname = \"mock\"\r\nmodule = \"" +
      mock_module() + "\"\r\n");
  CHECK(Device(folder.runtime(), "mock").name() == "mock");
}

TEST_CASE("only a verified driver is chosen without being named") {
  const Folder unverified(manifest(mock_module(), "priority = 1000"));
  CHECK(Device(unverified.runtime()).name() != "mock");
  const Folder verified(manifest(mock_module(), "priority = 1000\nstatus = \"verified\""));
  CHECK(Device(verified.runtime()).name() == "mock");
  CHECK(verified.runtime().query("device.name", 0).text() == "mock");
}

TEST_CASE("the environment adds folders and names the default, but never the working directory") {
  const Folder folder(manifest(mock_module()));
  const fs::path before = fs::current_path();
  fs::current_path(folder.path());
  setenv("TENON_DRIVER_PATH", "::", 1);
  setenv("TENON_DEVICE", "mock", 1);
  expect_error(TN_ERROR_NOT_FOUND, "TENON_DEVICE: there is no driver named \"mock\"",
               [] { Device{Runtime::create()}; });
  setenv("TENON_DRIVER_PATH", (":" + folder.path()).c_str(), 1);
  CHECK(Device(Runtime::create()).name() == "mock");
  unsetenv("TENON_DRIVER_PATH");
  unsetenv("TENON_DEVICE");
  fs::current_path(before);
}

TEST_CASE("of two drivers with one name, the first is used and the second says so") {
  const Folder first(manifest(mock_module()));
  const Folder second(manifest(mock_module("incomplete")));
  const Runtime runtime = Runtime::create({{"driver_path", first.path() + ":" + second.path()}});
  CHECK(Device(runtime, "mock").name() == "mock");
  CHECK(last_skip_reason(runtime).find("is hidden by") != std::string::npos);
}

TEST_CASE("a driver that is named by its path must load") {
  CHECK(Runtime::create({{"driver", mock_module()}}).query("driver.name", 0).text() == "mock");
  expect_error(TN_ERROR_NOT_FOUND, "no such file",
               [] { Runtime::create({{"driver", "absent.so"}}); });
  expect_error(TN_ERROR_UNSUPPORTED, "ABI major 2",
               [] { Runtime::create({{"driver", mock_module("other_major")}}); });
}

TEST_CASE("a bad device name says what there is, and a vendor's code and text are kept") {
  const Rig rig("mock");
  expect_error(TN_ERROR_NOT_FOUND, "the drivers are: mock", [&] { Device(rig.runtime, "tpu"); });
  expect_error(TN_ERROR_NOT_FOUND, "that driver has 1", [&] { Device(rig.runtime, "mock:1"); });
  for (const char* name : {"mock:", "mock:-1", "mock:0x", "mock:99999999999"}) {
    expect_invalid("driver:index", [&] { Device(rig.runtime, name); });
  }
  expect_error(TN_ERROR_DRIVER, "mock: no options here (vendor code 507)",
               [&] { Device(rig.runtime, "mock:0", {{"turbo", 1}}); });
}

TEST_CASE("a manifest for a later minor version may have keys that this one lacks") {
  const Folder folder(manifest(mock_module(), "abi_minor = 99\nadded_later = true"));
  CHECK(Device(folder.runtime(), "mock").name() == "mock");
}

}  // namespace tenon::testing
