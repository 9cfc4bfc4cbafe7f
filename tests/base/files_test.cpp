// Files and folders appear whole or not at all.
#include "base/files.hpp"

#include <gmock/gmock.h>

#include "base/errors.hpp"
#include "base/file_stamp.hpp"
#include "base/staged_folder.hpp"
#include "support/scratch.hpp"

namespace tamis::test {
namespace {

std::ptrdiff_t entries_in(const fs::path& folder) {
  return std::distance(fs::directory_iterator(folder), {});
}

TEST(AtomicFile, LeavesTheOldFileUntilCommitted) {
  const Scratch scratch;
  const fs::path path = scratch.write("a.txt", "old");
  AtomicFile(path).write("abandoned");
  EXPECT_EQ(entries_in(scratch.path()), 1);
  AtomicFile file(path);
  file.write("new");
  EXPECT_EQ(read_file(path), "old");
  file.commit();
  EXPECT_EQ(read_file(path), "new");
}

TEST(Files, AMissingOneIsTheUsersFault) {
  const Scratch scratch;
  EXPECT_THAT(refusal([&] { read_file(scratch.path() / "absent"); }), testing::HasSubstr("absent"));
  EXPECT_THAT(refusal([&] { const MappedFile file(scratch.path() / "absent"); }),
              testing::HasSubstr("absent"));
}

TEST(MappedFile, StaysReadableAfterItsPagesAreReleased) {
  const Scratch scratch;
  const MappedFile file(scratch.write("a", "xyz"));
  file.release_pages();
  EXPECT_EQ(file.bytes()[2], std::byte{'z'});
}

TEST(AtomicFile, RemovesWhatAKilledWriterLeftAndNothingElse) {
  const Scratch scratch;
  const fs::path left = scratch.write(".a.tamis-0123abcd", "half");
  const fs::path others = scratch.write(".b.tamis-0123abcd", "half");
  AtomicFile running(scratch.path() / "a");
  running.write("first");
  write_file(scratch.path() / "a", "second");
  running.commit();
  EXPECT_EQ(read_file(scratch.path() / "a"), "first");
  EXPECT_FALSE(fs::exists(left));
  EXPECT_TRUE(fs::exists(others));
}

TEST(FileStamp, TellsAWriteAndWithAPathAReplacement) {
  const Scratch scratch;
  const fs::path path = scratch.write("a", "xyz");
  const Descriptor file = open_to_read(path);
  const FileStamp contents(file.get(), "a");
  const FileStamp named(file.get(), "a", path);
  fs::create_hard_link(path, scratch.path() / "link");
  fs::permissions(path, fs::perms::owner_all);
  EXPECT_FALSE(named.changed());
  write_file(path, "xyz");
  EXPECT_TRUE(named.changed());
  EXPECT_FALSE(contents.changed());
  fs::resize_file(scratch.path() / "link", 1);
  EXPECT_THROW(contents.require_unchanged(), Error);
}

TEST(StagedFolder, ReplacesTheWholeFolderOrNothing) {
  const Scratch scratch;
  const fs::path old = scratch.write("model/old", "1");
  write_file(StagedFolder(old.parent_path()).path() / "abandoned", "2");
  EXPECT_TRUE(fs::exists(old));
  {
    StagedFolder staged(old.parent_path());
    write_file(staged.path() / "new", "3");
    staged.commit();
  }
  EXPECT_FALSE(fs::exists(old));
  EXPECT_EQ(read_file(scratch.path() / "model/new"), "3");
  EXPECT_EQ(entries_in(scratch.path()), 1);
}

TEST(StagedFolder, ClearsWhatAKilledProcessLeftButNotALiveOnes) {
  const Scratch scratch;
  const StagedFolder live(scratch.path() / "model");
  const fs::path abandoned = temporary_beside(scratch.path() / "model");
  fs::create_directory(abandoned);
  const StagedFolder next(scratch.path() / "model");
  EXPECT_FALSE(fs::exists(abandoned));
  EXPECT_TRUE(fs::exists(live.path()));
}

TEST(Messages, KeepUsersTextOnOneShortLine) {
  const std::string shown = in_quotes("a\nb\x1b[2J" + std::string(10'000, 'c'));
  EXPECT_EQ(shown.find_first_of("\n\x1b"), std::string::npos);
  EXPECT_LT(shown.size(), 200U);
}

}  // namespace
}  // namespace tamis::test
