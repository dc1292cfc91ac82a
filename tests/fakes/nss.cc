// A module of the name service, as a site's sssd has one. It gives every name the loopback address.
#include <netdb.h>
#include <netinet/in.h>
#include <nss.h>

#include <array>
#include <cstddef>

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): glibc looks for this name.
extern "C" nss_status _nss_site_gethostbyname2_r(char* name, int family, hostent* host, char* /*buffer*/,
                                                 std::size_t /*size*/, int* /*error*/, int* host_error) {
  static std::array<char, 4> loopback{127, 0, 0, 1};
  static std::array<char*, 2> addresses{loopback.data(), nullptr};
  if (family != AF_INET) {
    *host_error = HOST_NOT_FOUND;
    return NSS_STATUS_NOTFOUND;
  }
  *host = {name, &addresses.back(), AF_INET, sizeof loopback, addresses.data()};
  return NSS_STATUS_SUCCESS;
}
