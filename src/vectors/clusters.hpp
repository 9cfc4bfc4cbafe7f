// Shares unlabelled vectors out among classes of which only the names' vectors are known.
#pragma once

#include "backend/backend.hpp"
#include "vectors/vectors.hpp"

namespace tamis {

// [rows, names]: each row's probability of each class. Both are unit vectors. Each class's centre starts at
// its name and moves to the rows around it.
Vectors cluster_by_names(Backend& backend, Vectors rows, Vectors names);

}  // namespace tamis
