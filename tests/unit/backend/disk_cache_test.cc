#include "server/backend/cuda/disk_cache.h"

#include <array>
#include <chrono>
#include <thread>
#include <vector>

#include "gmock/gmock.h"
#include "tests/support/status.h"
#include "tests/unit/backend/scratch_directory.h"

namespace warpmill::backend::cuda {
namespace {

namespace fs = std::filesystem;
using testing::Optional;

std::string Key(std::string_view name) { return Digest(std::array{name}); }

class DiskCacheTest : public testing::Test {
 protected:
  // Room for three values.
  DiskCache Open() const { return DiskCache::Open(directory_, 3500).value(); }
  fs::path File(std::string_view name) const { return directory_ / (Key(name) + ".kernel"); }

  const ScratchDirectory scratch_;
  const fs::path directory_ = scratch_.path() / "new" / "cache";
  const std::string value_ = std::string(1000, 'v');
  const DiskCache cache_ = Open();
};

TEST(DigestTest, TellsWherePartsEnd) {
  using Parts = std::array<std::string_view, 2>;
  EXPECT_NE(Digest(Parts{"ab", "c"}), Digest(Parts{"a", "bc"}));
}

TEST_F(DiskCacheTest, IsPrivate) {
  ASSERT_OK(cache_.Insert(Key("a"), value_));
  EXPECT_EQ(fs::status(directory_).permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::status(File("a")).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  for (const fs::perms others : {fs::perms::group_write, fs::perms::others_write}) {
    fs::permissions(directory_, fs::perms::owner_all | others);
    EXPECT_THAT(DiskCache::Open(directory_, 1), StatusIs(absl::StatusCode::kFailedPrecondition));
  }
}

TEST_F(DiskCacheTest, ADamagedEntryIsAMissUntilItIsReplaced) {
  for (const int size : {0, 10, 64, 500, 2000, 1 << 20}) {
    ASSERT_OK(cache_.Insert(Key("a"), value_));
    EXPECT_THAT(cache_.Find(Key("a")), Optional(value_));
    fs::resize_file(File("a"), size);
    EXPECT_EQ(cache_.Find(Key("a")), std::nullopt) << size;
  }
  ASSERT_OK(cache_.Insert(Key("a"), value_));
  fs::copy_file(File("a"), File("b"));
  EXPECT_EQ(cache_.Find(Key("b")), std::nullopt);
  std::fstream(File("a")).seekp(100).put('x');
  EXPECT_EQ(cache_.Find(Key("a")), std::nullopt);
}

TEST_F(DiskCacheTest, EvictsTheLeastRecentlyUsedAndNothingElse) {
  const fs::path stranger = directory_ / "notes.kernel";
  const fs::path abandoned = File("z") += ".1f";
  scratch_.Write(stranger, value_);
  scratch_.Write(abandoned, "half");
  for (const char* name : {"a", "b", "c"}) ASSERT_OK(cache_.Insert(Key(name), value_));
  auto time = fs::file_time_type::clock::now() - std::chrono::hours(1);
  for (const fs::path& file : {stranger, abandoned, File("a"), File("b"), File("c")}) {
    fs::last_write_time(file, time += std::chrono::minutes(1));
  }

  EXPECT_THAT(cache_.Find(Key("a")), Optional(value_));
  ASSERT_OK(cache_.Insert(Key("d"), value_));
  ASSERT_OK(cache_.Insert(Key("too large"), std::string(4000, 'v')));
  EXPECT_THAT(std::vector<fs::path>(fs::directory_iterator(directory_), {}),
              testing::UnorderedElementsAre(stranger, File("a"), File("c"), File("d")));
}

TEST_F(DiskCacheTest, AReaderNeverSeesAnEntryBeingReplaced) {
  ASSERT_OK(cache_.Insert(Key("a"), "first"));
  std::array<std::jthread, 3> daemons;
  for (std::jthread& daemon : daemons) {
    daemon = std::jthread([&] {
      const DiskCache cache = Open();
      for (int i = 0; i < 100; ++i) {
        EXPECT_OK(cache.Insert(Key("a"), "second"));
        EXPECT_THAT(cache.Find(Key("a")), Optional(std::string("second")));
      }
    });
  }
}

}  // namespace
}  // namespace warpmill::backend::cuda
