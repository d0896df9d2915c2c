// How a test expects an error of the C++ binding.
#pragma once

#include <doctest/doctest.h>

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <tenon/tenon.hpp>

namespace tenon::testing {

// Checks that `call` throws `status`, with a message that holds each of `phrases`.
inline void check_refused(const std::function<void()>& call, tn_status status,
                          std::initializer_list<std::string_view> phrases) {
  try {
    call();
    FAIL_CHECK("the call succeeded, but should have failed about: ", std::string(*phrases.begin()));
  } catch (const Error& error) {
    const std::string message = error.what();
    CHECK_MESSAGE(error.status() == status, message);
    for (const std::string_view phrase : phrases) {
      CHECK_MESSAGE(message.find(phrase) != std::string::npos, message,
                    " lacks: ", std::string(phrase));
    }
  }
}

}  // namespace tenon::testing

// The same for an expression, which a failure quotes.
#define CHECK_FAILS(expression, status, phrase)                                     \
  do {                                                                              \
    INFO(#expression);                                                              \
    ::tenon::testing::check_refused([&] { (void)(expression); }, status, {phrase}); \
  } while (false)
