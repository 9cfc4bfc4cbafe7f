// The back end that the others are checked against: plain loops in double precision.
#pragma once

#include <memory>

#include "backend/backend.hpp"

namespace tamis {

std::unique_ptr<Backend> make_reference_backend();

}  // namespace tamis
