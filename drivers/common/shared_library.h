// A vendor's library, loaded at run time, so that a driver builds and loads on a machine without
// it.
//
//   struct Api {
//     SharedLibrary library{"TENON_ACME_LIBRARY", {"libacme.so.2", "libacme.so.1"}, "Acme's SDK"};
//     Symbol<"acmeInit", int(unsigned flags)> init{library};
//     OptionalSymbol<"acmeErf", int(float*, size_t)> erf{library};
//   };
#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>

namespace tenon::driver {

// It is never unloaded, since a vendor's threads may outlive every handle.
class SharedLibrary {
 public:
  // Loads the file that the environment's `variable` names, or else the first of `names` that the
  // system's loader can. Throws TN_ERROR_NOT_FOUND with the loader's reason for each, and the
  // advice to install `package`.
  SharedLibrary(const char* variable, std::initializer_list<const char*> names,
                const char* package);

  // Throws TN_ERROR_UNSUPPORTED if the library does not export `name`.
  void* find(const char* name) const;
  // Null if it does not.
  void* try_find(const char* name) const;

 private:
  void* handle_ = nullptr;
  std::string name_;
};

// A string literal as a template argument.
template <size_t Size>
struct SymbolName {
  constexpr SymbolName(const char (&literal)[Size]) {
    for (size_t index = 0; index < Size; ++index) {
      text[index] = literal[index];
    }
  }

  char text[Size]{};
};

// A function of a library. It knows its name, so that an error can say which call failed.
template <SymbolName Name, typename Function>
class Symbol;

template <SymbolName Name, typename Result, typename... Parameters>
class Symbol<Name, Result(Parameters...)> {
 public:
  using Signature = Result(Parameters...);
  static constexpr const char* name = Name.text;

  explicit Symbol(const SharedLibrary& library)
      : function_(reinterpret_cast<Signature*>(library.find(name))) {}

  Result operator()(Parameters... arguments) const { return function_(arguments...); }

 private:
  Signature* function_;
};

// A function that an old version of the library may lack. Only its users then fail, as `find` does.
// The library must outlive it.
template <SymbolName Name, typename Function>
class OptionalSymbol;

template <SymbolName Name, typename Result, typename... Parameters>
class OptionalSymbol<Name, Result(Parameters...)> {
 public:
  using Signature = Result(Parameters...);
  static constexpr const char* name = Name.text;

  explicit OptionalSymbol(const SharedLibrary& library)
      : library_(&library), function_(reinterpret_cast<Signature*>(library.try_find(name))) {}

  bool exists() const { return function_ != nullptr; }

  // A planner calls this, since a plan that was accepted must run.
  void require() const {
    if (!exists()) {
      library_->find(name);
    }
  }

  Result operator()(Parameters... arguments) const {
    require();
    return function_(arguments...);
  }

 private:
  const SharedLibrary* library_;
  Signature* function_;
};

}  // namespace tenon::driver
