#include "base/descriptor.h"

#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace walkdown::inline base {

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

std::unexpected<Error> KernelFailure(int error_number, std::string source) {
  ErrorKind kind = ErrorKind::kUnreadable;
  for (const int absent :
       {ENOENT, ENODEV, ENOTDIR, ESRCH, ENOSYS, EOPNOTSUPP, EPROTONOSUPPORT, EAFNOSUPPORT}) {
    if (error_number == absent) kind = ErrorKind::kNotFound;
  }
  if (error_number == EACCES || error_number == EPERM) kind = ErrorKind::kDenied;
  return Failure(kind, std::generic_category().message(error_number), std::move(source));
}

}  // namespace walkdown::inline base
