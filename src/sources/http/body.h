#pragma once

#include <string>

#include "sources/driver.h"

namespace drover::sources {

/// What the body of a 200 says about the request's keys.
Reply read_body(const Request& request, std::string body);

}  // namespace drover::sources
