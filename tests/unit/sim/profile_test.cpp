#include <algorithm>
#include <filesystem>
#include <span>

#include "tests/unit/common/files.h"
#include "tests/unit/sim/bare_device.h"

namespace tenon::sim_test {
namespace {

class ProfileFile {
 public:
  explicit ProfileFile(const std::string& contents) { testing::write_file(path_, contents); }

  tn_named_value option() const { return text("profile", path_.c_str()); }

 private:
  testing::TemporaryFolder folder_;
  std::filesystem::path path_ = folder_.path() / "own profile.toml";
};

bool has_dtype(const BareDevice& device, tn_dtype dtype) {
  tn_value value{};
  REQUIRE(driver().query(device.get(), "dtypes", &value) == TN_OK);
  return std::ranges::count(std::span(value.as.integers, value.count), dtype) == 1;
}

TEST_CASE("no built-in profile has f64") {
  for (const char* name : {"generic", "ascend", "cambricon", "kunlun"}) {
    const BareDevice device({text("profile", name)});
    CHECK(has_dtype(device, TN_F32));
    CHECK_FALSE(has_dtype(device, TN_F64));
  }
}

TEST_CASE("a profile from a file sets the device's limits and takes features away") {
  const ProfileFile file(
      "\xEF\xBB\xBF"
      "format = 1\r\nalignment = 128\r\ntail_padding = 5\r\nmax_events = 1\r\n"
      "timestamps = false\r\npinned_copies = false\r\nmissing_dtypes = ['f16']\r\n");
  BareDevice device({file.option()});
  CHECK(device.property("alignment") == 128);
  CHECK(device.property("tail_padding") == 5);
  CHECK_FALSE(has_dtype(device, TN_F16));
  CHECK(device.extension<void>(TN_EXTENSION_TIMESTAMPS) == nullptr);
  CHECK(device.extension<void>(TN_EXTENSION_PINNED_MEMORY) == nullptr);
  tn_driver_event* event = device.event();
  CHECK(device.streams().create_event(device.get(), 0, &event) == TN_ERROR_OUT_OF_MEMORY);
}

TEST_CASE("a malformed profile is refused with the file, the line and the rule") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "must say format = 1"},
      {"format = 2", "must say format = 1"},
      {"format = 1\nalignment = ", "line 2"},
      {"format = 1\nalignmnet = 8", "line 2: alignmnet is not a known key"},
      {"format = 1\n\nalignment = 24", "line 3: alignment must be a power of two, not 24"},
      {"format = 1\ntail_padding = -1", "tail_padding must be an integer from 0 to 4096"},
      {"format = 1\ntimestamps = 1", "timestamps must be true or false"},
      {"format = 1\nweight_tile = [16]", "weight_tile must list rows and columns"},
      {"format = 1\nmissing_dtypes = 'f16'", "missing_dtypes must be a list"},
      {"format = 1\nmissing_dtypes = ['half']", "unknown dtype \"half\""},
      {"format = 1\nchannels_last = ['conv']", "\"conv\", which is not in the simulated library"},
      {"format = 1\nmissing_kernels = ['mul']", "must hold \"operator:dtype\""},
  };
  for (const auto& [contents, words] : cases) {
    const ProfileFile file(contents);
    const tn_named_value option = file.option();
    tn_driver_device* device = nullptr;
    CHECK(driver().open(0, &option, 1, &device) == TN_ERROR_INVALID_DATA);
    CHECK_MESSAGE(last_message().find(words) != std::string::npos, last_message());
    CHECK(last_message().find(option.value.as.text) != std::string::npos);
  }
}

TEST_CASE("a profile that does not exist is refused with the built-in names") {
  for (const char* name : {"ascnd", "/", ""}) {
    const tn_named_value option = text("profile", name);
    tn_driver_device* device = nullptr;
    CHECK(driver().open(0, &option, 1, &device) == TN_ERROR_NOT_FOUND);
    CHECK(last_message().find("generic, ascend, cambricon, kunlun") != std::string::npos);
  }
}

}  // namespace
}  // namespace tenon::sim_test
