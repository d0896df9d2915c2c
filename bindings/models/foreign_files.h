// Files that people bring in place of a model.
#pragma once

#include <string>
#include <string_view>

namespace tenon::models {

inline constexpr std::string_view accepted_form =
    "Tenon loads a Hugging Face folder with config.json and safetensors weights";

// What `bytes` are, if of a known kind, and what to do about it. Empty otherwise.
std::string_view describe_file(std::string_view bytes);

// Throws if `bytes` are of a known kind that is neither JSON in UTF-8 nor safetensors, saying which
// and what to do. The signs are short, so ask only about a file that has already failed to parse.
void refuse_foreign_file(const std::string& path, std::string_view bytes);

}  // namespace tenon::models
