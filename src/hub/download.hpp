// Brings one file's content into the cache: under a lock, resumed where it broke off, and checked.
#pragma once

#include "hub/cache.hpp"
#include "hub/remote.hpp"

namespace tamis::hub {

// On return cache.blob(file.etag) exists. A blob appears only once it matches its etag.
void download_blob(Remote& remote, const RemoteFile& file, const RepoCache& cache, Observer& observer);

}  // namespace tamis::hub
