// Stands in for a host's program. It writes its arguments and its environment to the file that TELL names.
#include <unistd.h>

#include <cstdlib>
#include <fstream>

int main(int /*count*/, char** arguments) {
  const char* const path = secure_getenv("TELL");
  if (path == nullptr) return 1;
  std::ofstream told(path);
  for (char** list : {arguments, environ}) {
    for (; *list != nullptr; ++list) told << *list << "\n";
  }
}
