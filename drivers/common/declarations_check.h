// Compares a driver's own declarations with the vendor's headers, at compile time. Use the macros
// in the namespace of the driver's types, with SAME_TYPE before any function that takes the type.
#pragma once

#include <string_view>
#include <type_traits>

namespace tenon::driver {

// The vendor's type for one of ours. SAME_TYPE declares the `theirs_for` that this finds.
template <typename Ours>
struct Theirs {
  using Type = Ours;
};

template <typename Ours>
concept HasTwin = requires { theirs_for(std::type_identity<Ours>{}); };

template <HasTwin Ours>
struct Theirs<Ours> {
  using Type = typename decltype(theirs_for(std::type_identity<Ours>{}))::type;
};

template <typename Ours>
  requires(!HasTwin<Ours*>)
struct Theirs<Ours*> {
  using Type = typename Theirs<Ours>::Type*;
};

template <typename Ours>
struct Theirs<const Ours> {
  using Type = const typename Theirs<Ours>::Type;
};

template <typename Returned, typename... Parameters>
struct Theirs<Returned(Parameters...)> {
  using Type = typename Theirs<Returned>::Type(typename Theirs<Parameters>::Type...);
};

}  // namespace tenon::driver

#define SAME_TYPE(ours, theirs)                                    \
  std::type_identity<theirs> theirs_for(std::type_identity<ours>); \
  static_assert(sizeof(ours) == sizeof(theirs) && alignof(ours) == alignof(theirs))

// For a struct that both sides only point to.
#define SAME_OPAQUE_TYPE(ours, theirs) \
  std::type_identity<theirs> theirs_for(std::type_identity<ours>)

#define SAME_VALUE(ours, theirs) \
  static_assert(static_cast<long long>(ours) == static_cast<long long>(theirs))

// `ours` is a Symbol. The name is compared once the header's macros have chosen its version.
#define NAME_AS_TEXT(name) #name
#define SAME_FUNCTION(ours, theirs)                                                               \
  static_assert(                                                                                  \
      std::is_same_v<tenon::driver::Theirs<decltype(ours)::Signature>::Type, decltype(theirs)> && \
      decltype(ours)::name == std::string_view(NAME_AS_TEXT(theirs)))
