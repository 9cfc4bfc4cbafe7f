// A request's JSON body. It notes which fields were read, so that none that matters is passed over in
// silence.
#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "server/message.hpp"

namespace tamis::server {

using Json = nlohmann::json;

// A field may stand beside `inputs`, as text-embeddings-inference has it, or in `parameters`, as the
// inference clients have it. A null counts as absent. Every call throws Refusal.
class Fields {
 public:
  // A body of more than `most_values` gets `too_many`, and costs little.
  Fields(std::string_view body, std::int64_t most_values, const Refusal& too_many);

  const Json* find(const char* key);
  const Json* peek(const char* key) const;  // which does not count as reading it
  std::optional<bool> truth(const char* key);
  int count(const char* key, int most);                                          // 0 if it is absent
  std::string choice(const char* key, const std::vector<std::string>& choices);  // empty if it is absent

  // Refuses what has not been read, if it could change the answer: anything in `parameters`, and beside them
  // the fields that the protocols know. Others there, such as the columns of a data set's row, are ignored.
  void refuse_unread() const;

 private:
  Json body_;
  std::set<std::string_view> read_;
};

// Null if `object` has no such key, or a null there.
const Json* member(const Json& object, const char* key);

[[noreturn]] void refuse_field(std::string_view key, std::string_view expected);

}  // namespace tamis::server
