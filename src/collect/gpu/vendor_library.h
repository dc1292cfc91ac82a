#pragma once

// A vendor's library, loaded at run time so that the binary starts without it. It is never unloaded, since a
// thread may be stuck in it.
#include <dlfcn.h>

#include <initializer_list>

namespace walkdown::inline collect {

// Null when none of them loads.
inline void* LoadLibrary(std::initializer_list<const char*> names) {
  for (const char* const name : names) {
    if (void* const library = ::dlopen(name, RTLD_NOW | RTLD_LOCAL)) return library;
  }
  return nullptr;
}

// One of its functions, which returns `kMissing` where this version lacks it.
template <int kMissing, typename... Arguments>
struct VendorCall {
  using Function = int(Arguments...);

  VendorCall(void* library, const char* symbol)
      : name(symbol), function(reinterpret_cast<Function*>(::dlsym(library, symbol))) {}

  int operator()(Arguments... arguments) const {
    return function == nullptr ? kMissing : function(arguments...);
  }

  const char* name;
  Function* function;
};

}  // namespace walkdown::inline collect
