#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdio>

namespace {

bool has_selected_nothing = false;

// doctest passes a run whose filters match no case, so a renamed case would switch its test off.
struct SelectionListener final : doctest::IReporter {
  explicit SelectionListener(const doctest::ContextOptions&) {}

  void test_run_end(const doctest::TestRunStats& stats) override {
    has_selected_nothing = stats.numTestCasesPassingFilters == 0;
  }

  void report_query(const doctest::QueryData&) override {}
  void test_run_start() override {}
  void test_case_start(const doctest::TestCaseData&) override {}
  void test_case_reenter(const doctest::TestCaseData&) override {}
  void test_case_end(const doctest::CurrentTestCaseStats&) override {}
  void test_case_exception(const doctest::TestCaseException&) override {}
  void subcase_start(const doctest::SubcaseSignature&) override {}
  void subcase_end() override {}
  void log_assert(const doctest::AssertData&) override {}
  void log_message(const doctest::MessageData&) override {}
  void test_case_skipped(const doctest::TestCaseData&) override {}
};

}  // namespace

int main(int argc, char** argv) {
  doctest::registerReporter<SelectionListener>("selection", 0, false);
  const int status = doctest::Context(argc, argv).run();
  if (has_selected_nothing) {
    std::fputs("no test case was selected\n", stderr);
    return 1;
  }
  return status;
}
