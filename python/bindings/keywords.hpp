// Reads a Python dict of options into the library's structs, naming the option that is at fault.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <string>
#include <vector>

#include "tamis/option_table.hpp"
#include "tamis/tamis.hpp"

namespace tamis::python {

namespace nb = nanobind;

// The Wording of the library's messages.
std::string python_word(std::string_view option);

// A parameter is given by its Python name, any other option by its own. One that is absent or None stays as
// it is.
void read_options(const std::vector<Option>& options, const nb::dict& given);

// The source of tamis._parameters, which the build writes: the estimators' parameters, as dataclasses.
std::string parameters_source();

// Adds the rows that `given` holds.
void read_tables(TableOptions& table, const nb::dict& given);

TrainOptions train_options(const nb::dict& given);
DistillOptions distill_options(const nb::dict& given);

}  // namespace tamis::python
