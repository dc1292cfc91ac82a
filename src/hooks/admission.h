// A mutating admission webhook for pods with GPUs.
#pragma once

#include <string>

#include "net/http_server.h"

namespace walkdown::inline hooks {

// Answers an AdmissionReview, and always allows the pod. With an image, it adds `check` as an init container.
Result<std::string> ReviewPod(const std::string& request, const std::string& check_image);

HttpHandler AdmissionRoutes(std::string check_image);

}  // namespace walkdown::inline hooks
