#include "server/memory/region.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>

#include "absl/strings/str_cat.h"
#include "tests/support/memfd.h"
#include "tests/support/status.h"

namespace warpmill::memory {
namespace {

using absl::StatusCode;
using testing::HasSubstr;

constexpr off_t kSize = 1 << 16;

class RegionTest : public testing::Test {
 protected:
  absl::StatusOr<std::shared_ptr<Region>> Attach(int descriptor) {
    return regions_.Attach(descriptor, [](int64_t) { return absl::OkStatus(); });
  }
  absl::Status Refusal(const Descriptor& descriptor) { return Attach(descriptor.get()).status(); }
  static auto Says(const char* text) {
    return StatusIs(StatusCode::kInvalidArgument, HasSubstr(text));
  }
  static Descriptor Reopen(const Descriptor& descriptor, int mode) {
    return Descriptor(open(absl::StrCat("/proc/self/fd/", descriptor.get()).c_str(), mode));
  }
  long pins() const { return pin_.use_count() - 1; }

  const std::shared_ptr<void> pin_ = std::make_shared<int>();
  Regions regions_{[this](std::span<std::byte>) { return pin_; }};
};

TEST_F(RegionTest, MapsAndPinsAMemfdOnce) {
  const SharedWords shared(kSize / sizeof(int64_t));
  {
    const Descriptor again = Reopen(Descriptor(dup(shared.descriptor())), O_RDWR);
    ASSERT_OK_AND_ASSIGN(const auto first, Attach(shared.descriptor()));
    ASSERT_OK_AND_ASSIGN(const auto second, Attach(again.get()));
    EXPECT_EQ(first, second);
    EXPECT_EQ(pins(), 1);
    shared.words()[1] = 5;
    EXPECT_EQ(first->bytes()[sizeof(int64_t)], std::byte{5});
  }
  EXPECT_EQ(pins(), 0);
  EXPECT_OK(Attach(shared.descriptor()));
}

TEST_F(RegionTest, RefusesWhatIsNoMemfd) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  for (const int end : ends) EXPECT_THAT(Refusal(Descriptor(end)), Says("not a memfd"));
  // A file on tmpfs has seals, but not the one that is needed.
  EXPECT_THAT(Refusal(Descriptor(open("/proc/self/exe", O_RDONLY))),
              testing::AnyOf(Says("not a memfd"), Says("not sealed")));
}

TEST_F(RegionTest, RefusesAMemfdThatIsUnfit) {
  EXPECT_THAT(Refusal(MakeMemfd(kSize, F_SEAL_GROW)), Says("F_SEAL_SHRINK"));
  EXPECT_THAT(Refusal(MakeMemfd(kSize, F_SEAL_SHRINK | F_SEAL_WRITE)), Says("writing"));
  const Descriptor memfd = MakeMemfd(0);
  EXPECT_THAT(Refusal(memfd), Says("empty"));
  ASSERT_EQ(ftruncate(memfd.get(), kSize), 0);
  EXPECT_THAT(Refusal(memfd), Says("sparse"));

  const Descriptor huge(memfd_create("huge", MFD_HUGETLB | MFD_ALLOW_SEALING));
  if (!huge.valid()) return;  // This kernel has none, so no client can send one.
  ASSERT_EQ(fcntl(huge.get(), F_ADD_SEALS, F_SEAL_SHRINK), 0);
  EXPECT_THAT(Refusal(huge), Says("hugetlb"));
}

TEST_F(RegionTest, KnownMemfdIsCheckedAgain) {
  const Descriptor memfd = MakeMemfd(kSize);
  ASSERT_OK_AND_ASSIGN(const auto region, Attach(memfd.get()));
  EXPECT_THAT(Refusal(Reopen(memfd, O_RDONLY)), Says("writing"));
  ASSERT_EQ(fallocate(memfd.get(), 0, 0, 2 * kSize), 0);
  EXPECT_THAT(Refusal(memfd), Says("grown"));
}

TEST_F(RegionTest, AsksBeforeItPins) {
  const auto refuse = [&](int64_t size) {
    EXPECT_EQ(pins(), 0);
    return absl::ResourceExhaustedError(absl::StrCat(size));
  };
  EXPECT_THAT(regions_.Attach(MakeMemfd(kSize).get(), refuse).status(),
              StatusIs(StatusCode::kResourceExhausted, absl::StrCat(kSize)));
}

}  // namespace
}  // namespace warpmill::memory
