// What may stand as a name on the Hub. Each becomes part of a path in the cache, so each is checked first.
#pragma once

#include <string_view>

namespace tamis::hub {

bool is_repo_name(std::string_view name);  // "name" or "owner/name"
bool is_revision(std::string_view name);   // "main", "v1.0", "refs/pr/3" or a commit
bool is_commit(std::string_view name);     // in full
bool is_etag(std::string_view name);       // a git SHA-1 or a SHA-256

}  // namespace tamis::hub
