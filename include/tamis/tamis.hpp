// The whole public interface, but for option_table.hpp, which only a front end needs.
#pragma once

#include "tamis/audit.hpp"
#include "tamis/cluster.hpp"
#include "tamis/compress.hpp"
#include "tamis/convert.hpp"
#include "tamis/error.hpp"
#include "tamis/inspect.hpp"
#include "tamis/metrics.hpp"
#include "tamis/model.hpp"
#include "tamis/observer.hpp"
#include "tamis/options.hpp"
#include "tamis/reader.hpp"
#include "tamis/system.hpp"
#include "tamis/task.hpp"
#include "tamis/text.hpp"
#include "tamis/tokenizer.hpp"
#include "tamis/train.hpp"
