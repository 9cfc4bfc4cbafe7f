// What each fuzzer does with its bytes. A refusal is a right answer; any other exception, or a crash, is a
// find.
#pragma once

#include <string_view>

namespace tamis::test {

// `target` is pickle, safetensors, tf_index, tokenizer, table, labels or path.
void feed(std::string_view target, std::string_view bytes);

}  // namespace tamis::test
